import { type Amount, compare, type NumberCell, plus, ZERO } from "./amount.ts";
import type { Row } from "./rows.ts";

export interface ReadRow extends Row {
  readonly numbers: readonly (NumberCell | undefined)[];
}

const TOTAL =
  /^(?:(?:grand |sub-? ?)?totals?|sum|summe|gesamt(?:summe)?|totaa?le?|итого|average|mean|[合总總小共累]\s*[计計]|总和|汇总|平均值?)\s*[:：]?$/i;
/** Could as well be an item's name, so such a row must add up: "Total Q1", "North Total". */
const TOTAL_IN_PHRASE = /\b(?:sub)?totals?\b|[合总總小][计計]|汇总/i;

/** Tells a spreadsheet's own totals rows from data, which are handed to `onData`. */
export class TotalsSieve {
  readonly #onData: (row: ReadRow) => void;
  readonly #note: (kind: string, row: Row) => void;
  readonly #width: number;
  readonly #overall: Amount[] = [];
  #section: Amount[] = [];
  #rows = 0;
  /** The latest row waits here, since the last one is judged differently. */
  #held: ReadRow | undefined;

  constructor(width: number, onData: (row: ReadRow) => void, note: (kind: string, row: Row) => void) {
    this.#width = width;
    this.#onData = onData;
    this.#note = note;
  }

  add(row: ReadRow): void {
    if (this.#held) this.#judge(this.#held, false);
    this.#held = row;
  }

  end(): void {
    if (this.#held) this.#judge(this.#held, true);
  }

  #judge(row: ReadRow, last: boolean): void {
    const words = row.cells.filter((cell, at) => cell && !row.numbers[at]);
    const label = words[0] ?? "";
    const named = TOTAL.test(label);
    if (named || last || TOTAL_IN_PHRASE.test(label)) {
      const hasGaps = row.cells.filter((cell) => cell && !/^[-–—]$/.test(cell)).length < this.#width;
      const addsUp = this.#addsUp(row);
      const unlabelled = words.length === 0 && !row.cells[0];
      const labelled = (named || TOTAL_IN_PHRASE.test(label)) && (hasGaps || words.length === 1);
      const isTotal = addsUp
        ? labelled || ((unlabelled || named) && this.#rows > 1)
        : named && words.every((word) => word === label || word.length === 1) && (hasGaps || last);
      if (isTotal) {
        const differs =
          addsUp || /^(average|mean|平均)/i.test(label) ? "" : " that is not the sum of the rows above it";
        this.#note(`Left out a totals row${differs}`, row);
        this.#section = [];
        return;
      }
      if (named || (addsUp && this.#rows > 2)) this.#note("Counted as data a row that may be a total", row);
    }
    this.#rows++;
    row.numbers.forEach((number, at) => {
      if (!number) return;
      this.#overall[at] = plus(this.#overall[at] ?? ZERO, number);
      this.#section[at] = plus(this.#section[at] ?? ZERO, number);
    });
    this.#onData(row);
  }

  #addsUp({ numbers }: ReadRow): boolean {
    return [this.#overall, this.#section].some((sums) =>
      numbers.some((number, at) => number && number.units !== 0n && compare(number, sums[at] ?? ZERO) === 0),
    );
  }
}
