import { expect, test } from "vitest";
import { z } from "zod";
import { threadMessages } from "../inspect/transfer/messages.ts";
import { call, expectInspectable, isValidHistory, lastSeen, scripted, spy } from "./agent.test-kit.ts";

const givenBack = async ({ store }, threadId) =>
  (await threadMessages(store, threadId, "openai")).map(({ content }) => content);

test("a replaced run and all after it leave the history, and earlier turns stay", async () => {
  const { agent, model } = scripted(["A1", "A2", "A3", "A4"]);
  const { threadId } = await agent.run("Q1");
  const second = await agent.run("Q2", { threadId });
  const third = await agent.run("Q3", { threadId });
  const { runId } = await agent.run("Q4", { threadId, replaces: second.runId });
  expect(lastSeen(model).map((text) => text.slice(0, 2))).toEqual(["Q1", "A1", "Q4"]);
  expect(await givenBack(agent, threadId)).toEqual(["Q1", "A1", "Q4", "A4"]);
  await expectInspectable(agent, runId, model);
  for (const gone of [second, third]) {
    await expect(agent.run("Q5", { threadId, replaces: gone.runId })).rejects.toThrow("replaced already");
  }
});

test("a write outlasts its turn however often that is replaced, and is not made again unasked", async () => {
  const pay = spy("pay", "write", { approval: "never" });
  const { agent, model } = scripted([call("pay", "50"), "Paid.", call("pay", "fifty"), "It stands."], { tools: [pay] });
  const first = await agent.run("Pay");
  const { threadId } = first;
  const again = await agent.run("Pay", { threadId, replaces: first.runId });
  expect(again.pending).toMatchObject([{ tool: "pay", code: "repeat" }]);
  await expect(agent.run("Pay", { threadId, replaces: "other" })).rejects.toThrow("not a run of this thread");
  expect((await agent.result(again.runId)).status).toBe("waiting");
  await agent.run("Pay", { threadId, replaces: again.runId });
  expect(lastSeen(model)).toEqual([expect.stringMatching(/\n- pay {"text":"50"}: done. Result: pay did 50\n<[^>]*>$/)]);
  expect(pay.inputs).toEqual(["50"]);
  expect(model.requests.every(isValidHistory)).toBe(true);
});

test("a thread's given history stays when its first run is replaced", async () => {
  const { agent, model } = scripted(["A1", "A2"]);
  const history = [
    { role: "user", content: "H1" },
    { role: "assistant", content: "H2" },
  ];
  const { runId, threadId } = await agent.run("Q1", { history });
  await agent.run("Q2", { threadId, replaces: runId });
  expect(lastSeen(model).map((text) => text.slice(0, 2))).toEqual(["H1", "H2", "Q2"]);
  expect(await givenBack(agent, threadId)).toEqual(["H1", "H2", "Q2", "A2"]);
});

test("the model is told when a summary may cover turns that were taken back", async () => {
  const { agent, model } = scripted(() => "Fine.", { window: { turns: 2 } });
  const { threadId } = await agent.run("Q0");
  const runs = [];
  for (const task of ["Q1", "Q2", "Q3", "Q4"]) runs.push(await agent.run(task, { threadId }));
  await agent.run("Last again", { threadId, replaces: runs[3].runId });
  expect(lastSeen(model).join()).toMatch(/^A summary(?!.*taken back)/s);
  await agent.run("Early again", { threadId, replaces: runs[0].runId });
  expect(lastSeen(model)).toEqual([expect.stringMatching(/^A summary/), expect.stringMatching(/^Early.*taken back/s)]);
});

const locate = { name: "locate", description: "Where the user is", inputSchema: { type: "object" } };

test("a client's tools and schema hold for one run, through a resume by another agent object, and taint", async () => {
  const script = [{ tool: "locate" }, '{"city":1}', '{"city":"成都"}', "Plain."];
  const { agent, model } = scripted(script);
  const outputSchema = { type: "object", properties: { city: { type: "string" } } };
  const client = { tools: [locate], toolChoice: { tool: "locate" }, outputSchema };
  const { runId, threadId, pending } = await agent.run("Where?", { client });
  expect(pending).toMatchObject([{ type: "input", name: "locate", approver: "user" }]);
  const done = await agent.with({}).resume(runId, { decisions: { "1.1": { type: "input", data: "成都" } } });
  expect(done.output).toEqual({ city: "成都" });
  expect(model.requests.map(({ toolChoice }) => toolChoice)).toEqual([{ tool: "locate" }, undefined, undefined]);
  await expectInspectable(agent, runId, model);
  expect((await agent.run("And?", { threadId })).output).toBe("Plain.");
  expect(model.requests.at(-1).tools).toEqual([]);

  const fetching = scripted([call("get")], { tools: [spy("get", "fetch")] });
  expect((await fetching.agent.run("Go", { client: { tools: [locate] } })).pending).toMatchObject([
    { taintedBy: [{ name: "the client" }] },
  ]);
});

test("a client cannot take a tool's name, force the agent's tool or replace its schema", async () => {
  const { agent } = scripted([], { tools: [spy("pay", "write")], output: z.object({}) });
  const refusal = (client) => agent.run("Go", { client }).catch(({ message }) => message);
  expect(await refusal({ tools: [{ ...locate, name: "pay" }] })).toMatch("is taken");
  expect(await refusal({ tools: [locate], toolChoice: { tool: "pay" } })).toMatch("client's own tools");
  expect(await refusal({ outputSchema: {} })).toMatch("of its own");
});
