import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test";
import { expect, onTestFinished, test, vi } from "vitest";
import { Agent, toolResult } from "../../index.ts";
import { call, forever, spy } from "../../runtime/agent.test-kit.ts";
import { scriptedEndpoint } from "../../testing/index.ts";
import { fromAiSdkModel } from "../ai-sdk.ts";

const request = {
  instructions: "",
  messages: [{ role: "user", parts: [{ type: "text", text: "Hi" }], seq: 1 }],
  tools: [],
};
const ask = (model, more = {}) =>
  model.stream(request, { signal: new AbortController().signal, onDelta() {}, ...more });
const answering = (respond) =>
  fromAiSdkModel(createOpenAICompatible({ name: "acme", baseURL: "http://127.0.0.1", fetch: respond })("m"));
const sse = (...chunks) => new Response(chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join(""));
const usage = { inputTokens: { total: 10, cacheRead: 4 }, outputTokens: { total: 5, reasoning: 2 } };
const finish = (unified) => ({ type: "finish", finishReason: { unified, raw: unified }, usage });
const said = (delta) => [{ type: "text-delta", id: "t", delta }, finish("stop")];

function mock(replies, modelId = "m") {
  const doStream = async () => ({ stream: convertArrayToReadableStream(replies.shift()) });
  return new MockLanguageModelV3({ modelId, doStream });
}

test("a real provider streams, calls tools of any name, sees images and is priced", async () => {
  const { baseURL, requests, close } = await scriptedEndpoint([
    (sent) => ({ reasoning: "Look first", calls: [{ ...call(sent.tools[0].function.name, "北京"), id: "call_1" }] }),
    { text: "It is sunny there.", usage: { inputTokens: 100, outputTokens: 10 } },
  ]);
  onTestFinished(close);
  const weather = spy("查天气", "read");
  const provider = createOpenAICompatible({ name: "acme", baseURL, includeUsage: true });
  const model = fromAiSdkModel(provider("m"), { price: { input: 1, output: 10 }, temperature: 0.5 });
  const url = "data:image/png;base64,AAAA";
  const stream = new Agent({ model, tools: [weather] }).stream([
    { type: "text", text: "Where?" },
    { type: "image", url },
  ]);
  const pieces = [];
  for await (const event of stream) if (event.type === "text.streamed") pieces.push(event.text);
  const { steps } = await stream.result;
  expect([pieces.join(""), pieces.length > 1, weather.inputs]).toEqual(["It is sunny there.", true, ["北京"]]);
  expect(steps[1].usage).toMatchObject({ inputTokens: 100, outputTokens: 10, costUsd: 0.0002 });
  const [, user, assistant, result] = requests[1].messages;
  expect(user.content).toContainEqual({ type: "image_url", image_url: { url } });
  expect(assistant).toMatchObject({ reasoning_content: "Look first", tool_calls: [{ id: "call_1" }] });
  expect([result.tool_call_id, requests[1].temperature]).toEqual(["call_1", 0.5]);
});

test("signatures come back from the journal to the model that made them, and to no other", async () => {
  const acme = (data) => ({ providerMetadata: { acme: data } });
  const first = [
    { type: "reasoning-start", id: "0", ...acme({ item: "r1" }) },
    { type: "reasoning-delta", id: "0", delta: " Hmm " },
    { type: "reasoning-end", id: "0", ...acme({ signature: "sig-1" }) },
    { type: "reasoning-start", id: "0", ...acme({ redacted: "sig-2" }) },
    { type: "text-delta", id: "1", delta: "Sending", ...acme({ signature: "sig-3" }) },
    { type: "tool-call", toolCallId: "c1", toolName: "send", input: '{"text":"a"}', ...acme({ signature: "sig-4" }) },
    finish("tool-calls"),
  ];
  const agent = new Agent({ model: fromAiSdkModel(mock([first])), tools: [spy("send", "write")] });
  const { runId, threadId, usage } = await agent.run("Go");
  expect(usage).toMatchObject({ inputTokens: 10, cachedTokens: 4, reasoningTokens: 2 });
  const [same, other] = [mock([said("Sent.")]), mock([said("Yes.")], "other")];
  await agent.with({ model: fromAiSdkModel(same) }).resume(runId, { decisions: { 1.1: { type: "approve" } } });
  expect(same.doStreamCalls[0].prompt[2].content).toMatchObject([
    { type: "reasoning", text: " Hmm ", providerOptions: { acme: { item: "r1", signature: "sig-1" } } },
    { type: "reasoning", text: "", providerOptions: { acme: { redacted: "sig-2" } } },
    { type: "text", providerOptions: { acme: { signature: "sig-3" } } },
    { type: "tool-call", toolCallId: "c1", providerOptions: { acme: { signature: "sig-4" } } },
  ]);
  await agent.with({ model: fromAiSdkModel(other) }).run("Sure?", { threadId });
  expect(JSON.stringify(other.doStreamCalls[0].prompt)).toMatch(/^(?!.*(sig-|Hmm)).*Sending/);
});

test.each([
  [401, "Incorrect API key sk-acme-12345", { code: "auth", retryable: false }],
  [402, "Insufficient Balance", { code: "billing", retryable: false }],
  [404, "No such model", { code: "not_found" }],
  [429, "Slow down", { code: "rate_limit", retryable: true, retryAfterMs: 3000 }],
  [400, "This model's maximum context length is 8192 tokens", { code: "context_overflow", contextWindow: 8192 }],
  [400, "m does not support tools", { code: "tools_unsupported" }],
  [400, "Odd", { code: "bad_request", retryable: false }],
  [503, "Busy", { code: "unavailable", retryable: true }],
])("%i %s is the right ModelError, without the key", async (status, message, expected) => {
  vi.stubEnv("ACME_API_KEY", "sk-acme-12345");
  onTestFinished(() => void vi.unstubAllEnvs());
  const respond = async () => Response.json({ error: { message } }, { status, headers: { "retry-after": "3" } });
  const error = await ask(answering(respond)).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: "ModelError", status, ...expected });
  expect(error.message).toContain(message.replace("sk-acme-12345", "[REDACTED_PROVIDER_KEY]"));
});

test.each([
  [[], "unavailable"],
  [[{ error: { message: "Rate limit reached" } }], "rate_limit"],
  [[{ choices: [{ delta: {}, finish_reason: "content_filter" }] }], "content_filtered"],
])("a stream that goes wrong is taken back: %j", async (rest, code) => {
  const deltas = [];
  const model = answering(async () => sse({ choices: [{ delta: { content: "Half" } }] }, ...rest));
  await expect(ask(model, { onDelta: ({ type }) => deltas.push(type) })).rejects.toMatchObject({ code });
  expect(deltas).toEqual(["text", "reset"]);
});

test("a call that the output limit cut off never runs, and missing counts are estimated", async () => {
  const tool_calls = [{ index: 0, id: "c", function: { name: "send", arguments: '{"text":"ha' } }];
  const reply = await ask(
    answering(async () => sse({ choices: [{ delta: { tool_calls }, finish_reason: "length" }] })),
  );
  expect(reply).toMatchObject({
    finish: "length",
    calls: [{ problem: expect.any(String) }],
    usage: { estimated: true },
  });
});

test("a provider that ignores its signal is given up on abort or silence", async () => {
  const deaf = new MockLanguageModelV3({ doStream: forever });
  await expect(ask(fromAiSdkModel(deaf), { signal: AbortSignal.timeout(5) })).rejects.toMatchObject({
    name: "TimeoutError",
  });
  await expect(ask(fromAiSdkModel(deaf, { timeouts: { firstByteMs: 5 } }))).rejects.toMatchObject({ code: "timeout" });
});

test.each(["unknown", { unified: "other" }, { unified: "interrupted" }])(
  "the ending %o is no reply",
  async (finishReason) => {
    const model = fromAiSdkModel(mock([[said("Half")[0], { type: "finish", finishReason, usage }]]));
    await expect(ask(model)).rejects.toMatchObject({ code: "unavailable", retryable: true });
  },
);

test.each([
  [{ cachedInputTokens: 4 }, undefined, [10, 2]],
  [{ cachedInputTokens: 4 }, { anthropic: { cacheCreationInputTokens: 6 } }, [20, 2]],
  [{ reasoningTokens: 7, totalTokens: 19 }, { google: {} }, [10, 9]],
])("version 5's counts are made whole: %o %o", async (more, providerMetadata, expected) => {
  const ending = {
    type: "finish",
    finishReason: "stop",
    usage: { inputTokens: 10, outputTokens: 2, ...more },
    providerMetadata,
  };
  const old = Object.assign(mock([[said("Hi")[0], ending]]), { specificationVersion: "v2" });
  const { inputTokens, outputTokens } = (await ask(fromAiSdkModel(old))).usage;
  expect([inputTokens, outputTokens]).toEqual(expected);
});

test("what is not a language model is refused at once", () => {
  expect(() => fromAiSdkModel("openai/gpt-5")).toThrow("takes a language model");
});

test("a step's tool choice and settings reach the provider, and a tool's image follows all the results", async () => {
  const endpoint = await scriptedEndpoint([
    { calls: [{ tool: "draw" }, { tool: "draw", input: { text: "b" } }] },
    "Seen.",
  ]);
  onTestFinished(() => endpoint.close());
  const attachments = [{ name: "a.png", mediaType: "image/png", data: "iVBORw0KGgoA" }];
  await new Agent({
    model: fromAiSdkModel(createOpenAICompatible({ name: "acme", baseURL: endpoint.baseURL })("m"), { temperature: 1 }),
    tools: [spy("draw", "read", { run: () => toolResult("Drawn", { attachments }) })],
    hooks: {
      beforeModel: ({ step }) => step === 1 && { toolChoice: { tool: "draw" }, modelSettings: { temperature: 0 } },
    },
  }).run("Draw");
  const [first, second] = endpoint.requests;
  expect(first).toMatchObject({ temperature: 0, tool_choice: { function: { name: "draw" } } });
  expect(second).toMatchObject({ temperature: 1, tool_choice: "auto" });
  expect(second.messages.slice(-3).map(({ role }) => role)).toEqual(["tool", "tool", "user"]);
  expect(second.messages.at(-1).content.filter(({ type }) => type === "image_url")).toHaveLength(2);
});
