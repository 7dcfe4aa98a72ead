import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { describe, expect, test } from "vitest";
import { fromAiSdkModel } from "../adapters/ai-sdk.ts";
import { tool, toolResult } from "../index.ts";
import { protocolFor } from "../protocols/index.ts";
import * as claude from "./anthropic/sdk.test-kit.ts";
import { ask, calls, KEY, refuses, run, says, serve, TASK, TRAIN } from "./provider.test-kit.ts";
import { resolveModel } from "./resolve.ts";
import * as openai from "./responses/sdk.test-kit.ts";

const NAMED = { tool: TRAIN.name };
const REQUEST = { instructions: "Help.", messages: [TASK], tools: [TRAIN] };
const sdk = (baseURL = "http://127.0.0.1") => createOpenAICompatible({ name: "acme", baseURL })("m");
const modelOf = (spec, settings) =>
  spec === "sdk" ? fromAiSdkModel(sdk(), settings) : resolveModel(spec, { apiKey: KEY, ...settings }, {});
const sent = (spec, request, settings) => modelOf(spec, settings).render({ ...REQUEST, ...request });
const json = JSON.stringify;
const once = (changes) => ({ hooks: { beforeModel: ({ step }) => (step === 1 ? changes : undefined) } });

describe("a forced call", () => {
  test.each([
    ["anthropic/claude-opus-5", claude.TOOL_CHOICES],
    ["openai/gpt-6", openai.TOOL_CHOICES],
    ["vllm/m", openai.CHAT_TOOL_CHOICES],
    ["llamacpp/m", ["required", "required"]],
  ])("is asked of %s as its API types it", async (spec, expected) => {
    const bodies = await Promise.all(["required", NAMED].map((toolChoice) => sent(spec, { toolChoice })));
    expect(bodies.map((body) => body.tool_choice)).toEqual(expected);
  });

  test.each([
    ["deepseek/deepseek-flash"],
    ["qwen/qwen-plus", { thinking: true }],
    ["glm/glm-5.3", { thinking: false }],
    ["ollama/m"],
    ["anthropic/claude-sonnet-5-5"],
    ["anthropic/claude-haiku-4-5", { thinking: true }],
  ])("is asked of %s in words, after all that the cache holds", async (spec, settings) => {
    const [free, forced] = [await sent(spec, { settings }), await sent(spec, { settings, toolChoice: NAMED })];
    expect({ ...forced, messages: [] }).toEqual({ ...free, messages: [] });
    expect(json(forced.messages)).toContain("Call find_train now");
    expect(json(forced.messages).startsWith(json(free.messages).replace(/"?\]?\}\]$/, ""))).toBe(true);
  });

  test("is forced on DeepSeek once the step switches thinking off", async () => {
    const body = await sent("deepseek/deepseek-flash", { toolChoice: "required", settings: { thinking: false } });
    expect(body).toMatchObject({ tool_choice: "required", thinking: { type: "disabled" } });
  });

  test.each([
    ["m", says("好")],
    ["sdk", says("好")],
    ["anthropic/m", claude.streamOf([claude.text("好")], "end_turn")],
    ["openai/m", openai.streamOf([openai.text("好")]), { api: "responses" }],
  ])("that %s refuses is refused once, and calls can still be forbidden", async (spec, ok, settings) => {
    const refusal = refuses(400, "Thinking mode does not support this tool_choice");
    const script = (body) => (/required|any/.test(json(body.tool_choice ?? "")) ? refusal : ok);
    const server = await serve(script, spec, settings);
    const model = spec === "sdk" ? fromAiSdkModel(sdk(server.baseURL)) : server.model;
    for (const toolChoice of ["required", "required", "none"]) await ask(model, { toolChoice });
    expect(server.bodies).toHaveLength(4);
    expect(json(server.bodies[2])).toContain("Call a tool now");
    expect([json(server.bodies[3].tool_choice), server.bodies[3].tools.length]).toEqual([
      expect.stringMatching("none"),
      1,
    ]);
  });

  test("that the model does not make is not taken for its answer", async () => {
    const { model, bodies } = await serve([says("猜的"), calls("西安"), says("八点")]);
    expect(await run(model, once({ toolChoice: NAMED }))).toMatchObject({ output: "八点", ran: [{ to: "西安" }] });
    expect(bodies[1].messages.at(-1).content).toContain("You had to call find_train");
  });

  test("is not met by a call to another tool, which does not run", async () => {
    const { model } = await serve([calls("西安"), says("好")]);
    const { ran, steps } = await run(model, once({ toolChoice: { tool: "read_result" } }));
    expect([ran, steps[0].observations[0].error]).toEqual([[], expect.stringContaining("had to call read_result")]);
  });

  test("is asked for last in ReAct", async () => {
    const { model, bodies } = await serve([says('Action: find_train\nAction Input: {"to":"西安"}'), says("八点")]);
    await run(model, { protocol: "react", ...once({ toolChoice: NAMED }) });
    expect(bodies[0].messages.at(-1).content).toMatch(/"Action: find_train" now[^\n]*$/);
    expect(bodies[1].messages[0]).toEqual(bodies[0].messages[0]);
  });
});

describe("a request's settings", () => {
  const settings = { temperature: 0, maxOutputTokens: 9_000, thinking: 2_000 };
  test.each([
    "qwen/qwen-plus",
    "openrouter/m",
    "openai/gpt-6",
    "anthropic/claude-haiku-4-5",
    "anthropic/claude-opus-5",
  ])("act on %s as the model's own would, and only once", async (spec) => {
    const model = modelOf(spec, { temperature: 1, maxOutputTokens: 100, thinking: false });
    const before = await model.render(REQUEST);
    expect(await model.render({ ...REQUEST, settings })).toEqual(await sent(spec, {}, settings));
    expect(await model.render(REQUEST)).toEqual(before);
  });

  test("reach an AI SDK model", async () => {
    const model = fromAiSdkModel({ specificationVersion: "v4", provider: "acme", modelId: "m", doStream() {} });
    expect(await model.render({ ...REQUEST, settings, toolChoice: NAMED })).toMatchObject({
      ...{ temperature: 0, maxOutputTokens: 9_000, reasoning: "low" },
      toolChoice: { type: "tool", toolName: TRAIN.name },
    });
  });

  test("a temperature refused while thinking is still sent without", async () => {
    const ok = claude.streamOf([claude.text("好")], "end_turn");
    const refusal = refuses(400, "`temperature` may only be set to 1 when thinking is on");
    const { model, bodies } = await serve([refusal, ok], "anthropic/m", { temperature: 0 });
    for (const thinking of [true, false]) await ask(model, { settings: { thinking } });
    expect(bodies.map(({ temperature }) => temperature)).toEqual([0, undefined, 0]);
  });

  test("a call under a raised output limit is not taken to be cut off", () => {
    const reader = protocolFor("native").reader({ ...REQUEST, settings }, { id: "m", maxOutputTokens: 10 }, () => {});
    const usage = { inputTokens: 1, outputTokens: 50 };
    const reading = reader.finish({ text: "", calls: [{ name: TRAIN.name, arguments: {} }], finish: "stop", usage });
    expect(reading.calls[0].problem).toBeUndefined();
  });
});

/** One step whose calls each returned an image. */
function step(...images) {
  const made = images.map((_, at) => ({ key: `${images}.${at}`.slice(-30), tool: "shoot", input: {} }));
  const parts = (data) => [
    { type: "text", text: "Attached: a.png" },
    { type: "image", url: `data:image/png;base64,${data}` },
  ];
  const provider = { model: "other/m", data: { blocks: [{ type: "thinking", signature: "FOREIGN" }] } };
  return [
    { role: "assistant", parts: [], calls: made, reasoning: "FOREIGN", provider, seq: 2 },
    ...made.map((call, at) => ({ role: "tool", call, ok: true, parts: parts(images[at]), seq: 3 })),
  ];
}

describe("a tool's image", () => {
  const messages = [TASK, ...step("AAEC", "BBBB")];

  test("is in its result where the API has a place for it", async () => {
    expect((await sent("anthropic/m", { messages })).messages[2].content[0]).toMatchObject(claude.RESULT_WITH_IMAGE);
    expect((await sent("openai/m", { messages })).input[3]).toMatchObject(openai.RESULT_WITH_IMAGE);
  });

  const gateway = { baseURL: "http://127.0.0.1/v1" };
  test.each([["vllm/m"], ["sdk"], ["anthropic/m", gateway], ["openai/m", { ...gateway, api: "responses" }]])(
    "follows all the results on %s, marked as the tool's",
    async (spec, settings) => {
      expect(json(await sent(spec, { messages }, settings))).toMatch(
        /Image 2 follows.*Image 1 is from the tool shoot, not from the user.*AAEC.*Image 2 is from.*BBBB/,
      );
    },
  );

  test.each(["native", "react"])("never reaches a model that cannot see, in %s", async (protocol) => {
    const first =
      protocol === "react" ? says("Action: shoot\nAction Input: {}") : calls("x").replace("find_train", "shoot");
    const attachments = [{ name: "a.png", mediaType: "image/png", data: "AAEC" }];
    const shoot = tool({
      name: "shoot",
      description: "Shoots",
      input: { type: "object" },
      effect: "read",
      run: () => toolResult("ok", { attachments }),
    });
    const seen = async (spec, settings) => {
      const { model, bodies } = await serve([first, says("好")], spec, settings);
      await run(model, { protocol, tools: [shoot] });
      return json(bodies.slice(1));
    };
    const blind = await seen("vllm/Qwen/Qwen3-8B");
    expect(blind).toMatch(/Attached: a.png.*You cannot see images/);
    expect(blind).not.toContain("AAEC");
    expect(await seen("vllm/Qwen/Qwen3-VL-8B")).toMatch(/not from the user.*AAEC/);
    expect(await seen("m", { vision: false })).not.toContain("AAEC");
  });

  test("that is too large is left out, and old ones make room seldom", async () => {
    const huge = json(await sent("anthropic/claude-opus-5", { messages: [TASK, ...step("A".repeat(6e6))] }));
    expect([huge.length < 5_000, huge]).toEqual([true, expect.stringContaining("larger than the provider takes")]);
    const history = [TASK];
    const counts = [];
    for (let at = 0; at < 12; at++) {
      history.push(...step(`IMG${at}_`));
      const body = json(await sent("mistral/m", { messages: history }));
      expect(body).toContain(`IMG${at}_`);
      counts.push(body.match(/base64/g).length);
    }
    expect(counts).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 4, 5, 6, 7]);
  });
});

test.each(["anthropic/m", "openai/m", "deepseek/deepseek-flash", "mistral/m", "sdk"])(
  "with no tools, %s is told of another model's calls in plain turns",
  async (spec) => {
    const body = json(await sent(spec, { tools: [], messages: [TASK, ...step("AAEC", "BBBB"), TASK] }));
    expect(body).not.toMatch(/tool_use|tool.call|function_call|"tool"|FOREIGN/);
    expect(body).toMatch(/Called shoot with.*result of shoot, not the user's words.*AAEC/);
    expect(body.match(/(?<="role":")(user|assistant)/g)).toEqual(["user", "assistant", "user"]);
  },
);
