import type { Row } from "./rows.ts";

/** How often something was met, and the first case of it. */
export interface Sighting {
  times: number;
  readonly row: number;
  readonly text: string;
}

export function sighted(earlier: Sighting | undefined, row: number, text: string): Sighting {
  if (!earlier) return { times: 1, row, text: text.length > 40 ? `${text.slice(0, 40).toWellFormed()}…` : text };
  earlier.times++;
  return earlier;
}

export function sightedRow(earlier: Sighting | undefined, { number, cells }: Row): Sighting {
  return sighted(earlier, number, earlier ? "" : cells.filter(Boolean).join(", "));
}

export function cited({ times, row, text }: Sighting): string {
  return `row ${row}, ${JSON.stringify(text)}${times > 1 ? `, and ${times - 1} more` : ""}`;
}

/** Rows that were not read like the others, by what was done with them. */
export class OddRows {
  readonly #kinds = new Map<string, Sighting>();

  add(kind: string, row: Row): void {
    this.#kinds.set(kind, sightedRow(this.#kinds.get(kind), row));
  }

  notes(): string[] {
    return [...this.#kinds].map(([kind, sighting]) => `${kind} (${cited(sighting)}).`);
  }
}
