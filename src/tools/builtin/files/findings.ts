import type { Group } from "./line-matcher.ts";
import { counted } from "./text.ts";

const MAX_GROUPS = 100_000;
const PLACEHOLDER = /\[REDACTED_\w+\]/;
const SHOWN = { groups: 50, files: 20, names: 5 };

export type Redact = (text: string) => string;

/** What a search has found so far, and its report. */
export class Findings {
  count = 0;
  searched = 0;
  readonly quotes: string[] = [];
  readonly #files = new Map<string, number>();
  readonly #groups = new Map<string, Group>();
  #ungrouped = 0;
  readonly #notes = new Map<string, { names: Set<string>; files: number; last: string }>();

  add(file: string, count: number, groups: ReadonlyMap<string, Group>): void {
    this.count += count;
    if (count > 0) this.#files.set(file, (this.#files.get(file) ?? 0) + count);
    for (const [key, group] of groups) {
      const known = this.#groups.get(key);
      if (known) known.times += group.times;
      else if (this.#groups.size >= MAX_GROUPS) this.#ungrouped += group.times;
      else this.#groups.set(key, group);
    }
  }

  note(what: string, file: string): void {
    const note = this.#notes.get(what) ?? { names: new Set(), files: 0, last: "" };
    if (note.last !== file && ++note.files <= SHOWN.names) note.names.add(file);
    this.#notes.set(what, { ...note, last: file });
  }

  report(redact: Redact | undefined): string {
    const values = new Map(Array.from(this.#groups, ([key, { times }]) => [key, times]));
    const shown = (key: string): string =>
      redact && isHiddenInPlace(key, this.#groups.get(key) as Group, redact) ? "(hidden)" : key;
    const where = `${this.#files.size} of ${counted(this.searched, "file")}`;
    return [
      `${counted(this.count, "matching line")} in ${where}`,
      ...ranking("value", values, SHOWN.groups, shown),
      ...(this.#files.size > 1 ? ranking("file", this.#files, SHOWN.files) : []),
      ...(this.quotes.length > 0 ? ["lines:", ...this.quotes] : []),
      ...(this.#ungrouped > 0
        ? [`note: ${this.#ungrouped} lines with values past the first ${MAX_GROUPS} are not ranked.`]
        : []),
      ...[...this.#notes].map(([what, { names, files }]) => {
        return `note: ${what}: ${[...names].join(", ")}${files > names.size ? ` and ${files - names.size} more` : ""}`;
      }),
    ].join("\n");
  }
}

function ranking(
  noun: string,
  counts: ReadonlyMap<string, number>,
  most: number,
  shown = (key: string): string => key,
): string[] {
  if (counts.size === 0) return [];
  const top = [...counts].sort(([, a], [, b]) => b - a).slice(0, most);
  return [
    `by ${noun} (${counts.size > most ? `top ${most} of ` : ""}${counts.size}):`,
    ...top.map(([key, times]) => `  ${shown(key) || "(empty)"}: ${times}`),
  ];
}

/** Redaction knows a password by the name before it, and a key by its whole shape. A captured value has lost both. */
function isHiddenInPlace(value: string, { before, after }: Group, redact: Redact): boolean {
  // This one will be redacted as it stands, and its placeholder can be passed on.
  if (PLACEHOLDER.exec(redact(value))?.[0] === redact(value)) return false;
  const line = before + value + after;
  const [first = "", ...others] = redact(line).split(PLACEHOLDER);
  const isWithin = (start: number, kept: string): boolean =>
    start <= before.length && before.length + value.length <= start + kept.length;
  if (isWithin(0, first)) return false;
  // From the right, so that a short piece is never placed inside the secret that comes before it.
  let end = line.length;
  return !others.reverse().some((kept) => {
    end = line.lastIndexOf(kept, end - kept.length);
    return end >= 0 && isWithin(end, kept);
  });
}
