// The AI SDK's UI messages, as far as this server writes them. Parts change in place while a run goes on.
import type { Json, JsonObject, Part, Pending, Reason, RunStatus } from "../../../core/index.ts";

export interface TextPart {
  readonly type: "text" | "reasoning";
  text: string;
  state: "streaming" | "done";
}

export interface FilePart {
  readonly type: "file";
  readonly url: string;
  readonly mediaType: string;
  readonly filename?: string;
}

export interface ToolPart {
  readonly type: `tool-${string}`;
  readonly toolCallId: string;
  state: "input-available" | "approval-requested" | "output-available" | "output-error" | "output-denied";
  input: JsonObject;
  /** False makes the browser run it. */
  providerExecuted: boolean;
  output?: Json;
  preliminary?: boolean;
  errorText?: string;
  approval?: { readonly id: string; readonly approved?: false };
  toolMetadata?: { readonly glassloop: Pending };
}

export type UiPart = TextPart | FilePart | ToolPart | { readonly type: "step-start" };

/** Null and not unset, because the client merges new metadata into the old. */
export interface ChatMetadata {
  readonly runId: string;
  readonly status: RunStatus;
  /** The last event that the message reflects. */
  readonly seq: number;
  readonly reason: Reason | null;
  readonly pending: readonly Pending[];
  readonly wakeAt: number | null;
  /** The `toolCallId`s of writes that are left from turns which this one replaced. */
  readonly standingWrites: readonly string[];
}

export interface ChatMessage {
  readonly id: string;
  readonly role: "user" | "assistant";
  readonly parts: UiPart[];
  metadata?: { readonly glassloop: ChatMetadata };
}

export function isToolPart(part: UiPart): part is ToolPart {
  return "toolCallId" in part;
}

export function isUnfinished({ state, preliminary }: ToolPart): boolean {
  return preliminary === true || !state.startsWith("output-");
}

export function textPart(text: string): TextPart {
  return { type: "text", text, state: "done" };
}

/** A file comes back as the text that the model read of it. */
export function userPart(part: Part): UiPart {
  if (part.type === "image") {
    return { type: "file", url: part.url, mediaType: /^data:([^;,]+)/.exec(part.url)?.[1] ?? "image/*" };
  }
  if (!part.untrusted) return textPart(part.text);
  const url = `data:text/plain;charset=utf-8;base64,${Buffer.from(part.text).toString("base64")}`;
  return { type: "file", url, mediaType: "text/plain", filename: part.source };
}
