// Fills a SQLite store for run.ts, through the store's own appends. Flags: --db FILE, --runs 1000000 (about 2 KB each)
import { existsSync } from "node:fs";
import { parseArgs } from "node:util";
import { DatabaseSync } from "@photostructure/sqlite";
import type { JournalEvent } from "glassloop";
import { sqliteStore } from "glassloop/sqlite";
import { indexing } from "../../src/stores/sqlite/search-index.ts";

const { values } = parseArgs({ options: { db: { type: "string" }, runs: { type: "string", default: "1000000" } } });
if (!values.db || existsSync(values.db)) throw new Error("Name a new file in --db.");
const RUNS = Number(values.runs);
const USERS = 1000;
const AT_ONCE = 2000;
const YEAR_MS = 365 * 86_400_000;
const FIRST_AT = Date.now() - YEAR_MS;

const store = sqliteStore(values.db);
const chinese = (length: number): string =>
  String.fromCodePoint(...Array.from({ length }, () => 0x4e00 + Math.floor(3000 ** Math.random())));

/** Its text names its user and its number, so that run.ts can look for what it deleted. */
async function addRun(run: number): Promise<void> {
  const [id, at, userId] = [`run${run}`, Math.floor(FIRST_AT + (run / RUNS) * YEAR_MS), `<user${run % USERS}>`];
  const text = `${chinese(12)} order-${run}x ${run === RUNS / 2 ? "饕餮" : ""} please ${userId}`;
  const output = chinese(40);
  const drafts = [
    { type: "run.started", agent: "bench", userId, input: [{ type: "text", text }] },
    { type: "model.requested", model: "bench/model" },
    { type: "model.replied", text: output, calls: [], usage: { inputTokens: 100, outputTokens: 40 } },
    { type: "run.finished", status: run === RUNS / 2 ? "failed" : "completed", output },
  ];
  const claim = await store.claim(id);
  await claim.append(
    drafts.map((draft, index) => ({ ...draft, threadId: id, runId: id, seq: index + 1, at }) as JournalEvent),
  );
  await claim.release();
}

for (let first = 0; first < RUNS; first += AT_ONCE) {
  await Promise.all(Array.from({ length: Math.min(AT_ONCE, RUNS - first) }, (_, offset) => addRun(first + offset)));
}
await store.close();

// Filling at full speed outruns the search index, as real runs do not. This is its own statement, without the pauses.
const db = new DatabaseSync(values.db, { timeout: 10_000 });
db.exec("PRAGMA secure_delete = ON");
while (indexing(AT_ONCE).flatMap(({ sql }) => db.prepare(sql).all()).length > 0);
db.exec("PRAGMA wal_checkpoint(TRUNCATE)");
db.close();
