import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, fstatSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { buildSync } from "esbuild";
import { expect, onTestFinished, test, vi } from "vitest";
import { sqliteMemory } from "../../entries/sqlite.ts";
import { Agent } from "../../index.ts";
import { scriptedModel } from "../../testing/index.ts";
import {
  closing,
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
import { Erasure } from "./erasure.ts";
import { sqliteStore } from "./index.ts";
import { indexing } from "./search-index.ts";

/** `sql` makes the file before the store opens it. */
function open(sql = "") {
  const path = join(tempFolder(), "journal.db");
  const db = new Database(path);
  db.exec(sql);
  const store = closing(sqliteStore(path));
  // Kept open, since closing it would drop the store's locks.
  const fd = openSync(path, "r");
  onTestFinished(() => [db.close(), closeSync(fd)]);
  const readable = (marks) => {
    const file = Buffer.alloc(fstatSync(fd).size);
    readSync(fd, file, 0, file.length, 0);
    const log = readFileSync(`${path}-wal`);
    return marks.filter((mark) => file.includes(mark) || log.includes(mark));
  };
  return { path, store, db, readable };
}

const AS_FIRST_RELEASE = `PRAGMA application_id = ${0x676c6f70}`;
const users = Array.from({ length: 20 }, (_, n) => `<user ${n}>`);

function randomFrom(seed) {
  let state = seed;
  return (below) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % below;
  };
}

/** Runs whose rows grow and shrink among each other's, and so move between pages. */
function churn(store, random, among, idOf = (user) => user.toUpperCase()) {
  return Promise.all(
    Array.from({ length: 15 * among.length }, async (_, n) => {
      const user = among[n % among.length];
      const threadId = `${random(1e9)} ${user}`;
      const endings = [1, 2, 3].map(() => finished("failed", { reason: { message: user.repeat(random(59)) } }));
      const claim = await store.claim(threadId);
      for (const event of stamped(threadId, threadId, 0, [started(user, { userId: idOf(user) }), ...endings])) {
        await claim.append([event]);
      }
      await claim.addSecrets({ key: user });
      await claim.release();
    }),
  );
}

async function deleteThreadsOf(store, user, options) {
  const runs = await store.listRuns({ userId: user.toUpperCase(), limit: Infinity });
  await Promise.all(runs.map(({ threadId }) => store.deleteThread(threadId, options)));
}

test.for([
  ["a new file", "", 1],
  ["a file that cannot shrink", AS_FIRST_RELEASE, 0],
])("in %s, deleted rows leave copies between pages until they are erased", async ([, sql, shrinks]) => {
  const { store, db, readable } = open(sql);
  const [random, gone] = [randomFrom(3), users.slice(0, 10)];
  await churn(store, random, users);
  for (const user of gone) await deleteThreadsOf(store, user, { eraseLater: true });
  // Now too large to be rebuilt, and with free pages before the last.
  await record(store, "spare", "spare", started(""), note("a".repeat(1e5)));
  await record(store, "large", "large", started(""), note("b".repeat(4.3e6)));
  await store.deleteThread("spare", { eraseLater: true });
  await db.emptyLog();
  expect(readable(gone)).not.toEqual([]);

  const rows = () => ["entries", "runs", "parts", "threads"].map((table) => db.all(`SELECT * FROM ${table}`));
  const before = rows();
  await store.deleteThread("none");
  expect(readable(users)).toEqual(users.slice(10));
  expect(rows()).toEqual(before);
  expect(db.get("SELECT freelist_count = 0 AS shrinks FROM pragma_freelist_count")).toEqual({ shrinks });
  expect(await store.findDamage()).toEqual([]);
});

test("between writes, each deletion of threads or a user leaves nothing in the file or its log", async () => {
  const { store, readable } = open();
  const random = randomFrom(2);
  // Usage keeps a user's id until the user is deleted, so only those who will be have their text as their id.
  const isWhole = (user) => users.indexOf(user) % 3 === 0;
  const idOf = (user) => (isWhole(user) ? user : user.toUpperCase());
  await churn(store, random, users, idOf);
  for (const [index, user] of users.slice(0, 8).entries()) {
    const left = users.slice(index + 1);
    const deleting = isWhole(user) ? store.deleteUser(user) : deleteThreadsOf(store, user);
    await Promise.all([deleting, churn(store, random, left.slice(0, 2), idOf)]);
    expect(readable(users)).toEqual(left);
  }
});

test("a connection's cached pages do not bring the copies back", async () => {
  const { db, readable } = open();
  const random = randomFrom(4);
  db.exec("PRAGMA secure_delete = ON; CREATE TABLE a (text PRIMARY KEY, n) WITHOUT ROWID");
  db.transaction(() => {
    for (let n = 0; n < 3000; n++) {
      db.run("INSERT INTO a VALUES (?, 2)", [`${random(1e9)}${n % 5 ? "kept" : "<gone>"}${" ".repeat(random(200))}`]);
    }
  });
  const erasure = new Erasure(db);
  await erasure.delete({ sql: "DELETE FROM a WHERE text LIKE '%<gone>%'" });
  await erasure.erase();
  await erasure.close();
  db.exec("UPDATE a SET n = 3");
  expect(readable(["<gone>", "kept"])).toEqual(["kept"]);
});

test("a thread of many runs, and a user with many requests, go whole", async () => {
  const { store, readable } = open();
  const step = { type: "model.replied", usage: { inputTokens: 1, outputTokens: 1 } };
  for (let n = 0; n < 20; n++) {
    await record(store, "t", `r${n}`, started("<said>", { userId: "<ann>" }), ...Array(10).fill(step), finished());
  }
  await store.deleteUser("<ann>");
  expect(readable(["<said>", "<ann>"])).toEqual([]);
  expect((await store.usage()).total).toMatchObject({ runs: 20, requests: 200 });
});

test("what memory forgets is erased too, with its keywords", async () => {
  const { path, db, readable } = open();
  const memory = sqliteMemory(path);
  onTestFinished(() => memory.close());
  const random = randomFrom(3);
  const words = Array.from({ length: 40 }, (_, n) => `zq${n}qz`);
  const textOf = (word) =>
    Array.from({ length: 5 + random(20) }, () => `${random(1e6)}${word}${"x".repeat(random(25))}`).join(" ");
  for (let round = 0; round < 8; round++) {
    await memory.add(
      "ann",
      words.map((source) => ({ kind: "exchange", source, text: textOf(source), derivedFrom: [] })),
    );
  }
  await memory.forgetThreads("ann", words.slice(0, 20), { eraseLater: true });
  await db.emptyLog();
  expect(readable(words.slice(0, 20))).not.toEqual([]);
  await memory.forgetThreads("ann", [words[20]]);
  expect(readable(words)).toEqual(words.slice(21));

  await memory.add("bob", [{ text: "kept" }]);
  await memory.deleteUser("ann");
  expect(readable([...words, "kept"])).toEqual(["kept"]);
  expect(db.all("SELECT name FROM glassloop_memory_users")).toEqual([{ name: "bob" }]);
  expect(db.all("SELECT seq FROM glassloop_memory_spaces")).toHaveLength(1);
});

/** Another program's long read, and a clock by which waiting for it soon runs out. Gives a function that ends both. */
function longRead(db) {
  db.exec("BEGIN; SELECT * FROM formats");
  let now = performance.now();
  const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += 3000));
  onTestFinished(() => clock.mockRestore());
  return () => [clock.mockRestore(), db.exec("COMMIT")];
}

test("an erasure that a reader holds up is finished in the background, or by deleting again", async () => {
  const { path, store, db, readable } = open();
  const memory = closing(sqliteMemory(path));
  await record(store, "t", "r", started("<said>"));
  const timers = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => timers.mockRestore());
  let endRead = longRead(db);
  await expect(store.deleteThread("t")).rejects.toThrow("The data is deleted, but is still in the log");
  endRead();
  expect([await store.getRun("r"), readable(["<said>"])]).toEqual([undefined, ["<said>"]]);
  const [retry] = timers.mock.calls.at(-1);
  await retry();
  expect(readable(["<said>"])).toEqual([]);

  const [{ id }] = await memory.add("ann", [{ text: "<kept>" }]);
  endRead = longRead(db);
  await expect(memory.forget("ann", id)).rejects.toThrow("still in the log");
  endRead();
  expect([await memory.forget("ann", id), readable(["<kept>"])]).toEqual([false, []]);
});

test("a run whose erasure is held up still forgets, and does not save the words again", async () => {
  const { path, store, db } = open();
  const memory = closing(sqliteMemory(path));
  const [{ id }] = await memory.add("ann", [{ text: "Has zebra fever" }]);
  const model = scriptedModel(["Sorry to hear.", "Fine.", { tool: "forget", input: { id } }, "Done."]);
  const agent = new Agent({ model, store, memory });
  const thread = { userId: "ann", threadId: "t" };
  const { runId } = await agent.run("I have quokka flu", thread);
  const endRead = longRead(db);
  await agent.run("Hello", { ...thread, replaces: runId });
  await agent.run("Forget my zebra fever", thread);
  endRead();
  expect((await memory.list("ann")).map(({ text }) => text).sort()).toEqual(["Assistant: Fine.", "User: Hello"]);
});

test("deleted names do not stay as the search index's separators, and the rest are still found", async () => {
  const { store, db, readable } = open();
  const names = Array.from({ length: 3000 }, (_, n) => `张志${String.fromCharCode(0x5000 + n)}`);
  // Short pages make many separators, and small batches leave merges under way.
  db.exec(`PRAGMA secure_delete = ON; INSERT INTO threads (id, name, epoch) VALUES (1, 'gone', 0), (2, 'kept', 0)`);
  db.run(
    `INSERT INTO runs (id, run_id, thread, agent, started_at, status, search, summary)
     SELECT 20000 + key, key, 1 + (key % 3 = 0), '', 0, 'completed', value, '{}' FROM json_each(?)`,
    [JSON.stringify(names)],
  );
  db.exec("INSERT INTO search_index (search_index, rank) VALUES ('pgsz', 200)");
  while (indexing(100).flatMap(({ sql }) => db.all(sql)).length > 0);
  const [kept, gone] = [names.filter((_, n) => n % 3 === 0), names.filter((_, n) => n % 3 > 0)];
  await store.deleteThread("gone", { eraseLater: true });
  const separators = db.all("SELECT CAST(substr(term, 2) AS TEXT) AS term FROM search_index_idx");
  expect(separators.filter(({ term }) => gone.includes(term))).not.toEqual([]);
  await store.erase();
  expect(readable(gone)).toEqual([]);
  const isFound = (name) => db.all("SELECT 1 FROM search_index WHERE search_index MATCH ?", [name]).length === 1;
  expect(names.filter(isFound)).toEqual(kept);
  expect(db.all("PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
});

test("erasing loses nothing that another process commits and checkpoints meanwhile", async () => {
  const { path, store, db } = open();
  db.exec("CREATE TABLE theirs (key TEXT PRIMARY KEY, n INTEGER) WITHOUT ROWID");
  const other = inAnotherProcess(`import { Database } from "./sqlite/database.ts";
    const db = new Database(${JSON.stringify(path)});
    console.log("ready");
    let n = 0;
    while (!db.get("SELECT 1 FROM threads WHERE name = 'stop'")) {
      await db.write(() => { for (let k = 0; k < 20; k++) db.run("INSERT INTO theirs VALUES (hex(randomblob(60)), ?)", [++n]); });
      db.copyLog();
      await new Promise((resolve) => setTimeout(resolve, 2));
    }
    console.log(n);`);
  await other.nextLine();
  for (let round = 0; round < 25; round++) {
    await record(store, "t", "r", started(""));
    await store.deleteThread("t");
  }
  await store.claim("stop");
  const n = Number(await other.nextLine());
  expect(db.get("SELECT count(*) AS n, sum(n) AS sum FROM theirs")).toEqual({ n, sum: (n * (n + 1)) / 2 });
  expect(await store.findDamage()).toEqual([]);
});

const isLocked = (path) =>
  process.platform !== "linux" ||
  new RegExp(` ${process.pid} \\S+:${statSync(path).ino} `).test(readFileSync("/proc/locks", "utf8"));

test.runIf(process.platform === "linux")("erasing keeps the process's lock on the file", async () => {
  const { path, store } = open();
  await record(store, "t", "r", started(""));
  await store.deleteThread("t");
  expect(isLocked(path)).toBe(true);
});

test("a store in a worker thread erases without opening the file itself", async () => {
  const { path, store, readable } = open();
  await churn(store, randomFrom(1), users);
  for (const user of users.slice(0, 10)) await deleteThreadsOf(store, user, { eraseLater: true });
  const contents = `import { sqliteStore } from "./index.ts"; sqliteStore(${JSON.stringify(path)}).erase();`;
  const [{ text }] = buildSync({
    stdin: { contents, resolveDir: import.meta.dirname },
    ...{ bundle: true, write: false, format: "cjs", platform: "node", packages: "external", logLevel: "error" },
  }).outputFiles;
  await once(new Worker(text, { eval: true }), "exit");
  expect(readable(users)).toEqual(users.slice(10));
  expect(isLocked(path)).toBe(true);
});

test("a prune lets a file of the first release shrink from then on", async () => {
  const { path, store } = open(AS_FIRST_RELEASE);
  await record(store, "old", "old", started(""), note("a".repeat(1e6)), finished());
  await record(store, "new", "new", started(""), note("b".repeat(5e6)));
  await prune(store, { before: new Date(2000) });
  expect(statSync(path).size).toBeLessThan(5.5e6);
  await record(store, "more", "more", started(""), note("c".repeat(1e6)));
  await store.deleteThread("more");
  expect(statSync(path).size).toBeLessThan(5.5e6);
});

test.skipIf(spawnSync("sqlite3", ["-version"]).status !== 0)("the system's sqlite3 reads an erased file", async () => {
  const { path, store } = open();
  for (const id of ["kept", "gone"]) await record(store, id, id, started(""));
  await store.deleteThread("gone");
  expect(String(spawnSync("sqlite3", [path, "SELECT run_id FROM entries"]).output.join("")).trim()).toBe("kept");
});
