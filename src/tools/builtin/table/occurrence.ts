import type { Row } from "./rows.ts";

/** How often something was met, and the first case of it. */
export interface Occurrence {
  times: number;
  readonly row: number;
  readonly text: string;
}

export function countOccurrence(earlier: Occurrence | undefined, row: number, text: string): Occurrence {
  if (!earlier) return { times: 1, row, text: text.length > 40 ? `${text.slice(0, 40).toWellFormed()}…` : text };
  earlier.times++;
  return earlier;
}

export function countRow(earlier: Occurrence | undefined, { number, cells }: Row): Occurrence {
  return countOccurrence(earlier, number, earlier ? "" : cells.filter(Boolean).join(", "));
}

export function cited({ times, row, text }: Occurrence): string {
  return `row ${row}, ${JSON.stringify(text)}${times > 1 ? `, and ${times - 1} more` : ""}`;
}

/** Rows that were not read like the others, by what was done with them. */
export class OddRows {
  readonly #kinds = new Map<string, Occurrence>();

  add(kind: string, row: Row): void {
    this.#kinds.set(kind, countRow(this.#kinds.get(kind), row));
  }

  /** As `notes`, with no text of the file. */
  summaries(): string[] {
    return [...this.#kinds].map(
      ([kind, { row, times }]) => `${kind} (row ${row}${times > 1 ? `, and ${times - 1} more` : ""}).`,
    );
  }

  notes(): string[] {
    return [...this.#kinds].map(([kind, occurrence]) => `${kind} (${cited(occurrence)}).`);
  }
}
