import { ToolError } from "../../../core/index.ts";
import { compare, type NumberCell, readNumber } from "./amount.ts";
import { folded } from "./header.ts";

export interface Condition {
  readonly column: string;
  readonly op: "=" | "!=" | ">" | ">=" | "<" | "<=" | "contains";
  readonly value: string | number;
}

/** Undefined when the cell cannot be compared with the value at all. */
export type Test = (cell: string, number: NumberCell | undefined) => boolean | undefined;

const YEAR_FIRST = /^(\d{4})[-/.年](\d{1,2})(?:[-/.月](\d{1,2})日?|月)?(?:[T ](\d{1,2}):(\d\d)(?::(\d\d))?.*)?$/;
const YEAR_LAST = /^\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b/;
const HOLDS: Readonly<Record<Exclude<Condition["op"], "contains">, (order: number) => boolean>> = {
  "=": (order) => order === 0,
  "!=": (order) => order !== 0,
  ">": (order) => order > 0,
  ">=": (order) => order >= 0,
  "<": (order) => order < 0,
  "<=": (order) => order <= 0,
};

function dateKey(text: string): string | undefined {
  const parts = YEAR_FIRST.exec(text)?.slice(1);
  return parts?.map((part) => part?.padStart(2, "0") ?? "").join("");
}

export function testFor({ column, op, value }: Condition): Test {
  const wanted = folded(String(value));
  if (op === "contains") return (cell) => folded(cell).includes(wanted);
  const [holds, amount, date] = [HOLDS[op], readNumber(wanted), dateKey(wanted)];
  const ordered = op !== "=" && op !== "!=";
  if (ordered && !amount && !date) {
    throw new ToolError(`"${op}" needs a number or a date such as 2024-01-31, not "${value}".`);
  }
  return (cell, number) => {
    if (amount && number) return holds(compare(number, amount));
    // Compared to the precision of the value, so "= 2024-03" is the whole month.
    const day = date && dateKey(folded(cell).toUpperCase())?.padEnd(14, "0").slice(0, date.length);
    if (date && day) return holds(Number(day) - Number(date));
    if (date && YEAR_LAST.test(cell)) {
      throw new ToolError(`"${cell}" in column "${column}" could have the day or the month first.`, {
        hint: 'Only dates that start with the year can be compared. Use "contains" on the text as it is written.',
      });
    }
    return ordered ? undefined : holds(folded(cell) === wanted ? 0 : 1);
  };
}
