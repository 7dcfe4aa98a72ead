import type { Message, ToolMessage, UserMessage } from "./messages.ts";
import { READ_RESULT_TOOL } from "./observation.ts";

export interface Compaction {
  /** `mask` hides old tool output, `summary` replaces old turns with a summary, `slide` drops them. */
  readonly strategy: "mask" | "summary" | "slide";
  /** Reaches messages up to this `seq`. A call and its results go by the `seq` of the call's message. */
  readonly through: number;
  readonly summary?: string;
  readonly tokensBefore: number;
  readonly tokensAfter: number;
}

export interface Pinned {
  /** The `seq` of the current task, which always stays. */
  readonly taskSeq: number;
  /** A summary of a tainted thread is untrusted text itself. */
  readonly tainted: boolean;
}

export function applyCompaction(
  history: readonly Message[],
  { strategy, through, summary }: Pick<Compaction, "strategy" | "through" | "summary">,
  { taskSeq, tainted }: Pinned,
): Message[] {
  // Cutting at a message that is not a result is what keeps every call with its results.
  const firstKept = history.findIndex((message) => message.role !== "tool" && message.seq > through);
  const old = firstKept < 0 ? history : history.slice(0, firstKept);
  const recent = history.slice(old.length);
  if (strategy === "mask") return [...old.map((each) => (each.role === "tool" ? mask(each) : each)), ...recent];
  const task = old.filter((message) => message.role === "user" && message.seq === taskSeq);
  const earlier = summary === undefined ? old.filter(isSummary) : [summaryMessage(summary, tainted)];
  return [...earlier, ...task, ...recent];
}

export function isSummary(message: Message): boolean {
  const [first] = message.parts;
  return first?.type === "text" && first.note === "summary";
}

function summaryMessage(summary: string, tainted: boolean): UserMessage {
  const lead = "A summary of the earlier turns and steps, which are no longer shown:";
  return {
    role: "user",
    parts: [
      { type: "text", text: lead, note: "summary" },
      { type: "text", text: summary, note: "summary", ...(tainted && { untrusted: true, source: "summary" }) },
    ],
    seq: 0,
  };
}

function mask(message: ToolMessage): ToolMessage {
  const text = `[Hidden to save room: ${READ_RESULT_TOOL}({"ref":${message.seq}})]`;
  const length = message.parts.reduce((sum, part) => sum + (part.type === "text" ? part.text : part.url).length, 0);
  if (message.masked || length <= text.length) return message;
  return { ...message, parts: [{ type: "text", text, note: "guidance" }], masked: true };
}
