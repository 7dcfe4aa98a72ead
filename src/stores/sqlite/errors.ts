import { messageOf, StoreError } from "../../core/index.ts";

/** How long a write waits for another process's, in a small file. */
export const BUSY_MS = 10_000;

/** The driver's `all` throws SQLite's message without its code. */
const CODES_BY_MESSAGE: Readonly<Record<string, string>> = {
  "database is locked": "SQLITE_BUSY",
  "database disk image is malformed": "SQLITE_CORRUPT",
  "database or disk is full": "SQLITE_FULL",
  "disk I/O error": "SQLITE_IOERR",
  "attempt to write a readonly database": "SQLITE_READONLY",
};

export function isBusy(error: unknown): boolean {
  return codeOf(error).startsWith("SQLITE_BUSY");
}

export function lockedOut(path: string, cause?: unknown): StoreError {
  const problem = `another process has kept it locked for ${BUSY_MS / 1000} seconds or more.`;
  return new StoreError("unavailable", `Cannot use ${path}: ${problem}`, { cause });
}

/** Undefined when the read meets damage: a page that SQLite refuses, or stored JSON that is no longer JSON. */
export function unlessDamaged<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof SyntaxError || /^SQLITE_(CORRUPT|IOERR)/.test(codeOf(error))) return undefined;
    throw error;
  }
}

export function notADatabase(path: string, cause?: unknown): StoreError {
  return new StoreError("format", `${path} is not a glassloop database. Choose another file.`, { cause });
}

/** SQLite's name for an error, or else the system's. */
export function codeOf(error: unknown): string {
  const cause = error instanceof StoreError ? error.cause : error;
  const { sqliteCodeName, code } = (cause ?? {}) as { sqliteCodeName?: string; code?: unknown };
  return sqliteCodeName ?? CODES_BY_MESSAGE[messageOf(cause)] ?? String(code);
}

export function explain(cause: unknown, path: string): StoreError {
  if (cause instanceof StoreError) return cause;
  const code = codeOf(cause);
  if (code === "SQLITE_NOTADB") return notADatabase(path, cause);
  if (code.startsWith("SQLITE_CORRUPT")) {
    const advice = "Restore it from a backup, or save what is readable with `glassloop export --all`.";
    return new StoreError("format", `${path} is damaged. ${advice}`, { cause });
  }
  if (isBusy(cause)) return lockedOut(path, cause);
  let problem = messageOf(cause);
  if (code === "SQLITE_FULL" || code === "ENOSPC") problem = "the disk is full. Free some space, then resume.";
  if (code.startsWith("SQLITE_IOERR")) problem = `the disk is full or failing (${code}).`;
  if (code.startsWith("SQLITE_READONLY")) problem = "it is read-only, or its folder is.";
  return new StoreError("unavailable", `Cannot use ${path}: ${problem}`, { cause });
}
