import type { Json, JsonObject, ModelReply, RawCall, Usage } from "../../core/index.ts";
import { cutShort, type Endpoint } from "../http/endpoint.ts";
import type { Outgoing, ReplyReader } from "../http-model.ts";
import { ArgumentText, objectsAsText } from "../wire/arguments.ts";
import type { Draft } from "../wire/draft.ts";
import { concludeReply } from "../wire/finish.ts";
import { countIn, listIn, objectIn, parseJson, textIn } from "../wire/json-fields.ts";
import { realName } from "../wire/tools.ts";

interface Block {
  /** As it was opened. */
  readonly start: JsonObject;
  /** Its text, thinking or argument JSON so far. */
  content: string;
  signature: string;
  /** Follows a call's JSON until the call has been shown. */
  unannounced?: ArgumentText;
}

/** Reads one Messages API reply. Events and blocks of unknown types are passed over, as the API asks. */
export class MessagesReader implements ReplyReader {
  state: ReplyReader["state"] = "open";
  readonly #endpoint: Endpoint;
  readonly #sent: Outgoing;
  readonly #draft: Draft;
  readonly #blocks = new Map<unknown, Block>();
  readonly #usage: Record<string, Json | undefined> = {};
  #latest?: Block;
  #reason = "";

  constructor(endpoint: Endpoint, sent: Outgoing, draft: Draft) {
    this.#endpoint = endpoint;
    this.#sent = sent;
    this.#draft = draft;
  }

  get progress(): number {
    return this.#draft.size + this.#reason.length;
  }

  get usage(): Usage | undefined {
    return readUsage(this.#usage);
  }

  parse(text: string): Json | undefined {
    return parseJson(objectsAsText(text, "input"));
  }

  read(data: string, name?: string): void {
    const json = this.parse(data);
    const event = objectIn(json);
    if (name === "error" || event.error) throw this.#endpoint.refusal(data);
    if (json === undefined && data.startsWith("{") && this.state === "open") throw cutShort();
    const block = this.#blocks.get(event.index);
    switch (event.type ?? name) {
      case "message_start":
        this.#count(objectIn(event.message).usage);
        break;
      case "content_block_start":
        this.#open(event.index, objectIn(event.content_block));
        break;
      case "content_block_delta":
        if (block) this.#extend(block, objectIn(event.delta));
        break;
      case "message_delta":
        this.#count(event.usage);
        this.#reason = textIn(objectIn(event.delta).stop_reason) || this.#reason;
        if (this.#reason) this.state = "complete";
        break;
      case "message_stop":
        this.state = "closed";
    }
  }

  caughtUp(): void {
    this.#draft.flush();
    if (this.state === "open") this.#announceCall();
  }

  #announceCall(): void {
    const block = this.#latest;
    if (!block?.unannounced?.looksComplete) return;
    block.unannounced = undefined;
    this.#draft.show({ type: "call", call: this.#callOf(block) });
  }

  readWhole(document: Json): void {
    const message = objectIn(document);
    if (message.error) throw this.#endpoint.refusal(JSON.stringify(document));
    if (!Array.isArray(message.content)) throw this.#endpoint.strangeReply();
    for (const [index, block] of listIn(message.content).entries()) this.#open(index, objectIn(block));
    this.#count(message.usage);
    this.#reason = textIn(message.stop_reason);
  }

  finish(): ModelReply {
    const blocks = [...this.#blocks.values()];
    const calls = blocks.filter(({ start }) => start.type === "tool_use").map((block) => this.#callOf(block));
    const endsInCall = blocks.at(-1)?.start.type === "tool_use";
    const reply = concludeReply(this.#draft, calls, { reason: this.#reason, atLimit: false, endsInCall });
    const layout = blocks.flatMap(stored);
    const hasThinking = layout.some(({ type }) => type === "thinking" || type === "redacted_thinking");
    return { ...reply, providerData: hasThinking ? { blocks: layout } : undefined };
  }

  #open(index: unknown, start: JsonObject): void {
    this.#announceCall();
    const unannounced = start.type === "tool_use" ? new ArgumentText() : undefined;
    const block = { start, content: "", signature: "", unannounced };
    this.#latest = block;
    this.#draft.grow(JSON.stringify(start).length);
    this.#blocks.set(index, block);
    this.#extend(block, start);
  }

  #extend(block: Block, delta: JsonObject): void {
    const [text, thinking, json] = [textIn(delta.text), textIn(delta.thinking), textIn(delta.partial_json)];
    this.#draft.add("text", text);
    this.#draft.add("reasoning", thinking);
    this.#draft.grow(json.length + textIn(delta.signature).length);
    block.content += text + thinking + json;
    if (json) block.unannounced?.add(json);
    block.signature += textIn(delta.signature);
  }

  #callOf({ start, content }: Block): RawCall {
    const name = realName(textIn(start.name), this.#sent.tools.names);
    return { providerId: textIn(start.id) || undefined, name, arguments: content || textIn(start.input) || "{}" };
  }

  /** Later counts replace earlier ones, but a null never does. */
  #count(usage: unknown): void {
    for (const [key, value] of Object.entries(objectIn(usage))) if (value) this.#usage[key] = value;
  }
}

/** Thinking is kept as it came. The message holds the text and calls, so only their places are noted. */
function stored({ start, content, signature }: Block): JsonObject[] {
  switch (start.type) {
    case "thinking":
      return signature ? [{ type: "thinking", thinking: content, signature }] : [];
    case "redacted_thinking":
      return [{ type: "redacted_thinking", data: start.data }];
    case "text":
      return [{ type: "text", length: content.length }];
    case "tool_use":
      return [{ type: "tool_use" }];
    default:
      return [];
  }
}

function readUsage(usage: JsonObject): Usage | undefined {
  const cachedTokens = countIn(usage.cache_read_input_tokens) ?? 0;
  const cacheWriteTokens = countIn(usage.cache_creation_input_tokens) ?? 0;
  const reasoningTokens = countIn(objectIn(usage.output_tokens_details).thinking_tokens) ?? 0;
  // This API's input_tokens leaves out whatever touched the cache.
  const inputTokens = (countIn(usage.input_tokens) ?? 0) + cachedTokens + cacheWriteTokens;
  if (inputTokens === 0) return undefined;
  return {
    inputTokens,
    outputTokens: countIn(usage.output_tokens) ?? 0,
    ...(cachedTokens > 0 && { cachedTokens }),
    ...(cacheWriteTokens > 0 && { cacheWriteTokens }),
    ...(reasoningTokens > 0 && { reasoningTokens }),
  };
}
