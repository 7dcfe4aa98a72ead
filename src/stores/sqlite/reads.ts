import type { EventRange, JournalEvent, RunQuery, RunSummary } from "../../core/index.ts";
import { type Loaded, load, type ReadPart, readEvents } from "../entries.ts";
import { boundsOf, keyOf, pageSizeOf, selectEntries } from "../queries.ts";
import { type Conditions, type Filter, filterOf } from "../run-filter.ts";
import { selectTail } from "../snapshots.ts";
import type { Database } from "./database.ts";
import type { Holders } from "./holders.ts";

const CONDITIONS: Conditions = {
  threadId: "thread = (SELECT id FROM threads WHERE name = ?)",
  userId: "user_id = ?",
  agent: "agent = ?",
  status: "status = ?",
  holds: "instr(search, ?) > 0",
  // As a range, which the index can find. No byte of UTF-8 is as high as F8.
  idPrefix: "id IN (SELECT r.id FROM (SELECT ? AS p) CROSS JOIN runs r WHERE r.run_id >= p AND r.run_id < p || x'F8')",
};

/** SQLite keeps no statistics here, and would read all of an agent's runs where another index holds few. */
const NARROWED: Conditions = { ...CONDITIONS, agent: "+agent = ?" };

const HOLDER = "(SELECT coalesce(holder, '') FROM threads WHERE id = thread)";
const THREAD = "(SELECT id FROM threads WHERE name = ?1)";
const OF_RUN = "thread = (SELECT thread FROM runs WHERE run_id = ?1) AND run_id = ?1";
const AFTER_IN_RUN = "max(?2, coalesce((SELECT first_seq - 1 FROM runs WHERE run_id = ?1), 0))";
const TAIL = selectTail("", THREAD);
const WHOLE = `SELECT events FROM entries WHERE thread = ${THREAD} ORDER BY last_seq`;

export function readThread(db: Database, threadId: string, range?: EventRange): Promise<JournalEvent[]> {
  return readRange(db, `thread = ${THREAD}`, "?2", threadId, range);
}

export function readRun(db: Database, runId: string, range?: EventRange): Promise<JournalEvent[]> {
  return readRange(db, OF_RUN, db.isOutdated ? "?2" : AFTER_IN_RUN, runId, range);
}

export function loadTail(db: Database, threadId: string): Promise<Loaded> {
  return load(() => selectRows(db, db.isOutdated ? WHOLE : TAIL, [keyOf(threadId)]), partsIn(db));
}

async function readRange(
  db: Database,
  mine: string,
  from: string,
  id: string,
  range?: EventRange,
): Promise<JournalEvent[]> {
  const { after, limit, maxBytes } = boundsOf(range);
  const bounds = range?.maxBytes === undefined ? [after, limit] : [after, limit, maxBytes];
  const sql = selectEntries("entries", mine, [from, "?3", "?4"].slice(0, bounds.length));
  return readEvents(() => selectRows(db, sql, [keyOf(id), ...bounds]), partsIn(db), range);
}

async function selectRows(db: Database, sql: string, values: readonly (string | number)[]): Promise<string[]> {
  return (await db.read<{ events: string }>(sql, values)).map(({ events }) => events);
}

export const SELECT_PART = "SELECT json FROM parts WHERE hash = ?";

function partsIn(db: Database): ReadPart {
  return async (hash) => (await db.read<{ json: string }>(SELECT_PART, [hash]))[0]?.json;
}

export function findThread(db: Database, threadId: string): number | undefined {
  return db.get<{ id: number }>("SELECT id FROM threads WHERE name = ?", [keyOf(threadId)])?.id;
}

export function readSecrets(db: Database, thread: number): Record<string, string> {
  const rows = db.all<{ secrets: string }>("SELECT secrets FROM secrets WHERE thread = ? ORDER BY rowid", [thread]);
  return Object.fromEntries(rows.flatMap(({ secrets }) => Object.entries<string>(JSON.parse(secrets))));
}

export function getRun(db: Database, runId: string): RunSummary | undefined {
  const row = db.get<{ summary: string }>("SELECT summary FROM runs WHERE run_id = ?", [keyOf(runId)]);
  return row && JSON.parse(row.summary);
}

export function selectRuns(query: RunQuery): Filter {
  const isNarrow =
    query.status === "running" || (query.threadId ?? query.userId ?? query.idPrefix ?? query.label) !== undefined;
  return filterOf(query, isNarrow ? NARROWED : CONDITIONS, "");
}

export function listRuns(db: Database, holders: Holders, query: RunQuery = {}): RunSummary[] {
  let { from, where, order, values } = selectRuns(query);
  if (query.unheld) {
    const found = db.all<{ holder: string }>(`SELECT DISTINCT ${HOLDER} AS holder FROM ${from} WHERE ${where}`, values);
    const gone = found.map(({ holder }) => holder).filter((holder) => !holders.isAlive(holder));
    where += ` AND ${HOLDER} IN (SELECT value FROM json_each(?))`;
    values = [...values, JSON.stringify(gone)];
  }
  const sql = `SELECT summary FROM ${from} WHERE ${where} ORDER BY ${order} LIMIT ?`;
  return db.all<{ summary: string }>(sql, [...values, pageSizeOf(query)]).map((row) => JSON.parse(row.summary));
}
