import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { exportRun, fork } from "../entries/inspect.ts";
import { sqliteMemory } from "../entries/sqlite.ts";
import { Agent, memoryStore } from "../index.ts";
import { listening } from "../server/server.test-kit.ts";
import { scriptedEndpoint, scriptedModel } from "../testing/index.ts";
import { call, eventsOf, lastSeen, scripted, spy } from "./agent.test-kit.ts";
import { areTwoSites, idOf } from "./agent-id.ts";

afterEach(() => vi.unstubAllEnvs());

describe("a thread belongs to one user", () => {
  test("an agent with a memory, or with a sub-agent that has one, runs for nobody unnamed", async () => {
    const memory = sqliteMemory(":memory:");
    onTestFinished(() => memory.close());
    const { agent, model } = scripted(() => "Hello.", { memory });
    const parent = scripted([], { tools: [agent.asTool()] }).agent;
    for (const start of [() => agent.run("hi"), () => agent.enqueue("hi"), () => parent.run("hi")]) {
      await expect(start()).rejects.toThrow(/userId/);
    }
    expect(await agent.store.listRuns()).toEqual([]);
    await memory.add("default", [{ text: "Lives in Oslo", kind: "preference" }]);
    await agent.run("hi", { userId: "default" });
    expect(lastSeen(model).join()).toContain("Lives in Oslo");
  });

  test.each([undefined, "bob"])("and is refused to %s", async (userId) => {
    const { agent, model } = scripted(() => "Hello.");
    const { threadId } = await agent.run("hi", { userId: "ann" });
    await expect(agent.run("again", { threadId, userId })).rejects.toMatchObject({ code: "conflict" });
    expect(model.requests).toHaveLength(1);
  });

  test("and one that has none is the default user's, or theirs to whom it is handed", async () => {
    const { agent } = scripted(() => "Hello.");
    for (const threadId of ["a", "b"]) await agent.run("hi", { threadId });
    await expect(agent.run("again", { threadId: "a", userId: "bob" })).rejects.toThrow(/no userId.*handOver/);
    await agent.run("again", { threadId: "a", userId: "bob", handOver: true });
    await agent.run("again", { threadId: "b", userId: "default" });
    await expect(agent.run("mine", { threadId: "a", userId: "eve", handOver: true })).rejects.toThrow(/another user/);
  });
});

describe("a thread belongs to one agent", () => {
  test("until it is handed over", async () => {
    const { agent: hr } = scripted([call("pay")], { name: "hr", tools: [spy("pay", "write")] });
    const { agent: shop, model } = scripted(() => "Hello.", { name: "shop", store: hr.store });
    const { runId, threadId } = await hr.run("payroll");
    await expect(shop.run("hi", { threadId })).rejects.toThrow(/belongs to the agent hr/);
    await expect(shop.resume(runId)).rejects.toThrow(/belongs to the agent hr/);
    await expect(shop.settle(runId)).rejects.toThrow(/belongs to the agent hr/);
    await expect(fork(shop, runId, { step: 1 })).rejects.toThrow(/belongs to the agent hr/);
    expect(model.requests).toEqual([]);
    expect((await shop.run("hi", { threadId, handOver: true })).status).toBe("completed");
    await expect(hr.run("hi", { threadId })).rejects.toThrow(/belongs to the agent shop/);
  });

  test.for([undefined, "shop"])("an unnamed one's is kept from the provider of another, named %s", async (name) => {
    const [own, other] = ["a/hr", "b/shop"].map((id) => scriptedModel(() => call("pay"), { id }));
    const hr = new Agent({ model: own, instructions: "Do HR.", tools: [spy("pay", "write")] });
    const shop = new Agent({
      name,
      model: other,
      instructions: "Sell.",
      store: hr.store,
      tools: [spy("pay", "write")],
    });
    const { runId, threadId } = await hr.run("payroll");
    await expect(shop.run("hi", { threadId })).rejects.toThrow(/another agent, on another provider/);
    await expect(shop.resume(runId)).rejects.toThrow(/handOver/);
    await expect(shop.resume((await fork(shop, runId, { step: 1 })).runId)).rejects.toThrow(/handOver/);
    expect(other.requests).toEqual([]);
    await shop.resume((await fork(shop, runId, { step: 1, model: "b/shop" })).runId);
    await hr.with({ model: other }).run("the same agent, moved", { threadId });
    expect(other.requests).toHaveLength(2);
  });

  test("a server takes up a run only if it was queued", async () => {
    const { agent } = scripted([call("pay")], { tools: [spy("pay", "write")] });
    const serves = async ({ runId }) => agent.serves(await agent.store.getRun(runId));
    const direct = await agent.run("go");
    const queued = await agent.enqueue("go");
    expect([await serves(direct), await serves(queued)]).toEqual([false, true]);
    expect(await serves(await fork(agent, queued.runId, { step: 1 }))).toBe(false);
    expect(await serves(await fork(agent, direct.runId, { step: 1, queued: true }))).toBe(true);
    await agent.settle(direct.runId, { decisions: { 1.1: { type: "approve" } } });
    expect(await serves(direct)).toBe(true);
  });

  const model = (id) => scriptedModel([], { id });
  const hr = { model: model("a/hr"), instructions: "Do HR.", tools: [spy("payroll", "read")] };
  test.each([
    [
      "new instructions and a new tool",
      { instructions: "Do HR well.", tools: [...hr.tools, spy("leave", "read")] },
      true,
    ],
    ["a new model", { model: model("b/hr") }, true],
    ["other tools", { tools: [spy("stock", "read")] }, false],
    ["other instructions on another model", { instructions: "Sell.", model: model("b/shop") }, false],
    ["a name", { name: "shop" }, false],
  ])("an unnamed agent from the same module, with %s, is the same: %s", async (_, changes, same) => {
    const store = memoryStore();
    const deploy = (options) => new Agent({ ...hr, ...options, store });
    const { runId } = await deploy({}).enqueue("go");
    expect(await deploy(changes).serves(await store.getRun(runId))).toBe(same);
  });

  test("two unnamed agents of one module, as in a bundle, are told apart though they share a model and a tool", async () => {
    const store = memoryStore();
    const first = new Agent({ ...hr, store });
    const second = new Agent({ ...hr, store, instructions: "Sell.", tools: [...hr.tools, spy("stock", "read")] });
    const run = await store.getRun((await first.enqueue("go")).runId);
    expect([await first.serves(run), await second.serves(run)]).toEqual([true, false]);
    expect([areTwoSites("900:3:9", "900:7:9"), areTwoSites("900:3:9", "950:7:9")]).toEqual([true, false]);
  });

  test("an unnamed agent from another module is the same only if nothing differs", async () => {
    const { agent: elsewhere } = scripted([], hr);
    const here = new Agent({ ...hr, store: elsewhere.store });
    expect([here.id, here.with({}).id]).toEqual(Array(2).fill("agent@glassloop/src/runtime/ownership.test.ts"));
    const run = await here.store.getRun((await elsewhere.enqueue("go")).runId);
    expect([await here.serves(run), await here.with({ instructions: "Sell." }).serves(run)]).toEqual([true, false]);
  });

  test("an unnamed agent's id survives a deploy to another folder", () => {
    const root = mkdtempSync(join(tmpdir(), "glassloop-"));
    onTestFinished(() => rmSync(root, { recursive: true }));
    const ids = ["release (1)", "发布 2"].map((release, index) => {
      mkdirSync(join(root, release));
      writeFileSync(join(root, release, "package.json"), '\ufeff{"name":"shop"}');
      const place = `${new URL(`file://${join(root, release, "src/agent.mjs")}`)}:3:9`;
      return idOf({ stack: `Error\n    at ${index ? `make (${place})` : place}` });
    });
    expect(ids).toEqual(Array(2).fill("agent@shop/src/agent.mjs"));
  });
});

describe("a thread keeps its model and address", () => {
  async function endpoints() {
    const [own, hosted] = await Promise.all([0, 1].map(() => scriptedEndpoint(() => "Read.")));
    onTestFinished(() => Promise.all([own.close(), hosted.close()]));
    vi.stubEnv("GLASSLOOP_MODEL", "openai/hosted");
    vi.stubEnv("OPENAI_BASE_URL", hosted.baseURL);
    vi.stubEnv("OPENAI_API_KEY", "sk-hosted-0123456789");
    const first = new Agent({ model: "private", modelSettings: { baseURL: own.baseURL } });
    return { own, hosted, first, plain: new Agent({ store: first.store }) };
  }

  test("against the environment's, in a new run, a resumed one and a fork, until another is named", async () => {
    const { own, hosted, first, plain } = await endpoints();
    const { runId, threadId } = await first.enqueue("payroll");
    await plain.resume(runId);
    await plain.run("more", { threadId });
    await plain.resume((await fork(plain, runId, { step: 1 })).runId);
    expect([own.requests.map(({ model }) => model), hosted.requests]).toEqual([Array(3).fill("private"), []]);
    expect((await eventsOf(plain, runId, "agent.configured"))[0].config.models[0].address).toBe(own.baseURL);
    await plain.run("a new thread");
    await plain.with({ model: "openai/hosted" }).run("move", { threadId });
    expect(hosted.requests).toHaveLength(2);
  });

  test("and its key, which never goes to an address that did not have it", async () => {
    const keys = [];
    const baseURL = await listening((request, response) => {
      keys.push(request.headers.authorization);
      response.writeHead(401).end();
    });
    vi.stubEnv("GLASSLOOP_API_KEY", "the-shells-own-key");
    vi.stubEnv("OPENAI_API_KEY", "");
    vi.stubEnv("OPENAI_BASE_URL", baseURL);
    const plain = new Agent();
    const byVariable = await plain.with({ model: "private" }).enqueue("go");
    vi.stubEnv("OPENAI_BASE_URL", "");
    const given = await plain.with({ model: "private", modelSettings: { baseURL } }).enqueue("go");
    for (const { runId } of [byVariable, given]) await plain.resume(runId);
    expect(keys).toEqual([undefined, "Bearer the-shells-own-key"]);
    for await (const line of exportRun(plain.store, given.runId)) expect(line).not.toContain("keyProof");
  });

  test("and is refused when that model cannot be made again", async () => {
    const { hosted, plain } = await endpoints();
    const { threadId } = await scripted(["Read."], { store: plain.store }).agent.run("payroll");
    await expect(plain.run("more", { threadId })).rejects.toThrow(/This thread uses scripted\/model/);
    expect(hosted.requests).toEqual([]);
  });

  test("a sub-agent follows its parent's thread, not the environment, and keeps its own temperature", async () => {
    const { hosted } = await endpoints();
    const own = await scriptedEndpoint(({ messages, tools }) =>
      tools && messages.at(-1).role === "user" ? { tool: "helper", input: { task: "payroll" } } : "Read.",
    );
    onTestFinished(own.close);
    const tools = [new Agent({ name: "helper", modelSettings: { temperature: 0.25 } }).asTool()];
    const first = new Agent({ model: "private", modelSettings: { baseURL: own.baseURL }, tools });
    const { threadId } = await first.run("go");
    expect(own.requests.map(({ temperature }) => temperature === 0.25)).toEqual([false, true, false]);
    const plain = new Agent({ store: first.store, tools });
    await plain.resume((await plain.enqueue("again", { threadId })).runId);
    expect([own.requests.length, hosted.requests]).toEqual([6, []]);
  });

  test("a sub-agent that names no model uses its parent's", async () => {
    const { hosted } = await endpoints();
    const tools = [new Agent({ name: "helper" }).asTool()];
    const { agent, model } = scripted([{ tool: "helper", input: { task: "payroll" } }, "Read.", "Done."], { tools });
    expect((await agent.run("go")).output).toBe("Done.");
    expect([model.requests.length, hosted.requests]).toEqual([3, []]);
  });
});

test.each([
  [undefined, "completed"],
  ["model", "waiting"],
])("a task written by %s that gives an address ends %s", async (writtenBy, status) => {
  const tools = [spy("look", "read"), spy("get", "fetch", { address: ({ text }) => text })];
  const { agent } = scripted([call("look"), call("get", "https://a.example/x"), "Done."], { tools });
  const result = await agent.run("Read https://a.example/x", { writtenBy });
  expect(result.status).toBe(status);
  expect((await agent.run("more", { threadId: result.threadId })).threadId).toBe(result.threadId);
});
