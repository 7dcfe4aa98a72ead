import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import {
  closing,
  eventually,
  finished,
  inAnotherProcess,
  note,
  record,
  stamped,
  started,
  tempFolder,
} from "../journal.test-kit.ts";
import { prune } from "../prune.ts";
import { Database } from "./database.ts";
import { sqliteStore } from "./index.ts";

function open() {
  const path = join(tempFolder(), "journal.db");
  const store = closing(sqliteStore(path));
  const db = new Database(path);
  onTestFinished(() => db.close());
  const bytes = () => readFileSync(path, "latin1") + readFileSync(`${path}-wal`, "latin1");
  return { path, store, db, bytes };
}

test("a write waits for another connection's lock while the event loop turns", async () => {
  const { store, db } = open();
  db.exec("BEGIN IMMEDIATE");
  // Only this thread can let the lock go, so a write that blocked it would time out.
  setTimeout(() => db.exec("COMMIT"), 50);
  await record(store, "t", "r", started("late"));
  expect(await store.getRun("r")).toMatchObject({ task: "late" });
});

test("a part of many pieces reads back whole, though a character straddles two and the store closes meanwhile", async () => {
  const { path, store } = open();
  const events = stamped("t", "r", 0, [started(""), note("😀".repeat(1_300_000))]);
  await Promise.all([(await store.claim("t")).append(events), store.close()]);
  const reopened = closing(sqliteStore(path));
  const read = [await reopened.readThread("t"), ...reopened.salvage(() => {})];
  expect(read.map(([, { text }]) => text === events[1].text)).toEqual([true, true]);
});

test("in a file that other threads work on, deleting leaves nothing and gives the space back while runs write", async () => {
  const { path, store, bytes } = open();
  for (const userId of ["<ann>", "<bob>"]) {
    await record(store, userId, userId, started(userId, { userId }), note(userId.repeat(600_000)), finished());
  }
  const later = { at: Date.now() };
  await Promise.all([store.deleteUser("<ann>"), record(store, "t", "kept", started("kept", later))]);
  expect([bytes().includes("<ann>"), bytes().includes("<bob><bob>")]).toEqual([false, true]);
  expect(await prune(store, { before: new Date(2000) })).toMatchObject({ threadIds: ["<bob>"] });
  expect(bytes()).not.toContain("<bob><bob>");
  expect(statSync(path).size).toBeLessThan(500_000);
  expect(await store.listRuns()).toMatchObject([{ runId: "kept" }]);
  expect((await store.usage()).total.runs).toBe(2);
});

test("a process that exits while another thread is in a statement keeps its exit code", async () => {
  const { path } = open();
  const other = inAnotherProcess(`import { Workers } from "./sqlite/workers.ts";
    const workers = new Workers(${JSON.stringify(path)}, "");
    await workers.run([]);
    workers.run([{ sql: "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1e6) SELECT max(i) FROM n" }]);
    setTimeout(() => process.exit(3), 20);`);
  expect(await other.exited).toEqual([3, null]);
});

test("an indexed search finds what a scan does, follows changes, and forgets what is deleted", async () => {
  const { store, db } = open();
  const answer = (output) => finished("completed", { output });
  await record(store, "a", "alpha-1", started('去北京的 "Train" 票'), answer("明天出发 😀"));
  await record(store, "b", "beta-1", started("上海 weather"), answer("sunny in 北京"));
  await record(store, "c", "gamma-1", started("zqzqzq"), finished("waiting"));
  const searches = [
    "北京",
    "京",
    "票",
    "😀",
    "train 明天",
    '"tr',
    "SUNNY 北京 上",
    "alph",
    "beta sunny",
    "南京",
    "in",
    "AND*",
  ];
  const found = (search) => store.listRuns({ search }).then((runs) => runs.map(({ runId }) => runId));
  const scanned = await Promise.all(searches.map(found));
  expect(scanned.map(({ length }) => length)).toEqual([2, 2, 1, 1, 1, 1, 1, 1, 1, 0, 2, 0]);

  db.exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1200)
    INSERT INTO runs (id, run_id, thread, agent, started_at, status, search, summary)
    SELECT 20000 + i, i, 0, '', 0, 'completed', '-', '{}' FROM n`);
  expect(await Promise.all(searches.map(found))).toEqual(scanned);
  await eventually(() => expect(db.get("SELECT 1 FROM runs WHERE indexed IS NULL")).toBeUndefined());
  expect(await Promise.all(searches.map(found))).toEqual(scanned);

  const terms = () => db.all("SELECT term FROM search_terms WHERE doc < 20000").map(({ term }) => term);
  expect(terms()).toEqual(expect.arrayContaining(["ZQZ", "北京的"]));
  await record(store, "c", "gamma-1", answer("到南京"));
  expect([await found("南京"), await found("zqz")]).toEqual([["gamma-1"], ["gamma-1"]]);
  for (const threadId of ["a", "b", "c"]) await store.deleteThread(threadId);
  expect(terms()).toEqual([]);
  expect(db.get("PRAGMA integrity_check")).toEqual({ integrity_check: "ok" });
});
