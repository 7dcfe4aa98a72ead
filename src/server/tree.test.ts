import { afterEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { Transcript } from "../core/index.ts";
import { call, gate, scripted, spy } from "../runtime/agent.test-kit.ts";
import { later } from "../runtime/call/tree.test-kit.ts";
import { auth, served } from "./server.test-kit.ts";

afterEach(() => vi.useRealTimers());

const callsFlowOnce = ({ messages }) => (messages.some(({ role }) => role === "tool") ? "Done" : call("flow"));

async function servedFlow(run, options = {}) {
  const server = await served(callsFlowOnce, { tools: [spy("flow", "read", { run, ...options })] }, { auth });
  const begin = async () => (await server.ann.post("/chat", { input: "Go" })).body;
  const rested = async (runId) => {
    await (await server.ops.watch(runId)).until();
    return (await server.ops.get(`/runs/${runId}`)).body.result;
  };
  return { ...server, begin, rested };
}

function shapeOf(calls) {
  return calls.map(({ call, tool, kind, status, wakeAt, pending, result, children }) => ({
    ...{ id: call.id, tool, kind, status, wakeAt, code: result?.observation.code },
    pending: pending.map(({ id, request, type, tool, approver, name, expiresAt }) => {
      return { id, request, type, tool, approver, name, expiresAt };
    }),
    children: shapeOf(children),
  }));
}

test("after every event, a user's view folds to the same tree and requests as an operator's", async () => {
  const [look, pay] = [spy("look", "read"), spy("pay", "write", { approvalTimeoutMs: 3_600_000 })];
  const broken = spy("broken", "read", { run: () => Promise.reject(new Error("No")), fallback: spy("spare", "read") });
  const inner = spy("inner", "read", { approver: "user", run: (_input, { waitFor }) => waitFor("size") });
  const helper = scripted([call("inner"), "Helped"], { name: "helper", tools: [inner] }).agent.asTool();
  let first = look;
  const { ann, ops, begin, rested } = await servedFlow(
    async (_input, { call, once, sleep }) => {
      await once("ref", () => 7);
      await call(first, {});
      await Promise.all([call(pay, {}), call(helper, { task: "t" })]);
      await sleep(60_000);
    },
    { uses: [look, pay, broken, helper] },
  );
  const { runId, pending } = await begin();
  expect(pending).toMatchObject([{ type: "approval" }, { type: "input", name: "size", id: "1.1.4/1.1.1" }]);
  const decide = async (id, type) =>
    (await ops.post(`/runs/${runId}/decisions`, { decisions: { [id]: { type } } })).body;
  first = broken;
  expect((await decide("1.1.3", "approve")).pending).toMatchObject([{ type: "code_changed" }]);
  expect((await ann.post(`/runs/${runId}/decisions`, { decisions: { 1.1: { type: "retry" } } })).status).toBe(403);
  first = look;
  await decide("1.1", "retry");
  expect((await ann.post(`/runs/${runId}/input/size`, 3)).status).toBe(202);
  await rested(runId);
  later(60_000);
  expect((await ann.post(`/runs/${runId}/resume`)).body.output).toBe("Done");

  const treesOf = async (client) => {
    const transcript = new Transcript();
    return (await client.get(`/runs/${runId}/events`)).body.events.map((event) => {
      transcript.add(event);
      return shapeOf(transcript.steps[0]?.calls ?? []);
    });
  };
  const seen = await treesOf(ann);
  expect(seen).toEqual(await treesOf(ops));
  expect(seen.at(-1)[0].children.map(({ tool }) => tool)).toEqual(["once", "look", "pay", "helper", "sleep"]);
}, 20_000);

test("a run that only sleeps says when it will go on, in every kind of reply", async () => {
  const { ann, begin } = await servedFlow((_input, { sleep }) => sleep(60_000));
  const { runId, wakeAt, ...result } = await begin();
  expect(result).toMatchObject({ status: "waiting", reason: { code: "sleep" }, pending: [] });
  expect(wakeAt).toBeGreaterThan(Date.now());
  expect((await ann.get("/runs")).body.runs).toMatchObject([{ wakeAt }]);
  expect((await (await ann.watch(runId)).until()).at(-1)).toMatchObject({ type: "run.finished", wakeAt });
  const { choices, glassloop } = (
    await ann.post("/v1/chat/completions", { messages: [{ role: "user", content: "Go" }] })
  ).body;
  expect(choices[0].message.content).toContain(`asleep until ${new Date(glassloop.wakeAt).toISOString()}`);
});

test("the server wakes a run whose time has come, and its stream goes on from the last id", async () => {
  const { ann, begin } = await servedFlow((_input, { sleep }) => sleep(60_000));
  const { runId } = await begin();
  const last = (await (await ann.watch(runId)).until()).at(-1).seq;
  later(60_000);
  await vi.waitUntil(async () => (await ann.get(`/runs/${runId}`)).body.status !== "waiting", 20_000);
  expect((await (await ann.watch(runId, last)).until()).at(-1).output).toBe("Done");
});

test("a tool is listed with the most that it may do, hidden ones only to operators, and childCalls is a limit", async () => {
  const pay = spy("pay", "write", { approval: "never" });
  const { ann, ops } = await servedFlow(async (_input, { call }) => [await call(pay, {}), await call(pay, {})], {
    uses: [pay],
  });
  const listed = async (client) => (await client.get("/agent")).body.tools.filter(({ name }) => name !== "read_result");
  expect(await listed(ann)).toEqual([{ name: "flow", description: "", effect: "write", childWrites: true }]);
  expect(await listed(ops)).toMatchObject([{ name: "flow" }, { name: "pay", hidden: true }]);
  const limited = (childCalls) => ann.post("/chat", { input: "Go", limits: { childCalls } });
  expect((await limited(1001)).status).toBe(403);
  expect((await limited(1)).body).toMatchObject({ status: "stopped", reason: { code: "childCalls" } });
});

describe("input by name", () => {
  test("is refused while it does not fit, by the schema's JSON form or by its code, and the run goes on waiting", async () => {
    const schema = z.object({ boxes: z.number() }).refine(({ boxes }) => boxes % 2 === 0, "in pairs");
    const { ann, bob, ops, begin, rested } = await servedFlow((_input, { waitFor }) => waitFor("签收/1", { schema }));
    const { runId } = await begin();
    const send = (data, client = ops) => client.post(`/runs/${runId}/input/${encodeURIComponent("签收/1")}`, data);
    expect([(await send({ boxes: 2 }, ann)).status, (await send({ boxes: 2 }, bob)).status]).toEqual([403, 404]);
    for (const [boxes, problem] of [
      ["two", "boxes"],
      [3, "in pairs"],
      [3, "in pairs"],
    ]) {
      expect(await send({ boxes })).toMatchObject({
        status: 400,
        body: { error: { message: expect.stringContaining(problem) } },
      });
      expect((await rested(runId)).status).toBe("waiting");
    }
    expect(await send({ boxes: 2 })).toMatchObject({ status: 202, body: { runId, repeated: false } });
    expect((await rested(runId)).steps[0].observations[0].data).toEqual({ boxes: 2 });
    expect((await send({ boxes: 2 })).body.repeated).toBe(true);
    expect([(await send({ boxes: 4 })).status, (await send({ boxes: 2 }, ann)).status]).toEqual([409, 409]);
  });

  test("counts once, though the run waits for that name again and the journal holds it redacted", async () => {
    const { ops, begin, rested } = await servedFlow(async (_input, { waitFor }) => [
      ...[await waitFor("key"), await waitFor("key"), await waitFor("key")],
    ]);
    const { runId } = await begin();
    const [one, two] = ["1", "2"].map((last) => `ghp_Q7x2LmN9pR4sT6vW8yZ1aB3cD5eF7gH9iJk${last}`);
    const send = async (key, query = "") => (await ops.post(`/runs/${runId}/input/key${query}`, { key })).body;
    expect(await Promise.all([send(one), send(one)])).toMatchObject([{ runId }, { runId }]);
    await rested(runId);
    expect([(await send(one)).repeated, (await send(two)).repeated]).toEqual([true, false]);
    await send(two, `?request=${(await rested(runId)).pending[0].request}`);
    const [first, second, third] = (await rested(runId)).steps[0].observations[0].data.map(({ key }) => key);
    expect([first, first === second, second === third]).toEqual([expect.stringContaining("REDACTED"), false, true]);
  });

  test("that comes early is held for a running run, and otherwise refused so that it is sent again", async () => {
    const placed = gate();
    const pay = spy("pay", "write", { run: () => placed.opened });
    const { ops, begin, rested } = await servedFlow(
      (_input, { call, waitFor }) => call(pay, {}).then(() => waitFor("paid")),
      { uses: [pay] },
    );
    const { runId } = await begin();
    const refused = await ops.post(`/runs/${runId}/input/paid`, 1);
    expect([refused.status, refused.body.error.code, refused.headers.get("retry-after")]).toEqual([
      409,
      "too_early",
      "2",
    ]);
    await ops.post(
      `/runs/${runId}/decisions`,
      { decisions: { "1.1.1": { type: "approve" } } },
      { prefer: "respond-async" },
    );
    const held = ops.post(`/runs/${runId}/input/paid`, 1);
    await ops.get("/me").then(() => ops.get("/me"));
    placed.open();
    expect((await held).status).toBe(202);
    expect((await rested(runId)).output).toBe("Done");
  });

  test("goes to neither of two calls that wait for it, unless it says which", async () => {
    const { ops, begin, rested } = await servedFlow((_input, { waitFor }) => Promise.all([waitFor("a"), waitFor("a")]));
    const { runId, pending } = await begin();
    expect((await ops.post(`/runs/${runId}/input/a`, 1)).status).toBe(409);
    await ops.post(`/runs/${runId}/input/a?request=${pending[1].request}`, 2);
    await ops.post(`/runs/${runId}/input/a`, 1);
    expect((await rested(runId)).steps[0].observations[0].data).toEqual([1, 2]);
  });
});
