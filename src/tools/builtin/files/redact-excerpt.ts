import type { ToolContext } from "../../../core/index.ts";
import type { Span } from "../../../safety/index.ts";

export type FindHidden = NonNullable<ToolContext["findHidden"]>;

/** Enough for a table's title and heading, or for a private key. */
const CONTEXT_CHARS = 8_000;

/**
 * Redaction knows a value by its place: the name before it, the heading above it, the first line of its key. A piece of
 * a file has lost those, so it is judged after the file's first lines and the text that leads up to it.
 */
export class LeadIn {
  #start = "";
  #recent = "";

  /** Takes the file's next text. */
  add(text: string): void {
    const room = CONTEXT_CHARS - this.#start.length;
    this.#start += text.slice(0, room);
    this.#recent = (this.#recent + text.slice(room)).slice(-CONTEXT_CHARS - 1);
  }

  /** What is hidden in the text that comes next. */
  hiddenIn(text: string, find: FindHidden): Span[] {
    const [start, recent] = [this.#start, this.#recent];
    const before =
      recent.length > CONTEXT_CHARS
        ? start.slice(0, start.lastIndexOf("\n") + 1) + recent.slice(recent.indexOf("\n") + 1)
        : start + recent;
    return within(find(before + text), before.length, before.length + text.length);
  }
}

/** The part of these values that lies between two places, counted from the first. */
export function within(hidden: readonly Span[], from: number, to: number): Span[] {
  return hidden
    .filter(({ start, end }) => start < to && end > from)
    .map(({ start, end, kind }) => ({ start: Math.max(start, from) - from, end: Math.min(end, to) - from, kind }));
}

/** The text with a placeholder for each line of each value, so that its lines keep their numbers. */
export function concealed(text: string, hidden: readonly Span[]): string {
  let [shown, done] = ["", 0];
  for (const { start, end, kind } of hidden) {
    const placeholder = `[REDACTED_${kind.toUpperCase()}_0]`;
    shown += text.slice(done, start) + text.slice(start, end).replace(/[^\r\n]+/g, placeholder);
    done = end;
  }
  return shown + text.slice(done);
}

/**
 * A piece of a file, safe to return alone. What redaction will find again is left for it, since only then does a value
 * get a placeholder that can be passed on.
 */
export function safeAlone(piece: string, hidden: readonly Span[], find: FindHidden): string {
  if (hidden.length === 0) return piece;
  const ends = new Map(find(piece).map(({ start, end }) => [start, end]));
  const lost = hidden.filter(({ start, end }) => (ends.get(start) ?? 0) < end);
  return concealed(piece, lost);
}
