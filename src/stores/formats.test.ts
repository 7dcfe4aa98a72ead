import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { addUsage } from "../core/index.ts";
import { postgresStore } from "../entries/postgres.ts";
import { sqliteMemory, sqliteStore } from "../entries/sqlite.ts";
import { contentsOf, travelAgent } from "./formats.test-kit.ts";
import { closing, record, stamped, started, tempFolder } from "./journal.test-kit.ts";
import { freshDatabase, runSql, skipPostgres } from "./postgres/server.test-kit.ts";
import { Database } from "./sqlite/database.ts";

const fixture = (name) => new URL(`fixtures/${name}`, import.meta.url);

async function expectWholeAndResumable(store, contents) {
  expect(await contentsOf(store)).toEqual(JSON.parse(readFileSync(fixture(contents), "utf8")));
  expect(await store.listRuns({ agent: "agent" })).toHaveLength(3);
  const claim = await store.claim("odd");
  expect(await claim.readSecrets()).toEqual({ placeholder: "value" });
  const message = await new Promise((resolve) => claim.listen(async (each) => resolve(each)));
  expect(message).toEqual({ type: "cancel", runId: "past" });

  const booked = [];
  const [waiting] = await store.listRuns({ status: "waiting" });
  const agent = travelAgent(store, ["Booked."], booked);
  const result = await agent.resume(waiting.runId, { decisions: { 1.1: { type: "approve" } } });
  expect(result).toMatchObject({ status: "completed", output: "Booked." });
  expect(booked).toEqual(["北京"]);

  // The first release's requests are in the ledger once, beside the new one, even if their thread goes first.
  const runs = await store.listRuns();
  await store.deleteThread("odd");
  const { rows, total } = await store.usage({ by: ["user", "model"] });
  expect(total.usage).toEqual(runs.map((run) => run.usage).reduce(addUsage));
  expect(rows).toMatchObject([
    { userId: "ann", model: "scripted/model", runs: 2, requests: 4 },
    { model: "scripted/model", runs: 1, requests: 2 },
  ]);
}

test.each([1, 2])("a SQLite file of format %i reads whole, with its memories, and its run resumes", async (format) => {
  const path = join(tempFolder(), "journal.db");
  copyFileSync(fixture(`sqlite-${format}.db`), path);
  await expectWholeAndResumable(closing(sqliteStore(path)), "sqlite-1.json");
  const memory = sqliteMemory(path);
  onTestFinished(() => memory.close());
  expect(await memory.list("ann")).toMatchObject([
    { text: "Prefers window seats.", kind: "preference", topic: "seat" },
    { text: "住在上海。", kind: "fact" },
  ]);
  expect(await memory.search("ann", "上海")).toMatchObject([{ text: "住在上海。" }]);
});

test.skipIf(skipPostgres)("a Postgres journal of format 1 reads whole, and its waiting run resumes", async () => {
  const url = await freshDatabase();
  await runSql(url, readFileSync(fixture("postgres-1.sql"), "utf8"));
  await expectWholeAndResumable(closing(postgresStore(url)), "postgres-1.json");
});

/** `append` stores one entry as the first release does, and rejects if it is refused. */
async function expectOlderWriterContained(store, append) {
  const step = [{ type: "model.replied", usage: { inputTokens: 7, outputTokens: 1 } }];
  await (await store.claim("t")).release();
  await append(stamped("t", "r", 0, [started(""), ...step]));
  expect((await store.usage()).total).toMatchObject({ runs: 1, requests: 1 });
  await append(stamped("t", "r", 2, step));
  await record(store, "t", "r", ...step);
  await expect(append(stamped("t", "r", 4, step))).rejects.toThrow("newer release");
  expect((await store.usage()).total).toMatchObject({ runs: 1, requests: 3 });
}

test("a first-release process that still has the file open is charged, and kept out of newer threads", async () => {
  const path = join(tempFolder(), "journal.db");
  const store = closing(sqliteStore(path));
  const db = new Database(path);
  onTestFinished(() => db.close());
  const sql = "INSERT INTO entries (thread, last_seq, run_id, events) VALUES (1, ?, 'r', ?)";
  await expectOlderWriterContained(store, async (events) => db.run(sql, [events.at(-1).seq, JSON.stringify(events)]));
});

test.skipIf(skipPostgres)(
  "a first-release worker that still runs is charged, and kept out of newer threads",
  async () => {
    const url = await freshDatabase();
    await expectOlderWriterContained(closing(postgresStore(url)), (events) => {
      const entries = [{ last_seq: events.at(-1).seq, run_id: "r", events: JSON.stringify(events) }];
      const append = JSON.stringify({ thread: 1, first_seq: events[0].seq, entries, runs: [] });
      return runSql(
        url,
        `DO $do$ BEGIN
        IF glassloop_append((SELECT jsonb_build_array('${append}'::jsonb || jsonb_build_object('epoch', epoch)) FROM glassloop_threads)) <> '{}'
        THEN RAISE 'newer release'; END IF;
      END $do$`,
      );
    });
  },
);
