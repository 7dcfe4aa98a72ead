import { pino } from "pino";

/** What the server needs of a logger. A pino logger fits. */
export type Log = Readonly<Record<"info" | "warn" | "error", (fields: object, message: string) => void>>;

export const NO_LOG: Log = { info(): void {}, warn(): void {}, error(): void {} };

/** Lines are dropped while this many bytes wait for a reader that has stalled. */
const BACKLOG_BYTES = 16 * 1024 * 1024;
const CAUSES_LOGGED = 3;

/** The log that a `log` option asks for. */
export function logOf(option: Log | false | undefined): Log {
  return option === false ? NO_LOG : (option ?? jsonLog());
}

/** One JSON object a line, on standard output. Losing its reader loses the lines, and nothing else. */
export function jsonLog(): Log {
  const { stdout } = process;
  stdout.off("error", ignore).on("error", ignore);
  // Not pino's own destination, which retries a broken pipe for ever as the process exits.
  const write = (line: string): void => {
    if (stdout.writableLength < BACKLOG_BYTES) stdout.write(line);
  };
  const formatters = { level: (level: string): object => ({ level }) };
  return pino({ timestamp: pino.stdTimeFunctions.isoTime, formatters }, { write });
}

function ignore(): void {}

export interface LoggedError {
  readonly name: string;
  readonly code?: string;
  readonly frames?: readonly string[];
  readonly cause?: LoggedError;
}

/** An error's kind, its code and where it was thrown. Never its message, which may quote anything that anyone said. */
export function loggable(error: unknown, causes: number = CAUSES_LOGGED): LoggedError {
  if (!(error instanceof Error)) return { name: typeof error };
  const { name, message, stack = "", cause } = error;
  const code = /^[\w.-]{1,64}$/.exec(Object(error).code ?? "")?.[0];
  // Lines of the message may look like frames.
  const frames = stack.split("\n").filter((line) => line.startsWith("    at ") && !String(message).includes(line));
  return {
    name,
    code,
    frames: frames.map((line) => line.trim()),
    cause: cause !== undefined && causes > 0 ? loggable(cause, causes - 1) : undefined,
  };
}
