import { counted } from "../../../core/index.ts";

const MAX_GROUPS = 100_000;
const SHOWN = { groups: 50, files: 20, names: 5 };

/** What a search has found so far, and its report. */
export class Findings {
  count = 0;
  searched = 0;
  readonly quotes: string[] = [];
  readonly #files = new Map<string, number>();
  readonly #groups = new Map<string, number>();
  #ungrouped = 0;
  readonly #notes = new Map<string, { names: Set<string>; files: number; last: string }>();

  add(file: string, count: number, groups: ReadonlyMap<string, number>): void {
    this.count += count;
    if (count > 0) this.#files.set(file, (this.#files.get(file) ?? 0) + count);
    for (const [key, times] of groups) {
      const known = this.#groups.get(key) ?? 0;
      if (known === 0 && this.#groups.size >= MAX_GROUPS) this.#ungrouped += times;
      else this.#groups.set(key, known + times);
    }
  }

  note(what: string, file: string): void {
    const note = this.#notes.get(what) ?? { names: new Set(), files: 0, last: "" };
    if (note.last !== file && ++note.files <= SHOWN.names) note.names.add(file);
    this.#notes.set(what, { ...note, last: file });
  }

  report(): string {
    const where = `${this.#files.size} of ${counted(this.searched, "file")}`;
    return [
      `${counted(this.count, "matching line")} in ${where}`,
      ...ranking("value", this.#groups, SHOWN.groups),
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

function ranking(noun: string, counts: ReadonlyMap<string, number>, most: number): string[] {
  if (counts.size === 0) return [];
  const top = [...counts].sort(([, a], [, b]) => b - a).slice(0, most);
  return [
    `by ${noun} (${counts.size > most ? `top ${most} of ` : ""}${counts.size}):`,
    ...top.map(([key, times]) => `  ${key || "(empty)"}: ${times}`),
  ];
}
