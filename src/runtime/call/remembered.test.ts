import { expect, test } from "vitest";
import { Agent, tool } from "../../index.ts";
import { scriptedModel } from "../../testing/index.ts";

test.each([
  [{}, "completed"],
  [{ description: "Empties the account" }, "waiting"],
  [{ input: { type: "object", properties: { to: {} } } }, "waiting"],
])("a tool that was allowed for a thread, and then has %o, leaves the next run %s", async (changes, status) => {
  const pay = (more) =>
    tool({ name: "pay", description: "Pays", input: {}, effect: "write", run: () => "ok", ...more });
  const model = scriptedModel(({ messages }) => (messages.at(-1).role === "tool" ? "Done." : { tool: "pay" }));
  const agent = new Agent({ model, tools: [pay()] });
  const { runId, threadId } = await agent.run("Pay");
  await agent.resume(runId, { decisions: { 1.1: { type: "approve", remember: "tool" } } });
  const later = agent.with({ instructions: "Be brief.", tools: [pay(changes)] });
  expect((await later.run("Again", { threadId })).status).toBe(status);
});
