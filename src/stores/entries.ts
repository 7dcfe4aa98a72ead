import { type EventRange, type JournalEvent, StoreError } from "../core/index.ts";
import { hashesIn, lengthOf, type Parts, packIfLarge, unpack } from "./parts.ts";
import { boundsOf } from "./queries.ts";

/** One row of a journal. A row for each append costs much less than a row for each event. */
export interface Entry {
  readonly runId: string;
  readonly firstSeq: number;
  readonly lastSeq: number;
  /** A packed JSON array of one run's consecutive events. JSON escapes NUL and lone surrogates, which databases refuse. */
  readonly json: string;
}

/** Gives a part's JSON, if it is there. */
export type ReadPart = (hash: string) => Promise<string | undefined>;

/** So that a page of an imported journal does not cost the whole of it. */
const MOST_EVENTS = 32;

export function entriesOf(
  events: readonly JournalEvent[],
  ownerOf: (runId: string) => string | undefined,
  parts: Parts,
): Entry[] {
  const entries: Entry[] = [];
  let start = 0;
  events.forEach(({ runId, seq }, index) => {
    const end = index + 1;
    if (events[end]?.runId === runId && end - start < MOST_EVENTS) return;
    const json = packIfLarge(events.slice(start, end), ownerOf(runId), parts);
    entries.push({ runId, firstSeq: seq - index + start, lastSeq: seq, json });
    start = end;
  });
  return entries;
}

/** By run id. */
export function firstSeqsOf(entries: readonly Entry[]): Map<string, number> {
  return new Map(entries.toReversed().map(({ runId, firstSeq }) => [runId, firstSeq]));
}

/** Rows as they were selected, and the value of each. */
export interface Loaded {
  readonly rows: readonly string[];
  readonly values: readonly unknown[];
}

/** Unpacks the rows that `select` gives. It is asked again if a part is gone, since its thread may just have been deleted. */
export async function load(select: () => Promise<readonly string[]>, readPart: ReadPart): Promise<Loaded> {
  for (let tries = 0; tries < 2; tries++) {
    const rows = await select();
    const hashes = hashesIn(rows);
    const parts = new Map<string, unknown>();
    for (const hash of hashes) {
      const json = await readPart(hash);
      if (json !== undefined) parts.set(hash, JSON.parse(json));
    }
    if (parts.size === hashes.size) return { rows, values: rows.map((row) => unpack(row, parts)) };
  }
  throw new StoreError("format", "A large part of this thread is missing from the store. Restore it from a backup.");
}

/** The events of a range, from entries that hold at least those. */
export async function readEvents(
  select: () => Promise<readonly string[]>,
  readPart: ReadPart,
  range?: EventRange,
): Promise<JournalEvent[]> {
  const { after, limit, maxBytes } = boundsOf(range);
  const fitting = async (): Promise<readonly string[]> => {
    const rows = await select();
    let [bytes, count] = [0, 0];
    // Counted before any part is read, so that a page costs only its own.
    return rows.filter((row) => {
      if (bytes > maxBytes || count >= limit) return false;
      bytes += lengthOf(row);
      if (range?.limit !== undefined)
        count += (JSON.parse(row) as JournalEvent[]).filter(({ seq }) => seq > after).length;
      return true;
    });
  };
  const { values } = await load(fitting, readPart);
  return (values as JournalEvent[][])
    .flat()
    .filter(({ seq }) => seq > after)
    .slice(0, limit);
}
