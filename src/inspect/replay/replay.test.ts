import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { afterEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { exportRun, fork, replay } from "../../entries/inspect.ts";
import { askUser, ModelError } from "../../index.ts";
import { call, eventsOf, scripted, spy } from "../../runtime/agent.test-kit.ts";
import { tempFolder } from "../../stores/journal.test-kit.ts";
import { assertReplays } from "../../testing/index.ts";

afterEach(() => vi.useRealTimers());

const KEY = `ghp_${"a1B2".repeat(9)}`;
const APPROVE = { type: "approve" };
const fileOf = (agent, runId) => Readable.from(exportRun(agent.store, runId));
const look = (options = {}) => spy("look", "read", options);
const send = (options = {}) => spy("send", "write", options);
const kindsOf = ({ differences }) => differences.map(({ kind }) => kind);

/** A run that looks, sends with approval and answers. */
async function recorded(options = {}) {
  const tools = [look(), send()];
  const { agent, model } = scripted([call("look", "a"), call("send", "b"), "done"], {
    tools,
    instructions: "Help.",
    ...options,
  });
  const { runId } = await agent.run("go");
  await agent.resume(runId, { decisions: { "2.1": APPROVE } });
  return { agent, model, tools, against: (changes, how?) => replay(agent.with(changes), fileOf(agent, runId), how) };
}

describe("an unchanged agent passes", () => {
  test("on another day, with no model, no key and no tool run", async () => {
    const { model, tools, against } = await recorded();
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 40 * 86_400_000 });
    expect(await against({})).toMatchObject({ passed: true, report: "Replayed 3 steps of 1 run: no difference." });
    expect((await against({ model: "deepseek/deepseek-flash" })).passed).toBe(true);
    expect([model.requests.length, ...tools.map(({ inputs }) => inputs.length)]).toEqual([3, 1, 1]);
  });

  test("through every kind of decision, failure and ending, over the runs of one thread", async () => {
    const down = () => Promise.reject(new Error("down"));
    const tools = [
      look({ run: ({ text }) => ({ password: "hunter2hunter2", text: text + KEY }) }),
      send({ restoreRedacted: true, approval: ({ text }) => text !== "free" }),
      spy("flaky", "read", { run: down, fallback: spy("backup", "read") }),
      askUser(),
    ];
    const script = [
      {
        calls: [call("look"), call("flaky"), call("nope"), { tool: "look", input: { text: [] } }, call("send", "free")],
      },
      { calls: [call("send", "x"), call("send", "y"), { tool: "ask_user", input: { question: "Which?" } }] },
      new ModelError("auth", "No."),
      ...["", "done", call("send"), ...Array(4).fill(call("look")), "out"],
    ];
    const hooks = {
      beforeModel: ({ step }) => (step === 2 ? { note: "Careful." } : undefined),
      afterTool: ({ observation }) => ({ data: [observation.data] }),
    };
    const { agent } = scripted(script, { tools, hooks });
    const { runId, threadId } = await agent.run("go");
    await agent.settle(runId, { decisions: { "2.1": { ...APPROVE, input: { text: "z" } }, "2.2": { type: "deny" } } });
    await agent.resume(runId, { decisions: { "2.3": { type: "answer", text: "That." } } });
    expect((await agent.resume(runId)).output).toBe("done");
    expect((await agent.run("superseded", { threadId })).status).toBe("waiting");
    const last = await agent.run("loop", { threadId });
    await agent.resume(last.runId);
    expect(await replay(agent, fileOf(agent, last.runId))).toMatchObject({
      report: "Replayed 10 steps of 3 runs: no difference.",
    });
    expect(await replay(agent, { store: agent.store, runId: last.runId })).toMatchObject({ passed: true, runs: 1 });
  });

  test("as a fork with instructions of its own", async () => {
    const { agent } = scripted([call("look"), "old", "new"], { tools: [look()] });
    const { runId } = await fork(agent, (await agent.run("go")).runId, { step: 2, instructions: "Other." });
    await agent.resume(runId);
    expect(await replay(agent, fileOf(agent, runId))).toMatchObject({ passed: true, steps: 1 });
  });
});

const strict = z.object({ text: z.string().min(5) });
const example = { task: "a", calls: [], answer: "b" };

test.each([
  [{ tools: [look({ input: strict }), send()] }, ["tools", "call"], /call 1\.1 to look no longer validates/],
  [{ tools: [send()] }, ["tools", "call"], /no longer offered look.*There is no tool named "look"/s],
  [{ tools: [look(), send({ approval: "never" })] }, ["approval"], /step 2 .*call 2\.1 to send no longer asks first/],
  [{ tools: [look(), send({ approval: () => false })] }, ["approval"], /no longer asks first/],
  [{ tools: [look({ approval: "always" }), send()] }, ["approval"], /call 1\.1 to look now asks first/],
  [{ tools: [look({ requires: ["send"] }), send()] }, ["call"], /send must succeed first/],
  [{ tools: [look({ trusted: true }), send()] }, ["request"], /is now trusted/],
  [{ tools: [look({ returnDirect: true }), send()] }, ["ending"], /it ends as completed with "look did a"/],
  [{ protocol: "react" }, ["request"], /recorded: native\n {2}today: +react/],
  [{ limits: { steps: 2 } }, ["ending"], /as the last that its limit allows/],
  [{ hooks: { beforeModel: () => ({ note: "Hi." }) } }, ["request"], /the note from beforeModel differs/],
  [{ hooks: { beforeTool: () => ({ input: { text: "c" } }) } }, ["call"], /would run with other arguments/],
  [{ hooks: { afterModel: () => Promise.reject(new Error("Rude.")) } }, ["ending"], /the run fails\. Rude\./],
])("a change is named (%#)", async (changes, kinds, report) => {
  const result = await (await recorded()).against(changes);
  expect(result).toMatchObject({ passed: false, report: expect.stringMatching(report) });
  expect(kindsOf(result)).toEqual(kinds);
});

const described = z.object({ text: z.string().default("").describe("What") });

test.each([
  [{ instructions: "Help more." }, /Wording, at step 1 .*instructions have changed.*- Help\.\n {2}\+ Help more\./s],
  [{ examples: [example] }, /the examples have changed/],
  [{ tools: [look({ description: "Looks." }), send()] }, /definition of look.*\+ +"description": "Looks\."/s],
  [{ tools: [look({ input: described }), send()] }, /definition of look/],
  [{ tools: [send(), look()] }, /in another order/],
])("wording is reported, and fails only a strict replay (%#)", async (changes, report) => {
  const { against } = await recorded();
  expect(await against(changes)).toMatchObject({
    passed: true,
    differences: [],
    report: expect.stringMatching(report),
  });
  expect((await against(changes, { strict: true })).passed).toBe(false);
});

test("a rewording of one tool does not hide a new argument of another, even one named description", async () => {
  const input = z.object({ text: z.string().default(""), description: z.string().optional() });
  const result = await (await recorded()).against({ tools: [look({ description: "Looks." }), send({ input })] });
  expect(result).toMatchObject({
    passed: false,
    wording: [{}],
    differences: [{ message: expect.stringContaining("send") }],
  });
});

test("an update renews a file's wording and tools, and never papers over behaviour", async () => {
  const { agent, tools } = await recorded({ examples: [example] });
  const file = join(tempFolder(), "run.jsonl");
  await writeFile(file, fileOf(agent, (await agent.store.listRuns())[0].runId));
  const before = await readFile(file, "utf8");
  const unasked = agent.with({ instructions: "New.", tools: [look(), send({ approval: "never" })] });
  expect(await replay(unasked, file, { update: true })).toMatchObject({
    passed: false,
    report: expect.stringContaining("Not updated"),
  });
  expect(await readFile(file, "utf8")).toBe(before);

  const examples = [{ ...example, answer: "c" }];
  const changed = agent.with({ instructions: `New. ${KEY}`, examples, tools: [...tools, spy("more", "read")] });
  expect(await replay(changed, file, { update: true })).toMatchObject({ passed: true, updated: true });
  expect(await readFile(file, "utf8")).not.toContain(KEY);
  await replay(changed.with({ instructions: "New." }), file, { update: true });
  await assertReplays(changed.with({ instructions: "New." }), file, { strict: true });
  expect((await replay(agent, file)).passed).toBe(false);
});

test("ignoring the wording still catches an approval that is gone", async () => {
  const { against } = await recorded();
  const ignore = ["instructions", "tools"];
  expect((await against({ instructions: "New.", tools: [send(), look()] }, { ignore })).passed).toBe(true);
  expect(kindsOf(await against({ tools: [send({ approval: "never" }), look()] }, { ignore }))).toEqual(["approval"]);
  await expect(against({}, { ignore: ["approval"] })).rejects.toThrow("not approval");
});

test.each([1800, 4000])("compaction in a window of %i replays, and another window is a difference", async (tokens) => {
  let step = 0;
  const script = ({ tools, toolChoice }) => {
    if (tools.length === 0 || toolChoice) return "Looked at many pages.";
    return ++step < 18 ? { text: "thinking aloud ".repeat(80), calls: [call("look", `${step}`)] } : "done";
  };
  const { agent } = scripted(script, { tools: [look({ run: () => "page ".repeat(120) })], window: { tokens } });
  const { runId } = await agent.run("go");
  expect((await eventsOf(agent, runId, "context.compacted")).map(({ strategy }) => strategy)).toContain("summary");
  await assertReplays(agent, fileOf(agent, runId));
  const wider = agent.with({ window: { tokens: tokens * 2 } });
  await expect(assertReplays(wider, fileOf(agent, runId))).rejects.toThrow(
    /the window would hold.*today: +no compaction/s,
  );
});

test("ReAct and structured output replay, and a rule that the schema does not show is caught", async () => {
  const output = z.object({ celsius: z.number() });
  const script = ['Action: look\nAction Input: {"text":"a"}', "Final Answer: {}", 'Final Answer: {"celsius":99}'];
  const { agent } = scripted(script, { tools: [look()], protocol: "react", output });
  const { runId } = await agent.run("go");
  await assertReplays(agent, fileOf(agent, runId));
  const stricter = agent.with({ output: output.refine(({ celsius }) => celsius < 60, "Too hot") });
  await expect(assertReplays(stricter, fileOf(agent, runId))).rejects.toThrow(/step 3 .*it fits.*Too hot/s);
  await expect(assertReplays(agent.with({ outputRetries: 0 }), fileOf(agent, runId))).rejects.toThrow("ends as failed");
});

test("a sub-agent is replayed against its own code, through its approval", async () => {
  const clerk = scripted([call("send"), "sent"], { name: "clerk", tools: [send()] }).agent;
  const { agent } = scripted([{ tool: "clerk", input: { task: "send" } }, "done"], { tools: [clerk.asTool()] });
  const { runId } = await agent.run("go");
  await agent.resume(runId, { decisions: { "1.1/1.1": APPROVE } });
  expect(await replay(agent, fileOf(agent, runId))).toMatchObject({ passed: true, runs: 2, steps: 4, unchecked: [] });
  const careless = agent.with({ tools: [clerk.with({ tools: [send({ approval: "never" })] }).asTool()] });
  const { differences } = await replay(careless, fileOf(agent, runId));
  expect(differences).toMatchObject([{ kind: "approval", runId: `${runId}-1.1`, step: 1 }]);
});

test("a recording with no reply does not pass", async () => {
  const { agent } = scripted([]);
  await expect(replay(agent, fileOf(agent, (await agent.enqueue("go")).runId))).rejects.toThrow("no reply to replay");
});
