import type { Json, JsonObject } from "./json.ts";

/** Marks a client's system message, where a task quotes it. */
export const APP_SOURCE = "app";

export interface TextPart {
  readonly type: "text";
  readonly text: string;
  /** Not the user's own words: a pasted e-mail, an attachment, a tool's output. Taints the thread. */
  readonly untrusted?: boolean;
  /** Where untrusted text came from: a file's or a tool's name. Of a task's trusted text, only `APP_SOURCE` is kept. */
  readonly source?: string;
  /** Set on text that the runtime adds beside the user's words or a tool's output. */
  readonly note?: "date" | "memory" | "summary" | "hint" | "runtime";
}

export interface ImagePart {
  readonly type: "image";
  /** An `https:` or `data:` URL. */
  readonly url: string;
  readonly untrusted?: boolean;
  readonly source?: string;
}

export type Part = TextPart | ImagePart;

/** An image in the history: its message's `seq`, and its place among that message's parts. */
export interface ImageRef {
  readonly seq: number;
  readonly index: number;
}

/** What a provider needs to see again, such as a signature. Replayed only to the model that made it. */
export interface ProviderData {
  readonly model: string;
  readonly data?: Json;
}

export interface ToolCall {
  /** Step and position, as in "3.1": unique in a run. */
  readonly id: string;
  /** Unique in the thread and stable across restarts; also the call's idempotency key. */
  readonly key: string;
  /** As the provider sent it, so possibly missing or reused. */
  readonly providerId?: string;
  readonly tool: string;
  readonly input: JsonObject;
  readonly providerData?: Json;
}

interface MessageBase {
  readonly parts: readonly Part[];
  /** The event that made this message; 0 for one that is not history, such as an example's. */
  readonly seq: number;
}

export interface UserMessage extends MessageBase {
  readonly role: "user";
}

export interface AssistantMessage extends MessageBase {
  readonly role: "assistant";
  readonly reasoning?: string;
  readonly calls: readonly ToolCall[];
  readonly provider?: ProviderData;
}

/** Follows its assistant message directly, in call order, exactly one for each call. */
export interface ToolMessage extends MessageBase {
  readonly role: "tool";
  readonly call: ToolCall;
  readonly ok: boolean;
  /** The output is out of the window and a pointer to it stands in its place. */
  readonly masked?: boolean;
}

/** Messages never change, so whatever renders one may cache the result by identity. */
export type Message = UserMessage | AssistantMessage | ToolMessage;

export function textOf(parts: readonly Part[]): string {
  return parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n\n");
}

/** The text that was given, without what the runtime added to it. */
export function plainTextOf(parts: readonly Part[]): string {
  return textOf(parts.filter((part) => part.type === "text" && !part.note));
}

/** A word from the runtime to the model. It goes in a user turn, because a system turn mid-history is not portable. */
export function runtimeNote(text: string, seq: number): UserMessage {
  return { role: "user", parts: [{ type: "text", text, note: "runtime" }], seq };
}

/** `slice` that never parts a surrogate pair: each end moves back to the start of its character. */
export function sliceText(text: string, start: number, end: number = text.length): string {
  const settle = (index: number): number => ((text.charCodeAt(index) & 0xfc00) === 0xdc00 ? index - 1 : index);
  return text.slice(Math.max(0, settle(start)), Math.max(0, settle(end)));
}
