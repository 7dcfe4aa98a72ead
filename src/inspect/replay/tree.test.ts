import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { afterEach, expect, test, vi } from "vitest";
import { exportRun, replay } from "../../entries/inspect.ts";
import { call, scripted, spy } from "../../runtime/agent.test-kit.ts";
import { APPROVE, deciding, flowOf, later } from "../../runtime/call/tree.test-kit.ts";

afterEach(() => vi.useRealTimers());

const KEY = `ghp_${"a1B2".repeat(9)}`;
const [look, pay] = [spy("look", "read"), spy("pay", "write")];
const made = vi.fn(() => Math.random());

async function order({ call, once, sleep, waitFor }, { amount = "5", extra = false, skip = false } = {}) {
  const [stock] = await Promise.all([call(look, { text: "stock" }), call(look, { text: `with ${KEY}` })]);
  await call(pay, { text: `${stock} ${amount} ${await once("ref", made)}` });
  if (skip) return "early";
  await sleep(60_000);
  await waitFor("delivery");
  return extra ? call(pay, { text: "tip" }) : "delivered";
}

async function recorded({ toTheEnd = true } = {}) {
  const { agent } = flowOf([look, pay], order);
  let result = await agent.run("go");
  const { runId } = result;
  if (toTheEnd) {
    await agent.resume(runId, deciding(result, APPROVE));
    later(61_000);
    result = await agent.resume(runId);
    expect((await agent.resume(runId, deciding(result, { type: "input", data: 1 }))).status).toBe("completed");
  }
  const file = await text(exportRun(agent.store, runId));
  return (code, options, uses = [look, pay]) => replay(flowOf(uses, code, options).agent, Readable.from([file]));
}

test("a tool's code runs against its recorded children, none of which runs", async () => {
  const against = await recorded();
  const counts = () => [look.inputs.length, pay.inputs.length, made.mock.calls.length];
  const [before, code] = [counts(), vi.fn(order)];
  expect((await against(code)).report).toBe("Replayed 2 steps of 1 run: no difference.");
  expect([code.mock.calls.length, counts()]).toEqual([1, before]);
});

test.each([
  [{ amount: "6" }, /call 1\.1\.4 was pay .*stock 5.*would now be pay .*stock 6/],
  [{ extra: true }, /It also calls pay \{"text":"tip"\}/],
  [{ skip: true }, /made the call 1\.1\.5, sleep .* did not make it again/],
])("a change in the calls that it makes is a difference, and pays nobody (%#)", async (change, report) => {
  const against = await recorded();
  const paid = pay.inputs.length;
  const result = await against((context) => order(context, change));
  expect(result).toMatchObject({ differences: [{ kind: "call", step: 1 }], report: expect.stringMatching(report) });
  expect(pay.inputs).toHaveLength(paid);
});

test("a run that still waits is checked as far as it got, and so is a child's approval", async () => {
  const against = await recorded({ toTheEnd: false });
  expect((await against((context) => order(context, { extra: true }))).passed).toBe(true);
  expect((await against((context) => order(context, { amount: "6" }))).passed).toBe(false);
  const careless = [look, spy("pay", "write", { approval: "never" })];
  expect((await against(order, {}, careless)).report).toMatch(/call 1\.1\.4 to pay no longer asks first/);
});

test("the code of a write is not run, even if it calls tools", async () => {
  const own = { effect: "write", idempotent: true, approval: "never" };
  const { agent, flow } = flowOf([look], ({ call }) => call(look, {}), { flow: own });
  const { runId } = await agent.run("go");
  expect((await replay(agent, { store: agent.store, runId })).passed).toBe(true);
  expect(flow.inputs).toHaveLength(1);
});

test.each([
  ["today", (file) => file],
  ["the first release", (file) => file.replace(/,"addressGiven":true|,"fence":"\w+"/g, "")],
])("following a link that a page gave asks nobody, as recorded by %s", async (_when, aged) => {
  const link = "https://example.com/next";
  const tools = [spy("look", "read", { run: () => link }), spy("open", "fetch", { address: ({ text }) => text })];
  const { agent } = scripted([call("look"), call("open", link), call("open", `${link}?q=1`)], { tools });
  const { runId, pending } = await agent.run("go");
  expect(pending).toMatchObject([{ id: "3.1" }]);
  const file = aged(await text(exportRun(agent.store, runId)));
  expect((await replay(agent, Readable.from([file]))).report).toMatch(/no difference/);
  const strict = agent.with({ tools: [tools[0], spy("open", "fetch")] });
  expect((await replay(strict, Readable.from([file]))).report).toMatch(/call 2\.1 to open now asks first/);
});
