import { describe, expect, test } from "vitest";
import { askUser } from "../index.ts";
import { call, forever, gate, isValidHistory, lastSeen, scripted, spy } from "./agent.test-kit.ts";

const approve = { type: "approve" };

describe("a write", () => {
  test("waits with its preview, runs once when approved, and the approval cannot be used again", async () => {
    const send = spy("send", "write", { preview: ({ text }) => `would send ${text}` });
    const { agent } = scripted([call("send", "a"), call("send", "a"), "ok"], { tools: [send] });
    const { runId, status, pending } = await agent.run("go");
    expect([status, send.inputs]).toEqual(["waiting", []]);
    expect(pending).toMatchObject([{ id: "1.1", type: "approval", input: { text: "a" }, preview: "would send a" }]);

    const again = await agent.resume(runId, { decisions: { "1.1": approve } });
    expect([again.pending[0].id, send.inputs]).toEqual(["2.1", ["a"]]);
    await expect(agent.resume(runId, { decisions: { "1.1": approve } })).rejects.toThrow("no pending call 1.1");
  });

  test("that is approved through resumeStream streams only what follows the decision", async () => {
    const { agent } = scripted([call("send", "a"), "ok"], { tools: [spy("send", "write")] });
    const stream = agent.resumeStream((await agent.run("go")).runId, { decisions: { "1.1": approve } });
    const types = [];
    for await (const { type } of stream) types.push(type);
    expect(types).toEqual(expect.arrayContaining(["decision.made", "tool.finished", "text.streamed"]));
    expect(types).not.toContain("run.started");
    expect(await stream.result).toMatchObject({ status: "completed", output: "ok" });
  });

  test("that is denied does not run, and the model is told so and why", async () => {
    const send = spy("send", "write");
    const { agent, model } = scripted([call("send"), "ok"], { tools: [send] });
    await agent.resume((await agent.run("go")).runId, { decisions: { "1.1": { type: "deny", reason: "too rude" } } });
    expect([send.inputs, lastSeen(model).at(-1)]).toEqual([[], expect.stringMatching(/did not run.*too rude/)]);
  });

  test("runs with edited arguments only once they validate", async () => {
    const send = spy("send", "write");
    const { agent, model } = scripted([call("send", "a"), "ok"], { tools: [send] });
    const { runId } = await agent.run("go");
    const edit = (text) => agent.resume(runId, { decisions: { "1.1": { type: "approve", input: { text } } } });
    await expect(edit(5)).rejects.toThrow("edited arguments do not fit");
    await edit("b");
    expect([send.inputs, lastSeen(model).at(-1)]).toEqual([
      ["b"],
      expect.stringContaining('changed the arguments to {"text":"b"}'),
    ]);
  });

  test("is settled in any order or in part, and no finished sibling runs again", async () => {
    const [send, look] = [spy("send", "write"), spy("look", "read")];
    const { agent } = scripted([{ calls: [call("send", "a"), call("look", "x"), call("send", "b")] }, "ok"], {
      tools: [send, look],
    });
    const { runId, pending } = await agent.run("go");
    expect(pending.map(({ id }) => id)).toEqual(["1.1", "1.3"]);
    expect((await agent.resume(runId, { decisions: { "1.3": approve } })).pending).toMatchObject([{ id: "1.1" }]);
    expect((await agent.resume(runId, { decisions: { "1.1": approve } })).status).toBe("completed");
    expect([send.inputs, look.inputs]).toEqual([["a", "b"], ["x"]]);
  });

  test("may be allowed for the rest of the thread, and no other", async () => {
    const { agent } = scripted([call("send"), "ok", call("send"), "ok", call("send")], {
      tools: [spy("send", "write")],
    });
    const { runId, threadId } = await agent.run("go");
    await agent.resume(runId, { decisions: { "1.1": { type: "approve", remember: "tool" } } });
    expect([(await agent.run("more", { threadId })).status, (await agent.run("new")).status]).toEqual([
      "completed",
      "waiting",
    ]);
  });

  test("asks its approval function, and waits when that gives no clear answer", async () => {
    const send = spy("send", "write", { approval: ({ text }) => ({ small: false, large: true })[text] });
    const { agent } = scripted([{ calls: ["small", "large", "odd"].map((text) => call("send", text)) }], {
      tools: [send],
    });
    expect([(await agent.run("go")).pending.map(({ id }) => id), send.inputs]).toEqual([["1.2", "1.3"], ["small"]]);
  });

  test("is closed as not run when the user sends a new message instead", async () => {
    const send = spy("send", "write");
    const { agent, model } = scripted([call("send"), "ok"], { tools: [send] });
    const { runId, threadId } = await agent.run("go");
    await agent.run("never mind", { threadId });
    expect([isValidHistory(model.requests[1]), lastSeen(model).at(-2)]).toEqual([
      true,
      expect.stringContaining("did not run"),
    ]);
    await expect(agent.resume(runId, { decisions: { "1.1": approve } })).rejects.toThrow("moved on");
    expect(send.inputs).toEqual([]);
  });

  test.each([
    ["is gone", [spy("other", "read")], "unknown_tool"],
    [
      "no longer takes its arguments",
      [spy("send", "write", { input: { type: "object", required: ["to"] } })],
      "invalid_input",
    ],
  ])("whose tool %s after a deploy gets an error observation", async (_, tools, code) => {
    const { agent } = scripted([call("send"), "ok"], { tools: [spy("send", "write")] });
    const { runId } = await agent.run("go");
    const result = await agent.with({ tools }).resume(runId, { decisions: { "1.1": approve } });
    expect(result.steps[0].observations).toMatchObject([{ code }]);
  });

  test("is not approved by a decision on an earlier request of the same call", async () => {
    const sms = spy("sms", "write");
    const mail = spy("mail", "write", { run: () => Promise.reject(new Error("down")), fallback: sms });
    const { agent } = scripted([call("mail"), "ok"], { tools: [mail] });
    const { runId, pending } = await agent.run("go");
    const approval = { decisions: { "1.1": approve }, requests: { "1.1": pending[0].request } };
    await agent.resume(runId, approval);
    await expect(agent.resume(runId, approval)).rejects.toThrow("asked again");
    expect(sms.inputs).toEqual([]);
  });

  test("is approved through the inbox while its sibling still runs", async () => {
    const [asked, decided] = [gate(), gate()];
    const tools = [spy("slow", "read", { run: () => decided.opened }), spy("send", "write")];
    const { agent } = scripted([{ calls: [call("slow"), call("send")] }, "ok"], { tools });
    const running = agent.run("go", {
      onEvent: ({ type, runId }) => ({ "approval.requested": asked, "decision.made": decided })[type]?.open(runId),
    });
    await agent.settle(await asked.opened, { decisions: { "1.2": approve } });
    expect((await running).status).toBe("completed");
  });
});

test("a dry run takes previews in place of writes, asks nothing, and leaves no requirement met", async () => {
  const [book, pay] = [
    spy("book", "write", { preview: () => "would book" }),
    spy("pay", "write", { requires: ["book"] }),
  ];
  const { agent } = scripted([call("book"), call("pay"), "ok", call("pay"), "ok"], { tools: [book, pay] });
  const dry = await agent.run("go", { dryRun: true });
  expect(dry.steps.flatMap(({ observations }) => observations)).toMatchObject([{ data: "would book" }, { ok: true }]);
  expect((await agent.run("now", { threadId: dry.threadId })).steps[0].observations).toMatchObject([
    { code: "out_of_order" },
  ]);
  expect([book.inputs, pay.inputs]).toEqual([[], []]);
});

test.each([{ readOnly: true }, { allowTools: ["look"] }])("%j neither offers nor runs the rest", async (policy) => {
  const send = spy("send", "write", { approval: "never" });
  const { agent, model } = scripted([call("send"), "ok"], { tools: [spy("look", "read"), send] });
  const result = await agent.run("go", policy);
  expect(model.requests[0].tools.map(({ name }) => name)).toEqual(["look", "read_result"]);
  expect([result.steps[0].observations[0].code, send.inputs]).toEqual(["not_allowed", []]);
});

test("a later run's stored result knows the thread's tools", async () => {
  const { agent } = scripted(["hi", call("send")], { tools: [spy("send", "write", { approver: "user" })] });
  const second = await agent.run("send", { threadId: (await agent.run("hi")).threadId });
  expect((await agent.result(second.runId)).pending).toMatchObject([{ approver: "user" }]);
});

test("ask_user parks the run until it is answered", async () => {
  const { agent, model } = scripted([{ tool: "ask_user", input: { question: "哪个城市？" } }, "ok"], {
    tools: [askUser()],
  });
  const { runId, pending } = await agent.run("go");
  expect(pending).toMatchObject([{ type: "question", question: "哪个城市？" }]);
  await expect(agent.resume(runId, { decisions: { "1.1": approve } })).rejects.toThrow("takes one of answer, deny");
  await agent.resume(runId, { decisions: { "1.1": { type: "answer", text: "北京" } } });
  expect(lastSeen(model).at(-1)).toBe("北京");
});

test("a required tool must have succeeded before the reply that needs it", async () => {
  const [find, book] = [spy("find", "read"), spy("book", "read", { requires: ["find"] })];
  const { agent, model } = scripted([{ calls: [call("find"), call("book", "early")] }, call("book", "late"), "ok"], {
    tools: [find, book],
  });
  await agent.run("go");
  expect([book.inputs, lastSeen(model)[3]]).toEqual([["late"], expect.stringContaining("find must succeed first")]);
});

describe("hooks", () => {
  test("can add a note, change arguments, deny a call and replace a result", async () => {
    const look = spy("look", "read");
    const hooks = {
      beforeModel: ({ step }) => (step === 2 ? { note: "Hurry." } : undefined),
      beforeTool: ({ input }) => (input.text === "bad" ? { deny: "no" } : { input: { text: "changed" } }),
      afterTool: () => ({ data: "replaced" }),
    };
    const { agent, model } = scripted([{ calls: [call("look", "x"), call("look", "bad")] }, "ok"], {
      tools: [look],
      hooks,
    });
    const result = await agent.run("go");
    expect(result.steps[0].observations).toMatchObject([{ data: "replaced" }, { code: "denied" }]);
    expect([look.inputs, lastSeen(model).at(-1)]).toEqual([["changed"], "Hurry."]);
  });

  test("cannot change arguments that were approved, by returning or by mutating", async () => {
    const send = spy("send", "write");
    let count = 0;
    const beforeTool = ({ input }) => ({ input: Object.assign(input, { text: `version ${++count}` }) });
    const { agent } = scripted([call("send"), "ok"], { tools: [send], hooks: { beforeTool } });
    const { runId, pending } = await agent.run("go");
    await agent.resume(runId, { decisions: { "1.1": approve } });
    expect([pending[0].input.text, send.inputs, count]).toEqual(["version 1", ["version 1"], 2]);
  });

  test("that throw after the model fail the run before any call, and keep the reply", async () => {
    const look = spy("look", "read", { run: forever });
    const hooks = { afterModel: () => Promise.reject(new Error("off topic")) };
    const result = await scripted([call("look")], { tools: [look], hooks }).agent.run("go");
    expect([result.reason.message, result.steps.length, look.inputs]).toEqual(["off topic", 1, []]);
  });
});

test.each([{ arguments: { text: "b" } }, { remember: "always" }])(
  "an approval with %j is refused, not taken for a plain one",
  async (extra) => {
    const send = spy("send", "write");
    const { agent } = scripted([call("send", "a")], { tools: [send] });
    const { runId } = await agent.run("go");
    const resuming = agent.resume(runId, { decisions: { "1.1": { ...approve, ...extra } } });
    await expect(resuming).rejects.toMatchObject({ name: "UsageError" });
    expect(send.inputs).toEqual([]);
  },
);

test.each([{ readOnly: "true" }, { dryRun: 1 }, { allowTools: "send" }])(
  "a run with %j is refused, not left free to write",
  async (policy) => {
    const { agent } = scripted([call("send")], { tools: [spy("send", "write", { approval: "never" })] });
    await expect(agent.run("go", policy)).rejects.toMatchObject({ name: "UsageError" });
  },
);
