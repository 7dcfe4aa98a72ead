import { abs } from "../fraction.ts";
import { type Amount, approximate, plus, ZERO } from "./amount.ts";
import type { Entry } from "./entries.ts";

/** How a row's figures agree with the sums of some other rows. */
export interface Agreement {
  /** The most figures that any of the sums was made of. */
  readonly addends: number;
  /** Without allowing for rounding. */
  readonly exact: boolean;
  /** In every column in which the row has an amount. */
  readonly throughout: boolean;
  /** In a figure with too many digits to agree by chance. */
  readonly telling: boolean;
}

/** In a longer run of rows with both signs, some row equals the running sum by chance. */
export const LONGEST_SECTION = 50;

/** The sums of the columns at `indexes`, over the rows that were added. */
export class Sums {
  readonly #columns: { readonly index: number; sum: Amount; addends: number }[];
  rows = 0;

  constructor(indexes: readonly number[]) {
    this.#columns = indexes.map((index) => ({ index, sum: ZERO, addends: 0 }));
  }

  add({ numbers }: Entry): void {
    this.rows++;
    for (const column of this.#columns) {
      const number = numbers[column.index];
      if (!number?.units) continue;
      column.sum = plus(column.sum, number);
      column.addends++;
    }
  }

  copy(): Sums {
    const copy = new Sums([]);
    copy.#columns.push(...this.#columns.map((column) => ({ ...column })));
    copy.rows = this.rows;
    return copy;
  }

  isExceededBy({ numbers }: Entry, among: ReadonlySet<number>): boolean {
    return this.#columns.some(({ index, sum, addends }) => {
      const number = numbers[index];
      return number && addends > 1 && among.has(index) && sum.units > 0n && approximate(number) > approximate(sum);
    });
  }

  hasMeansIn({ numbers }: Entry): boolean {
    return this.#columns.some(({ index, sum, addends }) => {
      const mean = numbers[index];
      return mean && Math.abs(approximate(sum) / addends - approximate(mean)) <= 0.5 / 10 ** mean.places;
    });
  }

  agreementWith({ numbers }: Entry): Agreement | undefined {
    let [addends, exact, throughout, telling] = [0, false, true, false];
    for (const column of this.#columns) {
      const number = numbers[column.index];
      if (!number?.units) continue;
      const fit = column.addends > 0 ? fitOf(number, column.sum, column.addends) : undefined;
      throughout &&= fit !== undefined;
      if (!fit) continue;
      addends = Math.max(addends, column.addends);
      exact ||= fit === "exact";
      telling ||= String(abs(number.units)).replace(/0+$/, "").length >= 3;
    }
    return addends > 0 ? { addends, exact, throughout, telling } : undefined;
  }
}

/** A total may be rounded or cut short, or be the true sum of figures that are shown rounded. */
function fitOf(total: Amount, sum: Amount, addends: number): "exact" | "rounded" | undefined {
  // Nearly every row is far from the sum, and floating point shows that much faster.
  if (Math.abs(approximate(total) - approximate(sum)) > 1 + Math.abs(approximate(total)) / 50) return undefined;
  const { units, places } = plus(total, { units: -sum.units, places: sum.places });
  if (units === 0n) return "exact";
  const stepOf = (amount: Amount): bigint => 10n ** BigInt(places - amount.places);
  const [gap, size] = [abs(units), abs(total.units) * stepOf(total)];
  if (addends < 2) return undefined;
  if (2n * gap <= stepOf(total)) return "rounded";
  if (100n * gap > size) return undefined;
  const lastDigit = stepOf(total) * BigInt(`1${/0*$/.exec(String(total.units))?.[0]}`);
  return gap < stepOf(total) || 2n * gap <= lastDigit || 2n * gap <= stepOf(sum) * BigInt(addends)
    ? "rounded"
    : undefined;
}
