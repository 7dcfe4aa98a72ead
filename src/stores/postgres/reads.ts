import type { EventRange, JournalEvent, RunQuery, RunSummary } from "../../core/index.ts";
import { eventsOf } from "../entries.ts";
import { boundsOf, keyOf, pageSizeOf, selectEntries } from "../queries.ts";
import { type Conditions, filterOf } from "../run-filter.ts";
import type { Query } from "./database.ts";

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

const OF_THREAD = "thread = (SELECT id FROM glassloop_threads WHERE name = $1)";
const OF_RUN = "thread = (SELECT thread FROM glassloop_runs WHERE run_id = $1) AND run_id = $1";

export function readThread(query: Query, threadId: string, range?: EventRange): Promise<JournalEvent[]> {
  return readEvents(query, OF_THREAD, threadId, range);
}

export function readRun(query: Query, runId: string, range?: EventRange): Promise<JournalEvent[]> {
  return readEvents(query, OF_RUN, runId, range);
}

async function readEvents(query: Query, condition: string, id: string, range?: EventRange): Promise<JournalEvent[]> {
  const { after, limit, maxBytes } = boundsOf(range);
  const bounds = range?.maxBytes === undefined ? [after, limit] : [after, limit, maxBytes];
  const sql = selectEntries(
    "glassloop_entries",
    condition,
    bounds.map((_, index) => `$${index + 2}::bigint`),
  );
  return eventsOf(await query(sql, [keyOf(id), ...bounds]), { after, limit });
}

export async function readSecrets(query: Query, threadId: string): Promise<Record<string, string>> {
  const sql = `SELECT placeholder, secret FROM glassloop_secrets WHERE ${OF_THREAD}`;
  const rows = await query<{ placeholder: string; secret: string }>(sql, [keyOf(threadId)]);
  return Object.fromEntries(rows.map((row) => [JSON.parse(row.placeholder), JSON.parse(row.secret)]));
}

export async function getRun(query: Query, runId: string): Promise<RunSummary | undefined> {
  const [row] = await query<{ summary: string }>("SELECT summary FROM glassloop_runs WHERE run_id = $1", [
    keyOf(runId),
  ]);
  return row && JSON.parse(row.summary);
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
