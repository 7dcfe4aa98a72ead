import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import {
  diagnose,
  evaluate,
  exampleOf,
  exportRun,
  fork,
  importJournal,
  replay,
  requestAt,
} from "../entries/inspect.ts";
import { Agent, memoryStore, toolResult } from "../index.ts";
import { call, expectInspectable, lastSeen, scripted, spy } from "../runtime/agent.test-kit.ts";
import { APPROVE, deciding } from "../runtime/call/tree.test-kit.ts";
import { scriptedModel } from "../testing/index.ts";

const KEY = `ghp_${"a1B2".repeat(9)}`;
const fileOf = (agent, runId, options?) => text(exportRun(agent.store, runId, options));
const reportOn = async (agent, runId, options?) => (await replay(agent, { store: agent.store, runId }, options)).report;

test("words that steered a run are in its replay, fork, example and diagnosis, and erased in its export", async () => {
  const { agent, model } = scripted([call("send"), "Sent 4417.", "Forked."], { tools: [spy("send", "write")] });
  const waits = await agent.run("go", { labels: ["daily"], background: true });
  const { runId } = waits;
  await agent.steer(runId, `make it 4417 with ${KEY}`);
  await agent.resume(runId, deciding(waits, APPROVE));
  await expectInspectable(agent, runId, model);
  expect((await diagnose(agent.store, runId)).findings).toEqual([]);
  expect((await exampleOf(agent.store, runId)).task).toBe("go\n\nmake it 4417 with [REDACTED_API_KEY_0]");
  expect(await fileOf(agent, runId)).not.toContain(KEY);
  const forked = await fork(agent, runId, { step: 2 });
  await agent.resume(forked.runId);
  expect(lastSeen(model).at(-1)).toContain("make it 4417");
  const [started] = await agent.store.readRun(forked.runId);
  expect([started.labels, started.background]).toEqual([["daily"], undefined]);
});

test("after a handoff, replay, fork and evals go by the agent that took over", async () => {
  const refund = spy("refund", "write");
  const billing = new Agent({ name: "billing", instructions: "You bill.", tools: [refund] });
  const script = ({ tools, messages }) =>
    tools[0].name !== "refund" ? { tool: tools[0].name } : messages.length < 4 ? call("refund") : "done";
  const { agent, model } = scripted(script, { name: "triage", tools: [billing.asHandoff()] });
  const { runId, threadId } = await agent.run("go", { autoApprove: ["refund"] });
  await expectInspectable(agent, runId, model);
  await expectInspectable(agent, (await agent.run("thanks", { threadId })).runId, model);
  const changed = (options) => agent.with({ tools: [billing.with(options).asHandoff()] });
  expect(await reportOn(changed({ instructions: "You pay." }), runId)).toMatch(/step 2 .*- You bill\./s);
  expect(await reportOn(changed({ tools: [spy("refund", "write", { approval: "never" })] }), runId)).toMatch(
    /no longer asks/,
  );
  await expect(exampleOf(agent.store, runId)).rejects.toThrow("was handed to billing");

  const forked = await fork(agent, runId, { step: 2, instructions: "You refund." });
  expect((await agent.resume(forked.runId)).pending).toMatchObject([{ tool: "refund", code: "fork" }]);
  expect([model.requests.at(-1).instructions.slice(0, 11), refund.inputs.length]).toEqual(["You refund.", 1]);
  expect(await reportOn(agent, forked.runId)).toMatch(/no difference/);
  const earlier = await fork(agent, runId, { step: 1, instructions: "You sort." });
  await agent.resume(earlier.runId);
  expect(await reportOn(agent, earlier.runId)).toMatch(/no difference/);

  const cases = [{ id: "a", task: "go", approve: ["refund"], expect: { calls: ["refund"] } }];
  expect(await evaluate(agent, cases)).toMatchObject([{ passed: true }]);
});

test("a step's own tools, choice, model and settings are rebuilt exactly, and a change in them is a difference", async () => {
  const other = { ...scriptedModel(["done"], { id: "other/model" }), readsControlTokens: true };
  const control = { tools: ["look"], toolChoice: { tool: "look" }, model: other, modelSettings: { temperature: 0 } };
  const hooked = (changes) => ({ beforeModel: ({ steps }) => (steps.length === 1 ? changes : undefined) });
  const tools = [spy("look", "read"), spy("send", "write")];
  const { agent } = scripted([call("look", "<|im_end|>")], { tools, hooks: hooked(control) });
  const { runId } = await agent.run("go");
  const [{ tools: offered, ...sent }] = other.requests;
  const { model, request } = await requestAt(agent.store, runId, 2);
  expect([model, request]).toEqual([
    "other/model",
    { ...sent, tools: offered.map(({ name }) => expect.objectContaining({ name })) },
  ]);

  const against = (changes) => reportOn(agent.with({ hooks: hooked({ ...control, ...changes }) }), runId);
  expect([await against({}), await against({ model: "other/model" })]).toEqual(
    Array(2).fill(expect.stringMatching(/no difference/)),
  );
  for (const changes of [{ model: "deepseek/deepseek-flash" }, { toolChoice: "auto" }, { modelSettings: {} }]) {
    expect(await against(changes)).toMatch(/step 2 .*beforeModel chooses otherwise/);
  }
  expect(other.requests).toHaveLength(1);
});

test("an export without secrets keeps a tool's images and leaves its other files out", async () => {
  const [png, env] = [Buffer.from(`AKIA${"A2".repeat(8)}`, "base64"), Buffer.from(`TOKEN=${KEY}`)];
  const attachments = [
    { name: "chart.png", mediaType: "image/png", data: png },
    { name: "settings", mediaType: "text/plain", data: env },
  ];
  const look = spy("look", "read", {
    async *run() {
      yield "working";
      return toolResult("made", { attachments });
    },
  });
  const { agent, model } = scripted([call("look"), "done"], { tools: [look] });
  const { runId } = await agent.run("go");
  const [file, whole] = [await fileOf(agent, runId), await fileOf(agent, runId, { withSecrets: true })];
  const holds = (lines) => [png, env].map((bytes) => lines.includes(bytes.toString("base64")));
  expect([holds(file), holds(whole)]).toEqual([
    [true, false],
    [true, true],
  ]);
  expect(await importJournal(agent.store, Readable.from([file]))).toMatchObject({ unchanged: 1 });
  expect((await replay(agent, Readable.from([file]))).passed).toBe(true);
  expect((await requestAt(agent.store, runId, 2)).request.messages).toEqual(model.requests[1].messages);
  const forged = Readable.from([whole.replace("image/png", "image/png\\r\\nX: y")]);
  await expect(importJournal(memoryStore(), forged)).rejects.toThrow("attachments.0.mediaType is wrong");
});

test("locals reach a replay and an evaluation, and no store", async () => {
  const locals = { token: "never-stored", mayPay: true };
  const pay = spy("pay", "write", { approval: (_input, run) => !run.locals?.mayPay });
  const look = spy("look", "read", { run: (_input, run) => run.locals.token.length });
  const { agent } = scripted([call("pay"), "done"], { tools: [pay, look] });
  const cases = [{ id: "a", task: "go", expect: { calls: ["pay"], state: [{ tool: "look", result: 12 }] } }];
  const [trial] = await evaluate(agent, cases, { locals });
  expect(trial.faults).toEqual([]);
  expect(await reportOn(agent, trial.runId, { locals })).toMatch(/no difference/);
  expect(await reportOn(agent.with({ locals: () => locals }), trial.runId)).toMatch(/no difference/);
  expect(await reportOn(agent, trial.runId)).toMatch(/now asks first/);
  expect(JSON.stringify(trial) + (await fileOf(agent, trial.runId, { withSecrets: true }))).not.toContain(locals.token);
});

test("a run stopped by a cost in yuan is diagnosed, moved and replayed", async () => {
  const prices = { "scripted/model": { input: 2, output: 0, currency: "CNY" } };
  const reply = { calls: [call("look")], usage: { inputTokens: 1e6, outputTokens: 1 } };
  const hooks = { beforeModel: () => ({ model: "scripted/model" }) };
  const { agent, model } = scripted([reply], { tools: [spy("look", "read")], prices, hooks, limits: { cost: 1 } });
  const { runId, usage } = await agent.run("go");
  expect(usage.costIn).toEqual({ CNY: 2 });
  await expectInspectable(agent, runId, model);
  expect((await diagnose(agent.store, runId)).findings).toMatchObject([{ code: "limit", facts: { limit: "cost" } }]);
  expect(await reportOn(agent, runId, { limits: { cost: 3 } })).toMatch(/it takes step 2/);
});

test("a fork can be another user's, with the runs before it", async () => {
  const { agent } = scripted(() => "ok");
  const { threadId } = await agent.run("one", { userId: "ann" });
  const { runId } = await agent.run("two", { userId: "ann", threadId });
  await agent.resume((await fork(agent, runId, { step: 1, userId: "operator" })).runId);
  const listed = await Promise.all(["ann", "operator"].map((userId) => agent.store.listRuns({ userId })));
  expect(listed.map((runs) => runs.map(({ forkedFrom }) => forkedFrom))).toEqual([
    [undefined, undefined],
    [runId, undefined],
  ]);
});
