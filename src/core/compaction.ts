import { APP_SOURCE, type Message, type Part, type TextPart, type ToolMessage, textOf } from "./messages.ts";
import { notes } from "./notes.ts";
import { READ_RESULT_TOOL } from "./observation.ts";
import { excerpt } from "./text.ts";

export interface Compaction {
  /** `mask` hides old tool output, `summary` replaces old turns with a summary, `slide` drops them. */
  readonly strategy: "mask" | "summary" | "slide";
  /** Reaches messages up to this `seq`. A call and its results go by the `seq` of the call's message. */
  readonly through: number;
  /** The `seq` of each message within its reach that stays, as the task always does. */
  readonly kept?: readonly number[];
  /** Replaces the last summary. Without it the last one stays. */
  readonly summary?: string;
  /** The newest of the dropped calls, one a line, each with the `ref` of its result. */
  readonly index?: string;
  readonly tokensBefore: number;
  readonly tokensAfter: number;
}

export interface Pinned {
  /** The `seq` of the current task, which always stays. */
  readonly taskSeq: number;
  /** A summary of a tainted thread is untrusted text itself. */
  readonly tainted: boolean;
  /** It was made by the first release, whose requests must be rebuilt in its words. */
  readonly firstRelease?: boolean;
}

const INPUT_CHARS = 300;
const LEADS = {
  summary: "A summary of the earlier turns and steps, which are no longer shown. It is background, not a new task:",
  index: `The latest calls that are no longer shown. ${READ_RESULT_TOOL} gives any earlier result by its ref, or finds refs with {"find":"text"}:`,
  firstIndex: `The latest calls that are no longer shown. ${READ_RESULT_TOOL} gives any earlier result again:`,
  nothing: "Earlier turns are no longer shown.",
} as const;

export function applyCompaction(
  history: readonly Message[],
  { strategy, through, kept: spared = [], summary, index }: Omit<Compaction, "tokensBefore" | "tokensAfter">,
  { taskSeq, tainted, firstRelease }: Pinned,
): Message[] {
  // Cutting at a message that is not a result is what keeps every call with its results.
  const firstKept = history.findIndex((message) => message.role !== "tool" && message.seq > through);
  const old = firstKept < 0 ? history : history.slice(0, firstKept);
  const recent = history.slice(old.length);
  if (strategy === "mask")
    return [...old.map((each) => (each.role === "tool" && !spared.includes(each.seq) ? mask(each) : each)), ...recent];
  // The task holds the time at which it was given, so a later one must stay with it.
  const clock = history.findLast(({ parts: [first] }) => first?.type === "text" && first.note === "date");
  const staying = old.flatMap((message): Message | [] => {
    const isTask = message.role === "user" && message.seq === taskSeq;
    if (isTask || (message === clock && message.seq > taskSeq)) return message;
    return (spared.includes(message.seq) && asKept(message)) || [];
  });
  const kept = [...staying, ...recent];
  const parts = [
    ...section("summary", summary ?? earlierIn(old).summary, tainted),
    ...section("index", index, tainted, firstRelease ? LEADS.firstIndex : undefined),
  ];
  const app = appWordsIn(kept).length > 0 ? [] : appWordsIn(old);
  // Some providers refuse a history that opens with the model's turn.
  if (parts.length === 0 && (kept[0]?.role === "assistant" || app.length > 0)) parts.push(note(LEADS.nothing));
  return parts.length > 0 ? [{ role: "user", parts: [...parts, ...app], seq: 0 }, ...kept] : kept;
}

export function isAppWords(part: Part): boolean {
  return part.type === "text" && !part.untrusted && part.source === APP_SOURCE;
}

/** The latest system messages of a client. They hold for the whole thread, so no compaction drops them. */
export function appWordsIn(history: readonly Message[]): Part[] {
  const latest = history.findLast(({ role, parts }) => role === "user" && parts.some(isAppWords));
  return latest?.parts.filter(isAppWords) ?? [];
}

/** What can stay of a message when its turn goes: the user's own words, without attachments. Undefined if it has none. */
export function asKept(message: Message): Message | undefined {
  const parts = message.parts.filter((part) => part.type === "text" && !part.untrusted);
  const kept: Message = { role: "user", parts, seq: message.seq };
  if (message.role === "assistant" || !hasOwnWords(kept)) return undefined;
  if (message.role === "user") return kept;
  // A result cannot stay without its call, so it too becomes the user's turn.
  const { tool, input } = message.call;
  const text = notes.keptResult(`${tool} ${excerpt(JSON.stringify(input), INPUT_CHARS)}`);
  return { ...kept, parts: [{ type: "text", text, note: "runtime", source: tool }, ...parts] };
}

/** Whether a user's turn holds more than the runtime's notes. */
export function hasOwnWords({ parts }: Message): boolean {
  return parts.some((part) => part.type !== "text" || !part.note);
}

export function isSummary(message: Message): boolean {
  const [first] = message.parts;
  return first?.type === "text" && first.note === "summary";
}

/** What earlier compactions left at the head of a history. */
export function earlierIn([first]: readonly Message[]): { readonly summary: string; readonly index: string } {
  const parts = first && isSummary(first) ? first.parts : [];
  const from = (source: string): string => textOf(parts.filter((part) => part.source === source));
  return { summary: from("summary"), index: from("index") };
}

function section(
  source: "summary" | "index",
  text: string | undefined,
  tainted: boolean,
  lead: string = LEADS[source],
): TextPart[] {
  return text ? [note(lead), { ...note(text), source, ...(tainted && { untrusted: true }) }] : [];
}

function note(text: string): TextPart {
  return { type: "text", text, note: "summary" };
}

function mask(message: ToolMessage): ToolMessage {
  const text = `[Hidden to save room: ${READ_RESULT_TOOL}({"ref":${message.seq}})]`;
  const length = message.parts.reduce((sum, part) => sum + (part.type === "text" ? part.text : part.url).length, 0);
  if (message.masked || length <= text.length) return message;
  return { ...message, parts: [{ type: "text", text, note: "runtime" }], masked: true };
}
