/** From `start` up to, but not including, `end`, in milliseconds since the epoch. */
export interface Period {
  readonly start: number;
  readonly end: number;
}

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const MONTH =
  "(?<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\\b\\.?";
const DAY = "(?<day>\\d{1,2})(?:st|nd|rd|th)?\\b";
const YEAR = "(?<year>(?:19|20)\\d\\d)(?!\\d)";
const IN = "\\b(?:in|during|since|of) ";

/** The most exact first. 01/02/2024 is left out, because it is two different days. */
const DATES = [
  `(?<!\\d)${YEAR}[-/](?<month>\\d\\d?)(?:[-/](?<day>\\d\\d?))?(?!\\d)`,
  `(?<!\\d)(?:${YEAR} ?年 ?)?(?<month>\\d\\d?) ?月(?: ?(?<day>\\d\\d?) ?[日号號])?`,
  `\\b${DAY} (?:of )?${MONTH}(?:,? ?${YEAR})?`,
  `\\b${MONTH} ${DAY}(?:,? ?${YEAR})?`,
  `\\b${MONTH},? (?:of )?${YEAR}`,
  `${IN}${MONTH}`,
  `${IN}${YEAR}`,
  `(?<!\\d)${YEAR} ?年`,
].map((pattern) => new RegExp(pattern, "gu"));

type Unit = "day" | "week" | "month" | "year";

/** Today and this week are left out: a task names them far more often than a question about the past does. */
const RELATIVE: readonly (readonly [RegExp, Unit, number])[] = [
  [/\bday before yesterday\b|前天/u, "day", -2],
  [/\byesterday\b|\blast night\b|昨[天晚日]/u, "day", -1],
  [/\blast week(?:end)?\b|上个?(?:周|星期|礼拜)/u, "week", -1],
  [/\blast month\b|上个?月/u, "month", -1],
  [/\blast year\b|去年/u, "year", -1],
];

const MOST_PERIODS = 4;

/** The days, months and years that a text names, in English or Chinese. The default zone is this machine's. */
export function periodsIn(text: string, now: Date, timeZone?: string): Period[] {
  if (timeZone === undefined) return localPeriodsIn(text, now);
  // `Date` reckons in the machine's zone alone, so it is given the other zone's clock, and the results are moved back.
  const clock = new Date(now.toLocaleString("sv", { timeZone }).replace(" ", "T"));
  const ahead = clock.getTime() + now.getMilliseconds() - now.getTime();
  return localPeriodsIn(text, clock).map(({ start, end }) => ({ start: start - ahead, end: end - ahead }));
}

function localPeriodsIn(text: string, now: Date): Period[] {
  const periods: Period[] = [];
  let rest = text.normalize("NFKC").toLowerCase();
  rest = rest.replace(/去年(?= ?\d)/gu, `${now.getFullYear() - 1}年`);
  for (const pattern of DATES) {
    for (const { groups = {} } of rest.matchAll(pattern)) periods.push(...named(groups, now));
    rest = rest.replace(pattern, " ");
  }
  const relative = periods.length === 0 && RELATIVE.find(([pattern]) => pattern.test(rest));
  return relative ? [periodOf(now, relative[1], relative[2])] : periods.slice(0, MOST_PERIODS);
}

function named({ year, month, day }: Partial<Record<string, string>>, now: Date): Period[] {
  const monthIndex = month ? (Number(month) || MONTHS.indexOf(month.slice(0, 3)) + 1) - 1 : 0;
  const inYear = (number: number): Date => new Date(number, monthIndex, Number(day ?? 1));
  // Without a year, a question about the past means the latest such date.
  const thisYear = now.getFullYear();
  const date = inYear(year ? Number(year) : inYear(thisYear) > now ? thisYear - 1 : thisYear);
  return date.getMonth() === monthIndex ? [periodOf(date, day ? "day" : month ? "month" : "year", 0)] : [];
}

/** The day, week, month or year that lies `offset` of them from the one that holds `date`. */
function periodOf(date: Date, unit: Unit, offset: number): Period {
  const [year, month, day] = [date.getFullYear(), date.getMonth(), date.getDate()];
  const monday = day - ((date.getDay() + 6) % 7);
  const startOf: Record<Unit, (count: number) => Date> = {
    day: (count) => new Date(year, month, day + count),
    week: (count) => new Date(year, month, monday + 7 * count),
    month: (count) => new Date(year, month + count),
    year: (count) => new Date(year + count, 0),
  };
  return { start: startOf[unit](offset).getTime(), end: startOf[unit](offset + 1).getTime() };
}
