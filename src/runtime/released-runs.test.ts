import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { diagnose, exportAll, exportRun, importJournal, replay } from "../entries/inspect.ts";
import { postgresStore } from "../entries/postgres.ts";
import { sqliteStore } from "../entries/sqlite.ts";
import { memoryStore } from "../index.ts";
import { closing, tempFolder } from "../stores/journal.test-kit.ts";
import { freshDatabase, runSql, skipPostgres } from "../stores/postgres/server.test-kit.ts";
import { FORK_INSTRUCTIONS, PAID_BEFORE, shop } from "./released-runs.test-kit.ts";

// Written by the first release: see fixtures/record-released-runs.ts.
const fixture = (type) => gunzipSync(readFileSync(new URL(`fixtures/released-runs.${type}.gz`, import.meta.url)));

async function imported(lines) {
  const store = memoryStore();
  await importJournal(store, Readable.from(lines));
  return store;
}

const SOURCES = {
  "SQLite file": async () => {
    const path = join(tempFolder(), "journal.db");
    writeFileSync(path, fixture("db"));
    return closing(sqliteStore(path));
  },
  "Postgres database": async () => {
    const url = await freshDatabase();
    await runSql(url, fixture("sql").toString());
    return closing(postgresStore(url));
  },
  export: () => imported([fixture("jsonl")]),
};

const approve = { decision: { type: "approve" }, type: "approval", tool: "pay" };
const answer = { decision: { type: "answer", text: "第二张" }, type: "question", tool: "ask_user" };
const happened = { decision: { type: "happened", result: "It was paid." }, type: "unknown_outcome", tool: "pay" };

/** `asks` is what the run needs of a person, `calls` the tools that are left to run, and `says` part of its answer. */
const UNFINISHED = [
  { runId: "approval", id: "1.1", asks: approve, calls: ["pay approval"], says: "pay approval: 好" },
  { runId: "question", id: "1.1", asks: answer, calls: [], says: "第二张" },
  { runId: "unknown", id: "1.1", asks: happened, calls: [], says: "It was paid." },
  { runId: "child", id: "1.1/1.1", asks: approve, calls: ["pay child"], says: "pay child: 好" },
  { runId: "child-question", id: "1.1/1.1", asks: answer, calls: [], says: "第二张" },
  { runId: "grandchild", id: "1.1/1.1/1.1", asks: approve, calls: ["pay grandchild"], says: "pay grandchild: 好" },
  { runId: "settled", calls: ["pay settled"], says: "pay settled: 好" },
  { runId: "killed-read", calls: ["look killed-read"], says: "look killed-read: 好" },
  { runId: "killed-write", id: "1.1", asks: happened, calls: [], says: "It was paid." },
  { runId: "killed-child-write", id: "1.1/1.1", asks: happened, calls: [], says: "It was paid." },
];
const HISTORY = ["history-1", "history-2", "history-3", "history-4", "history-5"];
/** The runtime's own instructions and tools are worded otherwise since that release. */
const REWORDED = { ignore: ["instructions", "tools"] };

describe.for(Object.keys(SOURCES))("the first release's %s", (source) => {
  const it = test.skipIf(skipPostgres && source.startsWith("Postgres"));

  async function open() {
    const calls = [];
    return { calls, ...shop(await SOURCES[source](), (tool, ref) => calls.push(`${tool} ${ref}`)) };
  }

  it("has each unfinished run carried to its end, and no write made twice", async () => {
    const { agent, calls } = await open();
    for (const { runId, id, asks, calls: left, says } of UNFINISHED) {
      const before = calls.length;
      // A run that had ended its turn is decided straight away, as by someone who saw it before the upgrade.
      let result = (await agent.result(runId)) ?? (await agent.resume(runId));
      if (asks) {
        const { decision, ...pending } = asks;
        expect(result, runId).toMatchObject({ status: "waiting", pending: [{ id, ...pending }] });
        const requests = { [id]: result.pending[0].request };
        result = await agent.resume(runId, { decisions: { [id]: decision }, requests });
      }
      expect(result, runId).toMatchObject({ status: "completed", output: expect.stringContaining(says) });
      expect(calls.slice(before), runId).toEqual(left);
      expect((await diagnose(agent.store, runId)).tokens.total, runId).toEqual(result.usage);
      expect((await replay(agent, { store: agent.store, runId }, REWORDED)).report, runId).toMatch(/no difference/);
    }
    const paid = calls.filter((call) => call.startsWith("pay ")).map((call) => call.slice("pay ".length));
    expect([...PAID_BEFORE, ...paid].sort()).toEqual(
      "approval child grandchild history killed-child-write killed-write settled unknown".split(" "),
    );

    // Threads that the release began and today's code ended can move too.
    const copy = await imported(exportAll(agent.store));
    for (const store of [agent.store, copy]) {
      const unfinished = (await store.listRuns({ limit: 100 })).filter(({ status }) => status !== "completed");
      expect(unfinished.map(({ runId }) => runId)).toEqual(["fork"]);
    }
  });

  it("has its waiting runs go on waiting when they are resumed with no decision", async () => {
    const { agent, calls, model } = await open();
    for (const { runId, id, asks } of UNFINISHED.filter(({ asks }) => asks)) {
      expect(await agent.resume(runId), runId).toMatchObject({ status: "waiting", pending: [{ id, type: asks.type }] });
    }
    expect([calls, model.requests]).toEqual([[], []]);
  });

  it("has its fork driven with the fork's own model and instructions", async () => {
    const { agent, calls, model, other } = await open();
    const result = await agent.resume("fork");
    expect(result).toMatchObject({ status: "completed", output: expect.stringContaining("look sloppy: 好") });
    expect(other.requests).toMatchObject([{ instructions: expect.stringContaining(FORK_INSTRUCTIONS) }]);
    expect([calls, model.requests]).toEqual([[], []]);
  });

  it("has a finished thread that can be diagnosed, replayed, exported and carried on", async () => {
    const { agent, calls, model } = await open();
    const { store } = agent;
    const events = await store.readThread("history");
    expect(events.map(({ type }) => type)).toContain("context.compacted");

    for (const runId of HISTORY) {
      const result = await agent.result(runId);
      expect(result.status, runId).toBe("completed");
      const { findings, tokens } = await diagnose(store, runId);
      expect(tokens.total, runId).toEqual(result.usage);
      expect(
        findings.map(({ severity }) => severity),
        runId,
      ).not.toContain("cause");
      expect((await replay(agent, { store, runId }, REWORDED)).report, runId).toMatch(/no difference/);
    }
    expect((await agent.result("history-3")).output).toContain("look ledger: 好");
    expect((await agent.result("history-4")).output).toContain("look muddled: 好");
    expect([calls, model.requests]).toEqual([[], []]);

    const copy = await imported(exportRun(store, "history-5"));
    expect(await copy.readThread("history")).toEqual(events);
    expect((await copy.listRuns({ limit: 100 })).length).toBe(HISTORY.length + 1);

    const next = await agent.run("Do: look next", { threadId: "history", userId: "ann" });
    expect(next).toMatchObject({ status: "completed", output: expect.stringContaining("look next: 好") });
    expect(calls).toEqual(["look next"]);
    const seen = JSON.stringify(model.requests[0].messages);
    expect(seen).toContain("Summary: the invoice history was paid.");
    expect(seen).toContain("look last: 好");
    expect(seen).not.toContain("Do: look sloppy");
  });
});
