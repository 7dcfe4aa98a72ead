import { messageOf, StoreError } from "../core/index.ts";

export function threadBusy(threadId: string): StoreError {
  return new StoreError(
    "thread_busy",
    `Thread ${threadId} is in use by another run. Wait for it to end, or cancel it.`,
  );
}

export function claimLost(threadId: string): StoreError {
  return new StoreError("claim_lost", `Thread ${threadId} was taken over, released or deleted. Nothing was written.`);
}

export function storeClosed(): StoreError {
  return new StoreError("unavailable", "The store is closed.");
}

export function unstorable(cause: unknown): StoreError {
  const why = cause instanceof RangeError ? "it is nested too deep or is too long" : messageOf(cause);
  return new StoreError("unstorable", `An event cannot be stored as JSON: ${why}.`, { cause });
}

export function newerFormat(what: string, found: number, known: number): StoreError {
  return new StoreError("format", `${what} has format ${found}; this release reads up to ${known}. Upgrade glassloop.`);
}
