import {
  type AssistantMessage,
  type Message,
  ModelError,
  type ModelRequest,
  type ToolDefinition,
} from "../../core/index.ts";
import type { Dialect } from "../dialect.ts";
import type { Outgoing, Target } from "../http-model.ts";
import { outputLimit } from "../settings.ts";
import { HistoryWriter } from "../wire/history.ts";
import { countIn } from "../wire/loose.ts";
import { isClosed, wireSchema } from "../wire/schema.ts";
import { serialise } from "../wire/serialise.ts";
import { toolRenderer, type WireTools } from "../wire/tools.ts";
import { chatFormat } from "./messages.ts";

export interface ChatRequest extends Outgoing {
  readonly dialect: Dialect;
  readonly messages: readonly Message[];
}

type Fields = Record<string, unknown>;

const MAX_STOP_SEQUENCES = 4;
const TOOLS = Buffer.from(',"tools":');
const MESSAGES = Buffer.from(',"messages":[');
const END = Buffer.from("]}");
const BRIDGE = Buffer.from(',{"role":"assistant","content":"I have the results."}');

const THINKING: Record<NonNullable<Dialect["thinkingSwitch"]>, (on: boolean, budget?: number) => Fields> = {
  thinking: (on) => ({ thinking: { type: on ? "enabled" : "disabled" } }),
  enable_thinking: (on, budget) => ({ enable_thinking: on, thinking_budget: budget }),
  reasoning: (on, budget) => ({ reasoning: budget ? { max_tokens: budget } : { enabled: on } }),
  reasoning_effort: (on, budget = 8_192) => ({ reasoning_effort: on ? effortFor(budget) : "none" }),
  chat_template_kwargs: (on) => ({ chat_template_kwargs: { enable_thinking: on } }),
};

/** Writes request bodies in one dialect. From step to step only the new messages are serialised. */
export class ChatWriter {
  readonly dialect: Dialect;
  readonly #target: Target;
  readonly #history: HistoryWriter;
  readonly #renderTools: (tools: readonly ToolDefinition[]) => WireTools;
  #system = { text: "", bytes: Buffer.alloc(0) };

  constructor(target: Target, dialect: Dialect, isOwn: (message: AssistantMessage) => boolean) {
    this.dialect = dialect;
    this.#target = target;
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
    const offersTools = request.tools.length > 0 && !(request.toolChoice && dialect.omit.includes("tool_choice"));
    const fields = this.#fields(request, offersTools, outputCeiling);
    const chunks: Buffer[] = [Buffer.from(serialise(fields).slice(0, -1))];
    if (offersTools) chunks.push(TOOLS, tools.bytes);
    chunks.push(MESSAGES);

    const first = chunks.length;
    if (request.instructions) chunks.push(this.#systemMessage(request.instructions));
    let imageBytes = 0;
    let followsResult = false;
    for (const piece of this.#history.write(request.messages)) {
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
    };
  }

  #systemMessage(text: string): Buffer {
    if (this.#system.text !== text) {
      this.#system = { text, bytes: Buffer.from(`,${serialise({ role: "system", content: text })}`) };
    }
    return this.#system.bytes;
  }

  #fields(request: ModelRequest, offersTools: boolean, outputCeiling: number | undefined): Fields {
    const { dialect } = this;
    const { model, temperature, maxOutputTokens, thinking, extraBody } = this.#target;
    const budget = typeof thinking === "number" && thinking > 0 ? thinking : undefined;
    const fields: Fields = {
      model,
      stream: true,
      stream_options: { include_usage: true },
      temperature: temperature ?? (dialect.fixedTemperature ? undefined : request.defaultTemperature),
      [dialect.limitField]: outputLimit(maxOutputTokens, request.maxOutputTokens),
      stop: request.stop?.length ? request.stop.slice(0, MAX_STOP_SEQUENCES) : undefined,
      tool_choice: offersTools ? request.toolChoice : undefined,
      response_format: responseFormat(request, dialect),
      ...(thinking !== undefined && dialect.thinkingSwitch && THINKING[dialect.thinkingSwitch](!!thinking, budget)),
      ...extraBody,
    };
    if (outputCeiling) fields[dialect.limitField] = outputCeiling;
    for (const name of dialect.omit) fields[name] = undefined;
    return fields;
  }
}

function effortFor(budget: number): string {
  return budget <= 2_048 ? "low" : budget <= 16_384 ? "medium" : "high";
}

function responseFormat(
  { outputSchema, tools, toolChoice, stop, instructions }: ModelRequest,
  dialect: Dialect,
): unknown {
  // Stop sequences mean a text protocol, whose replies are not JSON.
  if (outputSchema?.type !== "object" || stop?.length) return undefined;
  if (tools.length > 0 && toolChoice !== "none" && !dialect.formatWithTools) return undefined;
  if (dialect.responseFormat === "json_schema") {
    const schema = wireSchema(outputSchema, dialect.schemas);
    return { type: "json_schema", json_schema: { name: "answer", schema, strict: isClosed(schema) } };
  }
  // JSON mode is refused unless the prompt asks for JSON in so many words.
  return dialect.responseFormat && /json/i.test(instructions) ? { type: "json_object" } : undefined;
}
