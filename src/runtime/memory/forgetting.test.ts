import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { textOf } from "../../core/index.ts";
import { postgresMemory, postgresStore } from "../../entries/postgres.ts";
import { sqliteMemory, sqliteStore } from "../../entries/sqlite.ts";
import { toyEmbedder } from "../../memory/embedder.test-kit.ts";
import { exportMemories, importMemories } from "../../memory/transfer.ts";
import { closing, tempFolder } from "../../stores/journal.test-kit.ts";
import { memoryStore } from "../../stores/memory.ts";
import { freshDatabase, runSql, skipPostgres } from "../../stores/postgres/server.test-kit.ts";
import { prune } from "../../stores/prune.ts";
import { Database } from "../../stores/sqlite/database.ts";
import { scriptedModel } from "../../testing/index.ts";
import { Agent } from "../agent.ts";

/** The first release wrote both fixtures by running these, and one run with no user. */
const THREADS = [
  ["pet", "My puppy is called Rexford", ["Noted."]],
  ["asked", "What is my puppy called?", ["Rexford."]],
  [
    "saved",
    "Keep this: my locker code is 4417",
    [{ tool: "remember", input: { text: "The locker code is 4417" } }, "Saved."],
  ],
  ["quoted", "Which number opens it?", ["It is 4417."]],
  ["other", "Book a table in Lisbon", ["Noted. Booked for eight."]],
];
const ID_NUMBER = "11010519491231002X";
const fixture = (name) => gunzipSync(readFileSync(new URL(`../../memory/fixtures/${name}`, import.meta.url)));
const texts = async (memory, userId = "ann") => (await memory.list(userId)).map(({ text }) => text).reverse();

function setUp(store, memory = sqliteMemory(":memory:", { embedder: toyEmbedder() }), options = {}) {
  onTestFinished(() => memory.close());
  const run = async (threadId, task, replies = ["Noted."], userId = "ann") => {
    const model = scriptedModel(replies);
    await new Agent({ model, store, memory, ...options }).run(task, { threadId, userId });
    return textOf(model.requests[0].messages.flatMap(({ parts }) => parts));
  };
  return { store: closing(store), memory, run };
}

const DATABASES = {
  SQLite: {
    open: [sqliteStore, sqliteMemory],
    threads: "threads",
    exec(path, statement) {
      const db = new Database(path);
      db.exec(statement);
      db.close();
    },
    async place(isOld) {
      const path = join(tempFolder(), "journal.db");
      if (isOld) writeFileSync(path, fixture("threads-1.db.gz"));
      return path;
    },
  },
  Postgres: {
    open: [postgresStore, postgresMemory],
    threads: "glassloop_threads",
    exec: runSql,
    async place(isOld) {
      const url = await freshDatabase();
      if (isOld) await runSql(url, fixture("threads-1.sql.gz").toString());
      return url;
    },
  },
};

describe.for(skipPostgres ? ["SQLite"] : ["SQLite", "Postgres"])("in %s", (name) => {
  test.for(["the first release", "this release"])(
    "what %s derived goes with its origin, and nothing else",
    async (by) => {
      const [isOld, embedder] = [by === "the first release", toyEmbedder()];
      const [openStore, openMemory] = DATABASES[name].open;
      const place = await DATABASES[name].place(isOld);
      const { memory, run } = setUp(openStore(place), openMemory(place, { embedder }));
      if (isOld) {
        expect((await memory.search("ann", "dog"))[0].text).toContain("puppy");
        expect(embedder.passages).toEqual([]);
        const sent = await run("later", "What is my ID number?", ["Unknown."], "default");
        expect([sent.includes("My ID number is"), sent.includes(ID_NUMBER)]).toEqual([true, false]);
      } else for (const thread of THREADS) await run(...thread);
      const all = await texts(memory);
      expect(all).toHaveLength(9);

      // A store of its own, as a program that only prunes has.
      const store = closing(openStore(place));
      await store.deleteThread("pet");
      await store.deleteThread("saved");
      const rest = all.filter((text) => !text.includes("Rexford") && text !== "Assistant: Noted.");
      expect(await texts(memory)).toEqual(rest);

      await run("saved again", "Note it", [{ tool: "remember", input: { text: "Likes tea" } }, "Saved."]);
      const [code] = await memory.search("ann", "locker", { kind: "fact" });
      await memory.forget("ann", code.id);
      expect(await texts(memory)).toEqual([...rest.filter((text) => !text.includes("4417")), "Likes tea"]);

      await prune(store, { before: new Date(8e15) });
      expect([await texts(memory), await texts(memory, "default")]).toEqual([["Likes tea"], []]);
    },
  );

  test("the first run redacts what the first release saved, and keeps what its deleted threads left", async () => {
    const [openStore, openMemory] = DATABASES[name].open;
    const place = await DATABASES[name].place(true);
    await DATABASES[name].exec(place, `DELETE FROM ${DATABASES[name].threads} WHERE name = 'pet'`);
    const { memory, run } = setUp(openStore(place), openMemory(place));
    const before = await texts(memory);
    await run("later", "Hello", ["Hello."], "bob");
    expect(await texts(memory)).toEqual(before);
    expect(await texts(memory, "default")).toContain("User: My ID number is [redacted]");
    expect(await memory.search("default", ID_NUMBER)).toEqual([]);
    await memory.forgetThreads("ann", ["pet"]);
    expect((await texts(memory)).join()).toMatch(/^(?!.*Rexford).*Lisbon/s);
  });

  test("old exchanges that are imported, even into a memory in use, are redacted as they are in place", async () => {
    const [openStore, openMemory] = DATABASES[name].open;
    const [from, to] = [await DATABASES[name].place(true), await DATABASES[name].place(false)];
    const [old, fresh] = [from, to].map((place) => setUp(openStore(place), openMemory(place)));
    const own = { kind: "exchange", source: "crm", text: `User: I am ${ID_NUMBER}` };
    await fresh.memory.add("cy", [own]);
    await fresh.run("first", "Hello", ["Hello."], "bob");
    await importMemories(fresh.memory, exportMemories(old.memory));
    for (const { run } of [old, fresh]) await run("later", "Hello", ["Hello."], "bob");
    expect(await texts(fresh.memory, "default")).toContain("User: My ID number is [redacted]");
    expect(await fresh.memory.list("default")).toEqual(await old.memory.list("default"));
    expect(await texts(fresh.memory, "cy")).toEqual([own.text]);
  });

  test("a memory elsewhere, which the pruning process never saw, loses the thread before the user's next run", async () => {
    const [openStore] = DATABASES[name].open;
    const place = await DATABASES[name].place(false);
    const { memory, run } = setUp(openStore(place));
    await run("t", "My puppy is called Rexford");
    await prune(closing(openStore(place)), { before: new Date(8e15) });
    expect(await run("t", "What is my puppy called?")).not.toContain("Rexford");
    await run("u", "Hello");
    expect((await texts(memory)).filter((text) => text.includes("puppy"))).toEqual(["User: What is my puppy called?"]);
  });
});

test("a memory in another database follows its agent's store, and a closed one holds up no deletion", async () => {
  const { store, memory, run } = setUp(memoryStore());
  await setUp(store).memory.close();
  for (const id of ["a", "b"]) await run(id, `Thread ${id}`);
  await run("c", "Hers", undefined, "eve");
  await store.deleteThread("a");
  await store.deleteUser("eve");
  expect([await texts(memory), await memory.users()]).toEqual([["User: Thread b", "Assistant: Noted."], ["ann"]]);
});

test("an answer goes with a fact that it translated or passed on, also after an export, and an unrelated one stays", async () => {
  const { memory, run } = setUp(memoryStore());
  await memory.add("ann", [{ id: "x", text: "Allergic to peanuts", kind: "preference" }]);
  await run("a", "What is two and two?", ["Four."]);
  await run("b", "晚饭吃什么", ["别吃花生"]);
  const copy = setUp(memoryStore()).memory;
  await importMemories(copy, exportMemories(memory));
  await copy.forget("ann", "x");
  expect(await texts(copy)).toEqual(["User: What is two and two?", "Assistant: Four.", "User: 晚饭吃什么"]);
});

test("a forgotten fact is gone from what the user said before, and is not saved again from the window", async () => {
  const { memory, run } = setUp(memoryStore());
  await run("a", "My locker code is 4417");
  await run("b", "The gym's locker code is 9981");
  await run("a", "Keep that", [{ tool: "remember", input: { text: "Locker code: 4417" } }, "Saved."]);
  await memory.forget("ann", (await memory.list("ann", { kind: "fact" }))[0].id);
  await run("a", "What was it?", ["It was 4417."]);
  const left = (await texts(memory)).join();
  expect([left.includes("4417"), left.includes("9981")]).toEqual([false, true]);
});

test("a thread that is deleted as its run ends leaves no exchange", async () => {
  const [store, inner] = [memoryStore(), sqliteMemory(":memory:")];
  const add = (...given) => store.deleteThread("t").then(() => inner.add(...given));
  const { memory, run } = setUp(store, { ...inner, add });
  await run("t", "Private");
  expect(await texts(memory)).toEqual([]);
});

test("an exchange is redacted before it is saved, and saving can be switched off", async () => {
  const key = `ghp_${"a1B2".repeat(9)}`;
  const { memory, run } = setUp(memoryStore(), undefined, { redact: { patterns: { staff: /E\d{6}/ } } });
  await run("t", `I am ${ID_NUMBER}, E123456`, [`Use ${key}`]);
  await run("t", `${"and ".repeat(1995)}${key}`);
  const saved = await texts(memory);
  expect(saved.slice(0, 2)).toEqual(["User: I am [redacted], [redacted]", "Assistant: Use [redacted]"]);
  expect(saved.join()).not.toContain("ghp_");

  const off = setUp(memoryStore(), undefined, { saveExchanges: false });
  await off.run("t", "Hello");
  await off.run("t", "Keep it", [{ tool: "remember", input: { text: "Likes tea" } }, "Saved."]);
  expect(await texts(off.memory)).toEqual(["Likes tea"]);
});
