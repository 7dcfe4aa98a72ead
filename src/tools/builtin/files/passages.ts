import { ToolError } from "../../../core/index.ts";
import type { Span } from "../../../safety/index.ts";
import { concealed, type FindHidden, safeAlone, within } from "./redact-excerpt.ts";
import { LINE_END } from "./text.ts";

export interface Edit {
  readonly old: string;
  readonly new: string;
  /** Every occurrence, and not the only one. */
  readonly all?: boolean;
}

export interface Passage {
  readonly start: number;
  readonly end: number;
}

const PLACES_NAMED = 5;
const LONGEST_QUOTE = 3000;

/** Finds the passages of a file that edits name, whatever line endings they are written with. */
export class Passages {
  readonly #text: string;
  readonly #name: string;
  readonly #find: FindHidden;
  readonly #hidden: readonly Span[];
  /** With "\n" for every line ending. */
  readonly #plain: string;
  /** Where each "\n" that stands for a CRLF is in `#plain`. */
  readonly #shortened: readonly number[];

  constructor(text: string, name: string, find: FindHidden, hidden: readonly Span[]) {
    this.#text = text;
    this.#name = name;
    this.#find = find;
    this.#hidden = hidden;
    this.#plain = text.replace(/\r\n?/g, "\n");
    this.#shortened = Array.from(text.matchAll(/\r\n/g), ({ index }, before) => index - before);
  }

  get hasHidden(): boolean {
    return this.#hidden.length > 0;
  }

  /** Or what is wrong with the edit, in which it is called `subject`. */
  of(edit: Edit, subject: string, earlier: readonly Edit[]): Passage[] | ToolError {
    const found = this.#occurrences(edit);
    if (found.length === 1 || (edit.all && found.length > 0)) return found;
    if (found.length > 0) {
      const lines = [...new Set(found.slice(0, PLACES_NAMED).map(({ start }) => this.lineAt(start)))].join(", ");
      const more = found.length > PLACES_NAMED ? " and more" : "";
      return new ToolError(`${subject} is in ${this.#name} more than once: at line ${lines}${more}.`, {
        hint: 'Include more of the text around it. To change every one, give the edit "all": true.',
      });
    }
    const hint = earlier.some((each) => each.new.includes(edit.old))
      ? "Each edit is matched against the file as it is now, and not as earlier edits leave it. Join them into one."
      : "Copy it exactly, with its indentation and without line numbers.";
    return new ToolError(`${subject} is not in ${this.#name}.${this.#nearest(edit.old)}`, { hint });
  }

  lineAt(offset: number): number {
    return (this.#text.slice(0, offset).match(LINE_END)?.length ?? 0) + 1;
  }

  #occurrences({ old, all }: Edit): Passage[] {
    // A passage that starts or ends inside a CRLF can be matched only as it is written.
    const isExact = old.endsWith("\r") && this.#text.includes(old);
    const [text, wanted] = isExact ? [this.#text, old] : [this.#plain, old.replace(LINE_END, "\n")];
    const inText = (at: number): number => (isExact ? at : at + countWhile(this.#shortened, (each) => each < at));
    const found: Passage[] = [];
    // "aa" is in "aaa" twice, so it is ambiguous there.
    for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + (all ? wanted.length : 1))) {
      const passage = { start: inText(at), end: inText(at + wanted.length) };
      // If a part of a secret could match, a model could guess it from the errors, a character at a time.
      if (this.#splitsSecret(passage.start) || this.#splitsSecret(passage.end)) continue;
      if (found.push(passage) > PLACES_NAMED && !all) break;
    }
    return found;
  }

  #splitsSecret(at: number): boolean {
    return (this.#hidden[countWhile(this.#hidden, ({ start }) => start < at) - 1]?.end ?? 0) > at;
  }

  #nearest(old: string): string {
    const lines = concealed(this.#text, this.#hidden).split(LINE_END);
    const count = Math.min(old.trim().split(LINE_END).length, lines.length);
    const first = mostAlike(lines, count, old);
    if (first === undefined) return "";
    const starts = [0, ...Array.from(this.#text.matchAll(LINE_END), (end) => end.index + end[0].length)];
    const [from, to] = [starts[first] ?? 0, starts[first + count] ?? this.#text.length];
    if (to - from > LONGEST_QUOTE) return ` The nearest starts at line ${first + 1}.`;
    const quote = safeAlone(this.#text.slice(from, to), within(this.#hidden, from, to), this.#find);
    return ` The nearest, from line ${first + 1}, is:\n${quote.replace(LINE_END, "\n").replace(/\n$/, "")}`;
  }
}

/** How many of the first items pass a test that all later ones fail. */
function countWhile<Item>(items: readonly Item[], passes: (item: Item) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(items[middle] as Item)) low = middle + 1;
    else high = middle;
  }
  return low;
}

function trigramsOf(line: string): string[] {
  const text = line.slice(0, LONGEST_QUOTE).replace(/\s+/g, "");
  return Array.from({ length: text.length - 2 }, (_, at) => text.slice(at, at + 3));
}

/** Where the run of `count` lines starts that shares the most with a passage, if any shares a third of it. */
function mostAlike(lines: readonly string[], count: number, passage: string): number | undefined {
  const wanted = new Set(passage.split(LINE_END).flatMap(trigramsOf));
  const held = new Map<string, number>();
  let [strangers, best] = [0, { score: -Infinity, first: undefined as number | undefined }];
  const tally = (line: string, change: number): void => {
    for (const trigram of trigramsOf(line)) {
      const times = (held.get(trigram) ?? 0) + change;
      if (!wanted.has(trigram)) strangers += change;
      else if (times > 0) held.set(trigram, times);
      else held.delete(trigram);
    }
  };
  for (const [at, line] of lines.entries()) {
    tally(line, 1);
    tally(lines[at - count] ?? "", -1);
    const score = held.size - strangers / 10;
    if (at >= count - 1 && held.size * 3 > wanted.size && score > best.score) best = { score, first: at - count + 1 };
  }
  return best.first;
}
