// Reads, a foreign lock, deleting and pruning in a large SQLite store, while a run appends: how long each takes, and
// the longest that the event loop and that run's appends were held up. Flags: --runs 1000000 (about 2 KB each)
import { createReadStream, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { DatabaseSync } from "@photostructure/sqlite";
import { type JournalEvent, prune } from "glassloop";
import { sqliteStore } from "glassloop/sqlite";

const RUNS = Number(parseArgs({ options: { runs: { type: "string", default: "1000000" } } }).values.runs);
const USERS = 1000;
const AT_ONCE = 500;
const YEAR_MS = 365 * 86_400_000;
const FIRST_AT = Date.now() - YEAR_MS;
const DELETED_USER = 707;
const PRUNED = RUNS / 100;

const folder = mkdtempSync(join(tmpdir(), "large-store-"));
const path = join(folder, "journal.db");
const store = sqliteStore(path);
const timeOf = (run: number): number => Math.floor(FIRST_AT + (run / RUNS) * YEAR_MS);
const chinese = (length: number): string =>
  String.fromCodePoint(...Array.from({ length }, () => 0x4e00 + Math.floor(3000 ** Math.random())));

async function addRun(run: number): Promise<void> {
  const [id, at] = [`run${run}`, timeOf(run)];
  const marks = `${run % USERS === DELETED_USER ? "<deleted>" : ""}${run < PRUNED ? "<pruned>" : ""}`;
  const text = `${chinese(12)} order-${run}x ${run === RUNS / 2 ? "饕餮" : ""} please ${marks}`;
  const output = chinese(40);
  const drafts = [
    { type: "run.started", agent: "bench", userId: `user${run % USERS}`, input: [{ type: "text", text }] },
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

const live = await store.claim("live");
let liveSeq = 0;

async function measure(name: string, work: () => Promise<unknown>): Promise<void> {
  const loop = monitorEventLoopDelay({ resolution: 1 });
  let [isDone, longestAppend] = [false, 0];
  const appending = (async (): Promise<void> => {
    for (; !isDone; await sleep(20)) {
      const sentAt = performance.now();
      await live.append([{ type: "note.added", text: "", threadId: "live", runId: "live", seq: ++liveSeq, at: 0 }]);
      longestAppend = Math.max(longestAppend, performance.now() - sentAt);
    }
  })();
  loop.enable();
  await sleep(5);
  const startedAt = performance.now();
  const result = await work();
  const took = performance.now() - startedAt;
  await sleep(5);
  loop.disable();
  isDone = true;
  await appending;
  const figures = [took, loop.max / 1e6, longestAppend].map((ms) => ms.toFixed(0));
  console.log(`| ${name} | ${Array.isArray(result) ? result.length : ""} | ${figures.join(" | ")} |`);
}

async function holds(text: string): Promise<boolean> {
  for (const file of [path, `${path}-wal`]) {
    let last = "";
    for await (const chunk of createReadStream(file, { encoding: "latin1", highWaterMark: 2 ** 22 })) {
      if ((last + chunk).includes(text)) return true;
      last = chunk.slice(-text.length);
    }
  }
  return false;
}

const megabytes = (): string => (statSync(path).size / 2 ** 20).toFixed(1);

try {
  for (let first = 0; first < RUNS; first += AT_ONCE) {
    await Promise.all(Array.from({ length: Math.min(AT_ONCE, RUNS - first) }, (_, offset) => addRun(first + offset)));
  }
  const other = new DatabaseSync(path, { timeout: 10_000 });
  const unindexed = other.prepare("SELECT count(*) AS runs FROM runs WHERE indexed IS NULL");
  // Filling the store at full speed outruns the search index, as real runs do not.
  while (RUNS > 10_000 && unindexed.get().runs > 1000)
    await store.listRuns({ search: "please" }).then(() => sleep(500));
  await sleep(2000);

  console.log(`${RUNS} runs in ${megabytes()} MB\n`);
  console.log("| | Rows | Took, ms | Event loop held, ms | Longest append, ms |\n| --- | --- | --- | --- | --- |");
  await measure("List", () => store.listRuns());
  await measure("List a user's", () => store.listRuns({ userId: "user5" }));
  await measure("List the failed", () => store.listRuns({ status: "failed" }));
  for (const search of ["饕餮", "饕", "丁丂", `order-${RUNS / 4}x`, "please", "please 饕餮", "nowhere"]) {
    await measure(`Search ${search}`, () => store.listRuns({ search }));
  }
  await measure("Open one", () => store.getRun("run5").then(() => store.readRun("run5")));
  await measure("Usage by day and model", async () => (await store.usage({ by: ["day", "model"] })).rows);
  await measure("Another connection holds the lock for 1 s", async () => {
    other.exec("BEGIN IMMEDIATE");
    await sleep(1000);
    other.exec("COMMIT");
  });
  await measure("Delete a thread", () => store.deleteThread(`run${RUNS - 1}`));
  await measure("Delete a user", () => store.deleteUser(`user${DELETED_USER}`));
  await measure("Prune 1%", async () => (await prune(store, { before: new Date(timeOf(PRUNED)) })).threadIds);
  // Last, because closing a file that was read directly drops this process's locks on it.
  const readable = { deleted: await holds("<deleted>"), pruned: await holds("<pruned>"), kept: await holds("please") };
  console.log(`\nNow ${megabytes()} MB. Readable in the file: ${JSON.stringify(readable)}`);
  if (readable.deleted || readable.pruned || !readable.kept) process.exitCode = 1;
  other.close();
} finally {
  await store.close();
  rmSync(folder, { recursive: true });
}
