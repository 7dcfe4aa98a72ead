import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { diagnose, exampleOf, exportAll, exportRun, importJournal, requestAt } from "../../entries/inspect.ts";
import { postgresMemory, postgresStore } from "../../entries/postgres.ts";
import { sqliteMemory, sqliteStore } from "../../entries/sqlite.ts";
import { Agent } from "../../index.ts";
import { call, scripted, spy } from "../../runtime/agent.test-kit.ts";
import { flowOf } from "../../runtime/call/tree.test-kit.ts";
import { memoryStore } from "../../stores/memory.ts";
import { freshDatabase, skipPostgres } from "../../stores/postgres/server.test-kit.ts";
import { scriptedModel } from "../../testing/index.ts";
import { fillSample, KEY, sampleAgent } from "./sample.test-kit.ts";

const FIXTURE = new URL("fixtures/export-1.jsonl", import.meta.url);
const LINES = readFileSync(FIXTURE, "utf8").trimEnd().split("\n");
const APPROVE = { decisions: { "2.1/1.1": { type: "approve" } } };
const streamOf = (content) => Readable.from([content]);

function temporary(name) {
  const folder = mkdtempSync(join(tmpdir(), "glassloop-transfer-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, name);
}

function closedLater(part) {
  onTestFinished(() => part.close());
  return part;
}

const newMemory = () => closedLater(sqliteMemory(":memory:"));

async function movesEverythingTo(store, memory) {
  const path = temporary("from.db");
  const [from, remembered] = [closedLater(sqliteStore(path)), closedLater(sqliteMemory(path))];
  await fillSample(from, remembered);
  const file = await text(exportAll(from, { memory: remembered, withSecrets: true }));
  const first = await importJournal(store, streamOf(file), { memory });
  expect(first).toEqual({ threads: 3, unchanged: 0, memories: 2, withoutSecrets: [] });
  expect(await importJournal(store, streamOf(file), { memory })).toMatchObject({ threads: 0, unchanged: 3 });

  const linesIn = (exported) => exported.split("\n").sort();
  expect(linesIn(await text(exportAll(store, { memory, withSecrets: true })))).toEqual(linesIn(file));
  expect(new Set(await store.listRuns())).toEqual(new Set(await from.listRuns()));
  const send = spy("send", "write", { restoreRedacted: true });
  expect((await sampleAgent(store, send).resume("waits", APPROVE)).status).toBe("completed");
  expect(send.inputs).toEqual([KEY]);
  await memory.trust("li", "page");
  expect(await importJournal(store, streamOf(file), { memory })).toMatchObject({ threads: 0, memories: 0 });
  expect(await memory.list("li", { tainted: true })).toEqual([]);
}

describe("everything moves, a second import changes nothing, and a waiting run carries on", () => {
  test("into SQLite", () => movesEverythingTo(closedLater(sqliteStore(temporary("to.db"))), newMemory()));
  test.skipIf(skipPostgres)("into Postgres", async () => {
    const url = await freshDatabase();
    await movesEverythingTo(closedLater(postgresStore(url)), closedLater(postgresMemory(url)));
  });
});

describe("without the redacted values", () => {
  async function moved() {
    const [from, to] = [memoryStore(), memoryStore()];
    await fillSample(from);
    const file = await text(exportRun(from, "waits"));
    return { from, to, file, imported: await importJournal(to, streamOf(file)) };
  }

  test("the file holds none, the import says so, and their placeholders are given to no other value", async () => {
    const { to, file, imported } = await moved();
    expect(file).not.toContain(KEY.slice(-4));
    expect(imported).toMatchObject({ threads: 2, withoutSecrets: ["waits"] });
    const [placeholder] = /\[REDACTED_\w+_1\]/.exec(file);
    const send = spy("send", "write", { restoreRedacted: true });
    const tools = [spy("look", "read", { run: () => `${placeholder} ghp_${"z9Y8".repeat(9)}` }), send];
    const { agent } = scripted([call("look"), call("send", placeholder), "no"], { tools, store: to });
    const { steps } = await agent.run("again", { threadId: "talk", userId: "li" });
    expect(steps[0].observations[0].data).toBe(`${placeholder} ${placeholder.replace("_1]", "_2]")}`);
    expect(steps[1].observations[0].error).toContain("stands for a hidden value");
  });

  test("a later import can bring them", async () => {
    const { from, to } = await moved();
    await importJournal(to, exportRun(from, "waits", { withSecrets: true }));
    const send = spy("send", "write", { restoreRedacted: true });
    await sampleAgent(to, send).resume("waits", APPROVE);
    expect(send.inputs).toEqual([KEY]);
  });
});

describe("an export without secrets", () => {
  const [TOKEN, PASSWORD, ID] = ["opaque-session-value", "k7#Vq!2x$Lm9", "11010519491231002X"];
  async function recorded() {
    const path = temporary("from.db");
    const [store, memory] = [closedLater(sqliteStore(path)), closedLater(sqliteMemory(path))];
    await memory.add("ann", [{ text: `Deploys with ${KEY}, then ${PASSWORD}`, topic: ID }]);
    const echo = spy("look", "read", { run: (input, { context }) => ({ ...input, [KEY]: `as ${context.auth.id}` }) });
    const replies = [{ reasoning: PASSWORD, calls: [call("look", `${KEY} ${ID}`)] }, call("send", KEY)];
    const instructions = ({ context }) => `You serve ${context.name}.`;
    const { agent } = scripted(replies, { tools: [echo, spy("send", "write")], store, instructions });
    const context = {
      auth: { id: TOKEN },
      name: "Ann Lee-Smith",
      plan: "gold",
      note: "kept from the model",
      password: "waiting",
    };
    await agent.run(`Use ${KEY} for ${ID}. DB_PASSWORD="${PASSWORD}"`, { runId: "r", userId: "ann", context });
    return { store, memory, file: await text(exportAll(store, { memory })) };
  }

  test("holds no masked form either, of a request, a sub-agent's request or an answer", async () => {
    const [placeholder, mask] = ["[REDACTED_ID_NUMBER_1]", "110105****002X"];
    const send = spy("send", "write", { restoreRedacted: true });
    const helper = scripted([call("send", placeholder)], { name: "helper", tools: [send] }).agent;
    const tools = [spy("look", "read", { run: () => ID }), send, helper.asTool()];
    const both = { calls: [call("send", placeholder), { tool: "helper", input: { task: "Send" } }] };
    const { agent } = scripted([call("look"), `It is ${placeholder}.`, both], { tools });
    await agent.run("Look", { threadId: "t" });
    const { runId } = await agent.run("Send", { threadId: "t" });
    await agent.resume(runId, { decisions: { 1.1: { type: "approve" } } });
    const types = async (options) =>
      (await text(exportAll(agent.store, options)))
        .split("\n")
        .flatMap((line) => (line.includes(mask) ? JSON.parse(line).type : []));
    expect(new Set(await types({ withSecrets: true }))).toEqual(
      new Set(["run.finished", "approval.requested", "tool.suspended"]),
    );
    expect(await types()).toEqual([]);
  });

  test("holds no token from context and no pasted key, in any event or memory", async () => {
    const { store, memory, file } = await recorded();
    const whole = await text(exportAll(store, { memory, withSecrets: true }));
    const secrets = [KEY, TOKEN, PASSWORD, ID, "kept from the model"];
    expect(secrets.filter((each) => whole.includes(each))).toEqual(secrets);
    for (const each of [file, await text(exportRun(store, "r"))]) {
      expect(secrets.filter((secret) => each.includes(secret))).toEqual([]);
      expect(each).toContain('"name":"Ann Lee-Smith","plan":"gold"');
    }
  });

  test("imports, names the run that lacks them, and changes nothing where it came from", async () => {
    const { store, memory, file } = await recorded();
    const imported = await importJournal(memoryStore(), streamOf(file), { memory: newMemory() });
    expect(imported).toMatchObject({ threads: 1, memories: 1, withoutSecrets: ["r"] });
    expect(await importJournal(store, streamOf(file), { memory })).toMatchObject({ unchanged: 1, memories: 0 });
  });
});

test("redacted values move between databases that have different keys, and are stored encrypted", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const [from, to] = [memoryStore(), memoryStore()];
  vi.stubEnv("GLASSLOOP_SECRETS_KEY", "the first key, which is long enough");
  await fillSample(from);
  const file = await text(exportRun(from, "waits", { withSecrets: true }));
  vi.stubEnv("GLASSLOOP_SECRETS_KEY", "the second key, which is long enough");
  await importJournal(to, streamOf(file));
  expect(JSON.stringify(await to.readSecrets("talk"))).not.toContain(KEY);
  const send = spy("send", "write", { restoreRedacted: true });
  await sampleAgent(to, send).resume("waits", APPROVE);
  expect(send.inputs).toEqual([KEY]);
});

test.for([1100, 3500])("a stored result nested %i deep is exported and imported, twice", async (depth) => {
  const { agent } = scripted([call("look"), "ok"], { tools: [spy("look", "read", { run: () => "DEEP" })] });
  await agent.run("go", { runId: "r", limits: { seconds: Infinity } });
  const deep = `${'{"a":'.repeat(depth)}"${KEY}"${"}".repeat(depth)}`;
  const whole = (await text(exportRun(agent.store, "r", { withSecrets: true }))).replace('"DEEP"', deep);
  const [store, other] = [closedLater(sqliteStore(":memory:")), memoryStore()];
  await importJournal(store, streamOf(whole));
  expect(await text(exportAll(store, { withSecrets: true }))).toBe(whole);
  expect(await importJournal(store, streamOf(whole))).toMatchObject({ unchanged: 1 });
  await importJournal(other, exportAll(store));
  expect(JSON.stringify(await other.readRun("r"))).toContain('{"a":"[REDACTED_API_KEY_0]"}');
});

test("a run's export stops at that run, a thread that has grown is extended, and another history is refused", async () => {
  const [from, to] = [memoryStore(), memoryStore()];
  await fillSample(from);
  await importJournal(to, exportRun(from, "hello"));
  expect(await to.listRuns()).toMatchObject([{ runId: "hello" }]);
  await importJournal(to, exportRun(from, "waits", { withSecrets: true }));
  expect(await to.readThread("talk")).toEqual(await from.readThread("talk"));

  for (const [ids, problem] of [
    [{ threadId: "talk" }, "Line 2: the store has a thread talk already, which differs from event 1 on."],
    [{ runId: "hello" }, "Line 2: the store has a run hello in another thread, talk."],
  ]) {
    const { agent } = scripted(["hi"]);
    const { runId } = await agent.run("other", ids);
    await expect(importJournal(to, exportRun(agent.store, runId))).rejects.toThrow(problem);
  }
});

describe("the fixture of format 1", () => {
  test.each([
    ["as it was written", LINES.join("\n")],
    ["with a byte-order mark, CRLF and blank lines", `\ufeff${LINES.join("\r\n\r\n")}\r\n`],
    ["twice over, in pieces that split characters", `${LINES.join("\n")}\n`.repeat(2)],
  ])("opens %s", async (_how, content) => {
    const [store, memory, bytes] = [memoryStore(), newMemory(), Buffer.from(content)];
    const pieces = Array.from({ length: bytes.length / 101 + 1 }, (_, at) => bytes.subarray(at * 101, at * 101 + 101));
    await importJournal(store, Readable.from(pieces), { memory });
    expect(await store.getRun("hello")).toMatchObject({ task: "你好", status: "completed", userId: "li" });
    expect((await sampleAgent(store).result("waits")).pending).toMatchObject([{ id: "2.1/1.1", tool: "send" }]);
    expect(await memory.list("li")).toMatchObject([{ tainted: true }, { text: "住在北京" }]);
  });

  const changed = (index, change) => LINES.with(index, change(LINES[index])).join("\n");
  const last = LINES.length;
  const started = LINES.findIndex((line) => line.includes("childRunId"));

  test.each([
    ["", "The file is empty."],
    ["a,b\n1,2", "Line 1: it is not one whole JSON value"],
    [LINES.slice(1).join("\n"), "Line 1: this is not the start of a file"],
    [Buffer.from(`\ufeff${LINES.join("\n")}`, "utf16le"), "Line 1: it is not UTF-8 text."],
    [changed(0, (line) => line.replace('"version":1', '"version":2')), "Line 1: a newer glassloop"],
    [LINES.slice(0, 5).join("\n"), "Line 5: the file stops here"],
    [LINES.slice(0, -1).join("\n"), `Line ${last - 1}: the file stops here`],
    [LINES.toSpliced(3, 1).join("\n"), "seq is 3, not 2"],
    [LINES.toSpliced(-2, 1).join("\n"), "3 threads and 2 memories, and holds 3 and 1"],
    [changed(2, (line) => line.replace('"input":', '"inputs":')), "Line 3: in this run.started event, input is wrong"],
    [
      changed(2, (line) => line.replace("run.started", "run.begun")),
      'Line 3: this release knows no event of the type "run.begun"',
    ],
    [changed(2, () => "[".repeat(20_000) + "]".repeat(20_000)), "Line 3: it is nested too deep"],
    [
      changed(started, (line) => line.replace("waits-2.1", "waits")),
      `Line ${started + 1}: in this tool.started event, childRunId`,
    ],
    [changed(last - 2, (line) => line.replace('"fact"', '"rumour"')), `Line ${last - 1}: "rumour" is not a kind`],
  ])("damaged, is refused by line and writes nothing (%#)", async (content, message) => {
    const [store, memory, path] = [memoryStore(), newMemory(), temporary("bad.jsonl")];
    writeFileSync(path, content);
    await expect(importJournal(store, path, { memory })).rejects.toThrow(message);
    expect([await store.listRuns(), await memory.users()]).toEqual([[], []]);
  });

  test("cut short in a stream, leaves whole threads only", async () => {
    const second = LINES.findIndex((line, index) => index > 1 && line.startsWith('{"thread"'));
    const store = memoryStore();
    await expect(importJournal(store, streamOf(LINES.slice(0, second + 4).join("\n")))).rejects.toThrow("cut short");
    const [kept, cut] = [JSON.parse(LINES[1]), JSON.parse(LINES[second])];
    expect(await store.readThread(kept.thread)).toHaveLength(kept.events);
    expect(await store.readThread(cut.thread)).toEqual([]);
  });

  test("with any one value spoilt, is refused or can still be read in every way", async () => {
    const events = LINES.filter((line) => !line.startsWith('{"memory"')).map((line) => JSON.parse(line));
    events.at(-1).end.memories = 0;
    const pathsIn = (value, path) =>
      typeof value === "object" && value !== null && path.at(-1) !== "inputSchema"
        ? Object.keys(value).flatMap((key) => [[...path, key], ...pathsIn(value[key], [...path, key])])
        : [];
    const spoilt = fc.constantFrom(undefined, null, -1, 1e300, "x", "1.1", [], [null], {}, true);
    const property = fc.asyncProperty(fc.constantFrom(...pathsIn(events, [])), spoilt, async (path, value) => {
      const copy = structuredClone(events);
      path.slice(0, -1).reduce((holder, key) => holder[key], copy)[path.at(-1)] = value;
      const store = memoryStore();
      const refusal = await importJournal(store, streamOf(copy.map((each) => JSON.stringify(each)).join("\n"))).then(
        () => undefined,
        (error) => error,
      );
      if (refusal) return void expect(refusal.message).toMatch(/^Line \d+: /);
      for (const { runId, steps } of await store.listRuns()) {
        await diagnose(store, runId);
        if (steps > 0) await requestAt(store, runId, steps);
      }
    });
    await fc.assert(property, { seed: 9, numRuns: 100 });
  });
});

test.each([
  ["tool.called", { callId: "1.1.7" }, "callId is 1.1.7, not 1.1.1"],
  ["tool.called", { callId: "1.1" }, "callId is 1.1, not 1.1.1"],
  ["tool.called", { callId: "1.2.1", parentId: "1.2" }, "its parent 1.2 is no running call"],
  ["tool.called", { parentId: "1.1.1" }, "its parent 1.1.1 is no running call"],
  ["tool.called", { own: "x" }, "own is wrong. Invalid input: expected array, received string"],
  ["run.finished", { callId: 7 }, "callId is wrong. It does not belong here"],
])("a forged %s is refused (%#)", async (type, change, message) => {
  const look = spy("look", "read");
  const { agent } = flowOf([look], ({ call }) => call(look, {}));
  const lines = (await text(exportRun(agent.store, (await agent.run("go")).runId))).trimEnd().split("\n");
  const forged = lines
    .map((line) => JSON.parse(line))
    .map((each) => (each.type === type ? { ...each, ...change } : each));
  const file = streamOf(forged.map((each) => JSON.stringify(each)).join("\n"));
  await expect(importJournal(memoryStore(), file)).rejects.toThrow(`in this ${type} event, ${message}`);
});

describe("an example", () => {
  test("holds the calls that worked, and teaches another model", async () => {
    const tools = [spy("look", "read", { run: ({ text }) => ({ city: text }) })];
    const { agent } = scripted([call("nope"), { text: "I need it.", calls: [call("look", "北京")] }, "晴"], { tools });
    const example = await exampleOf(agent.store, (await agent.run("天气？")).runId);
    const calls = [{ thought: "I need it.", ...call("look", "北京"), result: { city: "北京" } }];
    expect(example).toEqual({ task: "天气？", calls, answer: "晴" });
    const model = scriptedModel(["雨"]);
    await new Agent({ model, tools, examples: [example] }).run("上海？");
    expect(model.requests[0].messages.map(({ role }) => role)).toEqual([
      "user",
      "assistant",
      "tool",
      "assistant",
      "user",
    ]);
  });

  test("is made only of a completed run", async () => {
    const store = memoryStore();
    await fillSample(store);
    await expect(exampleOf(store, "waits")).rejects.toThrow("waits is waiting");
  });
});
