import type { Json } from "./json.ts";
import { type Part, sliceText, type ToolCall, type ToolMessage } from "./messages.ts";

export type FailureCode =
  | "unknown_tool"
  | "invalid_input"
  | "invalid_output"
  | "not_allowed"
  | "out_of_order"
  | "denied"
  | "not_run"
  | "unavailable"
  | "failed"
  | "timeout"
  | "expired"
  | "cancelled"
  | "outcome_unknown";

export type Observation = Success | Failure;

export interface Success {
  readonly tool: string;
  readonly ok: true;
  readonly data: Json;
  readonly hint?: string;
  readonly attachments?: readonly Attachment[];
}

export interface Attachment {
  readonly name: string;
  readonly mediaType: string;
  /** Base64. */
  readonly data: string;
}

/** What every provider that takes images takes. */
const VIEWABLE = /^image\/(?:png|jpeg|gif|webp)$/;

export interface Failure {
  readonly tool: string;
  readonly ok: false;
  readonly code: FailureCode;
  readonly error: string;
  readonly hint?: string;
}

/** The tool through which the model reads a result that was shortened or masked. */
export const READ_RESULT_TOOL = "read_result";
export const READ_SKILL_TOOL = "read_skill";

export function failure(tool: string, code: FailureCode, error: string, hint?: string): Failure {
  return { tool, ok: false, code, error, ...(hint && { hint }) };
}

/** What the model reads: plain text, or compact JSON. */
export function observationText(observation: Observation): string {
  if (!observation.ok) return `Error: ${observation.error}`;
  return typeof observation.data === "string" ? observation.data : JSON.stringify(observation.data);
}

/** An observation as the journal holds it. */
export interface Observed {
  readonly observation: Observation;
  /** The event that holds it, and the `ref` by which the model reads it back. */
  readonly seq: number;
  readonly untrusted?: boolean;
  /** How many characters the model is shown, when the whole would crowd the window. */
  readonly shownChars?: number;
  /** What the tool's `show` lets a caller with the `user` role see. */
  readonly display?: Json;
}

export function toolMessage(call: ToolCall, { observation, seq, untrusted, shownChars }: Observed): ToolMessage {
  const whole = observationText(observation);
  const text = shownChars === undefined ? whole : sliceText(whole, 0, shownChars);
  const parts: Part[] = [{ type: "text", text, ...(untrusted && { untrusted, source: observation.tool }) }];
  if (text.length < whole.length) {
    const more = `${READ_RESULT_TOOL}({"ref":${seq},"offset":${text.length}})`;
    const shortened = `Shortened to ${text.length} of ${whole.length} characters. Read on with ${more}.`;
    parts.push({ type: "text", text: shortened, note: "runtime" });
  }
  for (const { name, mediaType, data } of (observation.ok && observation.attachments) || []) {
    const mark = untrusted && { untrusted, source: observation.tool };
    // The line stands even where the image is later left out, so a model that cannot see still knows of it.
    const bytes = Math.floor((data.length * 3) / 4) - (data.endsWith("==") ? 2 : data.endsWith("=") ? 1 : 0);
    parts.push({ type: "text", text: `Attached: ${name} (${mediaType}, ${bytes} bytes)`, ...mark });
    if (VIEWABLE.test(mediaType)) parts.push({ type: "image", url: `data:${mediaType};base64,${data}`, ...mark });
  }
  if (observation.hint) parts.push({ type: "text", text: `Hint: ${observation.hint}`, note: "hint" });
  return { role: "tool", call, ok: observation.ok, parts, seq };
}
