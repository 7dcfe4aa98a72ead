import { type Claim, type JournalEvent, type Notice, type RunSummary, summarise, UsageError } from "../core/index.ts";
import { claimLost } from "./errors.ts";
import { deliver, type Inbox } from "./inbox.ts";
import { type Charge, chargesOf, meterAfter } from "./ledger/charges.ts";
import { type SearchText, searchTextsOf } from "./search.ts";

export interface Append {
  /** Never empty. */
  readonly events: readonly JournalEvent[];
  /** The summaries that these events change. */
  readonly summaries: readonly RunSummary[];
  readonly texts: readonly SearchText[];
  readonly notices: readonly Notice[];
  readonly charges: readonly Charge[];
  readonly sync: boolean;
}

/** The part of a claim that differs from store to store. Each write checks the epoch as it writes. */
export interface Hold extends Pick<Claim, "epoch" | "events" | "readSecrets" | "addSecrets" | "release"> {
  readonly inbox: Inbox;
  write(append: Append): Promise<void>;
}

/** Adds what all stores share: the order of events, run summaries, charges, inbox delivery and a release that happens once. */
export function claimOf(threadId: string, hold: Hold): Claim {
  const summaries = summariesAfter(hold.events, new Map());
  let lastSeq = hold.events.at(-1)?.seq ?? 0;
  let meter = hold.events.reduce(meterAfter, {});
  let writing = false;
  let released: Promise<void> | undefined;
  let stopListening: (() => void) | undefined;

  return {
    epoch: hold.epoch,
    events: hold.events,
    async append(events, options) {
      if (released) throw claimLost(threadId);
      if (writing) throw new UsageError(`Wait for the last append to thread ${threadId} before the next.`, "conflict");
      if (events.length === 0) return;
      checkOrder(events, threadId, lastSeq);
      const changed = summariesAfter(events, summaries);
      const count = events.length;
      const notices = options?.notify === undefined ? [] : noticesOf(events, options.notify);
      const texts = searchTextsOf(events, (runId) => changed.get(runId)?.task);
      const charges = chargesOf(events, meter, (runId) => changed.get(runId) ?? summaries.get(runId));
      const metered = events.reduce(meterAfter, meter);
      writing = true;
      try {
        await hold.write({
          events,
          summaries: [...changed.values()],
          texts,
          notices,
          charges,
          sync: options?.sync ?? false,
        });
      } finally {
        writing = false;
      }
      lastSeq += count;
      meter = metered;
      for (const [runId, summary] of changed) summaries.set(runId, summary);
    },
    listen(listener) {
      stopListening?.();
      if (!released) stopListening = deliver(hold.inbox, listener);
    },
    readSecrets: () => hold.readSecrets(),
    async addSecrets(secrets) {
      if (released) throw claimLost(threadId);
      if (Object.keys(secrets).length > 0) await hold.addSecrets(secrets);
    },
    release() {
      stopListening?.();
      released ??= hold.release();
      return released;
    },
  };
}

function noticesOf(events: readonly JournalEvent[], agent: string): Notice[] {
  return events
    .filter(({ type }) => type === "run.finished")
    .map(({ threadId, runId, seq, at }) => ({ agent, threadId, runId, seq, attempts: 0, dueAt: at }));
}

function checkOrder(events: readonly JournalEvent[], threadId: string, lastSeq: number): void {
  events.forEach((event, index) => {
    const seq = lastSeq + index + 1;
    if (event.seq === seq && event.threadId === threadId) return;
    throw new UsageError(`Expected event ${seq} of thread ${threadId}, not event ${event.seq} of ${event.threadId}.`);
  });
}

/** Only the summaries that the events change. */
export function summariesAfter(
  events: readonly JournalEvent[],
  known: ReadonlyMap<string, RunSummary>,
): Map<string, RunSummary> {
  const changed = new Map<string, RunSummary>();
  for (const event of events) {
    const before = changed.get(event.runId) ?? known.get(event.runId);
    const after = summarise(before, event);
    if (after && after !== before) changed.set(event.runId, after);
  }
  return changed;
}
