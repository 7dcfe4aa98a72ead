import type { EventRange, JournalEvent, RunQuery, RunSummary } from "../../core/index.ts";
import { eventsOf } from "../entries.ts";
import { boundsOf, keyOf, pageSizeOf } from "../queries.ts";
import { type Conditions, filterOf } from "../run-filter.ts";
import type { Query } from "./database.ts";

const CONDITIONS: Conditions = {
  threadId: "thread = (SELECT id FROM glassloop_threads WHERE name = ?)",
  userId: "user_id = ?",
  status: "status = ?",
  search: "strpos(search, ?) > 0",
  idPrefix: "starts_with(run_id, ?)",
  before: "(started_at, id) < (SELECT started_at, id FROM glassloop_runs WHERE run_id = ?)",
};

const OF_THREAD = "thread = (SELECT id FROM glassloop_threads WHERE name = $1)";
const OF_RUN = "thread = (SELECT thread FROM glassloop_runs WHERE run_id = $1) AND run_id = $1";

export function readThread(query: Query, threadId: string, range?: EventRange): Promise<JournalEvent[]> {
  return readEvents(query, OF_THREAD, threadId, range);
}

export function readRun(query: Query, runId: string, range?: EventRange): Promise<JournalEvent[]> {
  return readEvents(query, OF_RUN, runId, range);
}

async function readEvents(query: Query, condition: string, id: string, range?: EventRange): Promise<JournalEvent[]> {
  const { after, limit } = boundsOf(range);
  const sql = `SELECT events FROM glassloop_entries WHERE ${condition} AND last_seq > $2::bigint ORDER BY last_seq LIMIT $3`;
  return eventsOf(await query(sql, [keyOf(id), after, limit]), { after, limit });
}

export async function getRun(query: Query, runId: string): Promise<RunSummary | undefined> {
  const [row] = await query<{ summary: string }>("SELECT summary FROM glassloop_runs WHERE run_id = $1", [
    keyOf(runId),
  ]);
  return row && JSON.parse(row.summary);
}

export async function listRuns(query: Query, wanted: RunQuery = {}): Promise<RunSummary[]> {
  const { where, values } = filterOf(wanted, CONDITIONS);
  let place = 0;
  const sql = `SELECT summary FROM glassloop_runs WHERE ${where} ORDER BY started_at DESC, id DESC LIMIT ?`;
  const rows = await query<{ summary: string }>(
    sql.replaceAll("?", () => `$${++place}`),
    [...values, pageSizeOf(wanted)],
  );
  return rows.map((row) => JSON.parse(row.summary));
}
