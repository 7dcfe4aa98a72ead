import type { EventRange, JournalEvent, RunQuery, RunSummary } from "../../core/index.ts";
import { eventsOf } from "../entries.ts";
import { boundsOf, keyOf, pageSizeOf } from "../queries.ts";
import { type Conditions, filterOf } from "../run-filter.ts";
import type { Database } from "./database.ts";

const CONDITIONS: Conditions = {
  threadId: "thread = (SELECT id FROM threads WHERE name = ?)",
  userId: "user_id = ?",
  status: "status = ?",
  search: "instr(search, ?) > 0",
  idPrefix: "instr(run_id, ?) = 1",
  before: "(started_at, id) < (SELECT started_at, id FROM runs WHERE run_id = ?)",
};

const OF_THREAD = "thread = (SELECT id FROM threads WHERE name = ?1)";
const OF_RUN = "thread = (SELECT thread FROM runs WHERE run_id = ?1) AND run_id = ?1";

export function readThread(db: Database, threadId: string, range?: EventRange): JournalEvent[] {
  return readEvents(db, OF_THREAD, threadId, range);
}

export function readRun(db: Database, runId: string, range?: EventRange): JournalEvent[] {
  return readEvents(db, OF_RUN, runId, range);
}

function readEvents(db: Database, condition: string, id: string, range?: EventRange): JournalEvent[] {
  const { after, limit } = boundsOf(range);
  const sql = `SELECT events FROM entries WHERE ${condition} AND last_seq > ?2 ORDER BY last_seq LIMIT ?3`;
  return eventsOf(db.all(sql, [keyOf(id), after, limit]), { after, limit });
}

export function getRun(db: Database, runId: string): RunSummary | undefined {
  const row = db.get<{ summary: string }>("SELECT summary FROM runs WHERE run_id = ?", [keyOf(runId)]);
  return row && JSON.parse(row.summary);
}

export function listRuns(db: Database, query: RunQuery = {}): RunSummary[] {
  const { where, values } = filterOf(query, CONDITIONS);
  const sql = `SELECT summary FROM runs WHERE ${where} ORDER BY started_at DESC, id DESC LIMIT ?`;
  return db.all<{ summary: string }>(sql, [...values, pageSizeOf(query)]).map((row) => JSON.parse(row.summary));
}
