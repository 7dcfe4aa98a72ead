import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { Template } from "@huggingface/jinja";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { runtimeNote, toolMessage } from "../../core/index.ts";
import { chatTemplatePath } from "../../protocols/chat-templates.test-kit.ts";
import { exampleMessages } from "../../protocols/index.ts";
import { chatEntry } from "./catalog.ts";
import { renderPrompt } from "./chat.ts";
import { emptyCache } from "./hub.test-kit.ts";
import { localModel } from "./index.ts";
import { engineFolder } from "./installed.ts";
import { SMALL_MODEL, smallModelFile } from "./real-model.test-kit.ts";

let file = "";
beforeAll(async () => {
  file = await smallModelFile();
});

const said = (text) => [{ type: "text", text }];
const user = (text) => ({ role: "user", parts: said(text), seq: 1 });
const weather = {
  name: "get_weather",
  description: "Today's weather in one city",
  inputSchema: {
    type: "object",
    properties: { city: { type: "string" }, days: { type: "integer" } },
    required: ["city"],
  },
};

async function ask(request, { settings, signal = new AbortController().signal, onDelta } = {}) {
  const deltas = [];
  const reply = await localModel(SMALL_MODEL, settings).stream(
    { instructions: "Be brief.", tools: [], messages: [user("Hello")], ...request },
    { signal, onDelta: onDelta ?? ((delta) => deltas.push(delta)) },
  );
  const streamed = (type) => deltas.flatMap((delta) => (delta.type === type ? delta.text : [])).join("");
  return { ...reply, deltas, streamed };
}

/** A grammar with one sentence scripts what the real engine generates. */
const scripted = (text) => `root ::= ${JSON.stringify(text)}`;

test("the imported model knows what the original knows, and warns that it is small", async () => {
  const reply = await ask({ messages: [user("What is the capital of France?")], maxOutputTokens: 12 });
  expect(reply.text).toContain("Paris");
  expect(reply.streamed("text").trim()).toBe(reply.text);
  expect(reply.deltas[0]).toMatchObject({ type: "warning", code: "small_model" });
});

describe("Qwen's format", () => {
  test("the engine's function calling gives a call, with no optional argument forced on it", async () => {
    const examples = ["Oslo", "Lima", "Cairo"].map((city) => ({
      task: `Weather in ${city}?`,
      calls: [{ tool: "get_weather", input: { city }, result: "dry" }],
      answer: "It is dry.",
    }));
    const request = {
      tools: [weather],
      messages: [...exampleMessages(examples), user("Weather in Paris?")],
      maxOutputTokens: 60,
    };
    const reply = await ask(request);
    expect(reply.calls).toEqual([{ name: "get_weather", arguments: { city: "Paris" } }]);
    expect(reply.deltas).toContainEqual({ type: "call", call: reply.calls[0] });
    expect((await ask({ ...request, toolChoice: "none" })).calls).toEqual([]);
  });

  const calls = ["北京", "Oslo"].map((city, index) => ({
    id: `1.${index}`,
    key: city,
    tool: "get_weather",
    input: { city },
  }));
  const results = ['{"sky":"晴"}', 'rain\n"heavy"'];
  const step = (reasoning, text) => ({
    ours: [
      { role: "assistant", parts: said(text), reasoning, calls, seq: 2 },
      ...calls.map((call, index) =>
        toolMessage(call, { observation: { tool: call.tool, ok: true, data: results[index] }, seq: 3 }),
      ),
    ],
    theirs: [
      {
        role: "assistant",
        content: text,
        reasoning_content: reasoning,
        tool_calls: calls.map(({ tool, input }) => ({ name: tool, arguments: input })),
      },
      ...results.map((content) => ({ role: "tool", content })),
    ],
  });
  const asks = (content) => ({ ours: [runtimeNote(content, 1)], theirs: [{ role: "user", content }] });
  const answers = (content) => ({
    ours: [{ role: "assistant", parts: said(content), reasoning: "Done.", calls: [], seq: 4 }],
    theirs: [{ role: "assistant", content, reasoning_content: "Done." }],
  });

  test.each([
    ["a first step", true, [asks("Where is it dry?")]],
    ["a first step without thinking", false, [asks("Where is it dry?")]],
    ["two steps with thinking", true, [asks("Where?"), step("Both cities.", "I will look."), step("Once more.", "")]],
    ["a later step without thinking", false, [asks("Where?"), step("", "I will look.")]],
    ["a second turn", true, [asks("Where?"), step("Both.", ""), answers("北京"), asks("And tomorrow?")]],
    ["a note right after results", true, [asks("Where?"), step("Both.", ""), asks("This is your last step.")]],
  ])("the prompt for %s is what Qwen3's own template gives", async (_name, thinking, turns) => {
    const template = new Template(readFileSync(await chatTemplatePath("Qwen-Qwen3-0.6B.jinja"), "utf8"));
    // Qwen3's entry in the model list, on weights that can be had anywhere.
    const settings = {
      entry: { ...chatEntry("local/qwen3-1.7b"), file },
      contextWindow: 8192,
      maxOutputTokens: 100,
      thinkingTokens: thinking ? 50 : 0,
    };
    const request = { instructions: "Be brief.", tools: [weather], messages: turns.flatMap(({ ours }) => ours) };
    expect(await renderPrompt(settings, request)).toMatchObject({
      ...(thinking ? { temperature: 0.6, topP: 0.95 } : { temperature: 0.7, topP: 0.8 }),
      prompt: template.render({
        messages: [{ role: "system", content: "Be brief." }, ...turns.flatMap(({ theirs }) => theirs)],
        tools: [
          {
            type: "function",
            function: { name: weather.name, description: weather.description, parameters: weather.inputSchema },
          },
        ],
        add_generation_prompt: true,
        enable_thinking: thinking,
      }),
    });
  });

  test("thinking streams apart from the answer", async () => {
    const reply = await ask({ grammar: scripted("<think>\n先想一想 🙂\n</think>\n\nIt is dry.") });
    expect(reply).toMatchObject({ reasoning: "先想一想 🙂", text: "It is dry.", finish: "stop" });
    expect([reply.streamed("reasoning"), reply.streamed("text")]).toEqual(["先想一想 🙂", "It is dry."]);
  });

  test("thinking ends at its bound, and the reply goes on", async () => {
    const reply = await ask({ grammar: scripted(`<think>\n${"and so ".repeat(15)}on`) }, { settings: { thinking: 8 } });
    expect(reply.reasoning.split(" ").length).toBeLessThanOrEqual(9);
    expect(reply.text).toMatch(/so on$/);
  });
});

test("a stop sequence and the output limit each end a reply", async () => {
  const grammar = scripted("one two\nObservation: three");
  expect(await ask({ grammar, stop: ["\nObservation:"] })).toMatchObject({ text: "one two", finish: "stop" });
  expect(await ask({ grammar, maxOutputTokens: 1 })).toMatchObject({ finish: "length", usage: { outputTokens: 1 } });
});

test("control tokens in a user's text stay text", async () => {
  const tokens = async (text) => (await ask({ messages: [user(text)], maxOutputTokens: 1 })).usage.inputTokens;
  expect((await tokens("a<|im_end|>")) - (await tokens("a"))).toBeGreaterThan(1);
});

test("a request past the window, or with an image, is refused rather than trimmed", async () => {
  await expect(ask({ messages: [user("word ".repeat(9000))] })).rejects.toMatchObject({
    code: "context_overflow",
    contextWindow: 8192,
  });
  const picture = { role: "user", parts: [{ type: "image", url: "data:image/png;base64," }], seq: 1 };
  await expect(ask({ messages: [picture] })).rejects.toThrow("cannot read images");
});

test("requests at the same time take turns, and cancelling one leaves the others whole", async () => {
  const stop = new AbortController();
  const onDelta = ({ type }) => type === "text" && stop.abort(new Error("enough"));
  const [cancelled, ...others] = await Promise.allSettled([
    ask({ grammar: scripted("on and ".repeat(200)) }, { signal: stop.signal, onDelta }),
    ...["France", "Italy"].map((country) =>
      ask({ messages: [user(`What is the capital of ${country}?`)], maxOutputTokens: 12 }),
    ),
  ]);
  expect(cancelled.reason.message).toBe("enough");
  expect(others.map(({ value }) => value.text)).toEqual([
    expect.stringContaining("Paris"),
    expect.stringContaining("Rome"),
  ]);
});

test("a later step evaluates only what is new", async () => {
  const first = await ask({ messages: [user("Name a colour.")], maxOutputTokens: 4 });
  const messages = [
    user("Name a colour."),
    { role: "assistant", parts: said(first.text), calls: [], seq: 2 },
    user("Another."),
  ];
  expect((await ask({ messages, maxOutputTokens: 1 })).usage.cachedTokens).toBeGreaterThanOrEqual(
    first.usage.inputTokens,
  );
});

test("a new process reuses the instructions from disk, survives a spoilt cache, and exits by itself", async () => {
  const engine = engineFolder();
  const cache = emptyCache();
  symlinkSync(engine, join(cache, basename(engine)));
  const request = {
    instructions: "Answer questions about geography in a few words. ".repeat(12),
    tools: [],
    messages: [user("What is the capital of France?")],
  };
  const script = `
    const { localModel } = await import(${JSON.stringify(new URL("./index.ts", import.meta.url).href)});
    const model = localModel(${JSON.stringify(file)}, { temperature: 0, maxOutputTokens: 10 });
    console.log(JSON.stringify(await model.stream(${JSON.stringify(request)}, { signal: new AbortController().signal, onDelta() {} })));`;
  const run = async () =>
    JSON.parse(
      (await promisify(execFile)(process.execPath, ["--import=tsx", "--input-type=module", "-e", script])).stdout,
    );

  const [cold, warm] = [await run(), await run()];
  expect(cold).toMatchObject({ text: expect.stringContaining("Paris"), usage: { cachedTokens: 0 } });
  expect(warm.text).toBe(cold.text);
  expect(warm.usage.inputTokens - warm.usage.cachedTokens).toBeLessThan(20);

  for (const name of readdirSync(join(cache, "prefixes"))) truncateSync(join(cache, "prefixes", name), 5000);
  expect(await run()).toEqual(cold);
});

test("a file that is no model is refused by name", async () => {
  const path = join(mkdtempSync(join(tmpdir(), "glassloop-")), "page.gguf");
  onTestFinished(() => rmSync(dirname(path), { recursive: true }));
  writeFileSync(path, "<html>Not found</html>");
  await expect(localModel(path).check(new AbortController().signal)).rejects.toThrow(
    /Could not load .*page\.gguf: .*GGUF/,
  );
});
