import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { diagnose, diagnoseAll, opinionOn } from "../../entries/inspect.ts";
import { sqliteMemory } from "../../entries/sqlite.ts";
import { ModelError, tool, toolResult } from "../../index.ts";
import { call, eventsOf, scripted, spy } from "../../runtime/agent.test-kit.ts";
import { visibleStored } from "../../server/visible.ts";
import { scriptedModel } from "../../testing/index.ts";
import { numbersInWords } from "./number-words.ts";

afterEach(() => vi.useRealTimers());

const down = () => Promise.reject(new Error("ECONNREFUSED"));
const times = (count, reply) => Array(count).fill(reply);
const codesOf = ({ findings }) => findings.map(({ code }) => code);
const write = (name, run = () => "ok") =>
  tool({ name, description: name, input: z.looseObject({}), effect: "write", approval: "never", run });
const delegate = (name) => ({ tool: name, input: { task: "work" } });

async function diagnosed(script, options = {}, task = "go") {
  const { agent } = scripted(script, options);
  return diagnose(agent.store, (await agent.run(task)).runId);
}

describe("trouble below a parent that answers anyway", () => {
  const look = (run?) => ({ tools: [spy("look", "read", run && { run })] });
  test.each([
    ["loop", times(4, call("look")), look()],
    ["model_failed", [new ModelError("billing", "No credit.")], {}],
    ["limit", (_, at) => (at === 0 ? call("look") : "So far."), { ...look(), limits: { steps: 2 } }],
    ["tool_failed", [call("look"), "Fine."], look(down)],
  ])("%s is found two sub-agents down, with its path", async (code, script, options) => {
    const clerk = scripted(script, { name: "clerk", ...options }).agent;
    const boss = scripted([delegate("clerk"), "Fine."], { name: "boss", tools: [clerk.asTool()] }).agent;
    const found = await diagnosed([call("look"), delegate("boss"), "Fine."], {
      tools: [boss.asTool(), spy("look", "read")],
    });
    expect(found.findings.find((each) => each.code === code && each.path?.length === 2)).toMatchObject({
      ...{
        severity: "warning",
        step: 2,
        message: expect.stringMatching(/^In boss \(call 2\.1\) › clerk \(call 1\.1\): /),
      },
      path: [{ tool: "boss" }, { tool: "clerk", runId: `${found.runId}-2.1-1.1` }],
    });
  });

  test("so is a child's failure that its parent's code caught", async () => {
    const inner = spy("inner", "read", { run: down });
    const outer = spy("outer", "read", { uses: [inner], run: (_, { call }) => call(inner, {}).catch(() => "fine") });
    const { findings } = await diagnosed([call("outer"), "Fine."], { tools: [outer] });
    expect(findings).toMatchObject([{ facts: { callId: "1.1.1" }, path: [{ callId: "1.1", tool: "outer" }] }]);
  });
});

describe("a model's words ground nothing", () => {
  test("not when memory recalls them in a new thread", async () => {
    const memory = sqliteMemory(":memory:");
    onTestFinished(() => memory.close());
    const { agent } = scripted(() => "For 40 people the hall rent is 7315.", { memory });
    await agent.run("What is the hall rent for 40 people?", { userId: "li" });
    const { runId } = await agent.run("Tell me the hall rent again", { userId: "li" });
    expect(JSON.stringify(await eventsOf(agent, runId, "memory.recalled"))).toContain("7315");
    expect((await diagnose(agent.store, runId)).findings.at(-1).facts).toEqual({ figures: ["7315"] });
  });

  test.each([
    ["at the start", [], {}],
    ["by the recall tool", [{ tool: "recall", input: { query: "hall rent" } }], { memoryTokens: 0 }],
  ])("nor when it saved them, and they are recalled %s, though the user's figures count", async (_, first, options) => {
    const memory = sqliteMemory(":memory:");
    onTestFinished(() => memory.close());
    const text = "The hall rent for 46 people is 7315.";
    const script = [{ tool: "remember", input: { text } }, "Noted.", ...first, text];
    const { agent } = scripted(script, { memory, saveExchanges: false, ...options });
    await agent.run("We are 46 people. What is the hall rent?", { userId: "li" });
    const { runId } = await agent.run("Tell me the hall rent again", { userId: "li" });
    expect((await diagnose(agent.store, runId)).findings.at(-1).facts).toEqual({ figures: ["7315"] });
  });

  test("nor when they are a sub-agent's, whose observations do count", async () => {
    const tools = [spy("look", "read", { run: () => 26 })];
    const clerk = scripted([call("look"), "26, 55 and 77"], { name: "clerk", tools }).agent;
    const script = [{ tool: "clerk", input: { task: "Is it 55?" } }, "26, 55 and 77"];
    const { findings } = await diagnosed(script, { tools: [clerk.asTool()] });
    expect(findings.map(({ facts }) => facts.figures)).toEqual([["77"], ["55", "77"]]);
  });

  test("but a date that was looked up is what the result is about", async () => {
    const script = [call("look", "2031-05-19"), "On May 19 it is dry, at 19 degrees. May 20 too."];
    const { findings } = await diagnosed(script, { tools: [spy("look", "read", { run: () => "dry" })] });
    expect(findings[0].facts.figures).toContain("19");
    const dated = await diagnosed([script[0], "On May 19 it is dry."], {
      tools: [spy("look", "read", { run: () => "dry" })],
    });
    expect(dated.findings).toEqual([]);
  });

  test("figures that may come from an image are left unchecked, and it is said", async () => {
    const attachments = [{ name: "a.png", mediaType: "image/png", data: "AAAA" }];
    const tools = [spy("look", "read", { run: () => toolResult("a chart", { attachments }) })];
    const found = await diagnosed([call("look"), "It is 77."], { tools });
    expect(found).toMatchObject({ findings: [], unchecked: expect.arrayContaining(["figures"]) });
  });

  test.each([
    ["two hundred and fifty", 250],
    ["twenty-one thousand", 21_000],
    ["两百五", 250],
    ["三万零五十", 30_050],
    ["十五", 15],
  ])("the user's %s is a figure", (words, value) => expect(numbersInWords(words)[0]).toBe(value));
});

describe("worked later", () => {
  const failsOnce = () => {
    const results = [down, () => "fine"];
    return { tools: [spy("look", "read", { run: () => results.shift()() })] };
  };
  test.each([
    [call("look", "Oslo"), call("look", "Oslo"), true],
    [call("look", "Oslo"), call("look", "Rome"), false],
  ])("is said only of the same call (%#)", async (first, second, recovered) => {
    const [finding] = (await diagnosed([first, second, "ok"], failsOnce())).findings;
    expect([finding.facts.recovered, finding.message.includes("worked later")]).toEqual([recovered, recovered]);
  });

  test.each([
    ["Oslo", true],
    ["Rome", false],
  ])("or of misshapen arguments that were put right (%s)", async (city, recovered) => {
    const script = [{ tool: "look", input: { text: { city: "Oslo" } } }, call("look", city), "ok"];
    expect((await diagnosed(script, { tools: [spy("look", "read")] })).findings).toMatchObject([
      { facts: { recovered } },
    ]);
  });
});

test("what changed while a run waited is named, and the instructions are not quoted", async () => {
  const { agent } = scripted([call("send"), "ok"], { instructions: "Secret one.", tools: [spy("send", "write")] });
  const { runId } = await agent.run("go");
  const tools = [spy("send", "write", { description: "Sends twice" }), spy("look", "read")];
  await agent.with({ instructions: "Secret two.", tools }).resume(runId, { decisions: { "1.1": { type: "approve" } } });
  const { findings } = await diagnose(agent.store, runId);
  const facts = { parts: ["instructions"], added: ["look"], removed: [], altered: ["send.description"] };
  expect(findings).toMatchObject([{ code: "agent_changed", step: 1, facts }]);
  expect(JSON.stringify(findings)).not.toContain("Secret");
});

test("a thrown error's stack and cause reach the developer, redacted, and no model or user", async () => {
  const key = `ghp_${"a1B2".repeat(9)}`;
  function chargeCard() {
    const root = Object.assign(new Error(`root ${key}`), { headers: { cookie: "crumbs" } });
    throw new Error("No.", { cause: new Error("middle", { cause: root }) });
  }
  const { agent, model } = scripted([call("look"), "Sorry."], { tools: [spy("look", "read", { run: chargeCard })] });
  const result = await agent.run("go");
  const { stack } = (await diagnose(agent.store, result.runId)).findings[0].facts;
  expect(stack).toMatch(
    /^Error: No\.\n +at .*chargeCard.*Caused by: Error: middle.*Caused by: Error: root \[REDACTED/s,
  );
  const events = await agent.store.readRun(result.runId);
  expect(JSON.stringify(events)).not.toMatch(/a1B2a1B2|crumbs/);
  expect(JSON.stringify([model.requests, result, events.map((event) => visibleStored("li", event))])).not.toContain(
    "chargeCard",
  );
});

describe("claims", () => {
  const status = spy("get_order", "read", { run: () => ({ status: "cancelled" }) });
  const tools = [write("send_email"), write("cancel_order", down), write("update_file"), status];
  const [send, cancel] = [{ tool: "send_email" }, { tool: "cancel_order" }];
  test.each([
    ["Email Bob.", ["I have sent the email to Bob."], "unsupported_claim"],
    ["给老王发邮件", ["好的，已为您发送。"], "unsupported_claim"],
    ["Book a table.", ["Your table has been booked."], "unsupported_claim"],
    ["Cancel it.", [cancel, "Your order has been cancelled."], "ignored_failure"],
    ["取消订单", [cancel, "已成功取消。"], "ignored_failure"],
    ["Cancel it, and email Bob.", [send, cancel, "I cancelled it. Bob knows."], "ignored_failure"],
    ["Email Bob.", [send, "I have sent the email."]],
    ["Email Bob.", ["I have not sent it. Once I have sent it, I will tell you."]],
    ["Draft an email to say that I paid.", ["Dear Bob, I have paid the invoice. I have sent a receipt."]],
    ["Did they cancel it?", [call("get_order"), "It has been cancelled."]],
    ["My flight was cancelled. What now?", ["I see that your flight has been cancelled."]],
    ["Update my essay.", ["I have updated the essay.\n\nIt was a dark night."]],
    ["Cancel it.", [cancel, "Sorry, that failed."]],
    ["Cancel it, and email Bob.", [send, cancel, "I sent the email."]],
    ["Cancel it.", [cancel, { tool: "update_file" }, "I cancelled it."]],
  ])("%s %j", async (task, script, code?) => {
    const found = codesOf(await diagnosed(script, { tools }, task)).filter((each) => each !== "tool_failed");
    expect(found).toEqual(code ? [code] : []);
  });
});

describe("a write's arguments", () => {
  const tools = [
    write("refund"),
    write("create_task"),
    spy("look", "read", { run: () => ({ id: "A-778", total: 49.9 }) }),
  ];
  const refund = (input) => ({ tool: "refund", input });
  test.each([
    ["go", [call("look"), refund({ order_id: "A-779" })], { argument: "order_id", value: "A-779" }],
    ["go", [call("look"), refund({ items: [{ amount: 75 }] })], { argument: "items.0.amount", kind: "amount" }],
    ["go", [refund({ orderId: "A-778" }), call("look")], { callId: "1.1" }],
    ["go", [call("look"), refund({ order_id: "a-778", amount: 49.9, amount_cents: 4990, note: "B-123" })]],
    ["Refund fifty on order 1042 to DE89 3704", [refund({ order_id: "ORD-1042", amount: 50, iban: "DE893704" })]],
    ["go", [{ tool: "create_task", input: { task_id: "t-100" } }, refund({ task_id: "t-100", request_id: "r-555" })]],
  ])("%s %j", async (task, script, facts?) => {
    const { findings } = await diagnosed([...script, "ok"], { tools }, task);
    expect(findings).toMatchObject(facts ? [{ code: "ungrounded_argument", facts }] : []);
  });
});

test("a result that was cut and never read is not hidden by a larger one that was", async () => {
  const tools = [spy("look", "read", { run: ({ text }) => "row\n".repeat(Number(text)) })];
  const readOn = ({ messages }) => ({ tool: "read_result", input: { ref: messages.at(-1).seq, offset: 100 } });
  const { findings } = await diagnosed([call("look", "20000"), readOn, call("look", "15000"), "ok"], { tools });
  expect(findings.filter(({ severity }) => severity === "warning")).toMatchObject([
    { code: "observation_too_large", facts: { callId: "3.1", readOn: false } },
  ]);
});

describe("the prefix cache", () => {
  const tools = [spy("look", "read"), spy("other", "read")];
  const script = (...cached) =>
    cached.map((cachedTokens, at) => ({
      ...(at < cached.length - 1 ? { calls: [call("look", `${at}`)] } : { text: "ok" }),
      usage: { inputTokens: 5000 + at * 100, outputTokens: 5, cachedTokens },
    }));
  const narrowing = { beforeModel: ({ step }) => (step === 3 ? { tools: ["look"] } : undefined) };
  test.each([
    [script(0, 4900, 0), narrowing, { steps: [3], why: "tools", tokens: 5100, measured: true }],
    [script(undefined, undefined, undefined), narrowing, { why: "tools", measured: false }],
    [script(0, 4900, 0), {}, { why: "unknown" }],
    [script(0, 4900, 5000), {}],
    [script(0, 0, 0), {}],
  ])("breaks at a step, for a reason (%#)", async (replies, hooks, facts?) => {
    expect((await diagnosed(replies, { tools, hooks })).findings).toMatchObject(
      facts ? [{ code: "cache_broken", facts }] : [],
    );
  });

  test("breaks between runs whose instructions differ", async () => {
    const { agent } = scripted([...script(0), ...script(0)], { instructions: ({ context }) => `It is ${context}.` });
    const { threadId } = await agent.run("a", { context: "noon" });
    const { runId } = await agent.run("b", { context: "night", threadId });
    expect((await diagnose(agent.store, runId)).findings).toMatchObject([{ step: 1, facts: { why: "instructions" } }]);
  });
});

test("recent runs are grouped by finding and tool, with cost, trend and examples", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const usage = { inputTokens: 10, outputTokens: 1, costUsd: 0.5 };
  const reply = ({ messages }) =>
    messages.at(-1).role === "user"
      ? { calls: [call(messages.at(-1).parts[0].text)], usage }
      : { text: "Well.", usage };
  const tools = [spy("good", "read"), spy("bad", "read", { run: down }), spy("worse", "read", { run: down })];
  const { agent } = scripted(reply, { tools });
  const ids = [];
  for (const task of ["worse", ...times(11, "good"), ...times(12, "bad")]) {
    vi.setSystemTime(Date.now() + 60_000);
    ids.push((await agent.run(task, { threadId: task === "good" ? "shared" : undefined, labels: [task] })).runId);
  }
  const survey = await diagnoseAll(agent.store);
  expect(survey).toMatchObject({ runs: 24, flagged: 13, usage: { costUsd: 24 }, unreadable: [] });
  expect(survey.groups).toMatchObject([
    {
      code: "tool_failed",
      subject: "bad",
      runs: 12,
      usage: { costUsd: 12 },
      trend: "rising",
      byPeriod: [...times(6, 0), ...times(6, 2)],
    },
    { subject: "worse", runs: 1, trend: "steady", examples: [{ runId: ids[0] }] },
  ]);
  expect(survey.groups[0].examples.map(({ runId }) => runId)).toEqual(ids.slice(-3).reverse());
  for (const [options, runs] of [
    [{ limit: 5 }, 5],
    [{ label: "good" }, 11],
    [{ since: Date.now() - 60_000 }, 2],
  ])
    expect((await diagnoseAll(agent.store, options)).runs).toBe(runs);
  await expect(diagnoseAll(agent.store, { signal: AbortSignal.abort() })).rejects.toThrow();
});

test("an opinion is tied to steps that exist, reads the run as untrusted text, and stores nothing", async () => {
  const { agent } = scripted([call("look", "Oslo"), "Warm."], {
    tools: [spy("look", "read")],
    instructions: "Use °C.",
  });
  const { runId } = await agent.run("go");
  const opinion = (step) =>
    JSON.stringify({ summary: "Vague.", points: [{ step, message: "No °C.", fix: "Insist." }] });
  const model = scriptedModel([opinion(9), opinion(2)]);
  expect(await opinionOn(agent.store, runId, { model })).toMatchObject({ model: model.id, points: [{ step: 2 }] });
  const fenced = model.requests[0].messages[0].parts.filter(({ untrusted }) => untrusted);
  expect(JSON.stringify(fenced)).toMatch(/Use °C.*Call 1\.1 to look.*look did Oslo.*Step 2, the model wrote: Warm/);
  expect(await agent.store.listRuns()).toHaveLength(1);
  const broken = scriptedModel([new ModelError("auth", "Bad key.")]);
  await expect(opinionOn(agent.store, runId, { model: broken })).rejects.toThrow("gave no opinion: Bad key.");
  const rambling = scriptedModel(() => "No JSON here.");
  await expect(opinionOn(agent.store, runId, { model: rambling })).rejects.toThrow(/It used [1-9][\d,]* tokens/);
});
