import { copyFileSync, createReadStream, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { diagnose, importJournal, requestAt } from "../entries/inspect.ts";
import { sqliteStore } from "../entries/sqlite.ts";
import { Agent, memoryStore } from "../index.ts";
import { lastSeen, scripted, spy } from "../runtime/agent.test-kit.ts";

// Written by the first release, with a model whose `small` setting was on for the run "small".
const fixture = (name) => new URL(`fixtures/first-release${name}`, import.meta.url);

const SOURCES = {
  database: async () => {
    const folder = mkdtempSync(join(tmpdir(), "glassloop-"));
    copyFileSync(fixture(".db"), join(folder, "runs.db"));
    const store = sqliteStore(join(folder, "runs.db"));
    onTestFinished(() => store.close().finally(() => rmSync(folder, { recursive: true })));
    return store;
  },
  export: async () => {
    const store = memoryStore();
    await importJournal(store, createReadStream(fixture(".jsonl")));
    return store;
  },
};

describe.each(Object.keys(SOURCES))("the first release's %s", (source) => {
  const send = spy("send", "write", { preview: ({ text }) => `Sends ${text}` });
  const shop = async () =>
    scripted(() => "Done.", { name: "shop", store: await SOURCES[source](), tools: [spy("look", "read"), send] });

  test("opens with a small model's examples in it, and that thread goes on", async () => {
    const { agent, model } = await shop();
    const events = await agent.store.readRun("small");
    expect(events).toContainEqual(expect.objectContaining({ type: "examples.chosen", forSmallModel: true }));
    expect(events.find(({ type }) => type === "agent.configured").config.models[0].small).toBe(true);
    expect(await agent.result("small")).toMatchObject({ status: "completed", output: "It is snowing." });
    expect((await diagnose(agent.store, "small")).findings.map(({ severity }) => severity)).not.toContain("cause");
    expect((await agent.run("And now?", { threadId: "small" })).status).toBe("completed");
    expect(lastSeen(model)).toContain("It is snowing.");
  });

  test("has its approval honoured, and its requests rebuilt as they were sent", async () => {
    const { agent, model } = await shop();
    const result = await agent.resume("waits", { decisions: { 2.1: { type: "approve" } } });
    expect(result.status).toBe("completed");
    expect(lastSeen(model).join()).toContain("useStore<S>");
    const sent = JSON.parse(readFileSync(fixture("-request.json"), "utf8"));
    expect(JSON.parse(JSON.stringify((await requestAt(agent.store, "waits", 2)).request))).toEqual(sent);
    expect((await requestAt(agent.store, "waits", 3)).request.messages).toEqual(model.requests[0].messages);
  });

  test("has only its queued run taken up by a server", async () => {
    const { agent } = await shop();
    expect(await agent.serves(await agent.store.getRun("queued"))).toBe(true);
    expect(await agent.serves(await agent.store.getRun("own"))).toBe(false);
  });
});

test("the setting `small` is refused like any unknown one", () => {
  expect(() => new Agent({ model: "ollama/qwen3", modelSettings: { small: true } })).toThrow(/small/);
});
