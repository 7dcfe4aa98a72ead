// Reads, a foreign lock, deleting and pruning in a copy of the store that fill.ts made, while a run appends: how long
// each takes, and the longest that the event loop and that run's appends were held up.
// Flags: --db FILE, --only PATTERN (of the rows' names)
import { randomBytes } from "node:crypto";
import { copyFileSync, fsyncSync, mkdtempSync, openSync, readSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { DatabaseSync } from "@photostructure/sqlite";
import { type JournalEvent, prune } from "glassloop";
import { sqliteStore } from "glassloop/sqlite";

const { db: filled, only = "" } = parseArgs({ options: { db: { type: "string" }, only: { type: "string" } } }).values;
if (!filled) throw new Error("Name the file that fill.ts made in --db.");
const folder = mkdtempSync(join(dirname(filled), "large-store-"));
const path = join(folder, "journal.db");
copyFileSync(filled, path);
// Never closed, because that would drop this process's locks on the file.
const file = openSync(path, "r+");
fsyncSync(file);

const store = sqliteStore(path);
const other = new DatabaseSync(path, { timeout: 10_000 });
const { runs: RUNS } = other.prepare("SELECT count(*) AS runs FROM runs").get();
const live = await store.claim("live");
let liveSeq = 0;

const megabytes = (): string => (statSync(path).size / 2 ** 20).toFixed(1);

async function measure(name: string, work: () => Promise<unknown>): Promise<void> {
  if (!name.match(only)) return;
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
  console.log(`| ${name} | ${Array.isArray(result) ? result.length : ""} | ${figures.join(" | ")} | ${megabytes()} |`);
}

function holds(mark: RegExp): boolean {
  const bytes = Buffer.allocUnsafe(2 ** 16);
  return [file, openSync(`${path}-wal`, "r")].some((fd) => {
    for (let at = 0, length = bytes.length; length === bytes.length; at += bytes.length - 100) {
      length = readSync(fd, bytes, 0, bytes.length, at);
      if (mark.test(bytes.toString("latin1", 0, length))) return true;
    }
    return false;
  });
}

/** `mark` is text that only the deleted runs hold. */
async function measureDeleting(name: string, mark: RegExp, work: () => Promise<unknown>): Promise<void> {
  if (!name.match(only)) return;
  if (!holds(mark)) throw new Error(`${mark} was not in the file to begin with.`);
  await measure(name, work);
  if (holds(mark)) throw new Error(`${mark} is still readable.`);
}

/** Of 2,000 runs, with a result of 1 MB in every twentieth. */
async function addLongThread(): Promise<void> {
  const claim = await store.claim("long");
  for (let run = 0, seq = 0; run < 2000; run++) {
    const drafts = [
      { type: "run.started", agent: "bench", input: [{ type: "text", text: `<long> please do step ${run}` }] },
      { type: "note.added", text: run % 20 === 0 ? randomBytes(750_000).toString("base64") : "" },
      { type: "run.finished", status: "completed", output: `Step ${run} is done.` },
    ];
    const stamp = { threadId: "long", runId: `long${run}`, at: Date.now() };
    await claim.append(drafts.map((draft) => ({ ...draft, ...stamp, seq: ++seq }) as JournalEvent));
  }
  await claim.release();
  // For the search index.
  await sleep(3000);
}

try {
  console.log(`${RUNS} runs\n\n| | Rows | Took, ms | Event loop held, ms | Longest append, ms | File, MB |`);
  console.log("| --- | --- | --- | --- | --- | --- |");
  await measure("List", () => store.listRuns());
  await measure("List a user's", () => store.listRuns({ userId: "<user5>" }));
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
  for (const [name, run] of [
    ["Delete a thread, the file's first", RUNS - 1],
    ["Delete another", RUNS / 4],
  ] as const) {
    await measureDeleting(name, new RegExp(`order-${run}x`), () => store.deleteThread(`run${run}`));
  }
  await measureDeleting("Delete a user, with 0.1% of the runs", /<user707>/, () => store.deleteUser("<user707>"));
  const long = "Delete a thread of 2,000 runs and 100 MB";
  if (long.match(only)) await addLongThread();
  await measureDeleting(long, /<long>/, () => store.deleteThread("long"));
  const before = new Date((await store.getRun("run1000"))?.startedAt ?? 0);
  await measureDeleting(
    "Prune the oldest 1,000 runs",
    /order-\d{1,3}x/,
    async () => (await prune(store, { before })).threadIds,
  );
  console.log("\nAfter each deletion, its text was in neither the file nor the log.");
} finally {
  other.close();
  await store.close();
  rmSync(folder, { recursive: true });
}
