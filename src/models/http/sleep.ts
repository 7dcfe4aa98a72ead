import { setTimeout } from "node:timers/promises";

/** Rejects with the signal's own reason, as every wait in a run must. */
export async function sleep(ms: number, signal: AbortSignal): Promise<void> {
  await setTimeout(ms, undefined, { signal }).catch(() => signal.throwIfAborted());
}
