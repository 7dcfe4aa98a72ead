import { describe, expect, test } from "vitest";
import { Agent } from "../index.ts";
import { ask, calls, events, fails, KEY, refuses, says, serve, trainTool } from "./provider.test-kit.ts";

const failure = async (reply, spec) => ask((await serve([reply], spec)).model).catch((error) => error);
const QUOTA = "You exceeded your current quota, please check your plan.";
const google = (quotaId) =>
  fails(429, [
    {
      error: {
        code: 429,
        message: QUOTA,
        status: "RESOURCE_EXHAUSTED",
        details: [{ violations: [{ quotaId }] }, { retryDelay: "3s" }],
      },
    },
  ]);

test.each([
  ["openai", "billing", refuses(429, QUOTA, { type: "insufficient_quota", code: null }, { "x-should-retry": "true" })],
  ["qwen", "rate_limit", refuses(429, QUOTA, { code: "insufficient_quota" })],
  ["qwen", "billing", refuses(400, "Access denied", { code: "Arrearage" })],
  ["gemini", "rate_limit", google("RequestsPerMinutePerProject")],
  ["gemini", "billing", google("RequestsPerDayPerProject")],
  ["kimi", "billing", refuses(429, "Suspended", { type: "exceeded_current_quota_error" })],
  ["glm", "billing", refuses(429, "请充值", { code: "1113" })],
  ["glm", "auth", refuses(429, "账户已锁定", { code: "1112" })],
  ["glm", "rate_limit", refuses(429, "并发数过高", { code: "1302" })],
  ["deepseek", "billing", refuses(402, "Pay up")],
  ["anthropic", "billing", refuses(400, "Your credit balance is too low to go on.")],
  ["anthropic", "unavailable", refuses(529, "Overloaded", { type: "overloaded_error" })],
  ["anthropic", "unavailable", `event: error\n${events({ type: "error", error: { type: "overloaded_error" } })}`],
  ["anthropic", "context_overflow", refuses(413, "Too big", { type: "request_too_large" })],
  ["openrouter", "billing", refuses(429, "Rate limit exceeded: free-models-per-day")],
  ["openrouter", "rate_limit", refuses(429, "Rate limit exceeded: free-models-per-min")],
  ["openrouter", "rate_limit", events({ error: { code: 429, message: "Slow down" } })],
  ["groq", "rate_limit", refuses(429, "Too many tokens a minute. Please reduce the length of the messages.")],
  ["azure", "content_filtered", refuses(400, "Filtered", { code: "content_filter" })],
  ["openai", "auth", refuses(401, `Incorrect key ${KEY}`)],
  ["gemini", "auth", fails(400, [{ error: { code: 400, message: "API key not valid." } }])],
  ["ollama", "not_found", refuses(404, "model 'm' not found")],
  ["vllm", "tools_unsupported", refuses(400, '"auto" tool choice requires --enable-auto-tool-choice')],
  ["llamacpp", "tools_unsupported", refuses(500, "tools param requires --jinja flag")],
  ["vllm", "not_found", "<html></html>"],
  ["vllm", "unavailable", { status: 502, pieces: ["<html><title>Bad Gateway</title></html>"] }],
])("a failure at %s is named %s, without the key (%#)", async (provider, code, reply) => {
  const error = await failure(reply, `${provider}/m`);
  expect(error).toMatchObject({ code, retryable: code === "rate_limit" || code === "unavailable" });
  expect(error.message).not.toContain(KEY);
});

test.each([
  [{ error: { message: "没有座位", code: null } }],
  [{ type: "error", error: { type: "invalid_request_error", message: "没有座位" } }],
  [{ object: "error", message: "没有座位" }],
  [{ detail: [{ type: "value_error", loc: ["body"], msg: "没有座位" }] }],
  [[{ error: { code: 400, message: "没有座位" } }]],
  [{ error: "没有座位" }],
  [{ error: { message: "Provider returned error", metadata: { raw: '{"error":{"message":"没有座位"}}' } } }],
])("the provider's words are found in %j, whatever the Content-Type", async (body) => {
  const error = await failure(fails(400, body, { "content-type": "application/octet-stream" }));
  expect(error.code).toBe("bad_request");
  expect(error.message).toMatch(/answered 400: [^{]*没有座位/);
});

test.each([
  ["messages.0.content.1.image.source.base64: image exceeds 5 MB maximum: 7000000 bytes > 5242880 bytes", true],
  ["Could not process image", true],
  ["You uploaded an unsupported image. Please make sure that it has one of these formats.", true],
  ["Error while downloading https://example.com/a.png.", true],
  ["Failed to deserialize the JSON body: messages[1]: unknown variant `image_url`, expected `text`", true],
  ["Provided image is not valid.", true],
  ["image input is not supported - hint: you may need to provide the mmproj", true],
  ["No endpoints found that support image input", true],
  ["图片输入格式/解析错误", true],
  ["Invalid schema for function 'resize': image_url must have a type", false],
  ["Unsupported parameter: 'logprobs'", false],
])("whether %j is about an image is %s", async (said, isImage) => {
  const messages = [{ role: "user", parts: [{ type: "image", url: "https://example.com/a.png" }] }];
  const { model } = await serve([refuses(400, said)]);
  await expect(ask(model, { messages })).rejects.toMatchObject({ code: isImage ? "image_refused" : "bad_request" });
});

describe("an overflow", () => {
  test.each([
    [
      "This model's maximum context length is 6144 tokens. However, you requested 7100 tokens (7000 in the messages, 100 in the completion).",
      6144,
    ],
    ["Your input exceeds the context window of this model.", undefined],
    ["Input tokens exceed the configured limit of 6144 tokens.", 6144],
    ["prompt is too long: 7000 tokens > 6144 maximum", 6144],
    ["input length and `max_tokens` exceed context limit: 6100 + 900 > 6144", 6144],
    ["Your request exceeded model token limit: 6144 (requested: 7000)", 6144],
    ["Range of input length should be [1, 6144]", 6144],
    ["request (7000 tokens) exceeds the available context size (6144 tokens), try increasing it", 6144],
    ["Prompt exceeds max length", undefined],
    ["The input token count (7000) exceeds the maximum number of tokens allowed (6144).", 6144],
    ["Prompt contains 7000 tokens, too large for model with 6144 maximum context length", 6144],
    ["Please reduce the length of the messages or completion.", undefined],
    ["The number of tokens to keep is greater than the context length", undefined],
    ["Trying to keep the first 7000 tokens when context overflows.", undefined],
    ["prompt too long; exceeded max context length by 856 tokens", undefined],
    ["Request too large for model m on tokens per minute (TPM): Limit 6144, Requested 7000", 6144],
  ])("is known by %j, in a status, a stream or a router's envelope", async (message, contextWindow) => {
    const routed = refuses(400, "Provider returned error", {
      metadata: { raw: JSON.stringify({ error: { message } }) },
    });
    const { model } = await serve([refuses(400, message), events({ error: { code: 400, message } }), routed]);
    for (const _ of [1, 2, 3])
      await expect(ask(model)).rejects.toMatchObject({ code: "context_overflow", contextWindow });
  });

  test.each([{ code: "context_length_exceeded" }, { code: "1261" }, { type: "exceed_context_size_error" }])(
    "is known by %j alone",
    async (label) => expect((await failure(refuses(400, "太长", label))).code).toBe("context_overflow"),
  );

  test.each([
    ["maximum context length is 6144 tokens. However, you requested 9000 tokens (5000 in the messages", 1144],
    ["input length and `max_tokens` exceed context limit: 5000 + 4000 > 6144", 1144],
    [
      "maximum context length is 6144 tokens. However, you requested 4000 output tokens and your prompt contains at least 2145 input tokens",
      2000,
    ],
    ["Invalid max_tokens value, the valid range of max_tokens is [1, 2048]", 2048],
  ])("whose input fits lowers the output limit: %j", async (message, lowered) => {
    const { model, bodies } = await serve([refuses(400, message), says("好")]);
    await ask(model, { maxOutputTokens: 4000 });
    expect(bodies.map((body) => body.max_tokens)).toEqual([4000, lowered]);
  });

  const LONG = "沿途各站的时刻。".repeat(300);
  const TOO_LONG = refuses(400, "prompt is too long: 7000 tokens > 4096 maximum");
  async function longThread(script) {
    let begun = 0;
    const provider = await serve((body) =>
      ++begun <= 6 ? (begun % 2 ? calls(`站${begun}`) : says(LONG)) : script(body),
    );
    const agent = new Agent({ model: provider.model, instructions: "Help.", tools: [trainTool([])] });
    for (const _ of [1, 2, 3]) await agent.run("几点？", { threadId: "t" });
    return { result: await agent.run("再查", { threadId: "t" }), later: provider.bodies.slice(6) };
  }

  test("is met by compacting, with each call still beside its result", async () => {
    const { result, later } = await longThread((body) => (JSON.stringify(body).length > 6_000 ? TOO_LONG : says("好")));
    expect(result.output).toBe("好");
    for (const { messages } of later) {
      const asked = messages.flatMap((message) => message.tool_calls ?? []).map(({ id }) => id);
      expect(messages.flatMap((message) => message.tool_call_id ?? [])).toEqual(asked);
    }
  });

  test("that compacting cannot cure ends the run", async () => {
    const { result, later } = await longThread(() => TOO_LONG);
    expect(result.reason.code).toBe("context_overflow");
    expect(later.filter(({ messages }) => messages[0].content.startsWith("Help."))).toHaveLength(1);
  });
});
