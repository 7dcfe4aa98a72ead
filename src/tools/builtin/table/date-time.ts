/** Which of day, month and year comes where, in a date such as 01/02/03. */
export type DateOrder = "dmy" | "mdy" | "ymd";
export const DATE_ORDERS: readonly DateOrder[] = ["dmy", "mdy", "ymd"];

/** A date, a time of day or both, each only as precise as it was written. */
export interface DateTime {
  /** Year, month, day. */
  readonly date: readonly number[];
  /** Hour, minute, second. */
  readonly time: readonly number[];
  /** Minutes ahead of UTC. */
  readonly offset?: number;
}

const MAX_LENGTH = 60;
const MONTHS = "january february march april may june july august september october november december".split(" ");
const WEEKDAY = /\(?(?:\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b\.?|(?:星期|周)[一二三四五六日天])\)?,?/;
const TIME =
  /(?:^|(?<=\d)t|[\s,]+|(?<=[日号]))(?<part>上午|下午|晚上|凌晨|早上|中午)? ?(?<hour>\d{1,2})(?:[:点时](?<minute>\d\d)?分?(?::?(?<second>\d\d)秒?(?:\.\d+)?)?|(?= ?[ap]\.?m))(?: ?(?<half>[ap])\.?m\.?)? ?(?:(?<utc>z|utc|gmt)?(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?)?|[a-z]{3,4})$/;
const YEAR_FIRST = /^(\d{4})(?:年|[-/.年] ?(\d\d?)(?:月|[-/.月] ?(\d\d?)[日号]?)?)$/;
const UNBROKEN = /^((?:19|20)\d\d)(?:(\d\d)(\d\d)?)?$/;
const ANY_ORDER = /^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)$/;
const MONTH_FIRST = /^(?<month>\d\d?)[-/](?<year>\d{4})$/;
const NAMED_MONTH = [
  /^(?:(?<day>\d\d?)(?:st|nd|rd|th)?[-. ]+)?(?<month>[a-z]{3,9})[-., ]+(?<year>\d{4})$/,
  /^(?<day>\d\d?)[- ](?<month>[a-z]{3,9})[- ](?<year>\d\d)$/,
  /^(?<month>[a-z]{3,9})\.? (?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})$/,
];
const SERIAL_OF_1970 = 25_569;
const DAY_SECONDS = 86_400;

/** Bare digits such as 2024 or 20240301 count only if `unbroken`, since they are numbers too. */
export function readMoment(cell: string, order: DateOrder, unbroken = false): DateTime | undefined {
  if (cell.length > MAX_LENGTH || !/[\d０-９]/.test(cell)) return undefined;
  const text = cell.normalize("NFKC").toLowerCase().replace(WEEKDAY, "").trim();
  const clock = TIME.exec(text);
  const day = text.slice(0, clock?.index).trim();
  const date = day ? readDate(day, order, unbroken) : [];
  if (!date || (date[1] ?? 1) > 12 || (date[2] ?? 1) > 31 || date.slice(1).includes(0)) return undefined;
  if (!clock?.groups) return { date, time: [] };
  const { part, hour, minute = 0, second, half, utc, sign, hours = 0, minutes = 0 } = clock.groups;
  const afternoon = half === "p" || /下午|晚上|中午/.test(part ?? "");
  const isTwelveHour = (half || part) && Number(hour) <= 12 && !(part === "中午" && Number(hour) > 10);
  const time = [isTwelveHour ? (Number(hour) % 12) + (afternoon ? 12 : 0) : Number(hour), Number(minute)];
  const offset = (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
  return { date, time: second ? [...time, Number(second)] : time, offset: utc || sign ? offset : undefined };
}

function readDate(text: string, order: DateOrder, unbroken: boolean): number[] | undefined {
  const plain = YEAR_FIRST.exec(text) ?? (unbroken ? UNBROKEN.exec(text) : null);
  if (plain) return plain.slice(1).filter(Boolean).map(Number);
  const [, first = "", mark, second = "", last] = ANY_ORDER.exec(text) ?? [];
  if (last) {
    // With dots the day is first, and 1.2.10 is a version.
    if (mark === "." && (order !== "dmy" || (last.length < 4 && first.length + second.length < 4))) return undefined;
    if (order === "ymd") return first.length === 2 && last.length === 2 ? ymd(first, second, last) : undefined;
    return order === "dmy" ? ymd(last, second, first) : ymd(last, first, second);
  }
  for (const spelling of [MONTH_FIRST, ...NAMED_MONTH]) {
    const { year, month = "", day } = spelling.exec(text)?.groups ?? {};
    if (year) return ymd(year, Number(month) || MONTHS.findIndex((name) => name.startsWith(month)) + 1, day);
  }
  return undefined;
}

/** Two digits stand for a year from 1950 to 2049. */
function ymd(year: string, month: string | number, day: string | undefined): number[] {
  const century = year.length > 2 ? 0 : Number(year) < 50 ? 2000 : 1900;
  return [century + Number(year), Number(month), ...(day ? [Number(day)] : [])];
}

/** A spreadsheet's count of days, with the time of day as its fraction. */
export function fromSerial(serial: number): DateTime {
  return atSeconds(Math.round((serial - SERIAL_OF_1970) * DAY_SECONDS));
}

function atSeconds(seconds: number): DateTime {
  const fields = new Date(seconds * 1000).toISOString().split(/\D/).map(Number);
  return { date: fields.slice(0, 3), time: fields.slice(3, 6) };
}

/** To the precision of `wanted`, so that any day of March equals 2024-03. Undefined if they have nothing in common. */
export function compareMoments(cell: DateTime, wanted: DateTime): number | undefined {
  if (wanted.date.length > 0 ? cell.date.length === 0 : cell.time.length === 0) return undefined;
  const [year = 2000, month = 1, day = 1] = cell.date;
  const [hour = 0, minute = 0, second = 0] = cell.time;
  let fields = [year, month, day, hour, minute, second];
  if (cell.offset !== undefined && wanted.offset !== undefined) {
    const shift = wanted.offset - cell.offset;
    const { date, time } = atSeconds(Date.UTC(year, month - 1, day, hour, minute + shift, second) / 1000);
    fields = [...date, ...time];
  }
  const own = wanted.date.length > 0 ? fields : fields.slice(3);
  return [...wanted.date, ...wanted.time].map((field, at) => (own[at] ?? 0) - field).find(Boolean) ?? 0;
}
