import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { flatten, foldAll, Transcript } from "../core/index.ts";
import { sqliteMemory } from "../entries/sqlite.ts";
import { Agent, tool, toolResult } from "../index.ts";
import { readObserved } from "../runtime/earlier-events.ts";
import { scriptedModel } from "../testing/scripted-model.ts";
import { closing, note, record, started, tempFolder } from "./journal.test-kit.ts";
import { memoryStore } from "./memory.ts";
import { postgresStore } from "./postgres/index.ts";
import { freshDatabase, runSql, skipPostgres } from "./postgres/server.test-kit.ts";
import { Database } from "./sqlite/database.ts";
import { sqliteStore } from "./sqlite/index.ts";

const asJson = (value) => JSON.parse(JSON.stringify(value));
const PHOTO = "QUJD".repeat(20_000);
const FILLER = " and so on".repeat(600);

/** Each gives a store, and a way to run SQL on it that rejects unless the condition holds. `@` starts a table's name. */
const STORES = {
  memory: async () => ({ store: memoryStore() }),
  async sqlite() {
    const path = join(tempFolder(), "journal.db");
    const store = closing(sqliteStore(path));
    const db = new Database(path);
    onTestFinished(() => db.close());
    const exec = async (sql) => db.exec(sql.replaceAll("@", ""));
    const holds = async (condition) => expect(db.get(`SELECT ${condition.replaceAll("@", "")} AS ok`).ok).toBe(1);
    return { store, exec, holds };
  },
  async postgres() {
    const url = await freshDatabase();
    const exec = (sql) => runSql(url, sql.replaceAll("@", "glassloop_"));
    const holds = (condition) => exec(`DO $$ BEGIN ASSERT ${condition}; END $$`);
    return { store: closing(postgresStore(url)), exec, holds };
  },
};

const look = tool({
  name: "look",
  description: "Look.",
  input: { type: "object" },
  effect: "read",
  run: ({ n }) => toolResult(`seen ${n}`, { attachments: [{ name: "a.png", mediaType: "image/png", data: PHOTO }] }),
});

describe.for(Object.keys(STORES).filter((name) => name !== "postgres" || !skipPostgres))("%s", (name) => {
  test("an old turn reads only a tail, which folds to the whole, and old results can still be read", async () => {
    const { store, exec, holds } = await STORES[name]();
    let next = (n) => ({ tool: "look", input: { n } });
    let turn = 0;
    const model = scriptedModel(({ messages }) => (messages.at(-1).role === "tool" ? "ok" : { calls: [next(turn)] }));
    const agent = new Agent({ name: "a", model, store, tools: [look] });
    const run = (text) => agent.run(text, { threadId: "t", userId: "ann" });
    const first = await run("first");
    const readThread = vi.spyOn(store, "readThread");
    for (turn = 1; turn < 5; turn++) await run(`turn ${turn}`);
    expect(readThread).not.toHaveBeenCalled();

    const all = await store.readThread("t");
    const { from, events } = await store.readTail("t");
    expect(new Set(events.map(({ runId }) => runId)).size).toBe(1);
    expect(asJson(flatten(foldAll(events, from)))).toEqual(asJson(flatten(foldAll(all))));
    expect(asJson(await agent.result(first.runId))).toEqual(asJson(first));
    const { observations } = new Transcript(all);
    for (const { seq } of all.slice(0, 12)) expect(observations.get(seq)).toEqual(await readObserved(store, "t", seq));

    const [ref] = observations.keys();
    for (const input of [{ ref }, { find: "seen 0" }]) {
      next = () => ({ tool: "read_result", input });
      expect(JSON.stringify((await run("again")).steps[0])).toContain('seen 0"');
    }
    expect((await store.usage({ by: ["model"] })).rows).toMatchObject([{ runs: 7, requests: 14 }]);

    if (!exec) return;
    await holds("(SELECT count(*) FROM @parts) = 1");
    await exec("UPDATE @snapshots SET version = version + 1");
    expect(await store.readTail("t")).toEqual({ events: await store.readThread("t") });
    await run("with another fold");
    expect((await store.readTail("t")).from).toBeDefined();
    await store.deleteUser("ann");
    await holds("(SELECT count(*) FROM @parts) + (SELECT count(*) FROM @snapshots) = 0");
  });

  test("a part is stored once for each user, goes with its last thread, and cannot be named by anyone's text", async () => {
    const { store, holds } = await STORES[name]();
    const large = `北京 \0 \ud83d "\\/ ${PHOTO}`;
    const forged = ["/", "\\/", '"\\/'].map((start) => note(`${start}${"a".repeat(43)}:1:`));
    const write = (id, userId) => record(store, id, id, started("", { userId }), note(large), ...forged, note(large));
    const [, second, bobs] = await Promise.all([write("a", "ann"), write("b", "ann"), write("c", "bob")]);
    await holds?.("(SELECT count(*) FROM @parts) = 2");
    await store.deleteThread("a");
    expect(await store.readRun("b")).toEqual(second);
    await store.deleteThread("b");
    await holds?.("(SELECT count(*) FROM @parts) = 1");
    expect(await store.readThread("c")).toEqual(bobs);
  });
});

test.for([false, true])(
  "a password labelled before the snapshot is kept out of memory (queued: %s)",
  async (queued) => {
    const memory = sqliteMemory(":memory:");
    onTestFinished(() => memory.close());
    const store = memoryStore();
    const agent = new Agent({ name: "a", model: scriptedModel(() => "Noted."), store, memory });
    const options = { threadId: "t", userId: "ann" };
    const run = async (text) =>
      queued ? agent.resume((await agent.enqueue(text, options)).runId) : agent.run(text, options);
    await run("my password: hunter2-Xk9q");
    for (let turn = 0; turn < 8; turn++) await run(`turn ${turn}${FILLER}`);
    expect((await store.readTail("t")).from.seq).toBeGreaterThan(20);
    const readThread = vi.spyOn(store, "readThread");
    await run("try hunter2-Xk9q at the gate");
    expect(readThread.mock.calls.filter(([, range]) => !range?.after)).toEqual([]);
    const texts = (await memory.list("ann", { limit: 1000 })).map(({ text }) => text);
    expect(texts).toContain("User: try [redacted] at the gate");
  },
);
