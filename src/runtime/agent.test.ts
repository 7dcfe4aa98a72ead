import { describe, expect, expectTypeOf, test, vi } from "vitest";
import { z } from "zod";
import { foldAll, phaseOf } from "../core/index.ts";
import { Agent, ToolError, template, tool, toolResult } from "../index.ts";
import { scriptedModel } from "../testing/index.ts";
import { call, eventsOf, forever, gate, isValidHistory, lastSeen, scripted, spy } from "./agent.test-kit.ts";

describe("a run", () => {
  test("reasons, acts, observes and answers, and its journal tells it all", async () => {
    const weather = spy("weather", "read", { run: ({ text }) => ({ city: text, sky: "晴" }) });
    const { agent, model } = scripted([{ text: "先查天气", calls: [call("weather", "北京")] }, "北京晴"], {
      tools: [weather],
    });
    const result = await agent.run("北京天气？");

    expect(result).toMatchObject({ status: "completed", output: "北京晴", pending: [] });
    expect(result.steps[0]).toMatchObject({
      thought: "先查天气",
      calls: [{ id: "1.1", tool: "weather", input: { text: "北京" } }],
      observations: [{ tool: "weather", ok: true, data: { city: "北京", sky: "晴" } }],
    });
    expect(lastSeen(model).at(-1)).toContain('{"city":"北京","sky":"晴"}');
    const events = await agent.store.readRun(result.runId);
    expect(events.map(({ type }) => type).join(" ")).toBe(
      "run.started agent.configured step.started model.requested model.replied tool.checked tool.started " +
        "tool.finished step.started model.requested model.replied run.finished",
    );
    const phases = events.map((_, index) => phaseOf(foldAll(events.slice(0, index + 1))));
    expect(phases.filter((phase, index) => phase !== phases[index - 1]).join(" ")).toBe(
      "idle reasoning acting observing reasoning observing final",
    );
    expect(await agent.result(result.runId)).toEqual(result);
  });

  test("streams the stored events in order, and deltas that are never stored", async () => {
    const { agent } = scripted([{ reasoning: "let me think it over", text: "the answer is forty-two" }]);
    const stream = agent.stream("?");
    const events = [];
    for await (const event of stream) events.push(event);
    const textOf = (type) => events.flatMap((event) => (event.type === type ? event.text : [])).join("");
    expect(textOf("text.streamed")).toBe("the answer is forty-two");
    expect(textOf("reasoning.streamed")).toBe("let me think it over");
    expect(events.filter((event) => "seq" in event)).toEqual(await agent.store.readRun((await stream.result).runId));
  });

  test("shares history with its thread, and each request extends the one before", async () => {
    const { agent, model } = scripted(["hello Ann", "Ann"]);
    const { threadId } = await agent.run("I am Ann");
    const second = await agent.run("Who am I?", { threadId });
    expect(model.requests[1].messages.slice(0, 1)).toEqual(model.requests[0].messages);
    expect(lastSeen(model)).toEqual([
      expect.stringContaining("I am Ann"),
      "hello Ann",
      expect.stringContaining("Who am I?"),
    ]);
    expect(await eventsOf(agent, second.runId, "agent.configured")).toEqual([]);
  });

  test("tells the date with the task, never in the instructions", async () => {
    vi.useFakeTimers({ toFake: ["Date"], now: new Date(2031, 2, 4, 23, 30) });
    const { agent, model } = scripted(["ok"]);
    await agent.run("hi").finally(() => vi.useRealTimers());
    expect(lastSeen(model)[0]).toContain("Tuesday, 2031-03-04");
    expect(model.requests[0].instructions).not.toContain("2031");
  });

  test("gives tools its context, which the model never sees", async () => {
    const whoami = spy("whoami", "read", { run: (_, { context, userId }) => `${userId} ${context.tenant.length}` });
    const { agent, model } = scripted([call("whoami"), "ok"], { tools: [whoami] });
    const result = await agent.run("?", { userId: "ann", context: { tenant: "acme-corp" } });
    expect(result.steps[0].observations[0].data).toBe("ann 9");
    expect(JSON.stringify(model.requests)).not.toContain("acme-corp");
  });

  test("shows worked examples as earlier turns that are not history", async () => {
    const examples = [
      { task: "Lima?", calls: [{ tool: "a", input: { text: "Lima" }, result: "fog" }], answer: "Fog." },
    ];
    const tools = [spy("a", "read"), spy("b", "read", { requires: ["a"] })];
    const { agent, model } = scripted([call("b"), "ok"], { tools, examples });
    const result = await agent.run("Oslo?");
    expect(model.requests[0].messages.map(({ role }) => role)).toEqual([
      "user",
      "assistant",
      "tool",
      "assistant",
      "user",
    ]);
    expect(result.steps[0].observations[0].code).toBe("out_of_order");
  });

  test("with an embedder, shows only the examples nearest to the task", async () => {
    const examples = ["aaa", "aab", "abb", "bbb", "bbbb"].map((task) => ({ task, calls: [], answer: "ok" }));
    const vector = (text) => Float32Array.from(["a", "b"], (letter) => (text.split(letter).length - 1) / text.length);
    const embedder = { id: "letters", embed: async (texts) => texts.map(vector) };
    const { agent } = scripted(["ok"], { examples, embedder });
    const [chosen] = await eventsOf(agent, (await agent.run("aaaa")).runId, "examples.chosen");
    expect(chosen.examples.map(({ task }) => task)).toEqual(["abb", "aab", "aaa"]);
  });
});

describe("a call that goes wrong becomes an observation, and the run goes on", () => {
  const tools = [
    spy("fine", "read"),
    spy("throws", "read", { run: () => Promise.reject(new Error("fetch failed", { cause: new Error("ECONNRESET") })) }),
    spy("advises", "read", {
      run: () => Promise.reject(new ToolError("No such city.", { hint: "Try its English name." })),
    }),
    spy("hangs", "read", { timeoutMs: 10, run: forever }),
    spy("lies", "read", { output: z.object({ celsius: z.number() }), run: () => ({ celsius: "warm" }) }),
    spy("circular", "read", { run: () => ((self) => Object.assign(self, { self }))({}) }),
    tool({
      name: "plain",
      description: "",
      effect: "read",
      input: { type: "object", properties: { 天数: { type: "integer" } }, required: ["天数"] },
      run: () => "ran",
    }),
  ];
  test.each([
    [call("nope"), "unknown_tool", /no tool named "nope".*fine, throws, advises/s],
    [{ tool: "fine", input: { text: [1] } }, "invalid_input", /text: .*expected string/],
    [{ tool: "plain", input: { 天数: "many" } }, "invalid_input", /plain: 天数: .*integer/],
    [{ tool: "fine", input: '{"text":"cut' }, "invalid_input", /Error/],
    [call("throws"), "failed", /fetch failed: ECONNRESET/],
    [call("advises"), "failed", /No such city.*Hint: Try its English name/s],
    [call("hangs"), "timeout", /timed out after 0.01 s/],
    [call("lies"), "invalid_output", /celsius/],
    [call("circular"), "invalid_output", /circular/],
  ])("%j", async (asked, code, shown) => {
    const { agent, model } = scripted([asked, "recovered"], { tools });
    const result = await agent.run("go");
    expect(result).toMatchObject({ status: "completed", output: "recovered" });
    expect(result.steps[0].observations).toMatchObject([{ ok: false, code }]);
    expect(lastSeen(model).at(-1)).toMatch(shown);
  });
});

describe("the calls of one reply", () => {
  test("run in parallel, and their results keep call order", async () => {
    const second = gate();
    const tools = [
      spy("slow", "read", { run: () => second.opened.then(() => "one") }),
      spy("quick", "read", { run: () => second.open() ?? "two" }),
    ];
    const { agent, model } = scripted([{ calls: [call("slow"), call("quick")] }, "ok"], { tools });
    await agent.run("go");
    expect(lastSeen(model).slice(-2)).toEqual([expect.stringContaining("one"), expect.stringContaining("two")]);
  });

  test("write one at a time, in order", async () => {
    const log = [];
    const run = async ({ text }) => {
      log.push(`start ${text}`);
      await new Promise((resolve) => setTimeout(resolve, text === "a" ? 20 : 1));
      log.push(`end ${text}`);
    };
    const { agent } = scripted([{ calls: [call("w", "a"), call("w", "b")] }, "ok"], {
      tools: [spy("w", "write", { approval: "never", run })],
    });
    await agent.run("go");
    expect(log).toEqual(["start a", "end a", "start b", "end b"]);
  });

  test("may end the run with their own result", async () => {
    const direct = spy("direct", "read", { run: () => toolResult("as it is", { returnDirect: true }) });
    const { agent, model } = scripted([call("direct")], { tools: [direct] });
    expect(await agent.run("go")).toMatchObject({ status: "completed", output: "as it is" });
    expect(model.requests).toHaveLength(1);
  });

  test("start while the model still streams if they only read, and run once", async () => {
    const [read, write] = [spy("read", "read"), spy("write", "write", { approval: "never" })];
    const early = [];
    const inner = scriptedModel([
      { calls: [call("read", "a"), call("write", "b"), call("read", "c")], delayMs: 5 },
      "ok",
    ]);
    const model = {
      ...inner,
      stream: (...args) => inner.stream(...args).finally(() => early.push([...read.inputs, ...write.inputs])),
    };
    await new Agent({ model, tools: [read, write] }).run("go");
    expect([early[0], read.inputs, write.inputs]).toEqual([["a"], ["a", "c"], ["b"]]);
  });

  test("lose an early result when the finished reply disagrees", async () => {
    const inner = scriptedModel([{ ...{ calls: [call("read", "final")] }, delayMs: 5 }, "ok"]);
    const stream = (request, options) => {
      if (inner.requests.length === 0)
        options.onDelta({ type: "call", call: { name: "read", arguments: '{"text":"draft"}' } });
      return inner.stream(request, options);
    };
    const read = spy("read", "read");
    const result = await new Agent({ model: { ...inner, stream }, tools: [read] }).run("go");
    expect(read.inputs).toEqual(["draft", "final"]);
    expect(result.steps[0].observations).toMatchObject([{ data: "read did final" }]);
  });
});

describe("cancelling", () => {
  test("aborts every running tool, even one that ignores its signal, and leaves a valid history", async () => {
    const controller = new AbortController();
    const signals = [];
    const run = (_, { signal }) => (signals.push(signal) === 2 && controller.abort()) || forever();
    const tools = [spy("read", "read", { run }), spy("write", "write", { approval: "never", run })];
    // Only children read and write at the same time.
    const both = (_, { call }) => Promise.all(tools.map((each) => call(each, {})));
    const calls = [call("both"), call("write")];
    const { agent, model } = scripted([{ calls }, "ok"], {
      tools: [...tools, spy("both", "read", { uses: tools, run: both })],
    });
    const result = await agent.run("go", { signal: controller.signal });

    expect(result).toMatchObject({ status: "cancelled", reason: { code: "cancelled" } });
    expect(result.steps[0].observations.map(({ code }) => code)).toEqual(["cancelled", "not_run"]);
    const ended = await eventsOf(agent, result.runId, "tool.finished");
    expect(ended.find(({ callId }) => callId === "1.1.2").observation.code).toBe("outcome_unknown");
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, true]);
    await agent.run("again", { threadId: result.threadId });
    expect(isValidHistory(model.requests[1])).toBe(true);
  });

  test("happens when a stream's reader leaves, and aborts the request", async () => {
    const { agent } = scripted([{ text: "word ".repeat(1000), delayMs: 5 }]);
    const stream = agent.stream("go");
    for await (const event of stream) if (event.type === "text.streamed") break;
    expect(await stream.result).toMatchObject({ status: "cancelled", steps: [] });
  });

  test("reaches a live run, and a waiting one, by its id", async () => {
    const started = gate();
    const tools = [
      spy("hang", "read", { run: (_, { runId }) => started.open(runId) ?? forever() }),
      spy("write", "write"),
    ];
    const { agent } = scripted([call("hang"), call("write")], { tools });
    const live = agent.run("go");
    await agent.cancel(await started.opened);
    expect((await live).status).toBe("cancelled");
    const { runId } = await agent.run("go");
    await agent.cancel(runId);
    expect(await agent.result(runId)).toMatchObject({ status: "cancelled", pending: [] });
  });

  test("is not pausing: a paused run finishes its call, and resumes without repeating it", async () => {
    const pause = new AbortController();
    const write = spy("write", "write", { approval: "never", run: () => pause.abort() ?? "done" });
    const { agent } = scripted([call("write", "x"), "ok"], { tools: [write] });
    const { runId, reason } = await agent.run("go", { pause: pause.signal });
    expect([reason.code, (await agent.store.getRun(runId)).status]).toEqual(["paused", "running"]);
    expect([(await agent.resume(runId)).output, write.inputs]).toEqual(["ok", ["x"]]);
  });
});

describe("structured output", () => {
  const output = z.object({ city: z.string(), day: z.iso.date().transform((text) => new Date(text)) });
  const good = '```json\n{"city":"北京","day":"2030-01-02"}\n```';

  test("is typed and validated, works with tools, and is corrected on a mismatch", async () => {
    const { agent, model } = scripted([call("look"), '{"city":7}', good], { output, tools: [spy("look", "read")] });
    const result = await agent.run("go");
    expect(result.output).toEqual({ city: "北京", day: new Date("2030-01-02") });
    expectTypeOf(result.output?.day).toEqualTypeOf<Date | undefined>();
    expect(lastSeen(model).at(-1)).toMatch(/does not fit.*city/);
  });

  test("falls back, marked as such, or fails with the reason", async () => {
    const fallback = { city: "?", day: new Date(0) };
    const { agent, model } = scripted(() => "no JSON here", { output, fallback });
    expect(await agent.run("go")).toMatchObject({ status: "completed", output: fallback, fallback: true });
    expect(model.requests).toHaveLength(3);
    expect(await agent.with({ fallback: undefined }).run("go")).toMatchObject({
      status: "failed",
      reason: { code: "invalid_output" },
    });
  });
});

describe("instructions", () => {
  test("may be a template whose variables are checked", async () => {
    const instructions = template("You serve {{city}}.", ({ context }) => ({ city: context.city }));
    const { agent, model } = scripted(["ok"], { instructions });
    await agent.run("go", { context: { city: "$& 北京" } });
    expect(model.requests[0].instructions).toMatch(/^You serve \$& 北京\./);
    await expect(agent.run("go", { context: {} })).rejects.toThrow("need a value for city");
    expect(() => template("{{a}}", { a: 1, b: 2 })).toThrow("no variable named b");
  });
});

test.each([
  [() => spy("a", undefined), /needs an effect/],
  [() => spy("a", "write", { retry: { times: 1 } }), /only if it is idempotent/],
  [() => spy("a", "read", { input: z.string() }), /must be an object/],
  [() => new Agent({ tools: [spy("a", "read"), spy("a", "read")] }), /Two tools are named a/],
  [() => new Agent({ tools: [spy("a", "read", { requires: ["b"] })] }), /a requires b, which is not/],
  [
    () => new Agent({ tools: [spy("a", "read", { requires: ["b"] }), spy("b", "read", { requires: ["a"] })] }),
    /a → b → a/,
  ],
  [() => new Agent({ limits: { steps: 0 } }), /limits.steps/],
  [() => new Agent({ limit: { steps: 3 } }), /no option limit\. It has: .*limits/],
  [() => new Agent({ limits: { step: 3 } }), /no limit step/],
  [() => scripted([]).agent.run("  "), /task is empty/],
  [() => scripted([]).agent.run("go", { context: 1n }), /must be JSON/],
  [() => scripted([]).agent.resume("nope"), /no run nope/],
  [() => new Agent({ model: scriptedModel([]), limits: { costUsd: 1 } }).run("go"), /No price is known/],
])("misuse throws: %#", async (misuse, message) => {
  await expect(async () => misuse()).rejects.toThrow(message);
});
