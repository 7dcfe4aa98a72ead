// Listing, searching and opening in a Postgres journal of many runs. Flags: --db URL of an empty database, --runs 1000000
// Most of the time goes on filling it. Stopped and started again, it goes on where it was.
import { parseArgs } from "node:util";
import type { RunQuery } from "glassloop";
import { postgresStore } from "glassloop/postgres";
import { Pool } from "../../src/stores/postgres/database.ts";
import { SearchIndex } from "../../src/stores/postgres/search-index.ts";

const { values } = parseArgs({ options: { db: { type: "string" }, runs: { type: "string", default: "1000000" } } });
if (!values.db) throw new Error("Give the URL of an empty database in --db.");
const RUNS = Number(values.runs);
const AT_ONCE = 20_000;
const TRIES = 5;

const chinese = (length: number): string =>
  `(SELECT string_agg(chr(19968 + floor(3000 ^ random())::int), '') FROM generate_series(n, n + ${length - 1}))`;

/** The rows that a run of one step leaves, written directly because that is many times quicker. One in 150 says "sometimes". */
const ADD_RUNS = `WITH made AS MATERIALIZED (
    SELECT n, 'run' || n AS name, 'user' || n % 1000 AS who, 1e12 + n * 1000::bigint AS at, ${chinese(16)} AS answer,
      concat_ws(' ', ${chinese(8)}, 'order-' || n || 'x please', CASE WHEN n = $3 THEN '饕餮' END,
        CASE WHEN n % 150 = 0 THEN 'sometimes' END, CASE WHEN n % 250 = 0 THEN 'seldom' END) AS task,
      CASE WHEN n = $3 THEN 'failed' ELSE 'completed' END AS status
    FROM generate_series($1::int, $2::int) n
  ), threads AS (INSERT INTO glassloop_threads (name) SELECT name FROM made RETURNING id, name),
  entries AS (
    INSERT INTO glassloop_entries (thread, last_seq, epoch, run_id, events)
    SELECT id, 1, 0, name, json_build_array(json_build_object('type', 'note.added', 'seq', 1, 'text', answer))
    FROM made JOIN threads USING (name)
  ), texts AS (INSERT INTO glassloop_search_texts SELECT name, answer FROM made)
  INSERT INTO glassloop_runs (run_id, thread, user_id, agent, started_at, status, search, summary)
  SELECT name, id, who, 'bench', at, status, upper(task), json_build_object('runId', name, 'threadId', name, 'agent', 'bench',
    'task', task, 'status', status, 'userId', who, 'steps', 1, 'startedAt', at, 'updatedAt', at)
  FROM made JOIN threads USING (name) ORDER BY n`;

const store = postgresStore(values.db);
const pool = new Pool(values.db);
await store.listRuns();
const [{ stored = 0 } = {}] = await pool.query<{ stored: number }>(
  "SELECT count(*)::int AS stored FROM glassloop_runs",
);
for (let first = stored; first < RUNS; first += AT_ONCE) {
  await pool.queryOnce(ADD_RUNS, [first, Math.min(first + AT_ONCE, RUNS) - 1, Math.floor(RUNS / 2)]);
}
// The store's own indexing, without its pauses.
const index = new SearchIndex((sql, given) => pool.query(sql, given));
let hasChanged = false;
while (await index.indexBatch()) hasChanged = true;
if (hasChanged) await pool.query("VACUUM ANALYZE");

async function measure(name: string, work: () => Promise<readonly unknown[]>): Promise<void> {
  const times: number[] = [];
  let rows = 0;
  for (let tries = 0; tries < TRIES; tries++) {
    const startedAt = performance.now();
    rows = (await work()).length;
    times.push(Math.round(performance.now() - startedAt));
  }
  console.log(`| ${name} | ${rows} | ${times[0]} | ${times.toSorted((left, right) => left - right)[TRIES >> 1]} |`);
}

const list = (name: string, query: RunQuery): Promise<void> => measure(name, () => store.listRuns(query));
const user = { userId: "user5", orUserIdPrefix: "user5~user~" };
console.log(`${RUNS} runs\n\n| | Rows | First, ms | Median of ${TRIES}, ms |\n| --- | --- | --- | --- |`);
await list("List", { topLevel: true });
await list("List a user's", user);
await list("List the failed", { status: "failed" });
await list("List by the start of an id", { idPrefix: `run${RUNS / 4}` });
const rare = ["饕餮", "饕", "丁丂", `order-${RUNS / 4}x`, "please 饕餮", "nowhere"];
for (const search of [...rare, "please", "sometimes", "seldom", "zq"]) await list(`Search ${search}`, { search });
for (const search of ["please", "nowhere"]) await list(`Search a user's for ${search}`, { ...user, search });
await measure("Open one", () => store.getRun("run5").then(() => store.readRun("run5")));
await Promise.all([store.close(), pool.close()]);
