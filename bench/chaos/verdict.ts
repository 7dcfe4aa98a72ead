// Judges a finished trial from what the callers, the ledger and the journal each saw.
import type { JournalEvent } from "glassloop";
import type { Accepted } from "./clients.ts";
import type { Fault } from "./faults.ts";
import type { Write } from "./world.ts";

export interface Waits {
  readonly timersSet: number;
  /** For each time that a sweep woke the run, how many milliseconds after its time. */
  readonly wakes: readonly number[];
  readonly inputsTaken: number;
}

export function waitsIn(events: readonly JournalEvent[]): Waits {
  const timers = events.filter((event) => event.type === "timer.set");
  const asked = events.find(({ type }) => type === "input.requested")?.seq ?? Infinity;
  const woken = events.filter((event) => event.type === "run.resumed" && event.queued && event.seq < asked);
  return {
    timersSet: timers.length,
    wakes: woken.map(({ at }) => at - (timers[0]?.wakeAt ?? 0)),
    inputsTaken: events.filter(({ type }) => type === "decision.made").length,
  };
}

export interface StoredRun extends Waits {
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
  const made = new Map<string, Write[]>();
  for (const write of writes) made.set(write.invoice, [...(made.get(write.invoice) ?? []), write]);
  if (stored.length > accepted.length) found.push(`${accepted.length} requests made ${stored.length} runs`);

  for (const { invoice, runId, inHalves, streamed } of accepted) {
    const fail = (what: string): number => found.push(`${invoice} (${runId}) ${what}`);
    const run = runs.get(runId);
    const own = made.get(invoice) ?? [];
    const [firsts, seconds] = [own.filter(({ receipt }) => !receipt), own.filter(({ receipt }) => receipt)];
    const times = Math.max(firsts.length, seconds.length);
    if (times > 1) fail(`was written ${times} times`);
    if (new Set(own.map(({ order }) => order)).size > 1) fail("got two values from `once`");
    if (seconds.some(({ receipt }) => receipt !== runId)) fail("got another run's input");
    if (run && (run.timersSet > 1 || run.wakes.length > 1)) fail("had its timer set or fired twice");
    if (run?.wakes.some((lateMs) => lateMs < 0)) fail("was woken early");
    if (run && run.inputsTaken > 1) fail("took its input twice");
    if (!run) fail("was accepted and lost");
    else if (run.status === "completed") {
      if (firsts.length === 0 || (inHalves && seconds.length === 0)) fail("completed without its write");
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
