import { messageOf, StoreError } from "../../core/index.ts";

/** How long a write waits for another process's. */
export const BUSY_MS = 10_000;

export function isBusy(error: unknown): boolean {
  return codeOf(error instanceof StoreError ? error.cause : error).startsWith("SQLITE_BUSY");
}

export function notADatabase(path: string, cause?: unknown): StoreError {
  return new StoreError("format", `${path} is not a glassloop database. Choose another file.`, { cause });
}

export function codeOf(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code);
}

export function explain(cause: unknown, path: string): StoreError {
  if (cause instanceof StoreError) return cause;
  const code = codeOf(cause);
  if (code === "SQLITE_NOTADB") return notADatabase(path, cause);
  if (code.startsWith("SQLITE_CORRUPT")) {
    return new StoreError("format", `${path} is damaged. Restore it from a backup.`, { cause });
  }
  let problem = messageOf(cause);
  if (code === "SQLITE_FULL" || code === "ENOSPC") problem = "the disk is full. Free some space, then resume.";
  if (code.startsWith("SQLITE_IOERR")) problem = `the disk is full or failing (${code}).`;
  if (isBusy(cause)) problem = `another process has kept it locked for ${BUSY_MS / 1000} seconds.`;
  return new StoreError("unavailable", `Cannot use ${path}: ${problem}`, { cause });
}
