import { counted } from "../../../core/index.ts";

const MAX_GROUPS = 100_000;
const SHOWN = { groups: 50, files: 20, names: 5 };

export const IGNORED = 'skipped as ignored by git, or installed (name it as the path, or pass "ignored": true)';

export interface Quote {
  readonly path: string;
  readonly line: number;
  readonly text: string;
  /** What the group that `group_by` names captured. */
  readonly value?: string;
}

/** What happened to which files. */
export class Notes {
  readonly #notes = new Map<string, { names: Set<string>; files: number; last: string }>();

  add(what: string, file: string): void {
    const note = this.#notes.get(what) ?? { names: new Set(), files: 0, last: "" };
    if (note.last !== file && ++note.files <= SHOWN.names) note.names.add(file);
    this.#notes.set(what, { ...note, last: file });
  }

  lines(): string[] {
    return [...this.#notes].map(([what, { names, files }]) => {
      return `note: ${what}: ${[...names].join(", ")}${files > names.size ? ` and ${files - names.size} more` : ""}`;
    });
  }

  /** For a result that is data. A hint is trusted, so it names no file. */
  hint(): string | undefined {
    return [...this.#notes].map(([what, { files }]) => `${counted(files, "path")}: ${what}.`).join(" ") || undefined;
  }
}

/** What a search has found so far, and its report. */
export class Findings {
  count = 0;
  searched = 0;
  readonly quotes: Quote[] = [];
  readonly notes = new Notes();
  readonly #files = new Map<string, number>();
  readonly #groups = new Map<string, number>();
  #ungrouped = 0;

  add(file: string, count: number, groups: ReadonlyMap<string, number>): void {
    this.count += count;
    if (count > 0) this.#files.set(file, (this.#files.get(file) ?? 0) + count);
    for (const [key, times] of groups) {
      const known = this.#groups.get(key) ?? 0;
      if (known === 0 && this.#groups.size >= MAX_GROUPS) this.#ungrouped += times;
      else this.#groups.set(key, known + times);
    }
  }

  report(quoted: number): string {
    const quotes = this.quotes.slice(0, quoted).map(({ path, line, text }) => `${path}:${line}: ${text}`);
    const where = `${this.#files.size} of ${counted(this.searched, "file")}`;
    return [
      `${counted(this.count, "matching line")} in ${where}`,
      ...ranking("value", this.#groups, SHOWN.groups),
      ...(this.#files.size > 1 ? ranking("file", this.#files, SHOWN.files) : []),
      ...(quoted > 0 ? ["lines:", ...quotes] : []),
      ...(this.#ungrouped > 0
        ? [`note: ${this.#ungrouped} lines with values past the first ${MAX_GROUPS} are not ranked.`]
        : []),
      ...this.notes.lines(),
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
