import type { RunQuery, RunSummary } from "../../core/index.ts";
import { pageSizeOf } from "../queries.ts";
import { type Conditions, filterOf } from "../run-filter.ts";
import { wordsOf } from "../search.ts";
import type { Query } from "./database.ts";
import { numbered } from "./reads.ts";
import type { SearchIndex } from "./search-index.ts";

/** Reading this many takes a few milliseconds. */
const FEW_RUNS = 2000;

const CONDITIONS: Conditions = {
  threadId: "thread = (SELECT id FROM glassloop_threads WHERE name = ?)",
  userId: "user_id = ?",
  agent: "agent = ?",
  status: "status = ?",
  holds: "strpos(search, ?) > 0",
  // Not starts_with, which no index serves before Postgres 15.
  idPrefix: "run_id LIKE regexp_replace(?, '[!%_]', '!\\&', 'g') || '%' ESCAPE '!'",
};

/** For a row of `glassloop_runs`: no live store holds its thread. */
export const UNHELD = `NOT EXISTS (
  SELECT FROM glassloop_threads t JOIN pg_locks ON (classid::bigint << 32 | objid::bigint) = t.holder
  WHERE t.id = thread AND locktype = 'advisory' AND objsubid = 1)`;

/** Sorted before their texts are read, so that the reading stops when the page is full. */
const AMONG = `(SELECT run.* FROM unnest(?::text[]) candidate,
  LATERAL (SELECT * FROM glassloop_runs WHERE run_id = candidate OFFSET 0) run
  ORDER BY started_at DESC, id DESC OFFSET 0) found`;

export async function listRuns(query: Query, index: SearchIndex, wanted: RunQuery = {}): Promise<RunSummary[]> {
  const words = wordsOf(wanted.search);
  const own = await fewOfUser(query, wanted);
  if (own) return select(query, wanted, { among: own });
  // The index is slowest for the commonest words, and those fill a page from the newest runs.
  const since = words.length > 0 && wanted.dueBy === undefined ? await startOfNewest(query, wanted) : undefined;
  const newest = await select(query, wanted, { since });
  if (since === undefined || newest.length === pageSizeOf(wanted)) return newest;
  return select(query, wanted, { among: await index.candidates(words) });
}

/** No index gives several users' runs in order, and for one who has few the planner would look through everybody's. */
async function fewOfUser(query: Query, { userId, orUserIdPrefix }: RunQuery): Promise<string[] | undefined> {
  if (userId === undefined || orUserIdPrefix === undefined) return undefined;
  const { from, where, values } = filterOf({ userId, orUserIdPrefix }, CONDITIONS, "glassloop_");
  const sql = `SELECT run_id FROM ${from} WHERE ${where} LIMIT ${FEW_RUNS}`;
  const rows = await query<{ run_id: string }>(numbered(sql), values);
  return rows.length < FEW_RUNS ? rows.map(({ run_id }) => run_id) : undefined;
}

/** Undefined when the other filters leave only a few runs. */
async function startOfNewest(query: Query, wanted: RunQuery): Promise<number | undefined> {
  const { from, where, order, values } = filterOf({ ...wanted, search: undefined }, CONDITIONS, "glassloop_");
  const sql = `SELECT started_at FROM ${from} WHERE ${where} ORDER BY ${order} OFFSET ${FEW_RUNS} LIMIT 1`;
  return (await query<{ started_at: number }>(numbered(sql), values))[0]?.started_at;
}

async function select(
  query: Query,
  wanted: RunQuery,
  { since, among }: { readonly since?: number; readonly among?: readonly string[] },
): Promise<RunSummary[]> {
  const { from, where, order, values } = filterOf(wanted, CONDITIONS, "glassloop_");
  const conditions = [where, wanted.unheld && UNHELD, since !== undefined && "started_at >= ?"].filter(Boolean);
  const sql = `SELECT summary FROM ${among ? from.replace("glassloop_runs", AMONG) : from}
    WHERE ${conditions.join(" AND ")} ORDER BY ${order} LIMIT ?`;
  const given = [among, ...values, since, pageSizeOf(wanted)].filter((value) => value !== undefined);
  return (await query<{ summary: string }>(numbered(sql), given)).map((row) => JSON.parse(row.summary));
}
