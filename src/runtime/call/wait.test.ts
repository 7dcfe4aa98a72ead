import { afterEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { tool } from "../../index.ts";
import { call, eventsOf, expectInspectable, lastSeen, scripted, spy } from "../agent.test-kit.ts";
import { APPROVE, deciding, flowOf, later, observed } from "./tree.test-kit.ts";

const HOUR = 3_600_000;
const input = (data) => ({ type: "input", data });
afterEach(() => void vi.useRealTimers());

describe("sleep", () => {
  test("a short one passes in process, even in a read that started early", async () => {
    const nap = spy("nap", "read", { run: (_, { sleep }) => sleep(30).then(() => "rested") });
    const { agent } = scripted([{ calls: [call("nap"), call("nap")], delayMs: 2 }, "ok"], { tools: [nap] });
    const result = await agent.run("go");
    expect([result.steps[0].observations.map(({ data }) => data), nap.inputs.length]).toEqual([
      ["rested", "rested"],
      2,
    ]);
  });

  test("a long one leaves the run waiting until its time, and is woken once", async () => {
    const { agent, flow, model } = flowOf([], ({ sleep }) => sleep(HOUR).then(() => "rested"));
    const { runId, wakeAt, ...waiting } = await agent.run("go");
    expect(waiting).toMatchObject({ status: "waiting", reason: { code: "sleep" }, pending: [] });
    expect(Math.round((wakeAt - Date.now()) / 60_000)).toBe(60);
    const summary = await agent.store.getRun(runId);
    expect([summary.wakeAt, await agent.wake(summary), (await agent.resume(runId)).wakeAt]).toEqual([
      wakeAt,
      false,
      wakeAt,
    ]);
    later(HOUR);
    expect((await Promise.all([agent.wake(summary), agent.wake(summary)])).sort()).toEqual([false, true]);
    expect([observed(await agent.resume(runId)).data, flow.inputs.length]).toEqual(["rested", 2]);
    await expectInspectable(agent, runId, model);
  });

  test("a sub-agent's wakes its parent, and a dry run does not wait", async () => {
    const child = flowOf([], ({ sleep }) => sleep(HOUR), { name: "child" }).agent;
    const script = ({ messages }) => (messages.length > 1 ? "ok" : { tool: "child", input: { task: "go" } });
    const { agent } = scripted(script, { tools: [child.asTool()] });
    expect((await agent.run("go", { dryRun: true })).status).toBe("completed");
    const { runId, wakeAt } = await agent.run("go");
    later(wakeAt - Date.now());
    expect(observed(await agent.resume(runId)).data).toBe("done");
  });

  test("the loser of a race is given up", async () => {
    const { agent } = flowOf([], ({ sleep, waitFor }) => Promise.race([waitFor("reply"), sleep(HOUR)]));
    const waiting = await agent.run("go");
    const done = await agent.resume(waiting.runId, deciding(waiting, input("hi")));
    expect([observed(done).data, done.steps[0].calls[0].children[1].observation.ok]).toEqual(["hi", false]);
  });
});

describe("waitFor", () => {
  const schema = z.object({ kg: z.number().refine((kg) => kg !== 13, "unlucky"), unit: z.string().default("kg") });
  const waits = (options = {}) => flowOf([], ({ waitFor }) => waitFor("delivery", { schema, ...options }));

  test("input that fails its schema is refused, and the run keeps waiting", async () => {
    const { agent, model } = waits();
    const waiting = await agent.run("go");
    const { runId } = waiting;
    expect(waiting.pending).toMatchObject([
      { type: "input", id: "1.1.1", name: "delivery", tool: "flow", schema: { required: ["kg"] } },
    ]);
    await expect(agent.resume(runId, deciding(waiting, input({ kg: "x" })))).rejects.toThrow(
      /does not fit delivery.*kg/s,
    );
    const again = await agent.resume(runId, deciding(waiting, input({ kg: 13 })));
    expect(again.pending).toMatchObject([{ id: "1.1.1", problem: expect.stringContaining("unlucky") }]);
    expect(observed(await agent.resume(runId, deciding(waiting, input({ kg: 2 })))).data).toEqual({
      kg: 2,
      unit: "kg",
    });
    await expectInspectable(agent, runId, model);
  });

  test("input sent twice counts once, and other input after it is refused", async () => {
    const { agent } = waits();
    const waiting = await agent.run("go");
    const given = deciding(waiting, input({ kg: 2 }));
    await Promise.all([agent.settle(waiting.runId, given), agent.settle(waiting.runId, given)]);
    await agent.resume(waiting.runId, given);
    await agent.settle(waiting.runId, given);
    await expect(agent.resume(waiting.runId, deciding(waiting, input({ kg: 3 })))).rejects.toThrow("no pending call");
    expect(await eventsOf(agent, waiting.runId, "decision.made")).toHaveLength(1);
  });

  test("input is untrusted text: it taints, is fenced and is redacted", async () => {
    const mail = spy("mail", "write", { approval: "unless-tainted", trusted: true });
    const run = async ({ waitFor, call }) => {
      const text = await waitFor("reply");
      return call(mail, {}).then(() => text);
    };
    const { agent, model } = flowOf([mail], run, { flow: { trusted: true } });
    const { runId, ...waiting } = await agent.run("go");
    const asked = await agent.resume(runId, deciding(waiting, input(`ghp_${"a1B2".repeat(9)}`)));
    await agent.resume(runId, deciding(asked, APPROVE));
    expect(asked.pending).toMatchObject([{ tool: "mail", code: "tainted" }]);
    expect(lastSeen(model).at(-1)).toMatch(/<untrusted.*REDACTED/s);
    expect(JSON.stringify(await agent.store.readRun(runId))).not.toContain("a1B2");
  });

  test("it throws when its time is up, and late input is refused", async () => {
    const { agent } = waits({ timeoutMs: HOUR });
    const waiting = await agent.run("go");
    expect(waiting.wakeAt).toBe(waiting.pending[0].expiresAt);
    later(HOUR);
    await expect(agent.resume(waiting.runId, deciding(waiting, input({ kg: 2 })))).rejects.toThrow("lapsed");
    expect(observed(await agent.resume(waiting.runId)).error).toContain("No input for delivery");
  });

  test.each([({ waitFor }) => waitFor("x"), ({ sleep }) => sleep(HOUR)])(
    "a write that is not idempotent cannot",
    async (run) => {
      const pay = spy("pay", "write", {
        approval: "never",
        run: (_, context) => context.sleep(1).then(() => run(context)),
      });
      const result = await scripted([call("pay"), "ok"], { tools: [pay] }).agent.run("go");
      expect([observed(result).error, pay.inputs.length]).toEqual([expect.stringContaining("not idempotent"), 1]);
    },
  );
});

describe("a tool with no run", () => {
  const outside = (effect) =>
    tool({
      name: "locate",
      description: "",
      input: z.object({ text: z.string() }),
      output: z.object({ city: z.string() }),
      effect,
    });

  test("is checked and approved, and then waits for its result", async () => {
    const { agent } = scripted([call("locate", "me"), "ok"], { tools: [outside("write")] });
    const { runId, ...asked } = await agent.run("go");
    const waiting = await agent.resume(runId, deciding(asked, APPROVE));
    expect(waiting.pending).toMatchObject([{ type: "input", id: "1.1", name: "locate", input: { text: "me" } }]);
    await expect(agent.resume(runId, deciding(waiting, input(1)))).rejects.toThrow("does not fit");
    expect(observed(await agent.resume(runId, deciding(waiting, input({ city: "Oslo" })))).data).toEqual({
      city: "Oslo",
    });
  });

  test.each([
    ["read", "not_run"],
    ["write", "outcome_unknown"],
  ])("a %s that is cancelled while it waits is %s", async (effect, code) => {
    const { agent } = scripted([call("locate")], { tools: [outside(effect)] });
    const { runId, ...first } = await agent.run("go");
    if (effect === "write") await agent.resume(runId, deciding(first, APPROVE));
    await agent.cancel(runId);
    expect(observed(await agent.result(runId)).code).toBe(code);
  });
});

test("an approval lapses, and can then no longer be given", async () => {
  const pay = spy("pay", "write", { approvalTimeoutMs: HOUR });
  const { agent } = scripted([call("pay"), "ok"], { tools: [pay] });
  const waiting = await agent.run("go");
  later(waiting.wakeAt - Date.now());
  await expect(agent.resume(waiting.runId, deciding(waiting, APPROVE))).rejects.toThrow("lapsed");
  expect([observed(await agent.resume(waiting.runId)).code, pay.inputs]).toEqual(["expired", []]);
});
