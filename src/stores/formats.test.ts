import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { postgresStore } from "../entries/postgres.ts";
import { sqliteMemory, sqliteStore } from "../entries/sqlite.ts";
import { contentsOf, travelAgent } from "./formats.test-kit.ts";
import { closing, tempFolder } from "./journal.test-kit.ts";
import { freshDatabase, runSql, skipPostgres } from "./postgres/server.test-kit.ts";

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
