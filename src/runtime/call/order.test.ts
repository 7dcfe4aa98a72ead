import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Agent, askUser, openaiCompatible, ToolError } from "../../index.ts";
import { scriptedEndpoint } from "../../testing/index.ts";
import { call, scripted, spy } from "../agent.test-kit.ts";

/** One value, with a read and a write that both take a moment before they touch it. */
function cell(approval) {
  let value = "old";
  const set = ({ text }) => sleep(5).then(() => (value = text));
  const mend = ({ text }) => {
    if (value !== text) throw new ToolError(`It is not ${text}.`);
    return "Would mend it.";
  };
  return [
    spy("get", "read", { run: ({ text }) => sleep(Number(text)).then(() => value) }),
    spy("set", "write", { approval, run: set }),
    spy("mend", "write", { preview: mend, run: () => "mended" }),
  ];
}

const dataOf = ({ steps }) => steps[0].observations.map(({ data, error }) => data ?? error);
const approving = ({ pending }) => ({
  decisions: Object.fromEntries(pending.map(({ id }) => [id, { type: "approve" }])),
});
const calls = [call("get", "30"), call("set", "one"), call("get", "30"), call("get"), call("set", "two"), call("get")];
const inOrder = ["old", "one", "one", "one", "two", "two"];

test("each read sees the writes before it and none after, though the reply streams", async () => {
  const endpoint = await scriptedEndpoint([{ calls, delayMs: 1 }, "Done"]);
  const model = openaiCompatible({ baseURL: endpoint.baseURL, model: "m" });
  const result = await new Agent({ model, tools: cell("never") }).run("Go").finally(() => endpoint.close());
  expect(dataOf(result)).toEqual(inOrder);
});

test("so it does when they wait for approval, which is asked for all at once, with any question", async () => {
  const asked = [...calls, { tool: "ask_user", input: { question: "Sure?" } }];
  const { agent } = scripted([{ calls: asked }, "Done"], { tools: [...cell("always"), askUser()] });
  const waiting = await agent.run("Go");
  expect(waiting.pending.map(({ id }) => id)).toEqual(["1.2", "1.5", "1.7"]);
  const decisions = { ...approving(waiting).decisions, 1.7: { type: "answer", text: "Yes" } };
  expect(dataOf(await agent.resume(waiting.runId, { decisions }))).toEqual([...inOrder, "Yes"]);
});

test("a write that is approved first still waits for the read before it", async () => {
  const [get, set] = cell("always");
  const tools = [spy("get", "read", { approval: "always", run: get.run }), set];
  const { agent } = scripted([{ calls: [call("get"), call("set", "new")] }, "Done"], { tools });
  const { runId } = await agent.run("Go");
  const waiting = await agent.resume(runId, { decisions: { "1.2": { type: "approve" } } });
  expect(dataOf(await agent.resume(runId, approving(waiting)))).toEqual(["old", "new"]);
});

test("a write whose preview needs an earlier one is asked about after it, and is refused only then", async () => {
  const { agent } = scripted([{ calls: [call("set", "new"), call("mend", "new"), call("mend", "other")] }, "Done"], {
    tools: cell("always"),
  });
  const first = await agent.run("Go");
  expect(first.pending).toMatchObject([{ tool: "set" }]);
  const second = await agent.resume(first.runId, approving(first));
  expect(second.pending).toMatchObject([{ id: "1.2", preview: "Would mend it." }]);
  expect(dataOf(await agent.resume(first.runId, approving(second)))).toEqual(["new", "mended", "It is not other."]);
});
