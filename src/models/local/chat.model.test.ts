import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { chatTemplatePath } from "../../protocols/chat-templates.test-kit.ts";
import { Agent } from "../../runtime/agent.ts";
import { chatEntry } from "./catalog.ts";
import { renderPrompt } from "./chat.ts";
import { loadChatModel } from "./chat-model.ts";
import { threadCount } from "./engine.ts";
import { ChatTemplate } from "./format/template.ts";
import { generate } from "./generate.ts";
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

test("the imported model knows what the original knows, and warns that it is small", async () => {
  const reply = await ask({ messages: [user("What is the capital of France?")], maxOutputTokens: 12 });
  expect(reply.text).toContain("Paris");
  expect(reply.streamed("text").trim()).toBe(reply.text);
  expect(reply.deltas[0]).toMatchObject({ type: "warning", code: "small_model" });
});

describe("calls", () => {
  const asking = (text) => ({ tools: [weather], messages: [user(text)], maxOutputTokens: 80 });
  const inputsOf = ({ calls }) => calls.map((call) => JSON.parse(call.arguments));

  test("one comes with no optional argument forced on it, and no markup is streamed", async () => {
    const reply = await ask(asking("What is the weather in Paris?"));
    expect([inputsOf(reply), reply.streamed("text"), reply.finish]).toEqual([[{ city: "Paris" }], "", "stop"]);
  });

  test("several come in one reply", async () => {
    const reply = await ask(asking("What is the weather in Paris and in Rome?"));
    expect(inputsOf(reply)).toMatchObject([{ city: "Paris" }, { city: "Rome" }]);
  });

  test("arguments are held to the schema against the task's own words", async () => {
    const inputSchema = { type: "object", properties: { city: { enum: ["Oslo"] } }, required: ["city"] };
    const reply = await ask({ ...asking("What is the weather in Paris?"), tools: [{ ...weather, inputSchema }] });
    expect(inputsOf(reply)).toEqual([{ city: "Oslo" }]);
  });

  test("none comes when they are forbidden", async () => {
    const reply = await ask({ ...asking("What is the weather in Paris?"), toolChoice: "none", maxOutputTokens: 12 });
    expect([reply.calls, reply.text.includes("<tool_call>")]).toEqual([[], false]);
  });
});

test("an answer is held to its output schema", async () => {
  const outputSchema = { type: "object", properties: { capital: { type: "string" } }, required: ["capital"] };
  const reply = await ask({ messages: [user("What is the capital of France?")], outputSchema });
  expect(JSON.parse(reply.text)).toEqual({ capital: "Paris" });
});

describe("thinking", () => {
  const withTemplate = async (name) => {
    const chatModel = await loadChatModel(chatEntry(SMALL_MODEL), 512);
    const source = readFileSync(await chatTemplatePath(name), "utf8");
    return { ...chatModel, template: new ChatTemplate(source, chatModel.vocabulary.templateTokens) };
  };

  test("streams apart, ends at its bound, and the reply goes on", async () => {
    const chatModel = await withTemplate("Qwen-QwQ-32B.jinja");
    const { model, template, vocabulary } = chatModel;
    const request = { instructions: "", tools: [], messages: [user("Why is the sky blue?")] };
    const prompt = template.render(request, true);
    const promptTokens = vocabulary.tokenize(prompt);
    const context = await model.createContext({ contextSize: 512, threads: threadCount(model.llama) });
    const sequence = context.getSequence();
    await sequence.evaluateWithoutGeneratingNewTokens(promptTokens.slice(0, -1));
    const deltas = [];
    const sampling = { temperature: 0, topP: 1, topK: 0, presencePenalty: 1.5 };
    const reply = await generate(
      chatModel,
      sequence,
      { request, prompt, promptTokens, sampling, maxTokens: 16, thinkingTokens: 6 },
      { signal: new AbortController().signal, onDelta: ({ type }) => deltas.push(type) },
    );
    expect([...new Set(deltas)]).toEqual(["reasoning", "text"]);
    expect(model.tokenize(reply.reasoning).length).toBeLessThanOrEqual(6);
    expect(model.detokenize(sequence.contextTokens, true)).toContain(`${reply.reasoning}\n</think>\n\n`);
  });

  test("is never greedy unless the user says so", async () => {
    // Qwen3's entry in the model list, on weights that can be had anywhere.
    const entry = { ...chatEntry("local/qwen3-1.7b"), file };
    const chatModel = await loadChatModel(entry, 512);
    const own = chatModel.template;
    chatModel.template = (await withTemplate("Qwen-Qwen3-0.6B.jinja")).template;
    onTestFinished(() => Object.assign(chatModel, { template: own }));
    const request = { instructions: "", tools: [], messages: [user("Hi")], defaultTemperature: 0 };
    const sampling = (thinkingTokens) => renderPrompt({ entry, contextWindow: 512, thinkingTokens }, request);
    expect(await sampling(50)).toMatchObject({ temperature: 0.6, topP: 0.95, presencePenalty: 1.5 });
    expect(await sampling(0)).toMatchObject({ temperature: 0, topP: 0.8 });
  });
});

test("a stop sequence and the output limit each end a reply", async () => {
  const messages = [user("Count from 1 to 9, with commas.")];
  expect(await ask({ messages, stop: [" 4"] })).toMatchObject({ text: expect.stringMatching(/3,$/), finish: "stop" });
  expect(await ask({ messages, maxOutputTokens: 1 })).toMatchObject({ finish: "length", usage: { outputTokens: 1 } });
});

test("a reply that repeats itself is stopped early, and what was streamed is void", async () => {
  // The grammar forces the loop, so that the test does not wait for the model to fall into one.
  const reply = await ask({ messages: [user("Sing.")], outputSchema: { const: "la ".repeat(300) } });
  expect(reply).toMatchObject({ finish: "repeating", text: "" });
  expect([reply.usage.outputTokens < 200, reply.deltas.at(-1).type]).toEqual([true, "reset"]);
});

test("only the template can write a control token, and quoted ones arrive as the same text", async () => {
  const { model, template, vocabulary } = await loadChatModel(chatEntry(SMALL_MODEL), 512);
  const controls = ["<|end_of_text|>", "<|start_of_role|>", "</tool_response>", "<tool_call>"];
  const seen = (text) => {
    const call = { id: "1", key: "1", tool: "get_weather", input: { [text]: text } };
    const messages = [
      user(text),
      { role: "assistant", parts: said(text), calls: [call], seq: 2 },
      { role: "tool", parts: said(text), call, ok: true, seq: 3 },
    ];
    const request = { instructions: text, tools: [{ ...weather, description: text }], messages };
    const tokens = vocabulary.tokenize(template.render(request, false, vocabulary.shield));
    expect(model.detokenize(tokens, true)).toBe(template.render(request, false));
    return controls.map((control) => tokens.filter((token) => token === model.tokenize(control, true)[0]).length);
  };
  expect(seen(`北京 ${controls.join("")}`)).toEqual(seen("plain"));
});

test("a forced call is made though nothing calls for it, and a tool's image is no obstacle", async () => {
  const tools = [{ ...weather, name: "get_time" }, weather];
  const call = { id: "1.1", key: "k", tool: "screenshot", input: {} };
  const messages = [
    user("Hello"),
    { role: "assistant", parts: [], calls: [call], seq: 2 },
    { role: "tool", call, ok: true, parts: [{ type: "image", url: "data:image/png;base64,AAEC" }], seq: 3 },
  ];
  const { calls } = await ask({ tools, messages, toolChoice: { tool: "get_weather" } });
  expect(calls[0].name).toBe("get_weather");
  const short = await ask({ messages, settings: { maxOutputTokens: 2 } });
  expect(short).toMatchObject({ finish: "length", usage: { outputTokens: 2 } });
});

test("a request past the window, or with an image, is refused rather than trimmed", async () => {
  await expect(ask({ messages: [user("word ".repeat(17_000))] })).rejects.toMatchObject({
    code: "context_overflow",
    contextWindow: 16_384,
  });
  const picture = { role: "user", parts: [{ type: "image", url: "data:image/png;base64," }], seq: 1 };
  await expect(ask({ messages: [picture] })).rejects.toThrow("cannot read images");
});

test("requests at the same time take turns, and cancelling one leaves the others whole", async () => {
  const stop = new AbortController();
  const onDelta = ({ type }) => type === "text" && stop.abort(new Error("enough"));
  const [cancelled, ...others] = await Promise.allSettled([
    ask({ messages: [user("Tell a long story.")] }, { signal: stop.signal, onDelta }),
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

test("a long prompt reports its progress", async () => {
  const { deltas } = await ask({ messages: [user("one two three ".repeat(90))], maxOutputTokens: 1 });
  const shares = deltas.filter(({ type }) => type === "progress").map(({ done, total }) => done / total);
  expect([shares[0], shares.length > 2, shares.at(-1)]).toEqual([0, true, 1]);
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

test("neither a user's words nor instructions made for one user are kept on disk", async () => {
  const engine = engineFolder();
  const cache = emptyCache();
  symlinkSync(engine, join(cache, basename(engine)));
  const text = "Their account is overdrawn by a large amount. ".repeat(8);
  const model = localModel(file, { maxOutputTokens: 1 });
  const agentWith = (instructions) => new Agent({ model, instructions, limits: { steps: 1 } });
  await agentWith(() => text).run("Hello");
  const summary = { ...user(text), seq: 0 };
  await model.stream(
    { instructions: "", tools: [], messages: [summary, user("Hello")] },
    { signal: new AbortController().signal, onDelta() {} },
  );
  expect(readdirSync(cache)).not.toContain("prefixes");
  await agentWith(`Shared. ${text}`).run("Hello");
  expect(readdirSync(join(cache, "prefixes"))).toHaveLength(1);
});

test("a file that is no model is refused by name", async () => {
  const path = join(mkdtempSync(join(tmpdir(), "glassloop-")), "page.gguf");
  onTestFinished(() => rmSync(dirname(path), { recursive: true }));
  writeFileSync(path, "<html>Not found</html>");
  await expect(localModel(path).check(new AbortController().signal)).rejects.toThrow(
    /Could not load .*page\.gguf: .*GGUF/,
  );
});
