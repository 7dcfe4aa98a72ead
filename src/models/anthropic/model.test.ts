import { expect, test, vi } from "vitest";
import * as timer from "../http/sleep.ts";
import { ask, events, refuses, run, serve, TRAIN } from "../provider.test-kit.ts";
import {
  ADAPTIVE_WITH_STOP,
  CLOSED_SCHEMA,
  LEAST_THINKING,
  message,
  OVERLOADED,
  REQUEST_WITH_THE_REST,
  requestAfterCalls,
  streamOf,
  THINKS_AND_CALLS,
  text,
  toolUse,
} from "./sdk.test-kit.ts";

vi.spyOn(timer, "sleep").mockResolvedValue();

const OK = streamOf([text("八点")], "end_turn");
const claude = (script, settings) => serve(script, "anthropic/m", settings);
const hasThinking = (body) => JSON.stringify(body.messages).includes('"signature"');

test("streamed calls run, and go back among their thinking as they came, with cache marks", async () => {
  const { model, bodies } = await claude([THINKS_AND_CALLS, OK], { thinking: 2_000 });
  const result = await run(model);
  expect(result).toMatchObject({ output: "八点", ran: [{ to: "西安" }, {}], steps: [{ reasoning: "先看表\n" }, {}] });
  // The runtime adds a tool of its own.
  bodies[1].tools.length = 1;
  expect(bodies[1]).toEqual(requestAfterCalls(expect.stringMatching(/^Help/), expect.stringContaining("Today")));
});

test("images, errors, a schema and the other settings are sent as the SDK types them", async () => {
  const { model, bodies } = await claude([OK], { thinking: false, maxOutputTokens: 500 });
  const call = { key: "k", providerId: "c", tool: TRAIN.name, input: {} };
  const messages = [
    {
      role: "user",
      parts: ["data:image/png;base64,AAEC", "https://example.com/a.png"].map((url) => ({ type: "image", url })),
    },
    { role: "assistant", parts: [], calls: [] },
    { role: "assistant", parts: [{ type: "text", text: "" }], calls: [call] },
    { role: "tool", call, ok: false, parts: [] },
  ];
  await ask(model, { messages, toolChoice: "none", outputSchema: CLOSED_SCHEMA, defaultTemperature: 0.1 });
  expect(bodies).toEqual([REQUEST_WITH_THE_REST]);
});

test("cache marks stay within the API's four as a run grows", async () => {
  const steps = ["a", "b", "c", "d"].map((id) => streamOf([toolUse(id, `{"to":"${id}"}`)], "tool_use"));
  const { model, bodies } = await claude([...steps, OK]);
  await run(model);
  expect(bodies.map((body) => JSON.stringify(body).match(/cache_control/g).length)).toEqual([2, 3, 3, 3, 3]);
});

test("cached tokens count as input, and each kind has its price", async () => {
  const { model } = await claude([OK], { price: { input: 3, output: 15, cachedInput: 0.3, cacheWrite: 3.75 } });
  const costUsd = expect.closeTo((40 * 3 + 900 * 0.3 + 60 * 3.75 + 70 * 15) / 1e6, 12);
  const counts = { inputTokens: 1_000, cachedTokens: 900, cacheWriteTokens: 60, outputTokens: 70, reasoningTokens: 30 };
  expect((await ask(model)).usage).toEqual({ ...counts, costUsd });
});

test.each([
  "messages.1.content.0: Invalid `signature` in `thinking` block",
  "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified.",
])("after %j that thread goes on without its thinking, and others keep theirs", async (said) => {
  const script = [
    THINKS_AND_CALLS,
    refuses(400, said),
    streamOf([toolUse("t3")], "tool_use"),
    OK,
    THINKS_AND_CALLS,
    OK,
  ];
  const { model, bodies } = await claude(script, { thinking: true });
  expect(await run(model)).toMatchObject({ output: "八点", warnings: [{ code: "request_amended" }] });
  await run(model);
  expect(bodies.map(hasThinking)).toEqual([false, true, false, false, false, true]);
  expect(bodies[2].thinking).toBeUndefined();
});

test("a signature error is retried only once", async () => {
  const { model, bodies } = await claude([THINKS_AND_CALLS, refuses(400, "Invalid `signature` in `thinking` block")]);
  expect((await run(model)).reason.code).toBe("bad_request");
  expect(bodies).toHaveLength(3);
});

test("a refused budget, temperature or limit is amended", async () => {
  const refusals = [
    'Use "thinking.type.adaptive" for this model',
    "`temperature` is deprecated",
    "max_tokens: 12288 > 4096, which is the maximum",
  ];
  const { model, bodies } = await claude([...refusals.map((said) => refuses(400, said)), OK], {
    thinking: true,
    temperature: 1,
  });
  await ask(model, { stop: ["Observation:", "\n"] });
  expect(bodies[3]).toMatchObject({ ...ADAPTIVE_WITH_STOP, max_tokens: 4_096 });
  expect(bodies[3]).not.toHaveProperty("temperature");
});

const begun = [text("半句"), toolUse("t", '{"to":"西安"}')];
test.each([
  ["breaks off", streamOf(begun)],
  ["is overloaded", streamOf(begun) + events(OVERLOADED)],
  ["fails its schema", streamOf(begun, "schema_enforcement_failed")],
])("a stream that %s is taken back and asked for again", async (_, reply) => {
  expect(await run((await claude([reply, OK])).model)).toMatchObject({ output: "八点", shown: "八点", ran: [] });
});

test("a call that max_tokens cut does not run, and the whole one before it does", async () => {
  const { model } = await claude([streamOf([...begun, toolUse("u")], "max_tokens"), OK]);
  expect((await run(model)).ran).toEqual([{ to: "西安" }]);
});

test.each([
  ["refusal", "content_filtered"],
  ["model_context_window_exceeded", "context_overflow"],
])("the stop reason %s is no answer", async (reason, code) => {
  await expect(ask((await claude([streamOf(begun, reason)])).model)).rejects.toMatchObject({ code });
});

test("a reply that comes as one document is read too", async () => {
  const { model } = await claude([JSON.stringify(message([{ type: "text", text: "八点", citations: null }]))]);
  expect(await ask(model)).toMatchObject({ text: "八点", usage: { inputTokens: 1_000 } });
});

const ADAPTIVE = { type: "adaptive", display: "summarized" };
test.each([
  ["claude-sonnet-5-5", undefined, ADAPTIVE, undefined],
  ["claude-opus-4-7", undefined, undefined, undefined],
  ["claude-opus-4-7", 30_000, ADAPTIVE, { effort: "high" }],
  ["claude-haiku-4-5", true, { type: "enabled", budget_tokens: 4_096, display: "summarized" }, undefined],
])("%s with thinking set to %s is asked to show what it thinks", async (name, thinking, sent, output_config) => {
  const { model, bodies } = await serve([OK], `anthropic/${name}`, { thinking });
  await ask(model);
  expect([bodies[0].thinking, bodies[0].output_config]).toEqual([sent, output_config]);
});

test.each([
  ['Use "thinking.type.between_tools" for the lowest thinking setting.', LEAST_THINKING[0]],
  ['Use "thinking.type.adaptive" and "output_config.effort".', LEAST_THINKING[1]],
])("a model that must think is asked to think little: %s", async (advice, least) => {
  const refusal = refuses(400, `"thinking.type.disabled" is not supported for this model. ${advice}`);
  const { model, bodies } = await claude([refusal, OK], { thinking: false });
  for (const _ of [1, 2]) await ask(model);
  expect(bodies.slice(1)).toMatchObject([least, least]);
});

test("an answer's bounds are described, since the decoder refuses them, and still checked", async () => {
  const { model, bodies } = await claude(
    ['{"minimum":0}', '{"minimum":3}'].map((json) => streamOf([text(json)], "end_turn")),
  );
  const minimum = { type: "integer", minimum: 1, maximum: 5 };
  const output = { type: "object", properties: { minimum }, required: ["minimum"], additionalProperties: false };
  expect((await run(model, { output })).output).toEqual({ minimum: 3 });
  const properties = { minimum: { type: "integer", description: '{"minimum":1,"maximum":5}' } };
  expect(bodies[0].output_config.format.schema).toEqual({ ...output, properties });
});

test("arguments with names that the API refuses are sent under others, and arrive under their own", async () => {
  const nested = { type: "object", properties: { "ids[]": { type: "array" } } };
  const properties = { 城市: { type: "string", description: "Where to." }, $filter: nested };
  const tools = [{ ...TRAIN, inputSchema: { type: "object", properties, required: ["城市"] } }];
  const { model, bodies } = await claude((body) => {
    const sent = body.tools[0].input_schema.properties;
    const [city, filter] = Object.keys(sent);
    const input = `{"${city}":"${city}","${filter}":{"${Object.keys(sent[filter].properties)}":[7312345678901234567]}}`;
    return streamOf([toolUse("t", input)], "tool_use");
  });
  const { calls } = await ask(model, { tools });
  const { properties: sent, required } = bodies[0].tools[0].input_schema;
  const [city, filter] = Object.keys(sent);
  for (const key of [city, filter, ...Object.keys(sent[filter].properties)]) expect(key).toMatch(/^[\w.-]{1,64}$/);
  expect([required, sent[city].description]).toEqual([[city], "城市: Where to."]);
  expect(calls[0].arguments).toBe(`{"城市":"${city}","$filter":{"ids[]":[7312345678901234567]}}`);
});

test("arguments that come whole keep every digit", async () => {
  const [block] = toolUse("t");
  const whole = JSON.stringify(message([block])).replace('"input":{}', '"input":{"id":7312345678901234567}');
  expect((await ask((await claude([whole])).model)).calls[0].arguments).toBe('{"id":7312345678901234567}');
});

test.each([
  ["image/png", [0xff, 0xd8, 0xff, 0xe0], "image/jpeg"],
  ["image/jpeg", [0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a, 0], "image/png"],
  ["image/png", Buffer.from("GIF89a"), "image/gif"],
  ["image/jpeg", Buffer.from("RIFF....WEBP"), "image/webp"],
])("an image called %s is sent as what its bytes are (%#)", async (stated, bytes, media_type) => {
  const { model, bodies } = await claude([OK]);
  const url = `data:${stated};base64,${Buffer.from(bytes).toString("base64")}`;
  await ask(model, { messages: [{ role: "user", parts: [{ type: "image", url }] }] });
  expect(bodies[0].messages[0].content[0].source).toMatchObject({ media_type });
});
