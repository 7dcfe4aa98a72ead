import { UsageError } from "../../core/index.ts";

/** Every zone's days begin on a multiple of this, so a database can sum by it without knowing zones. */
export const QUARTER_MS = 15 * 60_000;
const DAY_MS = 24 * 60 * 60_000;

/** The days of one time zone, as "2026-03-01". */
export class Days {
  readonly timeZone: string;
  readonly #format: Intl.DateTimeFormat;
  readonly #known = new Map<number, string>();
  /** Making one is slow, and a limit on spending asks before every step. */
  static #last: { readonly given?: string; readonly format: Intl.DateTimeFormat } | undefined;

  constructor(given?: string) {
    if (!Days.#last || Days.#last.given !== given) Days.#last = { given, format: formatIn(given) };
    this.#format = Days.#last.format;
    this.timeZone = given ?? this.#format.resolvedOptions().timeZone;
  }

  /** The day of the nth quarter of an hour since the epoch. */
  of(quarter: number): string {
    let day = this.#known.get(quarter);
    if (day === undefined) {
      const [month, date, year] = this.#format.format(quarter * QUARTER_MS).split("/");
      day = `${year?.padStart(4, "0")}-${month}-${date}`;
      this.#known.set(quarter, day);
    }
    return day;
  }

  /** A bound of a query in milliseconds. A day as `to` is included, so that bound is the start of the next. */
  boundOf(name: "from" | "to", given: number | string): number {
    if (typeof given === "number" && !Number.isNaN(given)) {
      return Math.min(Math.max(Math.ceil(given), 0), Number.MAX_SAFE_INTEGER);
    }
    const midnight = typeof given === "string" && /^\d{4}-\d\d-\d\d$/.test(given) ? Date.parse(given) : Number.NaN;
    if (new Date(midnight).toJSON()?.slice(0, 10) !== String(given)) {
      const wanted = 'a day such as "2026-03-01", or milliseconds since the epoch';
      throw new UsageError(
        `${name} must be ${wanted}, not ${typeof given === "number" ? given : JSON.stringify(given)}.`,
      );
    }
    let [low, high] = [(midnight - DAY_MS) / QUARTER_MS, (midnight + 2 * DAY_MS) / QUARTER_MS];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      const day = this.of(middle);
      if (day < String(given) || (name === "to" && day === given)) low = middle + 1;
      else high = middle;
    }
    return low * QUARTER_MS;
  }
}

function formatIn(timeZone: string | undefined): Intl.DateTimeFormat {
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone, year: "numeric", month: "2-digit", day: "2-digit" });
  } catch {
    throw new UsageError(`timeZone must be an IANA name such as "Asia/Shanghai", not ${JSON.stringify(timeZone)}.`);
  }
}
