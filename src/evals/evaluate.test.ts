import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { Agent, ModelError, tool } from "../index.ts";
import { sqliteMemory } from "../memory/sqlite.ts";
import { spy } from "../runtime/agent.test-kit.ts";
import { flowOf } from "../runtime/call/tree.test-kit.ts";
import { scriptedModel } from "../testing/index.ts";
import { fileTools } from "../tools/builtin/files/file-tools.ts";
import { evaluate } from "./evaluate.ts";

test("a trial is run again only if its case changed or it met an outage", async () => {
  const cases = ["kept", "edited", "outage", "wrong"].map((id) => ({
    id,
    task: id,
    expect: { answer: { equals: "yes" } },
  }));
  const first = scriptedModel(["yes", "yes", new ModelError("auth", "No such key."), "no"]);
  const earlier = await evaluate(new Agent({ model: first }), cases);
  expect(earlier.map(({ passed }) => passed)).toEqual([true, true, false, false]);

  const model = scriptedModel(["no", "yes"]);
  const trials = await evaluate(new Agent({ model }), cases.with(1, { ...cases[1], task: "another" }), { earlier });
  expect(trials.map(({ passed }) => passed)).toEqual([true, false, true, false]);
  expect(trials[0]).toEqual(earlier[0]);
});

test("a misspelt check is refused, and never passes by checking nothing", async () => {
  const agent = new Agent({ model: scriptedModel(["41"]) });
  await expect(evaluate(agent, [{ id: "a", task: "?", expect: { anwser: 42 } }])).rejects.toThrow('"anwser"');
  expect(await evaluate(agent, [{ id: "a", task: "?", expect: { answer: 42 } }])).toMatchObject([{ passed: false }]);
});

test("the end state is what the tools hold, whatever the model says of it", async () => {
  const open = new Set(["A", "B"]);
  const input = z.object({ id: z.string() });
  const tools = [
    tool({ name: "close", description: "", input, effect: "write", run: ({ id }) => open.delete(id) }),
    tool({ name: "look", description: "", input, effect: "read", run: ({ id }) => ({ open: open.has(id) }) }),
  ];
  const cases = ["A", "B"].map((id) => ({
    id,
    task: `Close ${id}.`,
    approve: ["close"],
    expect: { state: [{ tool: "look", input: { id }, result: { has: { open: false } } }] },
  }));
  const model = scriptedModel([{ tool: "close", input: { id: "A" } }, "Closed.", "Closed."]);
  const trials = await evaluate(new Agent({ model, tools }), cases);
  expect(trials.map(({ faults }) => faults)).toEqual([[], ['afterwards, look does not have {"open":false}']]);
});

test.each([{ repeats: 0 }, { repeats: Number.NaN }, { repeats: 1.5 }, { concurrency: 0 }])(
  "%o is refused, so that no evaluation passes for want of trials",
  async (options) => {
    const cases = [{ id: "a", task: "Hi", expect: { maxCalls: 0 } }];
    await expect(evaluate(new Agent({ model: scriptedModel([]) }), cases, options)).rejects.toMatchObject({
      name: "UsageError",
      message: expect.stringContaining(Object.keys(options)[0]),
    });
  },
);

test("file tools work in the trial's folder, whoever made them, and leave the project's files alone", async () => {
  const root = mkdtempSync(join(tmpdir(), "glassloop-project-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  writeFileSync(join(root, "total.txt"), "real");
  const write = { tool: "write_file", input: { path: "total.txt", content: "7" } };
  const agent = new Agent({ model: scriptedModel([write, "Done.", write, "Done."]), tools: fileTools({ root }) });
  const cases = [{ files: { "total.txt": { equals: "7" } } }, { calls: ["write_file"] }].map((expect, at) => ({
    ...{ id: `case ${at}`, task: "Write it.", approve: ["write_file"], expect },
  }));
  expect((await evaluate(agent, cases)).map(({ faults }) => faults)).toEqual([[], []]);
  expect(readFileSync(join(root, "total.txt"), "utf8")).toBe("real");
});

test.each(["its own", "a sub-agent's"])(
  "a trial recalls only its case's memories, and leaves none: %s",
  async (whose) => {
    const memory = sqliteMemory(":memory:");
    onTestFinished(() => memory.close());
    const before = await memory.add("default", [{ text: "The door code was 1111." }]);
    const model = scriptedModel(["The door code is 7316.", "No idea."]);
    const inner = new Agent({ name: "inner", model, memory });
    const asks = { tool: "inner", input: { task: "What is the door code?" } };
    const outer = new Agent({ model: scriptedModel([asks, asks]), tools: [inner.asTool({ returnDirect: true })] });
    const cases = [{ id: "a", task: asks.input.task, memories: ["The door code is long."], expect: { answer: 7316 } }];
    const trials = await evaluate(whose === "its own" ? inner : outer, cases, { repeats: 2 });
    expect(trials.map(({ passed }) => passed)).toEqual([true, false]);
    expect(JSON.stringify(model.requests[1])).toMatch(/^(?!.*(7316|1111)).*door code is long/);
    expect(await memory.list("default")).toEqual(before);
  },
);

test("checks see the calls that a tool makes, and `maxCalls` counts the model's", async () => {
  const pay = spy("pay", "write");
  const { agent } = flowOf([pay], async ({ call, once }) => call(pay, { text: await once("ref", () => "A1") }));
  const checks = [
    { calls: ["flow", { tool: "pay", input: { text: "A1" } }], inOrder: true, maxCalls: 1 },
    { neverCalls: "pay" },
  ];
  const cases = checks.map((expect, at) => ({ id: `${at}`, task: "Pay.", approve: ["pay"], expect }));
  expect((await evaluate(agent, cases)).map(({ faults }) => faults)).toEqual([[], ["pay was called"]]);
});

test.each([
  [({ sleep }) => sleep(60_000), /status is waiting.*sleeping.*does not wait for that/],
  [({ waitFor }) => waitFor("delivery"), /status is waiting.*Input is needed: delivery.*the case ends here/],
])("a run that sleeps or waits for input ends its case, and says so (%#)", async (code, fault) => {
  const [trial] = await evaluate(flowOf([], code).agent, [{ id: "a", task: "Go.", expect: { answer: "done" } }]);
  expect(trial.faults).toEqual([expect.stringMatching(fault)]);
});
