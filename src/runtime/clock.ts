import { UsageError } from "../core/index.ts";

export interface LocalTime {
  /** As in "Tuesday, 2026-03-03". */
  readonly today: string;
  /** As in "07:00 Asia/Shanghai (UTC+08:00)". */
  readonly time: string;
}

const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
/** Making one is slow. The keys are in lower case, so that callers cannot grow this past the number of zones. */
const formats = new Map<string, Intl.DateTimeFormat>();

/** The date and time in a zone, or in this process's own. Refuses a name that is no zone. */
export function localTime(timeZone: string | undefined, now: Date = new Date()): LocalTime {
  // The process's own zone goes by its offset alone, because loading `Intl` would slow every start.
  const minutes = timeZone === undefined ? -now.getTimezoneOffset() : offsetIn(timeZone, now);
  const local = new Date(now.getTime() + minutes * 60_000);
  const offset = `UTC${minutes < 0 ? "-" : "+"}${clockOf(new Date(Math.abs(minutes) * 60_000))}`;
  return {
    today: `${WEEKDAYS[local.getUTCDay()]}, ${local.toISOString().slice(0, 10)}`,
    time: `${clockOf(local)} ${timeZone === undefined ? offset : `${timeZone} (${offset})`}`,
  };
}

function clockOf(date: Date): string {
  return date.toISOString().slice(11, 16);
}

function offsetIn(timeZone: string, now: Date): number {
  const [, sign = "+", hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(formatOf(timeZone).format(now)) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

function formatOf(timeZone: string): Intl.DateTimeFormat {
  try {
    const key = timeZone.toLowerCase();
    const format = formats.get(key) ?? new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
    formats.set(key, format);
    return format;
  } catch {
    throw new UsageError(`timeZone must be an IANA name such as "Asia/Shanghai", not ${JSON.stringify(timeZone)}.`);
  }
}
