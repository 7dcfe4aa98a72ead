import type { EventRange, JournalEvent } from "../core/index.ts";
import { unstorable } from "./errors.ts";

/** One row of a database's journal. A row for each append costs much less than a row for each event. */
export interface Entry {
  readonly runId: string;
  readonly lastSeq: number;
  /** A JSON array of one run's consecutive events. JSON escapes NUL and lone surrogates, which databases refuse. */
  readonly json: string;
}

/** So that a page of an imported journal does not cost the whole of it. */
const MOST_EVENTS = 32;

export function entriesOf(events: readonly JournalEvent[]): Entry[] {
  const entries: Entry[] = [];
  let start = 0;
  events.forEach(({ runId, seq }, index) => {
    const end = index + 1;
    if (events[end]?.runId === runId && end - start < MOST_EVENTS) return;
    entries.push({ runId, lastSeq: seq, json: jsonOf(events.slice(start, end)) });
    start = end;
  });
  return entries;
}

export function jsonOf(events: JournalEvent | readonly JournalEvent[]): string {
  try {
    return JSON.stringify(events);
  } catch (cause) {
    throw unstorable(cause);
  }
}

export function eventsOf(rows: readonly { readonly events: string }[], range: EventRange = {}): JournalEvent[] {
  const { after = 0, limit } = range;
  return rows
    .flatMap((row): JournalEvent[] => JSON.parse(row.events))
    .filter((event) => event.seq > after)
    .slice(0, limit);
}
