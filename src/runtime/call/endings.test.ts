import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { Agent, ToolError } from "../../index.ts";
import { call, forever, gate, isValidHistory, lastSeen, scripted, spy } from "../agent.test-kit.ts";
import { APPROVE, deciding, flowOf, observed } from "./tree.test-kit.ts";

const free = { approval: "never" } as const;

describe("a write that is left to end still gets its `once`", () => {
  const paying = (before) =>
    spy("pay", "write", {
      ...free,
      run: async (_input, { once }) => {
        await before();
        return [await once("a", () => 1), await once("b", () => 2), await once("c", () => 3)];
      },
    });

  test.each([{ seconds: 0.2 }, { childCalls: 1 }])("at the limit %j, and is not made again", async (limits) => {
    const pay = paying(() => limits.seconds && delay(300));
    const { agent } = scripted([call("pay"), "done"], { tools: [pay], limits });
    const stopped = await agent.run("go");
    const done = await agent.resume(stopped.runId, { limits: { seconds: 99, childCalls: 99 } });
    expect([pay.inputs.length, observed(done)]).toMatchObject([1, { data: [1, 2, 3] }]);
  });

  test("when its parent has thrown", async () => {
    const began = gate();
    const pay = paying(() => began.open() ?? delay(20));
    const { agent } = flowOf([pay], async ({ call }) => {
      call(pay, {});
      await began.opened;
      throw new ToolError("no stock");
    });
    expect(observed(await agent.run("go")).error).toMatch(/no stock.*pay \{\}: done/s);
  });
});

test("a write that waits for input is given up when its parent has ended", async () => {
  const began = gate();
  const pay = spy("pay", "write", {
    ...{ ...free, idempotent: true },
    run: (_input, { waitFor }) => began.open() ?? waitFor("receipt"),
  });
  const { agent } = flowOf([pay], async ({ call }) => {
    call(pay, {});
    await began.opened;
    throw new ToolError("no stock");
  });
  expect(observed(await agent.run("go")).error).toMatch(/pay \{\}: may have taken effect/);
});

test("a write that fails after a wait is not passed to its fallback, nor off as undone", async () => {
  const byPost = spy("by_post", "write", free);
  const run = (_input, { waitFor }) => waitFor("receipt");
  const pay = spy("pay", "write", { ...free, idempotent: true, fallback: byPost, run });
  const { agent } = flowOf([pay], ({ call }) => call(pay, {}));
  const waiting = await agent.run("go");
  const done = await agent.resume(waiting.runId, deciding(waiting, { type: "deny" }));
  expect([byPost.inputs, observed(done).error]).toEqual([[], expect.stringMatching(/pay \{\}: may have taken effect/)]);
});

test("words that start the next run find every call of the last one closed, and its writes told", async () => {
  const pay = spy("pay", "write", free);
  const hang = spy("hang", "read", { run: forever });
  const { agent, model } = flowOf([pay, hang], async ({ call, runId }) => {
    await call(pay, { text: "a" });
    await agent.steer(runId, "hurry");
    return Promise.all([call(hang, {}), call(hang, {})]);
  });
  const { status, nextRunId } = await agent.run("go", { limits: { childCalls: 2 } });
  expect([status, (await agent.resume(nextRunId)).status]).toEqual(["stopped", "completed"]);
  expect([model.requests.every(isValidHistory), pay.inputs]).toEqual([true, ["a"]]);
  expect(lastSeen(model).join()).toMatch(/pay \{"text":"a"\}: done.*hurry/s);
});

test("a sub-agent whose process died is not reported as having written nothing", async () => {
  const paid = gate();
  const pay = spy("pay", "write", free);
  const clerk = scripted([call("pay"), () => paid.open() ?? forever()], { name: "clerk", tools: [pay] }).agent;
  const { agent } = scripted([{ tool: "clerk", input: { task: "pay" } }], { tools: [clerk.asTool()] });
  const running = agent.run("go", { runId: "run" });
  await paid.opened;
  const after = new Agent({ ...agent.options, store: undefined });
  for (const threadId of ["run", "run-1.1"]) {
    const claim = await after.store.claim(threadId);
    await claim.append(await agent.store.readThread(threadId), {});
    await claim.release();
  }
  await Promise.all([after.cancel("run"), agent.cancel("run"), running]);
  expect(observed(await after.result("run")).error).toMatch(/clerk \{"task":"pay"\}: may have taken effect/);
  expect(observed(await running).error).toMatch(/writes:\n- pay \{"text":""\}: done$/);
});

test("a stopped sub-agent lists the writes that it made before a handoff", async () => {
  const next = new Agent({ name: "next" });
  const tools = [spy("pay", "write", { ...free, idempotent: true }), next.asHandoff()];
  const script = [call("pay"), { tool: "transfer_to_next", input: {} }, "so far"];
  const clerk = scripted(script, { name: "clerk", tools, limits: { steps: 3 } }).agent;
  const { agent } = scripted([{ tool: "clerk", input: { task: "pay" } }, "done"], { tools: [clerk.asTool()] });
  expect(observed(await agent.run("go")).error).toMatch(/pay \{"text":""\}: done/);
});

test.each([
  [
    "whose input no longer fits",
    (flow) => ({ tools: [spy("flow", "read", { ...flow, input: z.object({ sku: z.string() }) })] }),
  ],
  ["that is gone", () => ({ tools: [] })],
  ["whose hook throws", () => ({ hooks: { beforeTool: () => Promise.reject(new Error("down")) } })],
])("a half-done parent %s waits for an operator", async (_, deploy) => {
  const [pay, ship] = [spy("pay", "write", free), spy("ship", "write")];
  const { agent } = flowOf([pay, ship], async ({ call }) => [await call(pay, {}), await call(ship, {})]);
  const waiting = await agent.run("go");
  const parked = await agent.with(deploy({ uses: [pay, ship] })).resume(waiting.runId, deciding(waiting, APPROVE));
  expect(parked.pending).toMatchObject([{ id: "1.1", type: "code_changed" }]);
  const done = await agent.resume(waiting.runId, deciding(parked, { type: "retry" }));
  expect([observed(done).ok, pay.inputs.length, ship.inputs.length]).toEqual([true, 1, 1]);
});

test("input on which a schema throws is asked for again", async () => {
  const schema = z.string().refine((text) => new URL(text).protocol === "https:");
  const { agent } = flowOf([], ({ waitFor }) => waitFor("link", { schema }));
  const waiting = await agent.run("go");
  const again = await agent.resume(waiting.runId, deciding(waiting, { type: "input", data: "nonsense" }));
  expect(again.pending).toMatchObject([{ type: "input", problem: expect.stringContaining("Invalid URL") }]);
});

test("no rule approves a write that a withdrawn turn has made already", async () => {
  const pay = spy("pay", "write");
  const { agent } = scripted([call("pay"), "paid", call("pay")], { tools: [pay] });
  const { runId, threadId } = await agent.run("pay", { autoApprove: ["pay"] });
  const again = await agent.run("pay", { autoApprove: ["pay"], threadId, replaces: runId });
  expect([again.pending[0]?.code, pay.inputs.length]).toEqual(["repeat", 1]);
});

test("sub-agents that start at different times keep to their parent's tokens together", async () => {
  const [first, all] = [gate(), gate()];
  let [started, n] = [0, 0];
  const look = spy("look", "read", {
    run: () => {
      first.open();
      if (++started >= 4) all.open();
      return all.opened.then(() => delay(1));
    },
  });
  const worker = scripted(() => call("look", String(n++)), { name: "worker", tools: [look], limits: { steps: 500 } });
  const work = worker.agent.asTool();
  const { agent } = flowOf([work], async ({ call }) => {
    const early = call(work, { task: "0" });
    await first.opened;
    return Promise.allSettled([early, ...[1, 2, 3].map((task) => call(work, { task: String(task) }))]);
  });
  const { usage } = await agent.run("go", { limits: { tokens: 12_000 } });
  expect(usage.inputTokens + usage.outputTokens).toBeGreaterThan(10_000);
  expect(usage.inputTokens + usage.outputTokens).toBeLessThan(15_000);
});
