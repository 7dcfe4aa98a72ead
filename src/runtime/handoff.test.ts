import { expect, test } from "vitest";
import { z } from "zod";
import { Agent, memoryStore } from "../index.ts";
import { call, lastSeen, scripted, spy } from "./agent.test-kit.ts";

const to = (name) => ({ tool: `transfer_to_${name}` });

function desk(billingScript, { store = memoryStore(), script = [call("read"), to("billing")], ...options } = {}) {
  const refund = spy("refund", "write", { approval: "unless-tainted" });
  const billing = scripted(billingScript, { name: "billing", instructions: "You bill.", tools: [refund] });
  const tools = [spy("read", "read"), billing.agent.asHandoff()];
  return { ...scripted(script, { name: "triage", tools, store, ...options }), billing: billing.model, refund };
}

test("history, taint and limits carry over, and the active agent outlasts a restart and the run", async () => {
  const first = desk([call("refund")]);
  const { runId, threadId, pending } = await first.agent.run("my bill", { limits: { steps: 4 } });
  expect(pending).toMatchObject([{ id: "3.1", tool: "refund", taintedBy: [{ name: "read" }] }]);
  expect([first.billing.requests[0].instructions, lastSeen(first.billing)[0]]).toEqual([
    expect.stringContaining("You bill."),
    expect.stringContaining("my bill"),
  ]);

  const again = desk(["refunded", "you are welcome"], { store: first.agent.store, script: [] });
  const done = await again.agent.resume(runId, { decisions: { "3.1": { type: "approve" } } });
  expect([done.output, done.reason.code, again.refund.inputs.length]).toEqual(["refunded", "steps", 1]);
  const next = await again.agent.run("thanks", { threadId });
  expect([next.output, (await again.agent.store.getRun(next.runId)).agent]).toEqual(["you are welcome", "triage"]);
});

test("the first agent's guards and output schema still hold", async () => {
  const hooks = { beforeTool: ({ tool }) => (tool === "refund" ? { deny: "no" } : undefined) };
  const { agent, refund } = desk([call("refund"), '{"ok":true}'], { hooks, output: z.object({ ok: z.boolean() }) });
  expect([(await agent.run("go")).output, refund.inputs]).toEqual([{ ok: true }, []]);
});

test("agents can hand back, share a model, and are stopped when they only pass the thread round", async () => {
  const { agent: bare, model } = scripted(({ tools }) => ({ tool: tools[0].name }), { name: "a" });
  const b = new Agent({ name: "b", tools: [bare.asHandoff()] });
  const { reason } = await bare.with({ tools: [b.asHandoff()] }).run("go");
  expect([reason.code, model.requests.map(({ tools }) => tools[0].name.at(-1)).join("")]).toEqual([
    "handoff_loop",
    "babab",
  ]);
});

test("of two handoffs in one reply the first counts, and the model is told", async () => {
  const [x, y] = ["x", "y"].map((name) => scripted([name], { name }).agent.asHandoff());
  const result = await scripted([{ calls: [to("x"), to("y")] }], { tools: [x, y] }).agent.run("go");
  expect([result.output, result.steps[0].observations.map(({ ok }) => ok)]).toEqual(["x", [true, false]]);
});

test("a thread goes back to its owner when its agent is gone, and an agent with no name cannot be handed to", async () => {
  const { agent } = desk(["billed"]);
  const { threadId } = await agent.run("go");
  const alone = scripted(["triaged"], { name: "triage", store: agent.store }).agent;
  expect((await alone.run("more", { threadId })).output).toBe("triaged");
  expect(() => new Agent().asHandoff()).toThrow("needs a name");
});
