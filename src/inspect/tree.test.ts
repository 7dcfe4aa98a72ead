import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { afterEach, expect, test, vi } from "vitest";
import { diagnose, exampleOf, exportRun, fork, importJournal } from "../entries/inspect.ts";
import { memoryStore } from "../index.ts";
import { call, scripted, spy } from "../runtime/agent.test-kit.ts";
import { APPROVE, deciding, flowOf, later } from "../runtime/call/tree.test-kit.ts";

afterEach(() => vi.useRealTimers());

const KEY = `ghp_${"a1B2".repeat(9)}`;
const down = () => Promise.reject(new Error("down"));

test("a fork repeats no copied child's write, asks before a new one, and edits only what the model saw", async () => {
  const pay = spy("pay", "write", { approval: "never" });
  const { agent } = flowOf([pay], ({ call }) => call(pay, { text: "5" }));
  const { runId } = await agent.run("go");
  const forked = async (options) => agent.resume((await fork(agent, runId, options)).runId);
  expect((await forked({ step: 2 })).status).toBe("completed");
  expect((await forked({ step: 1, observation: { callId: "1.1", data: "no" } })).status).toBe("completed");
  expect((await forked({ step: 1 })).pending).toMatchObject([{ id: "1.1.1", code: "fork" }]);
  expect(pay.inputs).toEqual(["5"]);
  await expect(forked({ step: 2, observation: { callId: "1.1.1", data: "no" } })).rejects.toThrow("result of 1.1.");
  expect((await exampleOf(agent.store, runId)).calls).toEqual([{ ...call("flow"), result: "pay did 5" }]);
});

test("a run is moved while it waits, sleeps and waits again, and repeats nothing", async () => {
  const pay = spy("pay", "write");
  let { agent } = flowOf([pay], async ({ call, once, sleep, waitFor }) => {
    await call(pay, { text: await once("ref", () => "A1") }, { key: "invoice-2026-0042-abcdef" });
    await sleep(60_000);
    return waitFor("delivery");
  });
  const { runId, ...asked } = await agent.run("go");
  const move = async () => {
    const store = memoryStore();
    expect((await importJournal(store, exportRun(agent.store, runId))).withoutSecrets).toEqual([]);
    agent = agent.with({ store });
    return (await diagnose(store, runId)).summary;
  };
  expect(await move()).toBe("Waiting after 1 step: it needs a person.");
  const { wakeAt } = await agent.resume(runId, deciding(asked, APPROVE));
  expect(await move()).toBe("Waiting after 1 step: a tool is sleeping.");
  expect((await diagnose(agent.store, runId)).findings[0].message).toContain(
    `flow sleeps until ${new Date(wakeAt).toJSON()}`,
  );
  later(61_000);
  expect(await agent.wake(await agent.store.getRun(runId))).toBe(true);
  const waits = await agent.resume(runId);
  expect(await move()).toBe("Waiting after 1 step: it needs input.");
  expect((await agent.resume(runId, deciding(waits, { type: "input", data: 1 }))).status).toBe("completed");
  expect(pay.inputs).toEqual(["A1"]);
});

test.each([undefined, false])("an export erases a key wherever a tree holds it: redact is %s", async (redact) => {
  const [pay, save] = [spy("pay", "write", { approval: "never" }), spy("save", "write", { approval: "never" })];
  // The list of its writes cuts this in the middle of the key.
  const long = `${"word ".repeat(25)}${KEY}`;
  const clerk = scripted([call("save", long), call("nope")], {
    name: "clerk",
    tools: [save],
    limits: { steps: 2 },
    redact,
  });
  const flow = spy("flow", "read", {
    uses: [pay],
    run: async (_input, { call, once, waitFor }) => {
      await call(pay, { text: await once("token", () => KEY) }, { key: KEY });
      return waitFor(`receipt ${KEY}`);
    },
  });
  const unreadable = `Action: flow\nAction Input: {] ${KEY}`;
  const script = [
    unreadable,
    `I will use flow with ${KEY}.\nAction:`,
    // Two tries at a repair.
    ...["?", "?"],
    'Action: clerk\nAction Input: {"task":"Save"}',
    "Action: flow\nAction Input: {}",
    "Final Answer: ok",
  ];
  const { agent } = scripted(script, { tools: [flow, clerk.agent.asTool()], redact, protocol: "react" });
  const { runId, ...waits } = await agent.run("go");
  await agent.resume(runId, deciding(waits, { type: "input", data: { name: KEY } }));
  const whole = await text(exportRun(agent.store, runId, { withSecrets: true }));
  expect(whole).toMatch(/"model.unreadable","text":"[^"]*ghp_/);
  expect(whole).toMatch(/"writes":\[[^\]]*ghp_\w+…/);
  const file = await text(exportRun(agent.store, runId));
  expect(file.split("\n").filter((line) => line.includes("ghp_"))).toEqual([]);
  await importJournal(memoryStore(), Readable.from([file]));
});

test("a diagnosis names a child that failed, though its parent went on, and an approval that lapsed", async () => {
  const [look, pay] = [spy("look", "read", { run: down }), spy("pay", "write", { approvalTimeoutMs: 1000 })];
  const { agent } = flowOf([look, pay], ({ call }) =>
    Promise.allSettled([call(look, {}), call(pay, {})]).then(() => "ok"),
  );
  const { runId } = await agent.run("go");
  later(2000);
  await agent.resume(runId);
  expect((await diagnose(agent.store, runId)).findings).toMatchObject([
    { code: "tool_failed", message: "look failed at step 1 (call 1.1.1, made by flow): down" },
    { code: "call_refused", facts: { refusal: "expired", callId: "1.1.2" } },
    { code: "ignored_failure", facts: { claim: "done", tool: "pay" } },
  ]);
});
