import {
  type AssistantMessage,
  type Message,
  ModelError,
  type ModelRequest,
  type ToolChoice,
  type ToolDefinition,
} from "../../core/index.ts";
import { AFTER_RESULTS, type Dialect } from "../dialect.ts";
import type { Outgoing, Target } from "../http-model.ts";
import { outputLimit, settingsFor } from "../settings.ts";
import { HistoryWriter } from "../wire/history.ts";
import { countIn } from "../wire/json-fields.ts";
import { wireName } from "../wire/names.ts";
import { answerSchema, isClosed } from "../wire/schema.ts";
import { serialise } from "../wire/serialise.ts";
import { effortFor } from "../wire/thinking.ts";
import { withDemand } from "../wire/tool-choice.ts";
import { toolRenderer, type WireTools } from "../wire/tools.ts";
import { chatFormat } from "./messages.ts";

export interface ChatRequest extends Outgoing {
  readonly dialect: Dialect;
  readonly messages: readonly Message[];
  /** It asks the model not to think. */
  readonly stopsThinking: boolean;
}

type Fields = Record<string, unknown>;

const MAX_STOP_SEQUENCES = 4;
const TOOLS = Buffer.from(',"tools":');
const MESSAGES = Buffer.from(',"messages":[');
const END = Buffer.from("]}");
const BRIDGE = Buffer.from(`,${serialise({ role: "assistant", content: AFTER_RESULTS })}`);

/** Qwen3's card advises it for quantised files. */
const PRESENCE_PENALTY = 1.5;

interface Switch {
  on(budget?: number): Fields;
  readonly off: Fields;
  /** For a model that refuses `off`. */
  readonly least?: Fields;
}

const THINKING: Record<NonNullable<Dialect["thinkingSwitch"]>, Switch> = {
  thinking: { on: () => ({ thinking: { type: "enabled" } }), off: { thinking: { type: "disabled" } } },
  enable_thinking: {
    on: (budget) => ({ enable_thinking: true, thinking_budget: budget }),
    off: { enable_thinking: false },
  },
  reasoning: {
    on: (budget) => ({ reasoning: budget ? { max_tokens: budget } : { enabled: true } }),
    off: { reasoning: { enabled: false } },
    least: { reasoning: { effort: "low" } },
  },
  reasoning_effort: {
    on: (budget) => ({ reasoning_effort: effortFor(budget) }),
    off: { reasoning_effort: "none" },
    least: { reasoning_effort: "low" },
  },
  chat_template_kwargs: {
    on: () => ({ chat_template_kwargs: { enable_thinking: true } }),
    off: { chat_template_kwargs: { enable_thinking: false } },
  },
};

/** Writes request bodies in one dialect. From step to step only the new messages are serialised. */
export class ChatWriter {
  readonly dialect: Dialect;
  readonly #target: Target;
  readonly #defaultLimit?: number;
  readonly #history: HistoryWriter;
  readonly #renderTools: (tools: readonly ToolDefinition[]) => WireTools;
  #system = { text: "", bytes: Buffer.alloc(0) };

  constructor(target: Target, dialect: Dialect, isOwn: (message: AssistantMessage) => boolean, defaultLimit?: number) {
    this.dialect = dialect;
    this.#target = target;
    this.#defaultLimit = defaultLimit;
    this.#history = new HistoryWriter(chatFormat(isOwn, dialect));
    this.#renderTools = toolRenderer(dialect.schemas, ({ name, description, inputSchema }) => ({
      type: "function",
      function: { name, description, parameters: inputSchema },
    }));
  }

  write(request: ModelRequest, outputCeiling?: number): ChatRequest {
    const { dialect } = this;
    if (request.tools.length > (dialect.maxTools ?? Infinity)) {
      const message = `This provider takes at most ${dialect.maxTools} tools, and ${request.tools.length} were offered.`;
      throw new ModelError("bad_request", message);
    }
    const tools = this.#renderTools(request.tools);
    // Where calls cannot be forbidden, the tools are not offered.
    const offersTools =
      request.tools.length > 0 && !(request.toolChoice === "none" && dialect.omit.includes("tool_choice"));
    const fields = this.#fields(request, offersTools, outputCeiling);
    const chunks: Buffer[] = [Buffer.from(serialise(fields).slice(0, -1))];
    if (offersTools) chunks.push(TOOLS, tools.bytes);
    chunks.push(MESSAGES);

    const first = chunks.length;
    if (request.instructions) chunks.push(this.#systemMessage(request.instructions));
    let imageBytes = 0;
    let followsResult = false;
    // A forced choice is put in words too, since many servers take `tool_choice` and ignore it.
    for (const piece of this.#history.write(withDemand(request))) {
      if (piece.bytes.length === 0) continue;
      if (followsResult && piece.role === "user" && dialect.assistantAfterTools) chunks.push(BRIDGE);
      chunks.push(piece.bytes);
      imageBytes += piece.imageBytes;
      followsResult = piece.role === "tool";
    }
    if (chunks[first]) chunks[first] = chunks[first].subarray(",".length);
    chunks.push(END);
    const body = Buffer.concat(chunks);
    const maxOutputTokens = countIn(fields[dialect.limitField]);
    return {
      body,
      textBytes: body.length - imageBytes,
      fields,
      tools,
      maxOutputTokens,
      dialect,
      messages: request.messages,
      stopsThinking: this.#stopsThinking(request),
    };
  }

  #stopsThinking(request: ModelRequest): boolean {
    const { thinking } = settingsFor(this.#target, request);
    return thinking !== undefined && !thinking && !!this.dialect.thinkingSwitch && !this.dialect.alwaysThinks;
  }

  #systemMessage(text: string): Buffer {
    if (this.#system.text !== text) {
      this.#system = { text, bytes: Buffer.from(`,${serialise({ role: "system", content: text })}`) };
    }
    return this.#system.bytes;
  }

  #fields(request: ModelRequest, offersTools: boolean, outputCeiling: number | undefined): Fields {
    const { dialect } = this;
    const { model, extraBody } = this.#target;
    const { temperature, maxOutputTokens, thinking } = settingsFor(this.#target, request);
    const stopsThinking = this.#stopsThinking(request);
    const keepsOwnTemperature = dialect.fixedTemperature || (dialect.loopsWhenGreedy && !stopsThinking);
    const fields: Fields = {
      model,
      stream: true,
      stream_options: { include_usage: true },
      temperature: temperature ?? (keepsOwnTemperature ? undefined : request.defaultTemperature) ?? dialect.temperature,
      presence_penalty: dialect.loopsWhenGreedy && dialect.isQuantised ? PRESENCE_PENALTY : undefined,
      [dialect.limitField]: outputLimit(maxOutputTokens, request.maxOutputTokens) ?? this.#defaultLimit,
      stop: request.stop?.length ? request.stop.slice(0, MAX_STOP_SEQUENCES) : undefined,
      tool_choice: offersTools ? toolChoiceField(request.toolChoice, dialect, stopsThinking) : undefined,
      response_format: responseFormat(request, dialect),
      ...thinkingFields(thinking, dialect),
      ...extraBody,
    };
    if (outputCeiling) fields[dialect.limitField] = outputCeiling;
    for (const name of dialect.omit) fields[name] = undefined;
    return fields;
  }
}

function toolChoiceField(choice: ToolChoice | undefined, { forcing }: Dialect, stopsThinking: boolean): unknown {
  if (choice === undefined || choice === "none") return choice;
  if (forcing === "never" || (forcing === "without_thinking" && !stopsThinking)) return undefined;
  if (choice === "required" || forcing === "unnamed") return "required";
  return { type: "function", function: { name: wireName(choice.tool) } };
}

function thinkingFields(thinking: Target["thinking"], { thinkingSwitch, alwaysThinks }: Dialect): Fields | undefined {
  if (thinking === undefined || !thinkingSwitch) return undefined;
  const { on, off, least } = THINKING[thinkingSwitch];
  if (thinking) return on(thinking === true ? undefined : thinking);
  return alwaysThinks ? least : off;
}

function responseFormat(
  { outputSchema, tools, toolChoice, stop, instructions }: ModelRequest,
  dialect: Dialect,
): unknown {
  // Stop sequences mean a text protocol, whose replies are not JSON.
  if (outputSchema?.type !== "object" || stop?.length) return undefined;
  if (tools.length > 0 && toolChoice !== "none" && !dialect.formatWithTools) return undefined;
  if (dialect.responseFormat === "json_schema") {
    const schema = answerSchema(outputSchema, dialect.schemas);
    return { type: "json_schema", json_schema: { name: "answer", schema, strict: isClosed(schema) } };
  }
  // JSON mode is refused unless the prompt asks for JSON in so many words.
  return dialect.responseFormat && /json/i.test(instructions) ? { type: "json_object" } : undefined;
}
