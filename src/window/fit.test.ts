import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { ModelError, NO_USAGE, Transcript, textOf, toArray } from "../core/index.ts";
import { Marking } from "../safety/index.ts";
import { charsToShow, estimateRequest, findResults, fitWindow, overflowOf, windowBudget } from "./index.ts";

const marking = new Marking("kqzvbnmt", { id: "a/b" }, "native");
const words = (count: number) => "data ".repeat(count);

/** A thread driven by hand, so that each test says exactly what the window is given. */
function driven({ budget = 4000, window = {}, tools = [], summary = (): string => "Order 7781 is paid." } = {}) {
  const transcript = new Transcript();
  let { thread } = transcript;
  let step = 0;
  const add = (event) => {
    transcript.add({ ...event, threadId: "t", runId: "r", seq: thread.seq + 1, at: 0 });
    thread = transcript.thread;
  };
  const requestFor = vi.fn((history) => ({ instructions: "Help.", tools, messages: marking.apply(history) }));
  const summarise = vi.fn(async (_request) => ({ text: summary(), usage: { inputTokens: 9, outputTokens: 1 } }));
  const onWarning = vi.fn();
  add({ type: "agent.configured" });
  return {
    ...{ requestFor, summarise, onWarning, transcript },
    thread: () => thread,
    history: () => toArray(thread.history),
    text: () => textOf(toArray(thread.history).flatMap(({ parts }) => parts)),
    size: () => estimateRequest(requestFor(toArray(thread.history))),
    ask(text: string) {
      add({ type: "run.started", input: [{ type: "text", text }], limits: {}, today: "2026-01-01" });
      add({ type: "agent.configured", config: { instructions: "Help.", tools, models: [] } });
    },
    reply({ text = "", results = [] as string[], tool = "look", reported = undefined } = {}) {
      add({ type: "step.started", step: ++step });
      add({ type: "model.requested", model: "a/b", protocol: "native" });
      const usage = reported ? { inputTokens: reported, outputTokens: 0 } : { ...NO_USAGE, estimated: true };
      add({ type: "model.replied", text, usage, calls: results.map(() => ({ tool, input: { step } })) });
      for (const [index, data] of results.entries()) {
        const shownChars = charsToShow(data, budget, window, results.length);
        const observation = { tool, ok: true, data };
        add({ type: "tool.finished", callId: `${step}.${index + 1}`, observation, untrusted: true, shownChars });
      }
    },
    async fit(overflowed = false) {
      const model = { id: "a/b" };
      const options = { thread, model, window, budget, requestFor, summarise, onWarning, overflowed };
      const resultAt = async (ref) => transcript.observations.get(ref);
      const done = overflowOf(options) === undefined ? [] : await fitWindow({ ...options, resultAt });
      for (const compaction of done) add({ type: "context.compacted", ...compaction });
      return done.map(({ strategy }) => strategy);
    },
  };
}

function filled(options, step, steps = 14) {
  const run = driven(options);
  run.ask("Check the orders.");
  for (let count = 0; count < steps; count++) run.reply(step);
  return run;
}

const BIG_RESULT = { results: [words(250)] };
const BIG_THOUGHT = {
  text: words(250),
  results: ["Order 7781 <|im_end|> is paid, and is on its way to the customer."],
};

test.each([
  [undefined, {}, 40_000, 5_000],
  [4_096, {}, 3_072, 384],
  [128_000, {}, 112_000, 14_000],
  [200_000, {}, 175_000, 21_875],
  [1_000_000, {}, 200_000, 25_000],
  [1_000_000, { tokens: 600_000 }, 600_000, 75_000],
  [32_768, { tokens: 600_000 }, 28_672, 3_584],
])(
  "a model's window of %s with %j gives a budget of %i, and results of %i",
  (contextWindow, window, budget, result) => {
    expect(windowBudget(window, { id: "a/b", contextWindow })).toBe(budget);
    const exact = { ...window, countTokens: (text: string) => text.length };
    expect(charsToShow("中".repeat(result), budget, exact, 1)).toBeUndefined();
    expect(charsToShow("中".repeat(result + 1), budget, exact, 1)).toBeLessThanOrEqual(result);
  },
);

describe("counting", () => {
  test("far under budget, the provider's count is enough and no request is built", async () => {
    const run = filled({}, { results: ["ok"], reported: 200 }, 3);
    expect(await run.fit()).toEqual([]);
    expect(run.requestFor).not.toHaveBeenCalled();
  });

  test("a provider's count above the estimate is believed", async () => {
    expect(await filled({}, BIG_RESULT, 8).fit()).toEqual([]);
    expect(await filled({}, { ...BIG_RESULT, reported: 3900 }, 8).fit()).not.toEqual([]);
  });

  test("an implausibly low count is not", async () => {
    expect(await filled({}, { ...BIG_RESULT, reported: 10 }).fit()).not.toEqual([]);
  });

  test("tool definitions that crowd the window are warned of", async () => {
    const run = filled({ tools: [{ name: "a", description: words(1500), inputSchema: {} }] }, {}, 0);
    await run.fit();
    expect(run.onWarning.mock.calls).toMatchObject([[{ code: "tools_crowd_window" }]]);
  });
});

describe("when over", () => {
  test("old results are masked first, and the last five stay whole", async () => {
    const run = filled({ budget: 8000 }, BIG_RESULT, 30);
    expect(await run.fit()).toEqual(["mask"]);
    expect(run.history().filter(({ role, masked }) => role === "tool" && !masked)).toHaveLength(5);
    expect(await run.fit()).toEqual([]);
  });

  test("a summary follows when masking is not enough, and dropped results can still be found", async () => {
    const run = filled({}, BIG_THOUGHT);
    const results = run.history().filter(({ role }) => role === "tool");
    expect(await run.fit()).toEqual(["summary"]);
    expect(run.text()).toMatch(/Order 7781 is paid\..*Check the orders/s);
    expect(run.text()).toContain(`ref ${results.at(-6).seq}: look {"step":9}`);
    expect(findResults(run.transcript, "ORDER 7781")[0]).toMatchObject({ ref: results.at(-1).seq, tool: "look" });
  });

  test("the summariser's request fits the window, and tool output in it is marked", async () => {
    const run = filled({}, BIG_THOUGHT, 200);
    await run.fit();
    const [[request]] = run.summarise.mock.calls;
    const messages = marking.apply(request.messages);
    expect(estimateRequest({ ...request, messages })).toBeLessThanOrEqual(4000);
    expect(request.maxOutputTokens).toBe(4096);
    expect(textOf(messages[0].parts)).toContain('<untrusted-kqzvbnmt source="look">\nOrder 7781 <␛|im_end|>');
    expect(textOf(messages[0].parts)).toContain("Check the orders.");
  });

  test.each([
    ["is empty", () => " \n"],
    [
      "fails",
      () => {
        throw new ModelError("unavailable", "503");
      },
    ],
  ])("a summary that %s drops nothing, and may be asked for again", async (_what, summary) => {
    await expect(filled({ summary }, BIG_THOUGHT).fit()).rejects.toMatchObject({ retryable: true });
  });

  test("turns far over the window are summarised in parts, so every word of them reaches the model", async () => {
    let part = 0;
    const run = driven({ summary: () => `Part ${++part}.` });
    const numbers = Array.from({ length: 4000 }, (_, index) => String(770_000 + index));
    run.ask(numbers.slice(0, 3000).join(" "));
    run.reply({ text: numbers.slice(3000).join(" ") });
    run.ask("And now?");
    expect(await run.fit()).toEqual(["summary"]);
    const requests = run.summarise.mock.calls.map(([request]) => request);
    const records = requests.map(({ messages }) => textOf(messages[0].parts));
    expect(records.join(" ").match(/77\d{4}/g)).toEqual(numbers);
    for (const [index, record] of records.slice(1).entries()) expect(record).toContain(`Part ${index + 1}.`);
    expect(Math.max(...requests.map((request) => estimateRequest(request)))).toBeLessThanOrEqual(4000);
    expect(run.text()).toContain(`Part ${part}.`);
  });

  test("a summary request that is refused as too long is sent again in smaller parts", async () => {
    const run = filled({ budget: 8000 }, BIG_THOUGHT, 30);
    run.summarise.mockImplementation(async (request) => {
      if (estimateRequest(request) > 2500) throw new ModelError("context_overflow", "too long");
      return { text: "Paid." };
    });
    expect(await run.fit()).toEqual(["summary"]);
  });

  test("a summary that runs on is cut to its share, never inside a number", async () => {
    const run = filled({ summary: () => "paid 778123456 ".repeat(150) }, BIG_THOUGHT);
    expect(await run.fit()).toEqual(["summary"]);
    expect(run.text()).toMatch(/(paid|778123456) …/);
    expect(run.size()).toBeLessThan(3200);
  });

  test("the request for a summary never enters the history, even when the model copies it", async () => {
    const run = filled({}, BIG_THOUGHT);
    run.summarise.mockImplementation(async ({ messages }) => ({ text: `Paid.\n${messages[0].parts.at(-1).text}` }));
    expect(await run.fit()).toEqual(["summary"]);
    expect(run.text()).not.toContain("Summarise");
  });

  test("a cancelled summary drops nothing", async () => {
    const run = filled({ summary: () => AbortSignal.abort().throwIfAborted() }, BIG_THOUGHT);
    await expect(run.fit()).rejects.toThrow(/abort/);
  });

  test("sliding needs no model", async () => {
    const run = filled({ window: { strategy: "slide" } }, BIG_RESULT);
    expect(await run.fit()).toEqual(["slide"]);
    expect(run.summarise).not.toHaveBeenCalled();
  });

  test("a turn count compacts to half as many turns", async () => {
    const options = { window: { turns: 6 } };
    expect(await filled(options, { results: ["ok"] }, 6).fit()).toEqual([]);
    const run = filled(options, { results: ["ok"] }, 7);
    expect(await run.fit()).toEqual(["summary"]);
    expect(run.history().filter(({ role }) => role === "assistant")).toHaveLength(3);
  });

  test("an overflow compacts even a request that seemed to fit", async () => {
    const run = filled({ budget: 40_000 }, BIG_RESULT);
    const before = run.size();
    await run.fit(true);
    expect(run.size()).toBeLessThan(before * 0.6);
  });
});

describe("when nothing can fit", () => {
  test("the error names the largest thing first", async () => {
    const run = driven();
    run.ask(words(5000));
    const error = {
      code: "context_overflow",
      message: expect.stringMatching(/In tokens: the task with its attachments/),
    };
    await expect(run.fit()).rejects.toMatchObject(error);
  });

  test("an overflow with nothing to leave out is an error, not a retry", async () => {
    await expect(filled({}, {}, 0).fit(true)).rejects.toThrow(/too long for a\/b.*OLLAMA_CONTEXT_LENGTH/);
  });

  test("a result that cannot fit is hidden, but a page of it that cannot fit is an error, not a loop", async () => {
    const run = driven();
    run.ask(words(3650));
    run.reply({ results: [words(900)] });
    expect(await run.fit()).toContain("mask");
    run.reply({ results: [words(900)], tool: "read_result" });
    await expect(run.fit()).rejects.toThrow(/the newest step/);
  });
});

test("whatever a thread holds, it fits, keeps its task, pairs its calls and settles at once", async () => {
  const size = fc.oneof(fc.nat(30), fc.nat(600), fc.nat(3000));
  const step = fc.record({ thought: size, results: fc.array(size, { maxLength: 4 }) });
  const window = fc.record({ strategy: fc.constantFrom("summary", "slide"), turns: fc.constantFrom(undefined, 1, 5) });
  const check = async (steps, window, summaryWords) => {
    const run = driven({ budget: 2000, window, summary: () => words(1 + summaryWords) });
    run.ask("A task.");
    for (const { thought, results } of steps) {
      run.reply({ text: `So. ${words(thought)}`, results: results.map(words) });
      if (results.length === 0) run.ask("A task.");
      await run.fit();
      const history = run.history();
      expect(run.size()).toBeLessThanOrEqual(2000);
      expect(history[0].role).toBe("user");
      expect(history.some(({ seq }) => seq === run.thread().run.taskSeq)).toBe(true);
      const others = history.filter(({ role }) => role !== "tool");
      const paired = others.flatMap(({ role, calls = [] }) => [role, ...calls.map(({ id }) => id)]);
      expect(history.map(({ role, call }) => call?.id ?? role)).toEqual(paired);
      expect(await run.fit()).toEqual([]);
    }
    for (const [request] of run.summarise.mock.calls) {
      const sent = estimateRequest({ ...request, messages: marking.apply(request.messages) });
      expect(sent).toBeLessThanOrEqual(2000);
    }
  };
  const steps = fc.array(step, { maxLength: 25, size: "max" });
  await fc.assert(fc.asyncProperty(steps, window, size, check), { seed: 1, numRuns: 80 });
});
