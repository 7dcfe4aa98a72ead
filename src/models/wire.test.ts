import { createServer } from "node:http";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { tryInOrder } from "./fallback.ts";
import { Pacer } from "./http/pacer.ts";
import { parseWait } from "./http/rate-limits.ts";
import { resolveEmbedder, resolveModel } from "./resolve.ts";

const KEY = "sk-test-0123456789";
const signal = new AbortController().signal;
const user = { role: "user", parts: [{ type: "text", text: "天气" }], seq: 1 };
const tools = [{ name: "weather", description: "Today's weather. ".repeat(20), inputSchema: { type: "object" } }];
const events = (...all) => all.map((one) => `data: ${JSON.stringify(one)}\n\n`).join("");
const delta = (delta, finish_reason = null) => ({ choices: [{ delta, finish_reason }] });
const call = (index, id, name, text) => delta({ tool_calls: [{ index, id, function: { name, arguments: text } }] });
const STOP = delta({}, "stop");
const answer = (prompt_tokens = 900) => events(delta({ content: "晴" }), STOP, { usage: { prompt_tokens } });
const refuse = (status, message, code) => ({ status, pieces: [JSON.stringify({ error: { message, code } })] });
const ask = (model, request = {}) =>
  model.stream({ instructions: "Help.", messages: [user], tools, ...request }, { signal, onDelta() {} });

async function serve(respond, spec = "m", settings = {}) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString() || "{}");
    seen.push({ body, headers: request.headers });
    const reply = respond(body, request.url);
    const { status = 200, pieces = [reply], hang } = reply;
    response.writeHead(status);
    for (const piece of pieces) await new Promise((done) => response.write(piece, done));
    if (!hang) response.end();
  });
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  onTestFinished(() => void server.close().closeAllConnections());
  const baseURL = `http://127.0.0.1:${server.address().port}/v1`;
  return { seen, baseURL, model: resolveModel(spec, { baseURL, apiKey: KEY, ...settings }, {}) };
}

test("a reply is the same wherever its bytes are split", async () => {
  const calls = [call(0, "a", "weather", '{"c":"北'), call(0, "", "", '京"}'), call(0, "b", "weather", "{}")];
  const bytes = Buffer.from(`: wait\n\n${events({ choices: [] }, delta({ reasoning: "想😀" }), ...calls, STOP)}`);
  let pieces = [bytes];
  const { model } = await serve(() => ({ pieces }));
  const whole = await ask(model);
  expect(whole).toMatchObject({ reasoning: "想😀", calls: [{ arguments: '{"c":"北京"}' }, { providerId: "b" }] });
  const splits = fc.asyncProperty(fc.array(fc.nat(bytes.length), { maxLength: 80, size: "max" }), async (cuts) => {
    pieces = [0, ...cuts.sort((a, b) => a - b)].map((at, i) => bytes.subarray(at, cuts[i]));
    expect(await ask(model)).toEqual(whole);
  });
  await fc.assert(splits, { seed: 1, numRuns: 60 });
});

test.each([
  [['{"a"', '{"a":1}'], "stop", '{"a":1}'],
  [['{"a":1}', '{"a":1}'], "stop", '{"a":1}'],
  [['{"n":"a ', "{}", ' b"}'], "stop", '{"n":"a {} b"}'],
  [['{"a":1}', '{"a":2}'], "stop", undefined],
  [['{"a":'], "length", undefined],
])("fragments %j ending in %s are never guessed at", async (parts, finish, expected) => {
  const { model } = await serve(() => events(...parts.map((part) => call(0, "a", "weather", part)), delta({}, finish)));
  const { calls } = await ask(model);
  expect(calls.map((one) => (one.problem ? undefined : one.arguments))).toEqual([expected]);
});

test.each([
  ["unavailable", events(delta({ content: "half" }))],
  ["unavailable", events({ error: { code: 502, message: "upstream" } })],
  ["content_filtered", events(delta({}, "sensitive"))],
  ["auth", refuse(401, `Bad key ${KEY}`)],
  ["billing", refuse(429, "You exceeded your current quota", "insufficient_quota")],
  ["rate_limit", refuse(429, "Too many tokens. Try again in 5s")],
  ["context_overflow", refuse(400, "prompt is too long: 9000 tokens > 8000 maximum")],
  ["tools_unsupported", refuse(400, "gemma does not support tools")],
  ["not_found", "<html></html>"],
  ["reply_too_large", events(delta({ content: "x".repeat(8_000_001) }))],
])("a failure is named %s, without the key", async (code, reply) => {
  const error = await ask((await serve(() => reply)).model).catch((thrown) => thrown);
  expect(error.code).toBe(code);
  expect(error.message).not.toContain(KEY);
});

test("a stalled stream times out", async () => {
  const { model } = await serve(() => ({ pieces: [": wait\n\n"], hang: true }), "m", { timeouts: { stallMs: 40 } });
  await expect(ask(model)).rejects.toMatchObject({ code: "timeout" });
});

test("a refused parameter is dropped, and stays dropped", async () => {
  const { model, seen } = await serve((body) => (body.stop ? refuse(400, "Unsupported parameter: 'stop'") : answer()));
  for (const _ of [1, 2]) await ask(model, { stop: ["Observation:"] });
  expect(seen.map(({ body }) => "stop" in body)).toEqual([true, false, false]);
});

test("dropped tools are reported on proof, never on a made-up count", async () => {
  const counting = await serve((body) => answer(body.max_tokens ? 20 : 15));
  await expect(ask(counting.model)).rejects.toMatchObject({ code: "tools_unsupported" });
  const saying = await serve((_, url) =>
    url === "/props" ? '{"chat_template_caps":{"supports_tools":false}}' : answer(15),
  );
  await expect(ask(saying.model)).rejects.toMatchObject({ code: "tools_unsupported" });
  expect((await ask((await serve(() => answer(15))).model)).text).toBe("晴");
});

test("Anthropic's signed thinking goes back unchanged, and cached tokens count as input", async () => {
  const thinking = { type: "thinking", thinking: "想", signature: "c2ln" };
  const stream = events(
    { type: "message_start", message: { usage: { input_tokens: 5, cache_read_input_tokens: 95 } } },
    { type: "content_block_start", index: 0, content_block: { type: "thinking", thinking: "想" } },
    { type: "content_block_delta", index: 0, delta: { type: "signature_delta", signature: "c2ln" } },
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 9 } },
  );
  const { model, seen } = await serve(() => stream, "anthropic/claude-sonnet-4-6");
  const { usage, providerData: data } = await ask(model);
  expect(usage).toMatchObject({ inputTokens: 100, cachedTokens: 95, costUsd: expect.any(Number) });
  const calls = [{ key: "k", providerId: "functions.w:0", tool: "查天气", input: {} }];
  await ask(model, { messages: [user, { role: "assistant", parts: [], calls, provider: { model: model.id, data } }] });
  const [, { content: said }, { content: results }] = seen[1].body.messages;
  expect(said).toMatchObject([
    thinking,
    { id: expect.stringMatching(/^\w{9}$/), name: expect.stringMatching(/^\w+$/) },
  ]);
  expect(results).toMatchObject([{ tool_use_id: said[1].id, cache_control: { type: "ephemeral" } }]);
});

test("a provider's key goes only to an address tied to it", async () => {
  const { baseURL, seen } = await serve(() => answer());
  await ask(resolveModel("vllm/m", { baseURL }, { VLLM_API_KEY: KEY, OPENAI_API_KEY: KEY }));
  await ask(resolveModel("vllm/m", {}, { VLLM_API_KEY: KEY, VLLM_BASE_URL: baseURL }));
  expect(seen.map(({ headers }) => headers.authorization)).toEqual([undefined, `Bearer ${KEY}`]);
});

test("a model that failed is rested", async () => {
  const [bad, good] = [await serve(() => refuse(402, "No balance")), await serve(() => answer())];
  for (const _ of [1, 2]) await tryInOrder([bad.model, good.model], ask, { signal, onFailure() {} });
  expect([bad.seen.length, good.seen.length]).toEqual([1, 2]);
});

test("waits are read in every unit", () => {
  const waits = ["500ms", "6m0s", "2", "1970-01-01T00:00:09Z", ""].map((text) => parseWait(text, 0));
  expect(waits).toEqual([500, 360_000, 2_000, 9_000, undefined]);
});

test("embeddings have unit length", async () => {
  const { baseURL } = await serve(() => '{"data":[{"embedding":[0,4]}]}');
  expect(await resolveEmbedder("vllm/e", {}, { VLLM_BASE_URL: baseURL }).embed(["a"], "query")).toEqual([
    Float32Array.of(0, 1),
  ]);
});

const used = { key: "k", providerId: "call_1", tool: "weather", input: {} };
const history = [
  user,
  { role: "assistant", parts: [], calls: [used], reasoning: "other's", provider: { model: "other/m" } },
  { role: "tool", call: used, ok: true, parts: [{ type: "text", text: "晴\ud83d" }] },
  { ...user },
];
const NINE = expect.stringMatching(/^[a-z0-9]{9}$/);

test.each([
  ["deepseek/m", [{ reasoning_content: "" }, { tool_call_id: "call_1", content: "晴\uFFFD" }, user.role]],
  ["kimi/kimi-k2.6", [{ reasoning_content: " " }, { tool_call_id: "functions.weather:0" }, user.role]],
  ["gemini/m", [{ tool_calls: [{ extra_content: { google: {} } }] }, {}, user.role]],
  ["mistral/m", [{ tool_calls: [{ id: NINE }] }, { tool_call_id: NINE }, "assistant", user.role]],
])("another model's history is written as %s needs it", async (spec, expected) => {
  const { model, seen } = await serve(() => answer(), spec);
  await ask(model, { messages: history });
  expect(seen[0].body.messages.slice(2)).toMatchObject(expected.map((one) => (one.length ? { role: one } : one)));
});

test("a call that the provider rejects comes back as a reply", async () => {
  const error = { code: "tool_use_failed", message: "Failed", failed_generation: "weather{}" };
  const { model } = await serve(() => ({ status: 400, pieces: [JSON.stringify({ error })] }), "groq/m", { fetch });
  expect(await ask(model)).toMatchObject({ finish: "rejected_call", text: "weather{}" });
});

test("the output limit is lowered when the input fits", async () => {
  const words = "maximum context length is 8000 tokens. However, you requested 11000 tokens (7000 in the messages";
  const { model, seen } = await serve((body) => (body.max_tokens > 1000 ? refuse(400, words) : answer()));
  await ask(model, { maxOutputTokens: 4000 });
  expect(seen.map(({ body }) => body.max_tokens)).toEqual([4000, 1000]);
});

test("response_format goes beside tools only where it leaves calls possible", async () => {
  const formats = [];
  for (const [spec, offered] of [
    ["openai/m", tools],
    ["m", tools],
    ["m", []],
  ]) {
    const { model, seen } = await serve(() => answer(), spec);
    await ask(model, { tools: offered, outputSchema: { type: "object" } });
    formats.push(seen[0].body.response_format?.type);
  }
  expect(formats).toEqual(["json_schema", undefined, "json_schema"]);
});

test("the last requests of a rate limit are spread until it resets", () => {
  const pacer = new Pacer();
  pacer.observe({ "x-ratelimit-remaining-requests": "2", "x-ratelimit-reset-requests": "6s" }, 0);
  expect([1, 2, 3].map(() => pacer.reserve(1, 0))).toEqual([2_000, 4_000, 6_000]);
});

test("a simplified schema keeps a property that is named like a keyword", async () => {
  const { model, seen } = await serve(() => answer(), "gemini/m");
  const inputSchema = { oneOf: [{ properties: { const: { type: "integer", exclusiveMinimum: 0 } } }] };
  await ask(model, { tools: [{ ...tools[0], inputSchema }] });
  const properties = { const: { type: "integer", minimum: 1 } };
  expect(seen[0].body.tools[0].function.parameters).toEqual({ type: "object", properties, required: [] });
});

test("arguments nested past the stack are refused as a model's error", async () => {
  const deep = `${'{"a":'.repeat(50_000)}1${"}".repeat(50_000)}`;
  const { model } = await serve(() => events(call(0, "a", "weather", "DEEP"), STOP).replace('"DEEP"', deep));
  await expect(ask(model)).rejects.toMatchObject({ code: "reply_too_large" });
});

test("cancelling mid-stream rejects with the signal's reason", async () => {
  const { model } = await serve(() => ({ pieces: [events(delta({ content: "a" }))], hang: true }));
  const controller = new AbortController();
  const options = { signal: controller.signal, onDelta: () => controller.abort("enough") };
  await expect(model.stream({ instructions: "", messages: [user], tools }, options)).rejects.toBe("enough");
});

test("a call is announced when the next opens, and taken back when the stream breaks", async () => {
  const { model } = await serve(() => events(call(0, "a", "weather", "{}"), call(1, "b", "weather", "{")));
  const types = [];
  const options = { signal, onDelta: ({ type }) => types.push(type) };
  await expect(model.stream({ instructions: "", messages: [user], tools }, options)).rejects.toThrow("broke off");
  expect(types).toEqual(["call", "reset"]);
});
