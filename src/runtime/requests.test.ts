import { afterEach, describe, expect, test, vi } from "vitest";
import { diagnose } from "../entries/inspect.ts";
import { Agent, ModelError, memoryStore, StoreError } from "../index.ts";
import { scriptedModel } from "../testing/index.ts";
import {
  call,
  eventsOf,
  expectInspectable,
  forever,
  isValidHistory,
  lastSeen,
  scripted,
  spy,
} from "./agent.test-kit.ts";

const usage = { inputTokens: 100, outputTokens: 10 };
const isSummary = ({ tools }) => tools.length === 0;
const tools = [spy("look", "read")];

/** A scripted model that first streams whatever `before` does. */
function streaming(before, script, info) {
  const model = scriptedModel(script, info);
  const stream = async (request, options) => {
    await before(options, request);
    return model.stream(request, options);
  };
  return { ...model, stream };
}

async function longThread(agent, turns = 6) {
  for (let turn = 0; turn < turns; turn++) await agent.run(`fact ${turn} ${"word ".repeat(400)}`, { threadId: "t" });
}

afterEach(() => vi.useRealTimers());

describe("every request is journalled and counted", () => {
  test("a summary that fails loses no turn, and the run can be resumed", async () => {
    let isDown = true;
    const summary = () => (isDown ? new ModelError("auth", "Down.", { usage }) : { text: "Facts 0 to 5.", usage });
    const { agent: roomy, model } = scripted((request) => (isSummary(request) ? summary() : { text: "Ok.", usage }), {
      tools,
    });
    await longThread(roomy);
    const agent = roomy.with({ window: { tokens: 2500 } });
    const before = model.requests.length;
    const { runId, status } = await agent.run("What was fact 0?", { threadId: "t" });
    expect([status, await eventsOf(agent, runId, "context.compacted")]).toEqual(["failed", []]);
    isDown = false;
    const result = await agent.resume(runId);
    expect(lastSeen(model).join()).toContain("Facts 0 to 5.");
    const sent = model.requests.length - before;
    const journalled = (await agent.store.readRun(runId)).filter(({ type }) => /^(model|aside).requested/.test(type));
    expect(journalled).toHaveLength(sent);
    expect(result.usage).toEqual({ inputTokens: 100 * sent, outputTokens: 10 * sent });
    expect((await agent.store.getRun(runId)).usage).toEqual(result.usage);
    expect((await diagnose(agent.store, runId)).tokens.summaries).toBe(110 * (sent - 1));
    await expectInspectable(agent, runId, model);
  });

  test("a repair that fails, and a model's own extra request", async () => {
    const extra = ({ onDelta }) => onDelta({ type: "request", code: "prompt_recounted", message: "Counted.", usage });
    const model = streaming(extra, [
      { text: "Action: maybe look, or else", usage },
      { text: "Final Answer: ok", usage },
    ]);
    const repairModel = scriptedModel(() => new ModelError("content_filtered", "No.", { usage }));
    const agent = new Agent({ model, repairModel, tools, protocol: "react" });
    const { runId, usage: total } = await agent.run("go");
    const purposes = (await eventsOf(agent, runId, "aside.finished")).map(({ purpose }) => purpose);
    expect(purposes).toEqual(["prompt_recounted", "repair", "prompt_recounted"]);
    expect(total.inputTokens).toBe(500);
    await expectInspectable(agent, runId, model);
  });
});

describe("a cut prompt gives no answer", () => {
  const cut = (contextWindow) => new ModelError("context_overflow", "Set CONTEXT_LENGTH.", { contextWindow, usage });
  const size = (request) => JSON.stringify(request.messages).length / 5;

  test("its text and early reads are void, and the window is remembered by the thread", async () => {
    const look = spy("look", "read");
    const store = memoryStore();
    await longThread(scripted(() => "Ok.", { store, tools: [look] }).agent, 8);
    const cutting = async ({ onDelta }, request) => {
      if (isSummary(request) || size(request) < 3000) return;
      onDelta({ type: "text", text: "A guess." });
      onDelta({ type: "call", call: { name: "look", arguments: '{"text":"guess"}' } });
      await new Promise(setImmediate);
      throw cut(4096);
    };
    const make = () => {
      const model = streaming(cutting, (request) => (isSummary(request) ? "Facts." : "Right."));
      return { model, agent: new Agent({ store, tools: [look], model }) };
    };
    const { agent, model } = make();
    const heard = [];
    const result = await agent.run("Ask", { threadId: "t", onEvent: (event) => heard.push(event) });
    expect(result).toMatchObject({ output: "Right.", steps: [{ observations: [] }] });
    expect(heard.filter(({ seq }) => !seq).map(({ type, text }) => text ?? type)).toEqual([
      "A guess.",
      "stream.reset",
      "Right.",
    ]);
    expect(await eventsOf(agent, result.runId, "model.failed")).toMatchObject([{ contextWindow: 4096, usage }]);
    await expectInspectable(agent, result.runId, model);
    await longThread(make().agent, 10);
    expect((await store.readThread("t")).filter(({ type }) => type === "model.failed")).toHaveLength(1);
  });

  test("when nothing can be left out the run fails, says what to set, and goes on once that is set", async () => {
    const { agent } = scripted([cut(2048), "Read."]);
    const { runId, reason } = await agent.run("word ".repeat(5000));
    expect(reason).toMatchObject({ code: "context_overflow", message: expect.stringContaining("Set CONTEXT_LENGTH.") });
    expect((await agent.resume(runId)).output).toBe("Read.");
  });
});

describe("text streamed before a stop", () => {
  const talker = (text) => {
    let calls = 0;
    const talk = ({ onDelta }) => (calls++ === 0 ? forever(onDelta({ type: "text", text })) : undefined);
    return streaming(talk, () => "The end.");
  };

  test("is kept, marked as cut off, counted, and seen by the next turn", async () => {
    const model = talker("Once upon a");
    const agent = new Agent({ model });
    const stop = new AbortController();
    const onEvent = ({ type }) => type === "text.streamed" && stop.abort();
    const { runId, threadId } = await agent.run("A story", { signal: stop.signal, onEvent });
    const result = await agent.result(runId);
    expect(result).toMatchObject({ status: "cancelled", cutOff: "Once upon a", usage: { estimated: true } });
    expect(result.output).toBeUndefined();
    const next = await agent.run("Go on", { threadId });
    expect(lastSeen(model).slice(1, 3)).toEqual(["Once upon a", expect.stringMatching(/cut off/)]);
    await expectInspectable(agent, next.runId, model);
  });

  test("that is blank leaves no blank turn", async () => {
    const model = talker("\n\n");
    const agent = new Agent({ model });
    const stop = new AbortController();
    const onEvent = ({ type }) => type === "model.requested" && setImmediate(() => stop.abort());
    const { runId, threadId } = await agent.run("A story", { signal: stop.signal, onEvent });
    await agent.run("Go on", { threadId });
    expect(await eventsOf(agent, runId, "model.interrupted")).toHaveLength(1);
    expect(model.requests.at(-1).messages.map(({ role }) => role)).toEqual(["user", "user"]);
  });

  test("by the time limit is no longer the result once the run has gone on", async () => {
    const model = talker("Once");
    const agent = new Agent({ model });
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    const onEvent = ({ type }) => type === "text.streamed" && vi.advanceTimersByTime(30_000);
    const { runId, cutOff } = await agent.run("A story", { limits: { seconds: 30 }, onEvent });
    vi.useRealTimers();
    const result = await agent.resume(runId, { limits: { seconds: 60 } });
    expect([cutOff, result.cutOff, result.output]).toEqual(["Once", undefined, "The end."]);
    await expectInspectable(agent, runId, model);
  });
});

test("a provider's key is in no delta and no event, however it is split", async () => {
  const key = "sk-0123456789abcdefghij";
  const said = {
    reasoning: `The key is ${key}, yes`,
    text: `Use ${key} or sk-01`,
    calls: [call("look", key), call("look")],
  };
  const model = { ...scriptedModel([said, "Done."]), secrets: () => [key] };
  const look = spy("look", "read");
  const heard = [];
  await new Agent({ model, tools: [look] }).run("go", { onEvent: (event) => heard.push(event) });
  const streamed = (type) =>
    heard.flatMap((event) => (event.type === type && event.step === 1 ? event.text : [])).join("");
  expect(streamed("text.streamed")).toBe("Use [REDACTED_PROVIDER_KEY] or sk-01");
  expect(streamed("reasoning.streamed")).toBe("The key is [REDACTED_PROVIDER_KEY], yes");
  expect(JSON.stringify([heard, look.inputs])).not.toContain(key);
});

describe("an image that the provider refuses", () => {
  const image = (name) => ({ type: "image", url: `https://images.example/${name}` });
  const task = (...names) => [{ type: "text", text: "Look" }, ...names.map(image)];
  const refusing = (code) => (request) =>
    JSON.stringify(request).includes("/bad") ? new ModelError(code, "No.") : "Seen.";

  test.each(["image_refused", "bad_request"])("with %s is left out from then on, alone, with a note", async (code) => {
    const { agent, model } = scripted(refusing(code));
    const { threadId } = await agent.run(task("old"));
    const result = await agent.run(task("good", "bad", "fine"), { threadId });
    expect(result).toMatchObject({ output: "Seen.", warnings: [{ code: "image_omitted" }] });
    await expectInspectable(agent, result.runId, model);
    const asked = model.requests.length;
    await agent.run("And now?", { threadId });
    expect(model.requests).toHaveLength(asked + 1);
    expect(lastSeen(model).join()).toMatch(/old.*good\n\[An image was here[^\n]*\n.*fine/s);
  });

  test("is put back when the refusal was about something else", async () => {
    let isBroken = true;
    const { agent, model } = scripted(() => (isBroken ? new ModelError("bad_request", "Bad setting.") : "Seen."));
    const { runId, reason, warnings } = await agent.run(task("good"));
    expect([reason.message, warnings]).toEqual(["Bad setting.", []]);
    isBroken = false;
    await agent.resume(runId);
    expect(lastSeen(model).join()).toContain("/good");
  });
});

describe("a reply that cannot be stored", () => {
  function nearlyFull() {
    const store = memoryStore();
    const claim = async (...given) => {
      const held = await store.claim(...given);
      const append = (events, options) =>
        events.some(({ type }) => type === "model.replied")
          ? Promise.reject(new StoreError("unavailable", "The disk is full."))
          : held.append(events, options);
      return { ...held, append };
    };
    return { ...store, claim };
  }

  test("is bought three times for a queued run, each time counted, and then the run has failed", async () => {
    const { agent, model } = scripted(() => ({ text: "Hi.", usage }), { store: nearlyFull() });
    const { runId } = await agent.enqueue("go");
    while ((await agent.store.getRun(runId)).status === "running" && model.requests.length < 9)
      await agent.resume(runId);
    const stored = { status: "failed", reason: { code: "journal" }, usage: { inputTokens: 300 } };
    expect(await agent.store.getRun(runId)).toMatchObject(stored);
    expect(model.requests).toHaveLength(3);
  });

  test("for being 20,000 deep fails a run that nobody would try again", async () => {
    const providerData = Array.from({ length: 20_000 }).reduce((inner) => [inner], []);
    const stream = async () => ({ text: "Hi.", calls: [], finish: "stop", usage, providerData });
    for (const secrets of [() => [], () => ["sk-0123456789"]]) {
      const agent = new Agent({ model: { id: "deep/model", stream, secrets } });
      const { runId, status } = await agent.run("go");
      expect([status, await agent.store.getRun(runId)]).toMatchObject(["failed", { status: "failed", usage }]);
    }
  });
});

describe("the model is told the time", () => {
  const at = (time) => vi.useFakeTimers({ toFake: ["Date"], now: new Date(time) });

  test.each([
    [{ timeZone: "Asia/Shanghai" }, {}, "Tuesday, 2026-03-03. It is 07:00 Asia/Shanghai (UTC+08:00)."],
    [
      { timeZone: "Asia/Shanghai" },
      { timeZone: "America/St_Johns" },
      "Monday, 2026-03-02. It is 19:30 America/St_Johns (UTC-03:30).",
    ],
    [{}, { timeZone: "UTC" }, "Monday, 2026-03-02. It is 23:00 UTC (UTC+00:00)."],
  ])("in the zone of the agent %o or the run %o", async (own, given, told) => {
    at("2026-03-02T23:00Z");
    const { agent, model } = scripted(["好"], own);
    await agent.run("明天", given);
    expect(lastSeen(model)).toEqual([`明天\n(Today is ${told})`]);
  });

  test.each(["Beijing", "", 8])("and %o is refused as a zone", async (timeZone) => {
    expect(() => new Agent({ timeZone })).toThrow(/IANA/);
    await expect(scripted([]).agent.run("go", { timeZone })).rejects.toThrow(/IANA/);
  });

  test("again after a wait, behind all that was sent before, and examples stay the same all day", async () => {
    at("2026-03-02T15:00Z");
    const examples = [{ task: "Hi", calls: [], answer: "Hello." }];
    const script = [call("pay"), call("look"), "Paid."];
    const { agent, model } = scripted(script, { tools: [...tools, spy("pay", "write")], examples });
    const { runId } = await agent.run("go", { timeZone: "Asia/Shanghai" });
    at("2026-03-03T01:30Z");
    await agent.resume(runId, { decisions: { 1.1: { type: "approve" } } });
    const [first, second] = model.requests;
    expect([second.instructions, second.messages.slice(0, 3)]).toEqual([first.instructions, first.messages]);
    expect(lastSeen(model)[0]).toBe("Hi\n(Today is Monday, 2026-03-02.)");
    const told = lastSeen(model).filter((text) => text.includes("It is now"));
    expect(told).toEqual([expect.stringContaining("Tuesday, 2026-03-03, 09:30 Asia/Shanghai")]);
    expect(model.requests.every(isValidHistory)).toBe(true);
    await expectInspectable(agent, runId, model);
  });
});
