import { pino } from "pino";

/** What the server needs of a logger. A pino logger fits. */
export type Log = Readonly<Record<"info" | "warn" | "error", (fields: object, message: string) => void>>;

export const NO_LOG: Log = { info(): void {}, warn(): void {}, error(): void {} };

/** The log that a `log` option asks for. */
export function logOf(option: Log | false | undefined): Log {
  return option === false ? NO_LOG : (option ?? jsonLog());
}

/** One JSON object a line, on standard output. */
export function jsonLog(): Log {
  return pino({
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level: string): object => ({ level }) },
  });
}
