// Judges a finished trial from what the callers, the ledger and the journal each saw.
import type { Accepted } from "./clients.ts";
import type { Fault } from "./faults.ts";
import type { Write } from "./world.ts";

export interface StoredRun {
  readonly runId: string;
  readonly status: string;
  /** The types of what it waits for. */
  readonly pending: readonly string[];
  readonly events: number;
}

export interface Evidence {
  readonly accepted: readonly Accepted[];
  readonly stored: readonly StoredRun[];
  readonly writes: readonly Write[];
  readonly faults: readonly Fault[];
  readonly crashed: readonly string[];
}

/** Empty when every promise was kept. */
export function violations({ accepted, stored, writes, faults, crashed }: Evidence): string[] {
  const found = crashed.map((name) => `${name} ended by itself`);
  const runs = new Map(stored.map((run) => [run.runId, run]));
  const inFlight = new Set(faults.flatMap((fault) => fault.inFlight));
  const made = new Map<string, number>();
  for (const { invoice } of writes) made.set(invoice, (made.get(invoice) ?? 0) + 1);
  if (stored.length > accepted.length) found.push(`${accepted.length} requests made ${stored.length} runs`);

  for (const { invoice, runId, streamed } of accepted) {
    const fail = (what: string): number => found.push(`${invoice} (${runId}) ${what}`);
    const run = runs.get(runId);
    const times = made.get(invoice) ?? 0;
    if (times > 1) fail(`was written ${times} times`);
    if (!run) fail("was accepted and lost");
    else if (run.status === "completed") {
      if (times === 0) fail("completed without its write");
    } else if (run.status !== "waiting" || run.pending.join() !== "unknown_outcome") fail(`is ${run.status}`);
    else if (!inFlight.has(runId)) fail("has an unknown outcome, though no fault met its write");
    if (run && streamed && (streamed.length !== run.events || streamed.some((seq, index) => seq !== index + 1))) {
      fail(`was streamed as ${streamed.join()}, and has ${run.events} events`);
    }
  }
  return found;
}

/** Writes that a woken worker began for a run that it had lost. Only a pause in the instant before a tool allows one. */
export function begunAfterWaking({ accepted, writes, faults }: Evidence): number {
  const runIds = new Map(accepted.map(({ invoice, runId }) => [invoice, runId]));
  const isStale = ({ invoice, pid, begunAt }: Write): boolean =>
    faults.some(
      ({ woken, inFlight }) =>
        woken?.pid === pid && begunAt >= woken.at && inFlight.includes(runIds.get(invoice) ?? ""),
    );
  return writes.filter(isStale).length;
}
