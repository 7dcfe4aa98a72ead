import {
  type FlatState,
  FOLD_VERSION,
  flatten,
  type JournalEvent,
  type Snapshot,
  type Store,
  type Tail,
  unflatten,
} from "../core/index.ts";
import type { Entry, Loaded } from "./entries.ts";
import { lengthOf, type Parts, pack } from "./parts.ts";

/** Folding less than this many characters of events is quicker than writing a snapshot. */
const SHORTEST_FOLDED = 16_384;

export interface SnapshotRow {
  /** Of the last event that it covers. */
  readonly seq: number;
  /** Packed. It is an object, which tells it from an entry. */
  readonly json: string;
}

interface Stored {
  readonly state: FlatState;
  readonly memo?: Snapshot["memo"];
  /** The ledger's `Meter.model`, which outlasts a run. */
  readonly model?: string;
}

/** The statement that gives a thread's snapshot, if this fold made it, and then the entries after it. */
export function selectTail(prefix: string, thread: string): string {
  const snapshot = `FROM ${prefix}snapshots WHERE thread = ${thread} AND version = ${FOLD_VERSION}`;
  return `SELECT events FROM (
    SELECT seq AS last_seq, state AS events ${snapshot} UNION ALL
    SELECT last_seq, events FROM ${prefix}entries WHERE thread = ${thread} AND last_seq > coalesce((SELECT seq ${snapshot}), 0)
  ) tail ORDER BY last_seq`;
}

function storedIn({ values: [first] }: Loaded): Stored | undefined {
  return Array.isArray(first) ? undefined : (first as Stored | undefined);
}

export function tailOf(loaded: Loaded): Tail {
  const stored = storedIn(loaded);
  const events = loaded.values.slice(stored ? 1 : 0).flat() as JournalEvent[];
  return stored ? { from: unflatten(stored.state), memo: stored.memo, events } : { events };
}

export function modelBefore(loaded: Loaded): string | undefined {
  return storedIn(loaded)?.model;
}

/** How long a tail is, in characters. */
export interface TailSize {
  /** Without its parts, which a new one does not write again. */
  readonly snapshot: number;
  readonly earlierRuns: number;
  readonly latestRun: number;
  readonly runId?: string;
}

export function sizeOf({ rows, values }: Loaded): TailSize {
  let size: TailSize = {
    snapshot: Array.isArray(values[0]) ? 0 : (rows[0]?.length ?? 0),
    earlierRuns: 0,
    latestRun: 0,
  };
  for (const [index, json] of rows.entries()) {
    const value = values[index];
    if (Array.isArray(value)) size = grown(size, { runId: value[0]?.runId, json });
  }
  return size;
}

export function grown(size: TailSize, { runId, json }: Pick<Entry, "runId" | "json">): TailSize {
  if (runId === size.runId) return { ...size, latestRun: size.latestRun + lengthOf(json) };
  return { snapshot: size.snapshot, earlierRuns: size.earlierRuns + size.latestRun, latestRun: lengthOf(json), runId };
}

/** So snapshots write at most twice what events do, and a claim reads about one and a half windows. */
export function isDue({ snapshot, earlierRuns }: TailSize): boolean {
  return earlierRuns >= Math.max(SHORTEST_FOLDED, snapshot / 2);
}

/** Undefined if it cannot be written as JSON. It is only a cache, so that must not fail an append. */
export function rowOf(
  { from, memo }: Snapshot,
  model: string | undefined,
  owner: string | undefined,
  parts: Parts,
): SnapshotRow | undefined {
  try {
    return { seq: from.seq, json: pack({ state: flatten(from), memo, model } satisfies Stored, owner, parts) };
  } catch {
    return undefined;
  }
}

/** A thread up to the end of one of its runs. Only for a run from before the snapshot does this read all of it. */
export async function readThrough(
  store: Pick<Store, "readTail" | "readThread">,
  { threadId, runId }: { readonly threadId: string; readonly runId?: string },
): Promise<Tail> {
  const tail = await store.readTail(threadId);
  if (runId === undefined) return tail;
  const isOwn = (event: JournalEvent): boolean => event.runId === runId;
  const { from, events }: Tail =
    !tail.from || tail.events.some(isOwn) ? tail : { events: await store.readThread(threadId) };
  return { from, events: events.slice(0, events.findLastIndex(isOwn) + 1) };
}
