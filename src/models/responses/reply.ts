import type { Json, JsonObject, ModelReply, RawCall, Usage } from "../../core/index.ts";
import { cutShort, type Endpoint } from "../http/endpoint.ts";
import type { Outgoing, ReplyReader } from "../http-model.ts";
import { readUsage } from "../openai/usage.ts";
import { objectsAsText } from "../wire/arguments.ts";
import type { Draft } from "../wire/draft.ts";
import { concludeReply, declined } from "../wire/finish.ts";
import { listIn, objectIn, parseJson, textIn } from "../wire/json-fields.ts";
import { realName } from "../wire/tools.ts";

interface Item {
  /** As it was opened, and then as it was finished. */
  fields: JsonObject;
  /** Its text, reasoning or arguments so far. */
  content: string;
  isDone: boolean;
}

const PARAGRAPH = "\n\n";
const UNFINISHED = "This call was not finished when the reply ended, so it did not run. Send it again.";

/** Reads one Responses API reply. Events and items of other types are passed over. */
export class ResponsesReader implements ReplyReader {
  state: ReplyReader["state"] = "open";
  readonly #endpoint: Endpoint;
  readonly #sent: Outgoing;
  readonly #draft: Draft;
  readonly #items = new Map<unknown, Item>();
  /** The item that last added to the text, and to the reasoning. */
  readonly #writers: { text?: Item; reasoning?: Item } = {};
  #response: JsonObject = {};

  constructor(endpoint: Endpoint, sent: Outgoing, draft: Draft) {
    this.#endpoint = endpoint;
    this.#sent = sent;
    this.#draft = draft;
  }

  get progress(): number {
    return this.#draft.size;
  }

  get usage(): Usage | undefined {
    const usage = objectIn(this.#response.usage);
    return readUsage({
      prompt_tokens: usage.input_tokens,
      prompt_tokens_details: usage.input_tokens_details,
      completion_tokens: usage.output_tokens,
      completion_tokens_details: usage.output_tokens_details,
    });
  }

  parse(text: string): Json | undefined {
    return parseJson(objectsAsText(text, "arguments"));
  }

  read(data: string, name?: string): void {
    const json = this.parse(data);
    const event = objectIn(json);
    const type = event.type ?? name;
    if (type === "error" || name === "error" || event.error) throw this.#endpoint.refusal(data);
    if (json === undefined && data.startsWith("{")) throw cutShort();
    if (event.choices) throw this.#endpoint.strangeReply();
    const key = event.output_index ?? event.item_id ?? objectIn(event.item).id;
    const item = this.#items.get(key);
    switch (type) {
      case "response.output_item.added":
        this.#open(key, objectIn(event.item));
        break;
      case "response.reasoning_summary_part.added":
        if (item?.content) this.#extend(item, PARAGRAPH);
        break;
      case "response.output_text.delta":
        this.#extend(item ?? this.#open(key, { type: "message" }), textIn(event.delta));
        break;
      case "response.reasoning_text.delta":
      case "response.reasoning_summary_text.delta":
      case "response.function_call_arguments.delta":
        if (item) this.#extend(item, textIn(event.delta));
        break;
      case "response.output_item.done":
        this.#close(key, objectIn(event.item));
        break;
      case "response.completed":
      case "response.incomplete":
      case "response.failed":
        this.#end({ status: type.slice("response.".length), ...objectIn(event.response) });
    }
  }

  caughtUp(): void {
    this.#draft.flush();
  }

  readWhole(document: Json): void {
    const response = objectIn(document);
    if (!response.error && !Array.isArray(response.output)) throw this.#endpoint.strangeReply();
    this.#end(response);
  }

  finish(): ModelReply {
    const items = [...this.#items.values()];
    const parts = items.flatMap(({ fields }) => listIn(fields.content).map(objectIn));
    const refusal = parts.find(({ type }) => type === "refusal");
    if (refusal) throw declined(this.#endpoint.redact(textIn(refusal.refusal)));
    const calls = items.filter(isCall).map((item) => this.#callOf(item));
    const last = items.at(-1);
    const ending = { reason: this.#reason(), atLimit: false, endsInCall: last !== undefined && isCall(last) };
    const layout = items.flatMap(stored);
    const isNeeded = layout.some(({ type, phase }) => type === "reasoning" || phase);
    return { ...concludeReply(this.#draft, calls, ending), providerData: isNeeded ? { items: layout } : undefined };
  }

  #reason(): string {
    const { status, incomplete_details: details } = this.#response;
    if (status === "incomplete") return objectIn(details).reason === "content_filter" ? "content_filter" : "length";
    return status === "completed" || status === undefined ? "stop" : "failed";
  }

  #open(index: unknown, fields: JsonObject): Item {
    const item = { fields, content: "", isDone: false };
    this.#draft.grow(JSON.stringify(fields).length);
    this.#items.set(index, item);
    return item;
  }

  #extend(item: Item, delta: string): void {
    const kind = item.fields.type === "message" ? "text" : item.fields.type === "reasoning" ? "reasoning" : undefined;
    if (!delta) return;
    if (kind) {
      if ((this.#writers[kind] ?? item) !== item) this.#extend(this.#writers[kind] as Item, PARAGRAPH);
      this.#writers[kind] = item;
      this.#draft.add(kind, delta);
    } else this.#draft.grow(delta.length);
    item.content += delta;
  }

  /** Only the finished item has the whole of its encrypted reasoning, and some servers send no deltas at all. */
  #close(index: unknown, fields: JsonObject): void {
    const item = this.#items.get(index) ?? this.#open(index, { type: fields.type });
    if (item.isDone) return;
    item.fields = { ...item.fields, ...fields };
    item.isDone = true;
    this.#draft.grow(textIn(fields.encrypted_content).length);
    if (!item.content) this.#extend(item, contentOf(fields));
    if (isCall(item) && fields.status !== "incomplete" && this.state === "open") {
      this.#draft.show({ type: "call", call: this.#callOf(item) });
    }
  }

  #end(response: JsonObject): void {
    this.#response = response;
    this.state = "closed";
    if (response.error) throw this.#endpoint.refusal(JSON.stringify({ error: response.error }));
    const streamed = [...this.#items];
    // Behind a gateway this list may differ from what was streamed, so its items are matched by what they are.
    for (const [index, fields] of listIn(response.output).map(objectIn).entries()) {
      const [key] = streamed.find(([, item]) => isSameItem(item.fields, fields)) ?? [`output ${index}`];
      this.#close(key, fields);
    }
  }

  #callOf({ fields, content, isDone }: Item): RawCall {
    return {
      providerId: textIn(fields.call_id) || undefined,
      name: realName(textIn(fields.name), this.#sent.tools.names),
      arguments: textIn(fields.arguments) || content,
      ...((!isDone || fields.status === "incomplete") && { problem: UNFINISHED }),
    };
  }
}

function isSameItem(streamed: JsonObject, listed: JsonObject): boolean {
  return streamed.type === listed.type && streamed.call_id === listed.call_id;
}

function isCall({ fields }: Item): boolean {
  return fields.type === "function_call";
}

function contentOf({ type, content, summary, arguments: input }: JsonObject): string {
  const parts = [...listIn(summary), ...listIn(content)].map((part) => textIn(objectIn(part).text));
  return textIn(input) || parts.join(type === "reasoning" ? PARAGRAPH : "");
}

/** Reasoning is kept as it came, without its id. The message holds the text and calls, so only their places are noted. */
function stored({ fields, content: text, isDone }: Item): JsonObject[] {
  const { type, phase, summary, content, encrypted_content } = fields;
  if (type === "message") return [{ type: "text", length: text.length, phase: textIn(phase) || undefined }];
  if (type === "function_call") return [{ type: "tool_use" }];
  if (type !== "reasoning" || !isDone) return [];
  if (encrypted_content) return [{ type, summary: listIn(summary), encrypted_content }];
  // Servers of open models send the reasoning itself.
  return listIn(content).length > 0 ? [{ type, summary: listIn(summary), content }] : [];
}
