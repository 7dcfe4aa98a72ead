import { ToolError } from "../../../core/index.ts";

const DAY_MS = 86_400_000;
const YEAR = String.raw`(?:19|20|21)\d\d`;
const DATE = String.raw`${YEAR}[-/.年]\d\d?[-/.月]\d\d?(?!\.?\d)日?`;
/** Only where it is a term of its own, so that putting the days in its place keeps the meaning. */
const DIFFERENCE = new RegExp(String.raw`(?<=^|[(+,]\s*)(${DATE})\s*-\s*(${DATE})(?=\s*(?:$|[-+),=]))`, "g");
const SHIFT = new RegExp(String.raw`^(${DATE})\s*([-+])\s*(\d{1,5})\s*(?:days?|天|(weeks?|周))?$`, "i");
const UNBROKEN = new RegExp(String.raw`^(${YEAR})(\d\d)(\d\d)\s*-\s*(${YEAR})(\d\d)(\d\d)$`);
const [MONTH, DAY] = ["(?:0?[1-9]|1[0-2])", String.raw`(?:0?[1-9]|[12]\d|3[01])`];
const SHORT_DATE = String.raw`(?:${YEAR}-${MONTH}|${DAY}/${DAY}/\d\d)`;
const LIKE_A_DATE = new RegExp(
  String.raw`(?<![\d.])(?:${[
    `${YEAR}(?:-${MONTH}-|/${MONTH}/)${DAY}`,
    `${DAY}(?:-${DAY}-|/${DAY}/)${YEAR}`,
    String.raw`${SHORT_DATE}\s+-\s+${SHORT_DATE}`,
    String.raw`0\d[-/]\d\d?|\d+[-/]0\d`,
  ].join("|")})(?![\d.])`,
);

/** What is left to work out once the dates in an expression are days, or the `date` that the expression gives. */
export function readDates(expression: string): { arithmetic: string; date?: string; remark?: string } {
  // Not NFKC, which would turn 5² into 52.
  const text = expression
    .replace(/[！-～]/g, (wide) => wide.normalize("NFKC"))
    .replaceAll("−", "-")
    .trim();
  const [, start, sign, count, weeks] = SHIFT.exec(text) ?? [];
  if (start) {
    const day = dayOf(start) + Number(`${sign}${count}`) * (weeks ? 7 : 1);
    return { arithmetic: "", date: new Date(day * DAY_MS).toISOString().replace(/T.*/, "") };
  }
  const remarks: string[] = [];
  const arithmetic = text.replace(DIFFERENCE, (_, later: string, earlier: string) => {
    const days = dayOf(later) - dayOf(earlier);
    remarks.push(`From ${earlier} to ${later} is ${days} days.`);
    return `(${days})`;
  });
  const stray = LIKE_A_DATE.exec(arithmetic)?.[0];
  if (stray) {
    throw new ToolError(`"${stray}" looks like a date.`, {
      hint: "For days, write (2024-03-01 - 2024-02-01) or 2024-03-01 + 30. For plain numbers, put spaces around the signs.",
    });
  }
  const parts = UNBROKEN.exec(text)?.slice(1).map(Number) ?? [];
  const apart = dayNumber(parts.slice(0, 3)) - dayNumber(parts.slice(3));
  if (!Number.isNaN(apart)) remarks.push(`If these are dates, they are ${apart} days apart.`);
  return { arithmetic, remark: remarks.join(" ") || undefined };
}

function dayOf(date: string): number {
  const day = dayNumber(date.split(/\D/).map(Number));
  if (Number.isNaN(day)) {
    throw new ToolError(`${date} is not a date.`, { hint: "For plain numbers, put spaces around the signs." });
  }
  return day;
}

/** Days since 1970, or NaN if the calendar has no such day. */
function dayNumber([year = Number.NaN, month = 0, day = 0]: readonly number[]): number {
  const date = new Date(Date.UTC(year, month - 1, day));
  return date.getUTCMonth() === month - 1 ? date.getTime() / DAY_MS : Number.NaN;
}
