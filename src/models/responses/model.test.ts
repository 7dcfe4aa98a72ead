import { afterEach, describe, expect, test, vi } from "vitest";
import { Agent, memoryStore, openaiResponses } from "../../index.ts";
import * as timer from "../http/sleep.ts";
import { ask, calls, KEY, refuses, run, says, serve, TRAIN, trainTool } from "../provider.test-kit.ts";
import { modelFrom, resolveModel } from "../resolve.ts";
import {
  CLOSED_SCHEMA,
  call,
  REQUEST_WITH_THE_REST,
  reasoning,
  refusal,
  requestAfterCalls,
  response,
  streamOf,
  THINKS_AND_CALLS,
  text,
} from "./sdk.test-kit.ts";

vi.spyOn(timer, "sleep").mockResolvedValue();
afterEach(() => vi.unstubAllEnvs());

const OK = streamOf([text("八点", "final_answer")]);
const CALLS = streamOf(THINKS_AND_CALLS);
const gpt = (script, settings) => serve(script, "openai/m", { api: "responses", ...settings });
const hasReasoning = (body) => body.input.some(({ type }) => type === "reasoning");

test("streamed calls run, and go back among their encrypted reasoning, with nothing stored", async () => {
  const { model, bodies, requests } = await gpt([CALLS, OK], { thinking: 2_000 });
  const steps = [{ reasoning: "先看表\n\n再查车" }, {}];
  expect(await run(model)).toMatchObject({ output: "八点", shown: "我查查。八点", ran: [{ to: "西安" }, {}], steps });
  // The runtime adds a tool of its own.
  bodies[1].tools.length = 1;
  expect(bodies[1]).toEqual(requestAfterCalls(expect.stringMatching(/^Help/), expect.stringMatching(/^下一班车/)));
  expect(requests[0]).toMatchObject({ path: "/v1/responses", headers: { authorization: `Bearer ${KEY}` } });
});

test("images, a schema and the other settings are sent as the SDK types them", async () => {
  const model = resolveModel("openai/m", { apiKey: "k", thinking: false, maxOutputTokens: 500, temperature: 0.5 }, {});
  const made = { key: "k", providerId: "c", tool: TRAIN.name, input: {} };
  const misnamed = { type: "image", url: "data:image/png;base64,/9j/4AAQ" };
  const messages = [
    { role: "user", parts: [{ type: "image", url: "https://example.com/a.png" }] },
    { role: "assistant", parts: [], calls: [made] },
    { role: "tool", call: made, ok: true, parts: [{ type: "text", text: "The map." }, misnamed] },
  ];
  const request = { instructions: "Help.", tools: [TRAIN], messages, toolChoice: "none", outputSchema: CLOSED_SCHEMA };
  expect(await model.render(request)).toEqual(REQUEST_WITH_THE_REST);
});

test("each message of a reply goes back with its own phase, and reasoning that led nowhere does not", async () => {
  const reply = streamOf([text("想想。", "commentary"), text("八点", "final_answer"), reasoning("b25l")]);
  const { model, bodies } = await gpt([reply, OK]);
  const agent = new Agent({ model });
  for (const task of ["几点？", "确定？"]) await agent.run(task, { threadId: "t" });
  expect(bodies[1].input.slice(1, -1)).toEqual([
    { role: "assistant", content: "想想。\n\n", phase: "commentary" },
    { role: "assistant", content: "八点", phase: "final_answer" },
  ]);
});

test.each([
  ["a stream", CALLS],
  ["one document", JSON.stringify(response(THINKS_AND_CALLS))],
  ["events that name items only by id", CALLS.replaceAll('"output_index"', '"x"')],
  ["its last event alone", `data: ${CALLS.split("data: ").at(-1)}`],
])("a reply that comes as %s is read the same, with its usage and cost", async (_, reply) => {
  const { model } = await gpt([reply], { price: { input: 2, output: 10, cachedInput: 0.2, cacheWrite: 2.5 } });
  const costUsd = expect.closeTo((200 * 2 + 600 * 0.2 + 100 * 2.5 + 70 * 10) / 1e6, 12);
  expect(await ask(model)).toMatchObject({
    text: "我查查。",
    reasoning: "先看表\n\n再查车",
    calls: [{ providerId: "call_1", arguments: '{"to":"西安"}' }, { providerId: "call_2" }],
    usage: {
      inputTokens: 900,
      cachedTokens: 600,
      cacheWriteTokens: 100,
      outputTokens: 70,
      reasoningTokens: 30,
      costUsd,
    },
  });
});

test("an item is read once, when the last event lists more than was streamed", async () => {
  const items = [text("我查查。"), call("c", "{}")];
  const ending = streamOf([reasoning("b25l"), ...items])
    .split("data: ")
    .at(-1);
  const { model } = await gpt([`${streamOf(items, "brokenOff")}data: ${ending}`]);
  expect(await ask(model)).toMatchObject({ text: "我查查。", calls: [{ providerId: "c" }] });
});

const begun = [text("半句"), call("c", '{"to":"西安"}')];
test.each(["brokenOff", "failed", "error"])(
  "a stream that ends as %s is taken back and asked for again",
  async (ending) => {
    expect(await run((await gpt([streamOf(begun, ending), OK])).model)).toMatchObject({ shown: "八点", ran: [] });
  },
);

test.each([
  ["content_filtered", streamOf(begun, "filtered")],
  ["content_filtered", streamOf([refusal("I cannot help with that.")])],
  ["context_overflow", streamOf([], "overflow")],
  ["rate_limit", streamOf([], "error")],
  ["image_refused", streamOf([], "badImage")],
  ["not_found", says("A chat/completions stream.")],
])("a reply that is no answer is named %s (%#)", async (code, reply) => {
  await expect(ask((await gpt([reply])).model)).rejects.toMatchObject({ code });
});

test("a call that the output limit cut does not run, and the whole one before it does", async () => {
  const { model } = await gpt([streamOf([...begun, call("d", '{"to":"北京"}', "incomplete")], "length"), OK]);
  expect((await run(model)).ran).toEqual([{ to: "西安" }]);
});

test("reasoning that another account encrypted is left out of that thread, and others keep theirs", async () => {
  const refused = refuses(400, "The encrypted content gAAA could not be verified.", {
    code: "invalid_encrypted_content",
  });
  const { model, bodies } = await gpt([CALLS, refused, OK, CALLS, OK]);
  for (const _ of [1, 2]) expect((await run(model)).output).toBe("八点");
  expect(bodies.map(hasReasoning)).toEqual([false, true, false, false, true]);
  expect(bodies[2].input[1].phase).toBe("commentary");
});

test.each([
  [
    "Your organization must be verified to generate reasoning summaries.",
    { thinking: true },
    "reasoning",
    { effort: "medium" },
  ],
  [
    "Unsupported value: 'none' is not supported with this model.",
    { thinking: false },
    "reasoning",
    { effort: "low", summary: "auto" },
  ],
  [
    "Unsupported parameter: 'reasoning.effort' is not supported with this model.",
    { thinking: true },
    "reasoning",
    undefined,
  ],
  ["Encrypted content is not supported with this model.", {}, "include", undefined],
  [
    "Unsupported parameter: 'temperature' is not supported with this model.",
    { temperature: 0 },
    "temperature",
    undefined,
  ],
])("after %j the request is amended, for good", async (said, settings, field, value) => {
  const { model, bodies } = await gpt([refuses(400, said), OK], settings);
  for (const _ of [1, 2]) await ask(model);
  expect(bodies.slice(1).map((body) => body[field])).toEqual([value, value]);
});

test("ReAct works without stop sequences, which the API lacks", async () => {
  const invents = streamOf([text('Action: find_train\nAction Input: {"to":"西安"}\nObservation: 九点')]);
  const { model, bodies } = await gpt([invents, streamOf([text("Final Answer: 八点")])]);
  expect(await run(model, { protocol: "react" })).toMatchObject({ output: "八点", ran: [{ to: "西安" }] });
  expect(JSON.stringify(bodies)).not.toMatch(/"stop"|"temperature"|九点/);
});

test("a thread moves to chat/completions and back, with its calls, and its reasoning only where it belongs", async () => {
  const responses = await gpt([CALLS, OK]);
  const chat = await serve([calls("北京"), says("九点")], "openai/m");
  const store = memoryStore();
  for (const { model } of [responses, chat, responses]) {
    const result = await new Agent({ model, store, tools: [trainTool([])] }).run("几点？", { threadId: "t" });
    expect(result.status).toBe("completed");
  }
  const { messages } = chat.bodies[0];
  expect(messages.flatMap((message) => message.tool_call_id ?? [])).toEqual(["call_1", "call_2"]);
  expect(JSON.stringify(messages)).not.toMatch(/b25l|phase|reasoning/);
  const { input } = responses.bodies[2];
  const idsOf = (type) => input.filter((item) => item.type === type).map(({ call_id }) => call_id);
  for (const type of ["function_call", "function_call_output"])
    expect(idsOf(type)).toEqual(["call_1", "call_2", "call_t"]);
  expect(input.flatMap((item) => item.encrypted_content ?? [])).toEqual(["b25l", "dHdv"]);
});

describe("the API that is spoken", () => {
  const GATEWAY = "http://127.0.0.1:9/v1";
  const apiOf = async (model) =>
    "input" in (await model.render({ instructions: "", messages: [], tools: [] })) ? "responses" : "chat";

  test.each([
    ["responses", {}, {}],
    ["responses", {}, { OPENAI_BASE_URL: "https://eu.api.openai.com/v1" }],
    ["chat", {}, { OPENAI_BASE_URL: GATEWAY }],
    ["chat", { baseURL: GATEWAY }, {}],
    ["chat", { api: "chat" }, {}],
    ["responses", { api: "responses" }, { OPENAI_BASE_URL: GATEWAY }],
    ["responses", { baseURL: `${GATEWAY}/responses` }, {}],
  ])("is %s with %j and %j, and the same again from the journal", async (api, settings, variables) => {
    const model = resolveModel("openai/gpt-6-luna", settings, { OPENAI_API_KEY: KEY, ...variables });
    const again = modelFrom(model, {}, { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: "http://127.0.0.1:10" });
    expect([await apiOf(model), await apiOf(again), again.address]).toEqual([api, api, model.address]);
  });

  test("is Responses for openaiResponses() at any address, which gets no key that was not given for it", async () => {
    vi.stubEnv("OPENAI_API_KEY", KEY);
    const { baseURL, requests, bodies } = await serve([OK]);
    expect((await ask(openaiResponses({ model: "openai/gpt-oss-20b", baseURL }))).text).toBe("八点");
    expect([requests[0].path, bodies[0].model]).toEqual(["/v1/responses", "openai/gpt-oss-20b"]);
    expect(requests[0].headers.authorization).toBeUndefined();
    expect(openaiResponses({ model: "m" }).secrets()).toEqual([KEY]);
  });
});
