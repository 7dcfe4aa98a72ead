import { ToolError } from "../../../core/index.ts";
import { sameCurrencies } from "../currency.ts";
import type { Ambiguity, Choice, Reading } from "./ambiguity.ts";
import { approximate, compare, type NumberCell, readNumber } from "./amount.ts";
import type { Column } from "./column.ts";
import { compareMoments, DATE_ORDERS, type DateOrder, type DateTime, fromSerial, readMoment } from "./date-time.ts";
import type { Entry } from "./entries.ts";
import { folded } from "./header.ts";
import type { Condition } from "./where.ts";

/** Undefined when the cell cannot be compared with the value at all. */
export type Test = (entry: Entry) => boolean | undefined;

const HOLDS: Readonly<Record<string, (order: number) => boolean>> = {
  "=": (order) => order === 0,
  "!=": (order) => order !== 0,
  ">": (order) => order > 0,
  ">=": (order) => order >= 0,
  "<": (order) => order < 0,
  "<=": (order) => order <= 0,
};
const IN_ANY_ORDER = /(?<![\d./-])\d\d?[-/.]\d\d?[-/.]\d\d/;
const FIRST: Readonly<Record<DateOrder, string>> = { dmy: "day", mdy: "month", ymd: "year" };

/** One condition. It first sees every row, since how to compare a cell depends on the rest of its column. */
export class Filter {
  readonly column: Column;
  readonly #condition: Condition;
  readonly #wanted: string;
  readonly #amount: NumberCell | undefined;
  readonly #isOrdered: boolean;
  #sawSame = false;
  /** A cell with the wanted value, spelt another way. */
  #respelt: string | undefined;
  #orders = DATE_ORDERS;
  #unclearDate: string | undefined;

  constructor(condition: Condition, column: Column) {
    this.column = column;
    this.#condition = condition;
    this.#wanted = folded(String(condition.value));
    this.#amount = readNumber(String(condition.value).trim());
    this.#isOrdered = /[<>]/.test(condition.op);
  }

  see({ cells, numbers }: Entry): void {
    const [cell = "", number] = [cells[this.column.index], numbers[this.column.index]];
    if (!number) this.#seeDate(cell);
    else if (this.#amount && compare(number, this.#amount) === 0) {
      if (plain(cell) === this.#wanted) this.#sawSame = true;
      else this.#respelt ??= cell;
    }
  }

  ambiguities(): Ambiguity[] {
    if (!HOLDS[this.#condition.op]) return [];
    this.#seeDate(this.#wanted);
    return [this.#spellingAmbiguity(), this.#orderAmbiguity()].filter((ambiguity) => ambiguity.length > 0);
  }

  test(reading: Reading): Test {
    const { index } = this.column;
    const { op } = this.#condition;
    const holds = HOLDS[op];
    if (!holds) {
      const parts = op === "contains" ? ["", this.#wanted, ""] : this.#wanted.split("%");
      return ({ cells }) => isLike(folded(cells[index] ?? ""), parts) !== (op === "not like");
    }
    const order = this.#comparison(reading);
    return ({ cells, numbers }) => {
      const cell = cells[index] ?? "";
      const found = plain(cell) === this.#wanted ? 0 : order(cell, numbers[index]);
      if (found === "unlike") return this.#isOrdered ? undefined : holds(1);
      // Another currency is neither more nor less.
      return found === undefined ? undefined : Number.isNaN(found) ? op === "!=" : holds(found);
    };
  }

  /** The error for a column in which no cell could be compared. */
  mismatch(cell: string): ToolError {
    const { value } = this.#condition;
    return new ToolError(
      `"${value}" cannot be compared with cells such as "${cell}" in column "${this.column.name}".`,
      {
        hint: 'Write dates as 2024, 2024-03 or 2024-03-31, and times as 15:00. For text, use "=" or "contains".',
      },
    );
  }

  #comparison(reading: Reading): (cell: string, number: NumberCell | undefined) => number | "unlike" | undefined {
    const { column } = this;
    const [wanted, amount] = [this.#wanted, this.#amount];
    if (column.isVersion) {
      const { compare: byParts } = new Intl.Collator("en", { numeric: true });
      return (cell) => (this.#isOrdered && /\d/.test(cell) ? byParts(plain(cell), wanted) : "unlike");
    }
    if (reading.asWritten.has(this.#condition)) return () => "unlike";
    const order = reading.orders.get(column.index) ?? "dmy";
    const moment = readMoment(wanted, order, true);
    if (this.#isOrdered && !amount && !moment) {
      throw new ToolError(
        `"${this.#condition.op}" needs a number, a date such as 2024-01-31 or a time, not "${wanted}".`,
      );
    }
    const { kind, holdsSerials } = column;
    const numbersAreDates = moment && (kind === "dates" || (kind === "amounts or dates" && !amount));
    const momentOf = (cell: string, number: NumberCell | undefined): DateTime | undefined =>
      number && numbersAreDates && holdsSerials
        ? fromSerial(approximate(number))
        : readMoment(cell, order, numbersAreDates);
    return (cell, number) => {
      if (amount && number && !numbersAreDates)
        return isOtherUnit(number, amount) ? Number.NaN : compare(number, amount);
      const when = momentOf(cell, number);
      if (when && moment) return compareMoments(when, moment);
      // A date against something that is not one, such as "March": no answer is better than a false "no".
      const isDate = (when?.date.length ?? 0) > 1 && !number;
      return wanted && (isDate || (moment && !amount && /\d/.test(cell))) ? undefined : "unlike";
    };
  }

  #seeDate(cell: string): void {
    if (!IN_ANY_ORDER.test(cell) || !DATE_ORDERS.some((order) => readMoment(cell, order))) return;
    this.#unclearDate ??= cell;
    this.#orders = this.#orders.filter((order) => readMoment(cell, order));
  }

  #orderAmbiguity(): Ambiguity {
    const { index, name, isVersion } = this.column;
    if (!this.#unclearDate || isVersion || !DATE_ORDERS.some((order) => readMoment(this.#wanted, order, true)))
      return [];
    if (this.#orders.length === 0) {
      throw new ToolError(`Some dates for column "${name}" have the day first and some the month.`, {
        hint: 'Write your own date as 2024-03-31. If the file mixes them, use "contains" on the text as it is written.',
      });
    }
    return this.#orders.map((order) => ({
      condition: `${this.#unclearDate} has the ${FIRST[order]} first`,
      apply: ({ orders }) => orders.set(index, order),
    }));
  }

  /** 7 and 007, or 1.1 and 1.10, are one amount but two codes. */
  #spellingAmbiguity(): Ambiguity {
    const { kind, isQuantity, units } = this.column;
    if (this.#isOrdered || !this.#respelt || units.size > 0) return [];
    const pair = `${this.#wanted} and ${this.#respelt}`;
    const differ: Choice = { condition: `${pair} differ`, apply: ({ asWritten }) => asWritten.add(this.#condition) };
    const same: Choice = { condition: `${pair} are the same`, apply: () => {} };
    const isWhole = /^-?[1-9]\d*$|^0$/.test(this.#wanted);
    if (kind === "amounts") return isQuantity || isWhole || !this.#sawSame ? [] : [differ, same];
    if (this.#sawSame) return [differ];
    return isWhole ? [same, differ] : [differ, same];
  }
}

/** Without the marks by which a spreadsheet keeps a code as text. */
function plain(cell: string): string {
  return folded(cell).replace(/^'(?=\d)|^="(.*)"$/, "$1");
}

function isOtherUnit({ unit: a }: NumberCell, { unit: b }: NumberCell): boolean {
  return a !== undefined && b !== undefined && a !== b && sameCurrencies([a, b]).get(b) !== a;
}

/** Whether the text is `parts` with anything between them. */
function isLike(text: string, parts: readonly string[]): boolean {
  const [first = "", ...middle] = parts;
  const last = middle.pop();
  if (last === undefined || !text.startsWith(first)) return text === first;
  let at = first.length;
  for (const part of middle) {
    at = text.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return text.slice(at).endsWith(last);
}
