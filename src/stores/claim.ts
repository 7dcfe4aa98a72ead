import { type Claim, type JournalEvent, type Notice, type RunSummary, summarise, UsageError } from "../core/index.ts";
import { type Entry, entriesOf, type Loaded } from "./entries.ts";
import { claimLost } from "./errors.ts";
import { deliver, type Inbox } from "./inbox.ts";
import { type Charge, chargesOf, type Meter, meterAfter } from "./ledger/charges.ts";
import { hashesIn, type Parts } from "./parts.ts";
import { type SearchText, searchTextsOf } from "./search.ts";
import { grown, isDue, modelBefore, rowOf, type SnapshotRow, sizeOf, tailOf } from "./snapshots.ts";

export interface Append {
  /** Never empty. */
  readonly events: readonly JournalEvent[];
  readonly entries: readonly Entry[];
  /** Those of the entries and the snapshot that the thread is not known to have. */
  readonly parts: Parts;
  /** Replaces the thread's last one. */
  readonly snapshot?: SnapshotRow;
  /** The summaries that these events change. */
  readonly summaries: readonly RunSummary[];
  readonly texts: readonly SearchText[];
  readonly notices: readonly Notice[];
  readonly charges: readonly Charge[];
  readonly sync: boolean;
}

/** The part of a claim that differs from store to store. Each write checks the epoch as it writes. */
export interface Hold extends Pick<Claim, "epoch" | "readSecrets" | "addSecrets" | "release"> {
  readonly inbox: Inbox;
  /** The rows of `selectTail`. */
  readTail(): Promise<Loaded>;
  write(append: Append): Promise<void>;
}

/** The ledger's meter now, and its model when the latest run started. */
interface Metered {
  readonly meter: Meter;
  readonly modelBeforeRun?: string;
}

function meteredAfter({ meter, modelBeforeRun }: Metered, event: JournalEvent): Metered {
  return {
    meter: meterAfter(meter, event),
    modelBeforeRun: event.type === "run.started" ? meter.model : modelBeforeRun,
  };
}

/** Adds what all stores share: the order of events, their rows, summaries, charges, snapshots, inbox delivery and a release that happens once. */
export async function claimOf(threadId: string, hold: Hold): Promise<Claim> {
  try {
    return claimAt(threadId, hold, await hold.readTail());
  } catch (error) {
    await hold.release();
    throw error;
  }
}

function claimAt(threadId: string, hold: Hold, loaded: Loaded): Claim {
  const tail = tailOf(loaded);
  const summaries = summariesAfter(tail.events, new Map());
  const storedParts = hashesIn(loaded.rows);
  let lastSeq = tail.events.at(-1)?.seq ?? 0;
  let metered = tail.events.reduce<Metered>(meteredAfter, { meter: { model: modelBefore(loaded) } });
  let tailSize = sizeOf(loaded);
  let writing = false;
  let released: Promise<void> | undefined;
  let stopListening: (() => void) | undefined;

  return {
    epoch: hold.epoch,
    ...tail,
    async append(events, options) {
      if (released) throw claimLost(threadId);
      if (writing) throw new UsageError(`Wait for the last append to thread ${threadId} before the next.`, "conflict");
      if (events.length === 0) return;
      checkOrder(events, threadId, lastSeq);
      const changed = summariesAfter(events, summaries);
      const count = events.length;
      const notices = options?.notify === undefined ? [] : noticesOf(events, options.notify);
      const texts = searchTextsOf(events, (runId) => changed.get(runId)?.task);
      const runOf = (runId: string): RunSummary | undefined => changed.get(runId) ?? summaries.get(runId);
      const charges = chargesOf(events, metered.meter, runOf);
      const nextMetered = events.reduce(meteredAfter, metered);
      const parts: Parts = new Map();
      const entries = entriesOf(events, (runId) => runOf(runId)?.userId, parts);
      const size = entries.reduce(grown, tailSize);
      const offered = options?.snapshot;
      const snapshot =
        offered && (offered.urgent || isDue(size))
          ? rowOf(offered, nextMetered.modelBeforeRun, runOf(size.runId ?? "")?.userId, parts)
          : undefined;
      for (const hash of parts.keys()) if (storedParts.has(hash)) parts.delete(hash);
      writing = true;
      try {
        await hold.write({
          events,
          entries,
          parts,
          snapshot,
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
      metered = nextMetered;
      tailSize = snapshot ? { ...size, snapshot: snapshot.json.length, earlierRuns: 0 } : size;
      for (const hash of parts.keys()) storedParts.add(hash);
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
