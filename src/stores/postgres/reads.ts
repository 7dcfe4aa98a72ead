import type { EventRange, JournalEvent, RunQuery, RunSummary } from "../../core/index.ts";
import { type Loaded, load, type ReadPart, readEvents } from "../entries.ts";
import { boundsOf, keyOf, pageSizeOf, selectEntries } from "../queries.ts";
import { type Conditions, filterOf } from "../run-filter.ts";
import { selectTail } from "../snapshots.ts";
import type { Query } from "./database.ts";
import { prepared } from "./prepared.ts";

const CONDITIONS: Conditions = {
  threadId: "thread = (SELECT id FROM glassloop_threads WHERE name = ?)",
  userId: "user_id = ?",
  agent: "agent = ?",
  status: "status = ?",
  holds: "strpos(search, ?) > 0",
  idPrefix: "starts_with(run_id, ?)",
};

/** For a row of `glassloop_runs`: no live store holds its thread. */
export const UNHELD = `NOT EXISTS (
  SELECT FROM glassloop_threads t JOIN pg_locks ON (classid::bigint << 32 | objid::bigint) = t.holder
  WHERE t.id = thread AND locktype = 'advisory' AND objsubid = 1)`;

const THREAD = "(SELECT id FROM glassloop_threads WHERE name = $1)";
const OF_THREAD = `thread = ${THREAD}`;
const OF_RUN = "thread = (SELECT thread FROM glassloop_runs WHERE run_id = $1) AND run_id = $1";
const AFTER_IN_RUN = "greatest($2::bigint, (SELECT first_seq - 1 FROM glassloop_runs WHERE run_id = $1))";
const TAIL = selectTail("glassloop_", THREAD);

export function readThread(query: Query, threadId: string, range?: EventRange): Promise<JournalEvent[]> {
  return readRange(query, OF_THREAD, "$2::bigint", threadId, range);
}

export function readRun(query: Query, runId: string, range?: EventRange): Promise<JournalEvent[]> {
  return readRange(query, OF_RUN, AFTER_IN_RUN, runId, range);
}

export function loadTail(query: Query, threadId: string): Promise<Loaded> {
  return load(() => selectRows(query, TAIL, [keyOf(threadId)]), partsIn(query));
}

async function readRange(
  query: Query,
  mine: string,
  from: string,
  id: string,
  range?: EventRange,
): Promise<JournalEvent[]> {
  const { after, limit, maxBytes } = boundsOf(range);
  const bounds = range?.maxBytes === undefined ? [after, limit] : [after, limit, maxBytes];
  const sql = selectEntries("glassloop_entries", mine, [from, "$3::bigint", "$4::bigint"].slice(0, bounds.length));
  return readEvents(() => selectRows(query, sql, [keyOf(id), ...bounds]), partsIn(query), range);
}

async function selectRows(query: Query, sql: string, values: readonly (string | number)[]): Promise<string[]> {
  return (await query<{ events: string }>(prepared(sql), values)).map(({ events }) => events);
}

export function partsIn(query: Query): ReadPart {
  return async (hash) =>
    (await query<{ json: string }>("SELECT json FROM glassloop_parts WHERE hash = $1", [hash]))[0]?.json;
}

export async function readSecrets(query: Query, threadId: string): Promise<Record<string, string>> {
  const sql = `SELECT placeholder, secret FROM glassloop_secrets WHERE ${OF_THREAD}`;
  const rows = await query<{ placeholder: string; secret: string }>(prepared(sql), [keyOf(threadId)]);
  return Object.fromEntries(rows.map((row) => [JSON.parse(row.placeholder), JSON.parse(row.secret)]));
}

export async function listRuns(query: Query, wanted: RunQuery = {}): Promise<RunSummary[]> {
  const { from, where, order, values } = filterOf(wanted, CONDITIONS, "glassloop_");
  const sql = `SELECT summary FROM ${from} WHERE ${where} ${wanted.unheld ? `AND ${UNHELD}` : ""}
    ORDER BY ${order} LIMIT ?`;
  const rows = await query<{ summary: string }>(numbered(sql), [...values, pageSizeOf(wanted)]);
  return rows.map((row) => JSON.parse(row.summary));
}

/** Turns each `?` into Postgres's `$1`, `$2` and so on. */
export function numbered(sql: string): string {
  let place = 0;
  return sql.replaceAll("?", () => `$${++place}`);
}
