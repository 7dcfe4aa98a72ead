import type { EventRange, JournalEvent, RunQuery, RunSummary } from "../../core/index.ts";
import { type Loaded, load, readEvents } from "../entries.ts";
import { boundsOf, keyOf, pageSizeOf } from "../queries.ts";
import { type Conditions, type Filter, filterOf } from "../run-filter.ts";
import { wordsOf } from "../search.ts";
import { selectTail } from "../snapshots.ts";
import type { Database } from "./database.ts";
import type { Holders } from "./holders.ts";
import { partsIn } from "./parts.ts";
import type { SearchIndex } from "./search-index.ts";

type Listed = { readonly summary: string };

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
  const values = [keyOf(id), after];
  // Without the plus, SQLite would compile the statement again for each limit that is bound.
  const rest = `FROM entries WHERE ${mine} AND last_seq > ${from} ORDER BY last_seq LIMIT +?3`;
  // SQLite knows a text's size without reading it. Summing those in SQL would cost three times the whole read.
  const fitting = (): number => {
    const sizes = db.all<{ size: number }>(`SELECT octet_length(events) AS size ${rest}`, [...values, limit]);
    let count = 0;
    for (let bytes = 0; count < sizes.length && bytes <= maxBytes; count++) bytes += sizes[count]?.size ?? 0;
    return count;
  };
  const select = (): Promise<string[]> =>
    selectRows(db, `SELECT events ${rest}`, [...values, range?.maxBytes === undefined ? limit : fitting()]);
  return readEvents(select, partsIn(db), range);
}

async function selectRows(db: Database, sql: string, values: readonly (string | number)[]): Promise<string[]> {
  return (await db.read<{ events: string }>(sql, values)).map(({ events }) => events);
}

export function findThread(db: Database, threadId: string): number | undefined {
  return db.get<{ id: number }>("SELECT id FROM threads WHERE name = ?", [keyOf(threadId)])?.id;
}

export function readSecrets(db: Database, thread: number): Record<string, string> {
  const rows = db.all<{ secrets: string }>("SELECT secrets FROM secrets WHERE thread = ? ORDER BY rowid", [thread]);
  return Object.fromEntries(rows.flatMap(({ secrets }) => Object.entries<string>(JSON.parse(secrets))));
}

export async function getRun(db: Database, runId: string): Promise<RunSummary | undefined> {
  const [row] = await db.read<{ summary: string }>("SELECT summary FROM runs WHERE run_id = ?", [keyOf(runId)]);
  return row && JSON.parse(row.summary);
}

export function selectRuns(query: RunQuery, candidates?: readonly number[]): Filter {
  const isNarrow =
    candidates !== undefined ||
    (query.dueBy === undefined && (query.status ?? "completed") !== "completed") ||
    (query.threadId ?? query.userId ?? query.idPrefix ?? query.label) !== undefined;
  const filter = filterOf(query, isNarrow ? NARROWED : CONDITIONS, "");
  if (!candidates) return filter;
  const where = `id IN (SELECT value FROM json_each(?)) AND ${filter.where}`;
  return { ...filter, where, values: [JSON.stringify(candidates), ...filter.values] };
}

export async function listRuns(
  { db, holders, searchIndex }: { readonly db: Database; readonly holders: Holders; readonly searchIndex: SearchIndex },
  query: RunQuery = {},
): Promise<RunSummary[]> {
  let { from, where, order, values } = selectRuns(query, await searchIndex.candidates(wordsOf(query.search)));
  if (query.unheld) {
    const found = db.all<{ holder: string }>(`SELECT DISTINCT ${HOLDER} AS holder FROM ${from} WHERE ${where}`, values);
    const gone = found.map(({ holder }) => holder).filter((holder) => !holders.isAlive(holder));
    if (gone.length === 0) return [];
    where += ` AND ${HOLDER} IN (SELECT value FROM json_each(?))`;
    values = [...values, JSON.stringify(gone)];
  }
  const sql = `SELECT summary FROM ${from} WHERE ${where} ORDER BY ${order} LIMIT ?`;
  values = [...values, pageSizeOf(query)];
  // No index gives these in order, so they may read any number of rows.
  const mayScan = Boolean(query.search) || (query.firstUserId ?? query.orUserIdPrefix) !== undefined;
  const [rows = []] = mayScan ? await db.heavy<Listed>([{ sql, values }]) : [await db.read<Listed>(sql, values)];
  return rows.map((row) => JSON.parse(row.summary));
}
