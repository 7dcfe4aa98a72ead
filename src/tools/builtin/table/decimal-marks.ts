import { ToolError } from "../../../core/index.ts";
import type { Ambiguity, Choice } from "./ambiguity.ts";
import { amountText, type DecimalMark, readNumber, ZERO } from "./amount.ts";
import type { Column } from "./column.ts";
import { cited } from "./occurrence.ts";

const MARKS: readonly DecimalMark[] = [".", ","];
/** Where these are the money, a comma is never the decimal mark. */
const POINT_CURRENCY = /^(\$|£|¥|元|円|USD|GBP|CNY|RMB|JPY)$/;

/** How to read cells like 1,234 in the `used` columns: as their column proves, else as the file does, else both ways if `mayDoubt`. */
export function markAmbiguities(used: readonly Column[], columns: readonly Column[], mayDoubt: boolean): Ambiguity[] {
  const provenBy = (witnesses: readonly Column[]): DecimalMark[] =>
    MARKS.filter((mark) => witnesses.some(({ marks }) => marks[mark]));
  const inFile = provenBy(columns.filter(({ kind }) => kind === "amounts"));
  const choice = (mark: DecimalMark, of: readonly Column[]): Choice => {
    const text = of[0]?.marks.either?.text ?? "";
    return {
      condition: `${text} means ${amountText(readNumber(text, mark) ?? ZERO)} ("decimal": "${mark}")`,
      apply: ({ marks }) => {
        for (const { index } of of) marks[index] = mark;
      },
    };
  };
  const ambiguities: Ambiguity[] = [];
  const open: Column[] = [];
  for (const column of used) {
    const { either } = column.marks;
    if (!either) continue;
    const own = provenBy([column]);
    const isPointMoney = either.text.includes(",") && [...column.units].some((unit) => POINT_CURRENCY.test(unit));
    const [mark, other] = own.length > 0 ? own : isPointMoney ? ["." as const] : inFile;
    if (mark && !other) ambiguities.push([choice(mark, [column])]);
    else if (!mark && mayDoubt) open.push(column);
    else {
      throw new ToolError(
        `In column "${column.name}" (${cited(either)}), the mark could be for decimals or thousands.`,
        {
          hint: 'Pass "decimal": "." or ",", whichever marks decimals in this file. Ask the user if you cannot tell.',
        },
      );
    }
  }
  return open.length > 0 ? [...ambiguities, MARKS.map((mark) => choice(mark, open))] : ambiguities;
}
