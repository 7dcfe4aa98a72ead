import type { AssistantMessage, Message, ModelRequest, ToolChoice } from "../../core/index.ts";
import { REFUSES_FORCING } from "../dialect.ts";
import type { Refusal } from "../http/refusal.ts";
import type { Outgoing, Target } from "../http-model.ts";
import { outputLimit, settingsFor } from "../settings.ts";
import { HistoryWriter, type Piece } from "../wire/history.ts";
import { countIn, objectIn } from "../wire/json-fields.ts";
import { wireName } from "../wire/names.ts";
import { RefusedFields } from "../wire/refused-fields.ts";
import { answerSchema, isClosed } from "../wire/schema.ts";
import { serialise } from "../wire/serialise.ts";
import { Signatures } from "../wire/signed.ts";
import { ASKED_IN_WORDS, demandFor, forcedChoice, isAboutForcing } from "../wire/tool-choice.ts";
import { toolRenderer } from "../wire/tools.ts";
import { blockFormat, layoutOf } from "./messages.ts";
import { budgetFor, Thinking } from "./thinking.ts";

export interface MessagesRequest extends Outgoing {
  readonly messages: readonly Message[];
}

/** The API requires a limit. This is for a model that we do not know: one whose own is lower says so. */
const DEFAULT_OUTPUT_TOKENS = 32_000;
const OPTIONAL_FIELDS = ["temperature", "top_p", "stop_sequences", "output_config"];
const BAD_SIGNATURE = /Invalid \W?(signature|data)\W? in|blocks in the latest assistant message cannot be modified/;

const CACHED = { type: "ephemeral" };
const TOOLS = Buffer.from(',"tools":');
const MESSAGES = Buffer.from(',"messages":[');
const OPEN_TURN = {
  user: Buffer.from('{"role":"user","content":['),
  assistant: Buffer.from('{"role":"assistant","content":['),
};
const NEXT_TURN = Buffer.from("]},");
const CLOSE = Buffer.from("]}");
const CACHE_MARK = Buffer.from(`,"cache_control":${JSON.stringify(CACHED)}}`);

/** Writes Messages API bodies, and keeps what refusals have taught about this model. */
export class MessagesWriter {
  readonly #target: Target;
  readonly #mostOutput?: number;
  readonly #signatures: Signatures;
  readonly #thinking: Thinking;
  readonly #refused = new RefusedFields();
  readonly #renderTools = toolRenderer("anthropic", ({ name, description, inputSchema }) => ({
    name,
    description,
    input_schema: inputSchema,
  }));
  #history: HistoryWriter;

  constructor(modelId: string, target: Target, mostOutput?: number) {
    this.#target = target;
    this.#thinking = new Thinking(target.model);
    this.#mostOutput = mostOutput;
    this.#signatures = new Signatures(modelId, (message) => layoutOf(message).length > 0);
    this.#history = new HistoryWriter(blockFormat(this.#signatures.areValid));
  }

  write(request: ModelRequest, outputCeiling?: number): MessagesRequest {
    const tools = this.#renderTools(request.tools);
    const fields = this.#fields(request, outputCeiling);
    const pieces = this.#history.write(request.messages).filter((piece) => piece.bytes.length > 0);
    const unforced = fields.tool_choice ? undefined : forcedChoice(request);
    const demand = unforced ? this.#history.write([demandFor(unforced)]) : [];
    const head = Buffer.from(serialise(fields).slice(0, -1));
    const offered = request.tools.length > 0 ? [TOOLS, tools.bytes] : [];
    const body = Buffer.concat([head, ...offered, MESSAGES, ...turnsOf(pieces, demand), CLOSE]);
    return {
      body,
      textBytes: pieces.reduce((size, piece) => size - piece.imageBytes, body.length),
      fields,
      tools,
      maxOutputTokens: countIn(fields.max_tokens),
      messages: request.messages,
    };
  }

  amend({ code, providerError: { text } }: Refusal, sent: MessagesRequest): string | undefined {
    const mode = objectIn(sent.fields.thinking).type;
    const isForced = ["any", "tool"].includes(String(objectIn(sent.fields.tool_choice).type));
    if (isForced && isAboutForcing(text) && !this.#refused.has("tool_choice", mode)) {
      this.#refused.add("tool_choice", mode);
      return ASKED_IN_WORDS;
    }
    if (code !== "bad_request") return undefined;
    if (BAD_SIGNATURE.test(text) && this.#signatures.giveUp(sent.messages)) {
      this.#history = new HistoryWriter(blockFormat(this.#signatures.areValid));
      return "refuses the signature on earlier thinking, so that thinking is now left out";
    }
    const why = !this.#target.extraBody?.thinking && this.#thinking.amend(text, objectIn(sent.fields.thinking));
    if (why) return why;
    const isNamed = (name: string): boolean =>
      text.includes(name) || (name === "output_config" && /output.format|structured output/i.test(text));
    const field = OPTIONAL_FIELDS.find((name) => sent.fields[name] !== undefined && isNamed(name));
    if (!field) return undefined;
    this.#refused.add(field, mode);
    return `refuses ${field}, so it is now left out`;
  }

  #fields(request: ModelRequest, outputCeiling: number | undefined): Record<string, unknown> {
    const { model, extraBody } = this.#target;
    const { temperature, maxOutputTokens, thinking: wanted } = settingsFor(this.#target, request);
    const { instructions, outputSchema, tools, toolChoice } = request;
    const limit =
      outputLimit(maxOutputTokens, request.maxOutputTokens, outputCeiling) ??
      this.#mostOutput ??
      DEFAULT_OUTPUT_TOKENS + budgetFor(wanted);
    const mayBegin = (): boolean => this.#turnBeganWithThinking(request.messages);
    const { thinking, effort } = this.#thinking.fields(wanted, limit, mayBegin);
    const mode = objectIn(extraBody?.thinking ?? thinking).type;
    const canForce = mode !== "enabled" && !REFUSES_FORCING.test(model) && !this.#refused.has("tool_choice", mode);
    const stop = request.stop?.filter((sequence) => sequence.trim());
    const schema = outputSchema?.type === "object" && !stop?.length && answerSchema(outputSchema, "anthropic");
    const format = schema && isClosed(schema) ? { type: "json_schema", schema } : undefined;
    const fields: Record<string, unknown> = {
      model,
      stream: true,
      max_tokens: limit,
      // The mark here caches tools and instructions across threads.
      system: instructions.trim() ? [{ type: "text", text: instructions, cache_control: CACHED }] : undefined,
      // The API has retired it and only older models take it, so none is sent but the user's own.
      temperature,
      thinking,
      stop_sequences: stop?.length ? stop : undefined,
      tool_choice: toolChoice && tools.length > 0 ? toolChoiceField(toolChoice, canForce) : undefined,
      output_config: format || effort ? { format, effort } : undefined,
      ...extraBody,
    };
    if (outputCeiling) fields.max_tokens = outputCeiling;
    for (const name of OPTIONAL_FIELDS) if (this.#refused.has(name, mode)) fields[name] = undefined;
    return fields;
  }

  /** Thinking cannot be switched on in the middle of a tool loop, such as one that another model began. */
  #turnBeganWithThinking(messages: readonly Message[]): boolean {
    let opening: AssistantMessage | undefined;
    for (let index = messages.length - 1; index >= 0; index--) {
      const message = messages[index] as Message;
      if (message.role !== "assistant") continue;
      if (message.calls.length === 0) break;
      if (this.#signatures.areValid(message)) return true;
      opening = message;
    }
    return opening === undefined;
  }
}

function toolChoiceField(choice: ToolChoice, canForce: boolean): object | undefined {
  if (choice === "none") return { type: "none" };
  if (!canForce) return undefined;
  return choice === "required" ? { type: "any" } : { type: "tool", name: wireName(choice.tool) };
}

/**
 * Gathers blocks into turns of one role, and marks the end of the last two user turns. The last is for the next step.
 * The one before is where the previous step's cache ends, which the API looks for only twenty blocks behind a mark.
 * `passing` blocks end the last turn, after its mark, because the next request will not have them.
 */
function turnsOf(pieces: readonly Piece[], passing: readonly Piece[]): Buffer[] {
  const chunks: Buffer[] = [];
  const userEnds: number[] = [];
  let open: keyof typeof OPEN_TURN | undefined;
  for (const piece of pieces) {
    const role = piece.role === "assistant" ? "assistant" : "user";
    if (role === open) chunks.push(piece.bytes);
    else {
      if (open === "user") userEnds.push(chunks.length - 1);
      chunks.push(...(open ? [NEXT_TURN] : []), OPEN_TURN[role], piece.bytes.subarray(",".length));
    }
    open = role;
  }
  if (open === "user") userEnds.push(chunks.length - 1);
  for (const end of userEnds.slice(-2).reverse()) {
    chunks.splice(end, 1, (chunks[end] as Buffer).subarray(0, -"}".length), CACHE_MARK);
  }
  if (open) chunks.push(...passing.map(({ bytes }) => bytes), CLOSE);
  return chunks;
}
