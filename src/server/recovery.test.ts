import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { sqliteStore } from "../entries/sqlite.ts";
import { memoryStore, StoreError } from "../index.ts";
import { call, forever, gate, scripted, spy } from "../runtime/agent.test-kit.ts";
import { withJournal } from "../runtime/journal.ts";
import { scriptedModel } from "../testing/index.ts";
import { serve } from "./index.ts";
import { Client, served } from "./server.test-kit.ts";

function tempFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "glassloop-serve-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** A queued run that has been taken up this often without getting anywhere. */
async function orphan(store, task: string, turns: number) {
  const run = await scripted([], { store, name: "shop" }).agent.enqueue(task);
  await withJournal(store, run.threadId, {}, async (journal) => {
    for (let turn = 0; turn < turns; turn++) journal.record({ type: "run.resumed" });
  });
  return run;
}

const ending = async (api: Client, { runId }) => (await (await api.watch(runId)).until()).at(-1);

test("an agent with no store is served from the command line's file, so an approval outlives a restart", async () => {
  const folder = tempFolder();
  const home = process.cwd();
  process.chdir(folder);
  onTestFinished(() => process.chdir(home));
  vi.stubEnv("GLASSLOOP_DB", "");
  onTestFinished(() => void vi.unstubAllEnvs());
  const send = spy("send", "write");
  const start = async (script) => {
    const { agent } = scripted(script, { tools: [send] });
    const server = await serve(agent, { port: 0, log: false });
    return { agent, api: new Client(server.url), stop: () => server.close().then(() => agent.store.close()) };
  };
  const first = await start([call("send", "x")]);
  const { runId } = (await first.api.post("/chat", { input: "a" })).body;
  await first.stop();
  const second = await start(["Sent"]);
  await second.api.post(`/runs/${runId}/decisions`, { decisions: { "1.1": { type: "approve" } } });
  expect([send.inputs, (await second.agent.result(runId)).output]).toEqual([["x"], "Sent"]);
  await second.stop();
  expect(readFileSync(".glassloop/.gitignore", "utf8")).toBe("*\n");
});

test("a server neither takes up nor carries on what the command line or another unnamed agent began", async () => {
  const store = memoryStore();
  const hr = scripted(["Payroll"], { store, instructions: "HR", tools: [spy("payroll", "read")] }).agent;
  const shop = { store, instructions: "Shop", tools: [spy("stock", "read")] };
  const done = await hr.run("a", { userId: "default" });
  const queued = await hr.enqueue("b");
  const killed = await scripted([], shop).agent.run("c", { pause: AbortSignal.abort() });
  const ours = await scripted([], shop).agent.enqueue("d");
  const { api, model } = await served(() => "Done", shop);
  expect((await ending(api, ours)).output).toBe("Done");
  const tries = [
    api.post(`/runs/${queued.runId}/resume`),
    api.post(`/runs/${done.runId}/fork`, { step: 1 }),
    api.post("/chat", { input: "more", threadId: done.threadId }),
  ];
  expect((await Promise.all(tries)).map(({ status }) => status)).toEqual([409, 409, 409]);
  expect([model.requests.length, (await store.getRun(killed.runId)).status]).toEqual([1, "running"]);
});

test("a thread that began outside a server is not moved to the server's provider", async () => {
  const store = memoryStore();
  const at = (address: string, script) => ({ ...scriptedModel(script), address });
  const shop = { store, name: "shop", tools: [spy("send", "write")] };
  const elsewhere = scripted([], { ...shop, model: at("http://private.test", [call("send")]) }).agent;
  const alike = scripted([], { ...shop, model: at("https://hosted.test", ["Hi"]) }).agent;
  const [kept, free] = [await elsewhere.run("a"), await alike.run("b")];
  const model = at("https://hosted.test", () => "Done");
  const { api } = await served([], { ...shop, model });
  const tries = [
    api.post("/chat", { input: "more", threadId: kept.threadId }),
    api.post(`/runs/${kept.runId}/decisions`, { decisions: { "1.1": { type: "approve" } } }),
    api.post(`/runs/${kept.runId}/fork`, { step: 1 }),
  ];
  expect([(await Promise.all(tries)).map(({ status }) => status), model.requests]).toEqual([[409, 409, 409], []]);
  expect((await api.post("/chat", { input: "more", threadId: free.threadId })).body.output).toBe("Done");
  expect((await api.post(`/runs/${kept.runId}/fork`, { step: 1, model: model.id })).body.output).toBe("Done");
});

test("the runs of a server that dies are taken up by another on the same file", async () => {
  const file = join(tempFolder(), "runs.db");
  const [dying, living] = [sqliteStore(file), sqliteStore(file)];
  onTestFinished(() => living.close());
  const run = await scripted([], { store: dying, name: "shop" }).agent.enqueue("a");
  await dying.claim(run.threadId);
  const { api, model } = await served(["Done"], { store: living, name: "shop" });
  expect([(await api.get("/health")).body.runs, model.requests]).toEqual([{ running: 0, queued: 0 }, []]);
  await dying.close();
  expect((await ending(api, run)).output).toBe("Done");
});

test("a run that keeps killing its process is set aside, and can be resumed", async () => {
  const store = memoryStore();
  const run = await orphan(store, "a", 3);
  const { api, model } = await served(["Done"], { store, name: "shop" });
  expect([(await ending(api, run)).reason.code, model.requests]).toEqual(["crash_loop", []]);
  expect((await api.post(`/runs/${run.runId}/resume`)).body.output).toBe("Done");
});

test("runs that keep dying together are tried one at a time, after the others and without holding up new ones", async () => {
  const store = memoryStore();
  for (const [task, turns] of Object.entries({ first: 2, second: 2, third: 1 })) await orphan(store, task, turns);
  const asked = [];
  const { opened, open } = gate();
  const script = ({ messages }) => {
    const task = messages[0].parts[0].text;
    asked.push(task);
    return { third: opened.then(() => "Done"), first: forever() }[task] ?? "Done";
  };
  const { api } = await served(script, { store, name: "shop" });
  await api.post("/chat", { input: "new" });
  expect(asked).toEqual(["third", "new"]);
  open();
  await vi.waitFor(() => expect(asked).toContain("first"));
  await api.post("/chat", { input: "newer" });
  expect(asked).toEqual(["third", "new", "first", "newer"]);
});

test("a result that comes late for a timed-out write carries the run on", async () => {
  const { opened, open } = gate<string>();
  const pay = spy("pay", "write", { approval: "never", timeoutMs: 10, run: () => opened });
  const { api, agent } = await served([call("pay"), "Paid"], { tools: [pay] });
  const { runId, pending } = (await api.post("/chat", { input: "a" })).body;
  expect(pending).toMatchObject([{ type: "unknown_outcome" }]);
  open("receipt");
  await vi.waitFor(async () => expect((await agent.result(runId))?.output).toBe("Paid"), {
    timeout: 20_000,
    interval: 5,
  });
  expect(pay.inputs).toHaveLength(1);
});

test("health is down while the store can be read but not written", async () => {
  const check = () => Promise.reject(new StoreError("unavailable", "The disk is full."));
  const { status, body } = await (await served([], { store: { ...memoryStore(), check } })).api.get("/health");
  expect([status, body.status, body.checks[0].error]).toEqual([503, "down", "The disk is full."]);
});
