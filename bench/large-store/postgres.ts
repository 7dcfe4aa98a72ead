// Listing, searching and opening in a Postgres journal of many runs. Flags: --db URL of an empty database, --runs 1000000
// Most of the time goes on filling it. Stopped and started again, it goes on where it was.
import { parseArgs } from "node:util";
import type { RunQuery } from "glassloop";
import { postgresStore } from "glassloop/postgres";
import { Pool, type Query } from "../../src/stores/postgres/database.ts";
import { gramsOf } from "../../src/stores/postgres/grams.ts";
import { SearchIndex } from "../../src/stores/postgres/search-index.ts";

const { values } = parseArgs({ options: { db: { type: "string" }, runs: { type: "string", default: "1000000" } } });
if (!values.db) throw new Error("Give the URL of an empty database in --db.");
const RUNS = Number(values.runs);
const AT_ONCE = 20_000;
const LAST_RUNS = 4000;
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
  ), texts AS (INSERT INTO glassloop_search_texts SELECT name, answer FROM made), runs AS (
  INSERT INTO glassloop_runs (run_id, thread, user_id, agent, started_at, status, search, summary, is_indexed)
  SELECT name, id, who, 'bench', at, status, upper(task), json_build_object('runId', name, 'threadId', name, 'agent', 'bench',
    'task', task, 'status', status, 'userId', who, 'steps', 1, 'startedAt', at, 'updatedAt', at), $4
  FROM made JOIN threads USING (name) ORDER BY n)
  SELECT name, upper(task) || ' ' || answer AS text FROM made`;

const ADD_GRAMS = `INSERT INTO glassloop_search_grams
  SELECT * FROM json_to_recordset($1) AS sent (of_run text, grams integer[])`;
const GIN = "glassloop_search_grams_grams_idx";

const store = postgresStore(values.db);
const pool = new Pool(values.db);
await store.listRuns();
const [{ stored = 0 } = {}] = await pool.query<{ stored: number }>(
  "SELECT count(*)::int AS stored FROM glassloop_runs",
);
const addRuns = (
  query: Query,
  first: number,
  end: number,
  isIndexed: boolean,
): Promise<Record<"name" | "text", string>[]> => query(ADD_RUNS, [first, end - 1, Math.floor(RUNS / 2), isIndexed]);

// All but the last runs are indexed in bulk.
const inBulk = Math.max(0, RUNS - LAST_RUNS);
if (stored < inBulk) await pool.query(`DROP INDEX IF EXISTS ${GIN}`);
for (let first = stored; first < inBulk; first += AT_ONCE) {
  await pool.transaction(async (query) => {
    const added = await addRuns(query, first, Math.min(first + AT_ONCE, inBulk), true);
    await query(ADD_GRAMS, [JSON.stringify(added.map(({ name, text }) => ({ of_run: name, grams: gramsOf(text) })))]);
  });
}
if (stored < RUNS) {
  await pool.query(`SET maintenance_work_mem = '1GB';
    CREATE INDEX IF NOT EXISTS ${GIN} ON glassloop_search_grams USING gin (grams) WITH (gin_pending_list_limit = 1024)`);
  await pool.query("VACUUM ANALYZE");
  const query: Query = (sql, given) => pool.query(sql, given);
  await addRuns(query, inBulk, RUNS, false);
  const [index, startedAt] = [new SearchIndex(query), performance.now()];
  while (await index.indexBatch());
  console.log(
    `The store indexed its last runs in ${((performance.now() - startedAt) / (RUNS - inBulk)).toFixed(2)} ms each.`,
  );
}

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
await list("List a new user's", { userId: "user5x", orUserIdPrefix: "user5x~user~" });
await list("List the failed", { status: "failed" });
await list("List by the start of an id", { idPrefix: `run${RUNS / 4}` });
const rare = ["饕餮", "饕", "丁丂", `order-${RUNS / 4}x`, "please 饕餮", "nowhere"];
for (const search of [...rare, "please", "sometimes", "seldom", "zq"]) await list(`Search ${search}`, { search });
for (const search of ["please", "nowhere"]) await list(`Search a user's for ${search}`, { ...user, search });
await measure("Open one", () => store.getRun("run5").then(() => store.readRun("run5")));
await Promise.all([store.close(), pool.close()]);
