import type { AssistantMessage, Message, ModelRequest, Reason } from "../../core/index.ts";
import type { Refusal } from "../http/refusal.ts";
import type { Outgoing, Target } from "../http-model.ts";
import { outputLimit } from "../settings.ts";
import { HistoryWriter, type Piece } from "../wire/history.ts";
import { countIn, objectIn } from "../wire/loose.ts";
import { isClosed, wireSchema } from "../wire/schema.ts";
import { serialise } from "../wire/serialise.ts";
import { toolRenderer } from "../wire/tools.ts";
import { blockFormat, layoutOf } from "./messages.ts";

export interface MessagesRequest extends Outgoing {
  /** The messages whose thinking was sent. Listed only when a refusal asks. */
  signed(): AssistantMessage[];
}

/** The API requires a limit. A model whose own is lower says so, and is asked again. */
const DEFAULT_OUTPUT_TOKENS = 8_192;
const DEFAULT_THINKING_TOKENS = 4_096;
const LEAST_THINKING_TOKENS = 1_024;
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
  readonly #modelId: string;
  readonly #target: Target;
  readonly #omitted = new Set<string>();
  /** One thread's bad signature must not cost other threads their thinking. */
  readonly #badlySigned = new WeakSet<Message>();
  readonly #renderTools = toolRenderer("standard", ({ name, description, inputSchema }) => ({
    name,
    description,
    input_schema: inputSchema,
  }));
  #history = this.#newHistory();
  #thinksAdaptively = false;

  constructor(modelId: string, target: Target) {
    this.#modelId = modelId;
    this.#target = target;
  }

  write(request: ModelRequest, outputCeiling?: number): MessagesRequest {
    const tools = this.#renderTools(request.tools);
    const fields = this.#fields(request, outputCeiling);
    const pieces = this.#history.write(request.messages).filter((piece) => piece.bytes.length > 0);
    const head = Buffer.from(serialise(fields).slice(0, -1));
    const offered = request.tools.length > 0 ? [TOOLS, tools.bytes] : [];
    const body = Buffer.concat([head, ...offered, MESSAGES, ...turnsOf(pieces), CLOSE]);
    return {
      body,
      textBytes: pieces.reduce((size, piece) => size - piece.imageBytes, body.length),
      fields,
      tools,
      maxOutputTokens: countIn(fields.max_tokens),
      signed: () => request.messages.filter((message) => message.role === "assistant").filter(this.#isSigned),
    };
  }

  amend({ code, complaint: { text } }: Refusal, sent: MessagesRequest): Reason | undefined {
    if (code !== "bad_request") return undefined;
    const amended = (why: string): Reason => ({ code: "request_amended", message: `${this.#modelId} ${why}.` });
    const signed = BAD_SIGNATURE.test(text) ? sent.signed() : [];
    if (signed.length > 0) {
      for (const message of signed) this.#badlySigned.add(message);
      this.#history = this.#newHistory();
      return amended("refuses the signature on earlier thinking, so that thinking is now left out");
    }
    if (
      objectIn(sent.fields.thinking).type === "enabled" &&
      /adaptive/.test(text) &&
      !this.#target.extraBody?.thinking
    ) {
      this.#thinksAdaptively = true;
      return amended("takes no thinking budget, so it now decides for itself how long to think");
    }
    const isNamed = (name: string): boolean =>
      text.includes(name) || (name === "output_config" && /output.format|structured output/i.test(text));
    const field = OPTIONAL_FIELDS.find((name) => sent.fields[name] !== undefined && isNamed(name));
    if (!field) return undefined;
    this.#omitted.add(field);
    return amended(`refuses ${field}, so it is now left out`);
  }

  readonly #isSigned = (message: AssistantMessage): boolean =>
    message.provider?.model === this.#modelId && layoutOf(message).length > 0 && !this.#badlySigned.has(message);

  #newHistory(): HistoryWriter {
    return new HistoryWriter(blockFormat((message) => this.#isSigned(message)));
  }

  #fields(request: ModelRequest, outputCeiling: number | undefined): Record<string, unknown> {
    const { model, temperature, maxOutputTokens, thinking, extraBody } = this.#target;
    const { instructions, outputSchema, tools, toolChoice } = request;
    const wanted = thinking
      ? Math.max(thinking === true ? DEFAULT_THINKING_TOKENS : thinking, LEAST_THINKING_TOKENS)
      : 0;
    const limit =
      outputLimit(maxOutputTokens, request.maxOutputTokens, outputCeiling) ?? DEFAULT_OUTPUT_TOKENS + wanted;
    const thinkingField = this.#thinkingField(request, wanted, limit);
    const stop = request.stop?.filter((sequence) => sequence.trim());
    const schema = outputSchema?.type === "object" && !stop?.length && wireSchema(outputSchema, "standard");
    const fields: Record<string, unknown> = {
      model,
      stream: true,
      max_tokens: limit,
      // The mark here caches tools and instructions across threads.
      system: instructions.trim() ? [{ type: "text", text: instructions, cache_control: CACHED }] : undefined,
      // The API has retired it and only older models take it, so none is sent but the user's own.
      temperature,
      thinking: thinking === undefined || wanted ? thinkingField : { type: "disabled" },
      stop_sequences: stop?.length ? stop : undefined,
      tool_choice: toolChoice && tools.length > 0 ? { type: toolChoice } : undefined,
      output_config: schema && isClosed(schema) ? { format: { type: "json_schema", schema } } : undefined,
      ...extraBody,
    };
    if (outputCeiling) fields.max_tokens = outputCeiling;
    for (const name of this.#omitted) fields[name] = undefined;
    return fields;
  }

  #thinkingField({ messages }: ModelRequest, wanted: number, limit: number): object | undefined {
    if (!wanted) return undefined;
    if (this.#thinksAdaptively) return { type: "adaptive" };
    // Thinking counts against the limit, and the answer needs room too.
    const budget = wanted < limit ? wanted : Math.floor(limit / 2);
    if (budget < LEAST_THINKING_TOKENS || !this.#turnBeganWithThinking(messages)) return undefined;
    return { type: "enabled", budget_tokens: budget };
  }

  /** Thinking cannot be switched on in the middle of a tool loop, such as one that another model began. */
  #turnBeganWithThinking(messages: readonly Message[]): boolean {
    let opening: AssistantMessage | undefined;
    for (let index = messages.length - 1; index >= 0; index--) {
      const message = messages[index] as Message;
      if (message.role !== "assistant") continue;
      if (message.calls.length === 0) break;
      if (this.#isSigned(message)) return true;
      opening = message;
    }
    return opening === undefined;
  }
}

/**
 * Gathers blocks into turns of one role, and marks the end of the last two user turns. The last is for the next step.
 * The one before is where the previous step's cache ends, which the API looks for only twenty blocks behind a mark.
 */
function turnsOf(pieces: readonly Piece[]): Buffer[] {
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
  if (open) chunks.push(CLOSE);
  return chunks;
}
