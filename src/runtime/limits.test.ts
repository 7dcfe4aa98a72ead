import { describe, expect, test } from "vitest";
import { Agent, ModelError } from "../index.ts";
import { scriptedModel } from "../testing/index.ts";
import { call, eventsOf, forever, isValidHistory, lastSeen, scripted, spy } from "./agent.test-kit.ts";

const look = spy("look", "read");
const usage = { inputTokens: 90, outputTokens: 10, costUsd: 0.25 };
const fiveLooks = (request, index) => {
  if (request.toolChoice === "none") return "best so far";
  return index < 5 ? { calls: [call("look", `${index}a`), call("look", `${index}b`)], usage } : "done";
};

describe("each limit stops the run by its name, and a higher one carries on", () => {
  test.each([
    ["steps", 3, 3],
    ["callsPerStep", 1, 1],
    ["tokens", 150, 2],
    ["costUsd", 0.7, 3],
  ])("%s", async (name, value, steps) => {
    const { agent, model } = scripted(fiveLooks, { tools: [look], limits: { [name]: value } });
    const stopped = await agent.run("go");
    expect(stopped).toMatchObject({ status: "stopped", reason: { code: name }, steps: { length: steps } });
    expect(await agent.resume(stopped.runId)).toMatchObject({ status: "stopped", steps: { length: steps } });
    const resumed = await agent.resume(stopped.runId, { limits: { [name]: 1e6 } });
    expect(resumed).toMatchObject({ status: "completed", output: "done" });
    expect(model.requests.every(isValidHistory)).toBe(true);
  });

  test.each([
    ["the model", [() => forever(), "done"]],
    ["a tool", [call("hang"), "done"]],
  ])("seconds, while %s hangs", async (_, script) => {
    const { agent } = scripted(script, { tools: [spy("hang", "read", { run: forever })], limits: { seconds: 0.2 } });
    const stopped = await agent.run("go");
    expect(stopped).toMatchObject({ status: "stopped", reason: { code: "seconds" } });
    expect((await agent.resume(stopped.runId, { limits: { seconds: 60 } })).output).toBe("done");
  });
});

test("the last allowed step asks for the best answer so far, and runs no call", async () => {
  const { agent, model } = scripted(fiveLooks, { tools: [look], limits: { steps: 2 } });
  expect(await agent.run("go")).toMatchObject({ status: "stopped", output: "best so far" });
  expect(lastSeen(model).at(-1)).toMatch(/last step/);

  const write = spy("write", "write", { approval: "never" });
  const stubborn = await scripted([call("write")], { tools: [write], limits: { steps: 1 } }).agent.run("go");
  expect([stubborn.status, write.inputs]).toEqual(["stopped", []]);
});

describe("a loop", () => {
  test.each([
    ["one call", ["a"], 4],
    ["a cycle of two", ["a", "b"], 6],
    ["a cycle of three", ["a", "b", "c"], 9],
  ])("of %s is nudged once, then stopped", async (_, cycle, steps) => {
    const { agent, model } = scripted((_, index) => call("look", cycle[index % cycle.length]), { tools: [look] });
    const result = await agent.run("go");
    expect(result).toMatchObject({ status: "stopped", reason: { code: "loop" }, steps: { length: steps } });
    expect(lastSeen(model).filter((text) => text.includes("same result"))).toHaveLength(1);
    expect((await agent.resume(result.runId)).steps).toHaveLength(steps * 2);
  });

  test("that the model leaves is forgiven, and the next one is nudged afresh", async () => {
    const script = [..."aaabbb"].map((text) => call("look", text));
    const { agent } = scripted([...script, "done"], { tools: [look] });
    const result = await agent.run("go");
    expect([result.status, (await eventsOf(agent, result.runId, "loop.noticed")).length]).toEqual(["completed", 2]);
  });

  test("is not a poll whose result changes", async () => {
    let percent = 0;
    const poll = spy("poll", "read", { run: () => (percent += 10) });
    const { agent } = scripted((_, index) => (index < 10 ? call("poll") : "done"), { tools: [poll] });
    expect((await agent.run("go")).status).toBe("completed");
  });
});

describe("a model's own trouble is a result", () => {
  test("an empty reply is asked for again, a bounded number of times", async () => {
    expect((await scripted(["", { reasoning: "hm" }, "ok"]).agent.run("go")).output).toBe("ok");
    expect(await scripted(() => "").agent.run("go")).toMatchObject({
      status: "failed",
      reason: { code: "unreadable_reply" },
    });
  });

  test("a failed run resumes from where it was", async () => {
    const tool = spy("look", "read");
    const { agent } = scripted([call("look", "x"), new ModelError("billing", "No balance."), "ok"], { tools: [tool] });
    const failed = await agent.run("go");
    expect(failed).toMatchObject({ status: "failed", reason: { code: "billing" } });
    expect([(await agent.resume(failed.runId)).output, tool.inputs]).toEqual(["ok", ["x"]]);
  });

  test("the next model of a list takes over mid-run", async () => {
    const first = scriptedModel([call("look"), new ModelError("billing", "No balance.")], { id: "a/one" });
    const result = await new Agent({ model: [first, scriptedModel(["ok"], { id: "b/two" })], tools: [look] }).run("go");
    expect(result.steps.map(({ model }) => model)).toEqual(["a/one", "b/two"]);
  });

  test("auto moves to ReAct when tools are refused, with the same steps; native fails and says why", async () => {
    const script = ({ tools, messages }) => {
      if (tools.length > 0) return new ModelError("tools_unsupported", "This model takes no tools.");
      return messages.length < 3
        ? 'Thought: look\nAction: look\nAction Input: {"text":"x"}\nObservation: fake\nFinal Answer: fake'
        : "Final Answer: real";
    };
    const { agent } = scripted(script, { tools: [look] });
    expect(await agent.run("go")).toMatchObject({
      output: "real",
      steps: [{ protocol: "react", thought: "look", observations: [{ data: "look did x" }] }, {}],
    });
    expect((await agent.with({ protocol: "native" }).run("go")).reason).toMatchObject({ code: "tools_unsupported" });
  });
});

test("a resume that does not raise the step limit keeps the best answer, and a later one carries on", async () => {
  const { agent, model } = scripted([call("look"), "so far", "done"], { tools: [look], limits: { steps: 2 } });
  const { runId } = await agent.run("go");
  expect(await agent.resume(runId)).toMatchObject({ status: "stopped", output: "so far" });
  expect((await agent.resume(runId, { limits: { steps: 9 } })).output).toBe("done");
  expect(lastSeen(model).filter((text) => text.includes("limit was raised"))).toHaveLength(1);
});

test("a model whose last step failed is told so once, and hears when the limit is raised", async () => {
  const script = [call("look"), new Error("down"), new Error("down"), "done"];
  const { agent, model } = scripted(script, { tools: [look], limits: { steps: 2 } });
  const { runId } = await agent.run("go");
  await agent.resume(runId);
  await agent.resume(runId, { limits: { steps: 9 } });
  expect(lastSeen(model).slice(3)).toEqual([expect.stringContaining("last step"), expect.stringContaining("raised")]);
});
