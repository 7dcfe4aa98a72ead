import { isJsonObject, type Json, type JsonObject, type ModelReply, type Usage } from "../../core/index.ts";
import { cutShort, type Endpoint } from "../http/endpoint.ts";
import type { Outgoing, ReplyReader } from "../http-model.ts";
import { objectsAsText } from "../wire/arguments.ts";
import type { Draft } from "../wire/draft.ts";
import { concludeReply, declined } from "../wire/finish.ts";
import { listIn, objectIn, parseJson, textIn } from "../wire/json-fields.ts";
import { CallAssembler } from "./calls.ts";
import { readUsage } from "./usage.ts";

const MERGED_FIELD: Record<string, string | undefined> = { "reasoning.text": "text", "reasoning.summary": "summary" };

/** Reads one chat/completions reply. Every level of a chunk is optional. */
export class ChatReader implements ReplyReader {
  state: ReplyReader["state"] = "open";
  readonly #endpoint: Endpoint;
  readonly #sent: Outgoing;
  readonly #draft: Draft;
  readonly #calls: CallAssembler;
  readonly #details: Record<string, Json | undefined>[] = [];
  #reason = "";
  #refusal = "";
  #usage: JsonObject = {};
  #reasoningField?: string;

  constructor(endpoint: Endpoint, sent: Outgoing, draft: Draft) {
    this.#endpoint = endpoint;
    this.#sent = sent;
    this.#draft = draft;
    this.#calls = new CallAssembler(sent.tools.names, draft);
  }

  get progress(): number {
    return this.#draft.size + this.#reason.length;
  }

  get usage(): Usage | undefined {
    return readUsage(this.#usage);
  }

  parse(text: string): Json | undefined {
    const exact = objectsAsText(text, "arguments");
    if (exact !== text) this.#draft.mended("arguments_object", "Arguments came as an object, not as JSON text.");
    return parseJson(exact);
  }

  read(data: string, name?: string): void {
    if (name === "error") throw this.#endpoint.refusal(data);
    if (data.startsWith("[DONE]")) {
      this.state = "closed";
      return;
    }
    const chunk = this.parse(data);
    if (chunk !== undefined) this.#take(chunk);
    // Skipping a damaged chunk could drop a piece from the middle of a call's arguments.
    else if (data.trimStart().startsWith("{") && this.state === "open") throw cutShort();
  }

  caughtUp(): void {
    this.#draft.flush();
    if (this.state === "open") this.#calls.announce();
  }

  readWhole(document: Json): void {
    const { choices, message, msg, detail } = objectIn(document);
    if (choices === undefined && (message ?? msg ?? detail)) throw this.#endpoint.refusal(JSON.stringify(document));
    this.#take(document, true);
    if (choices === undefined) throw this.#endpoint.strangeReply();
  }

  finish(): ModelReply {
    if (this.#refusal) throw declined(this.#endpoint.redact(this.#refusal));
    const atLimit =
      this.#sent.maxOutputTokens !== undefined && this.#usage.completion_tokens === this.#sent.maxOutputTokens;
    const reply = concludeReply(this.#draft, this.#calls.finish(), { reason: this.#reason, atLimit, endsInCall: true });
    const providerData =
      this.#details.length > 0
        ? { reasoning_details: this.#details }
        : this.#reasoningField && { reasoningField: this.#reasoningField };
    return { providerData, ...reply };
  }

  #take(json: Json, isWhole = false): void {
    const chunk = objectIn(Array.isArray(json) ? json[0] : json);
    const choice = objectIn(listIn(chunk.choices)[0]);
    if (chunk.error || choice.error || chunk.object === "error") throw this.#endpoint.refusal(JSON.stringify(json));
    const usage = chunk.usage ?? choice.usage ?? objectIn(chunk.x_groq).usage;
    if (isJsonObject(usage) && usage.prompt_tokens) this.#usage = usage;
    if (choice.index) return;

    // A stream's `message` is a summary of its deltas, unless there were none.
    const delta = objectIn(choice.delta ?? (this.#draft.size === 0 ? choice.message : undefined));
    this.#takeReasoning(delta);
    this.#takeContent(delta.content);
    if (delta.tool_calls) {
      for (const [index, call] of listIn(delta.tool_calls).entries()) {
        this.#calls.add(isWhole ? { ...objectIn(call), index } : objectIn(call));
      }
    } else if (delta.function_call) this.#calls.add({ index: 0, function: delta.function_call });
    if (delta.refusal) {
      this.#draft.grow(textIn(delta.refusal).length);
      this.#refusal += textIn(delta.refusal);
    }
    const reason = textIn(choice.finish_reason);
    if (reason && reason !== "null") {
      // A later "stop" must not hide that the reply was cut or filtered.
      if (reason !== "stop" || !this.#reason) this.#reason = reason;
      this.state = "complete";
    }
  }

  #takeContent(content: Json | undefined): void {
    if (!Array.isArray(content)) {
      this.#draft.add("text", textIn(content));
      return;
    }
    for (const part of content.map(objectIn)) {
      const thoughts = listIn(part.thinking).map((thought) => textIn(objectIn(thought).text));
      this.#draft.add("reasoning", textIn(part.thinking) || thoughts.join(""));
      this.#draft.add("text", textIn(part.text));
    }
  }

  #takeReasoning(delta: JsonObject): void {
    const field = delta.reasoning_content ? "reasoning_content" : "reasoning";
    const text = textIn(delta[field]);
    if (text) this.#reasoningField ??= field;
    this.#draft.add("reasoning", text);
    if (!delta.reasoning_details) return;
    for (const detail of listIn(delta.reasoning_details).map(objectIn)) {
      if (!text) this.#draft.add("reasoning", textIn(detail.text) || textIn(detail.summary));
      this.#keepDetail(detail);
    }
  }

  /** A signature covers a whole block, so its fragments must go back as one entry. */
  #keepDetail(detail: JsonObject): void {
    const field = MERGED_FIELD[textIn(detail.type)];
    const last = this.#details.at(-1);
    if (!field || !last || last.type !== detail.type || last.index !== detail.index) {
      this.#draft.grow(JSON.stringify(detail).length);
      this.#details.push({ ...detail });
      return;
    }
    const merged = textIn(last[field]) + textIn(detail[field]);
    for (const [key, value] of Object.entries(detail)) if (value) last[key] = value;
    last[field] = merged;
  }
}
