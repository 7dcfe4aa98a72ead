import { describe, expect, test } from "vitest";
import { Agent } from "../index.ts";
import {
  ask,
  callDelta,
  calls,
  delta,
  events,
  fails,
  refuses,
  run,
  STOP,
  says,
  serve,
  TASK,
  TRAIN,
  trainTool,
} from "./provider.test-kit.ts";

const OK = says("好");
const used = { id: "1.1", key: "k", providerId: "call_7", tool: "find_train", input: {} };
const asked = { role: "assistant", parts: [], calls: [used], reasoning: "other's", provider: { model: "other/m" } };
const result = { role: "tool", call: used, ok: true, parts: [{ type: "text", text: "G1\ud83d" }] };
const FOREIGN = [TASK, asked, result, { ...TASK }];
const NINE = expect.stringMatching(/^[a-z0-9]{9}$/);
const assistants = (body) => body.messages.filter(({ role }) => role === "assistant");

async function sent(spec, request, settings) {
  const { model, bodies } = await serve([OK], spec, settings);
  await ask(model, request);
  return bodies[0];
}

describe("reasoning", () => {
  const thinks = (field) => events(delta({ [field]: " 先看表\n" })) + calls("西安");

  test.each([
    ["deepseek/m", "reasoning_content", { reasoning_content: " 先看表\n" }],
    ["kimi/m", "reasoning_content", { reasoning_content: " 先看表\n" }],
    ["vllm/m", "reasoning", { reasoning: " 先看表\n" }],
    ["mistral/m", "reasoning_content", {}],
    ["groq/m", "reasoning", {}],
    ["openai/m", "reasoning", {}],
  ])("goes back to %s unchanged or not at all, and no other field does", async (spec, field, expected) => {
    const { model, bodies } = await serve([thinks(field), OK], spec);
    expect((await run(model)).steps[0].reasoning).toBe(" 先看表\n");
    expect(assistants(bodies[1])).toEqual([
      { role: "assistant", content: null, tool_calls: expect.any(Array), ...expected },
    ]);
  });

  test("has a placeholder on DeepSeek's plain answers too", async () => {
    const answer = { role: "assistant", parts: [{ type: "text", text: "八点" }], calls: [] };
    const body = await sent("deepseek/m", { messages: [TASK, answer, { ...TASK }] });
    expect(assistants(body)).toEqual([{ role: "assistant", content: "八点", reasoning_content: "" }]);
  });

  const piece = { type: "reasoning.text", format: "anthropic-claude-v1", index: 0 };
  const sealed = { type: "reasoning.encrypted", data: "AAEC" };
  const details = [
    { ...piece, text: "先看" },
    { ...piece, text: "表", signature: "" },
    { ...piece, signature: "b3Rz" },
    sealed,
    sealed,
  ];
  const detailed =
    events(...details.map((one) => delta({ reasoning: one.text, reasoning_details: [one] }))) + calls("西安");

  test("in OpenRouter's details goes back merged, to the pinned upstream", async () => {
    const provider = { order: ["google-vertex"], allow_fallbacks: false };
    const { model, bodies } = await serve([detailed, OK], "openrouter/m", { extraBody: { provider } });
    expect((await run(model)).steps[0].reasoning).toBe("先看表");
    expect(assistants(bodies[1])[0].reasoning_details).toEqual([
      { ...piece, text: "先看表", signature: "b3Rz" },
      sealed,
      sealed,
    ]);
    expect(bodies[1].provider).toEqual(provider);
  });

  test("whose signature is refused is left out of that thread, and of no other", async () => {
    const raw = JSON.stringify({ error: { message: "Corrupted thought signature." } });
    const refusal = refuses(400, "Provider returned error", { metadata: { raw } });
    const { model, bodies } = await serve([detailed, refusal, OK, detailed, OK], "openrouter/m");
    for (const _ of [1, 2]) expect((await run(model)).output).toBe("好");
    expect([1, 2, 4].map((at) => "reasoning_details" in assistants(bodies[at])[0])).toEqual([true, false, true]);
  });
});

describe("Gemini's signature", () => {
  const extra_content = { google: { thought_signature: "b3Rz" } };
  const signatures = (body) =>
    assistants(body)[0].tool_calls.map((call) => call.extra_content?.google.thought_signature);
  const batch = events(
    callDelta(undefined, "", "find_train", '{"to":"西安"}'),
    delta({ tool_calls: [{ extra_content }] }),
    callDelta(undefined, "", "find_train", '{"to":"拉萨"}'),
    STOP,
  );

  test("stays on its own call through a pause and a resume", async () => {
    const { model, bodies } = await serve([batch, OK], "gemini/m");
    const pause = new AbortController();
    const agent = new Agent({ model, tools: [trainTool([])] });
    const onEvent = ({ type }) => type === "model.replied" && pause.abort();
    const { runId, status } = await agent.run("几点？", { pause: pause.signal, onEvent });
    expect(status).toBe("stopped");
    await agent.resume(runId);
    expect(signatures(bodies[1])).toEqual(["b3Rz", undefined]);
  });

  test("has a stand-in once the model's own unsigned call is refused", async () => {
    const refusal = fails(400, [{ error: { code: 400, message: "Function call is missing a thought_signature" } }]);
    const { model, bodies } = await serve([calls("西安"), refusal, OK], "gemini/m");
    expect((await run(model)).output).toBe("好");
    expect(bodies.slice(1).map(signatures)).toEqual([[undefined], ["skip_thought_signature_validator"]]);
  });
});

describe("history", () => {
  test.each([
    ["deepseek/m", [{ reasoning_content: "" }, { tool_call_id: "call_7", content: "G1\uFFFD" }, { role: "user" }]],
    ["kimi/kimi-k2.6", [{ reasoning_content: " " }, { tool_call_id: "functions.find_train:0" }, { role: "user" }]],
    ["gemini/m", [{ tool_calls: [{ extra_content: { google: {} } }] }, {}, { role: "user" }]],
    ["mistral/m", [{ tool_calls: [{ id: NINE }] }, { tool_call_id: NINE }, { role: "assistant" }, { role: "user" }]],
  ])("from another model is written as %s needs it", async (spec, expected) => {
    expect((await sent(spec, { messages: FOREIGN })).messages.slice(2)).toMatchObject(expected);
  });

  test("has no id too long for OpenAI", async () => {
    const messages = [TASK, { ...asked, calls: [{ ...used, providerId: "c".repeat(41) }] }, result];
    expect((await sent("openai/m", { messages })).messages.at(-1).tool_call_id).toEqual(NINE);
  });

  test("has no result without its call, no call without a result, and no empty reply", async () => {
    const empty = { role: "assistant", parts: [{ type: "text", text: " " }], calls: [] };
    const { messages } = await sent("m", { messages: [result, empty, asked, TASK] });
    expect(messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "tool", "user"]);
    expect(messages[3]).toMatchObject({ tool_call_id: "call_7", content: expect.stringContaining("may or may not") });
  });

  test("of a cancelled run is one that Mistral takes", async () => {
    const { model, bodies } = await serve([calls("西安"), OK], "mistral/m");
    const cancel = new AbortController();
    const agent = new Agent({ model, tools: [trainTool([])] });
    const onEvent = ({ type }) => type === "model.replied" && cancel.abort();
    const { threadId, status } = await agent.run("几点？", { signal: cancel.signal, onEvent });
    expect(status).toBe("cancelled");
    await agent.run("再查", { threadId });
    expect(bodies[1].messages.slice(2).map(({ role }) => role)).toEqual(["assistant", "tool", "assistant", "user"]);
  });
});

describe("fields", () => {
  test("that nobody set are not sent", async () => {
    expect(Object.keys(await sent("m", { tools: [] }))).toEqual(["model", "stream", "stream_options", "messages"]);
  });

  test.each([
    ["openai", { max_completion_tokens: 900, reasoning_effort: "none" }],
    ["azure", { max_completion_tokens: 900, reasoning_effort: "none" }],
    ["groq", { max_completion_tokens: 900, reasoning_effort: "none" }],
    ["gemini", { max_tokens: 900, reasoning_effort: "none" }],
    ["ollama", { max_tokens: 900, reasoning_effort: "none" }],
    ["deepseek", { max_tokens: 900, thinking: { type: "disabled" } }],
    ["glm", { max_tokens: 900, thinking: { type: "disabled" } }],
    ["kimi", { max_tokens: 900, thinking: { type: "disabled" }, temperature: undefined }],
    ["qwen", { max_tokens: 900, enable_thinking: false }],
    ["openrouter", { max_tokens: 900, reasoning: { enabled: false } }],
    ["vllm", { max_tokens: 900, chat_template_kwargs: { enable_thinking: false } }],
    ["llamacpp", { max_tokens: 900, chat_template_kwargs: { enable_thinking: false } }],
    ["lmstudio", { max_tokens: 900 }],
    ["mistral", { max_tokens: 900, stream_options: undefined }],
  ])("are named as %s names them", async (provider, expected) => {
    const request = { tools: [], defaultTemperature: 0.1 };
    const { messages, ...fields } = await sent(`${provider}/m`, request, { maxOutputTokens: 900, thinking: false });
    expect(fields).toEqual({
      model: "m",
      stream: true,
      stream_options: { include_usage: true },
      temperature: 0.1,
      ...expected,
    });
  });

  test.each([
    ["openai/m", [TRAIN], "json_schema"],
    ["m", [TRAIN], undefined],
    ["m", [], "json_schema"],
    ["deepseek/m", [], "json_object"],
  ])("give %s a response_format only where calls stay possible", async (spec, tools, type) => {
    const body = await sent(spec, { tools, instructions: "Answer in JSON.", outputSchema: { type: "object" } });
    expect(body.response_format?.type).toBe(type);
  });
});

describe("tools", () => {
  const count = { type: "integer", exclusiveMinimum: 0 };
  const either = { type: "string", anyOf: [{ minLength: 2 }] };
  test.each([
    [
      "gemini/m",
      { oneOf: [{ properties: { const: count } }] },
      { properties: { const: { type: "integer", minimum: 1 } }, required: [] },
    ],
    [
      "openai/m",
      { $schema: "x", properties: { stops: { type: "array" } } },
      { properties: { stops: { type: "array", items: {} } } },
    ],
    ["kimi/m", { properties: { to: either } }, { properties: { to: { anyOf: [{ type: "string", minLength: 2 }] } } }],
  ])("have schemas that %s takes", async (spec, inputSchema, expected) => {
    const body = await sent(spec, { tools: [{ ...TRAIN, inputSchema }] });
    expect(body.tools[0].function.parameters).toEqual({ type: "object", ...expected });
  });

  test("are named in a refusal that gives only a position", async () => {
    const { model } = await serve([
      refuses(400, "array schema missing items", { param: "tools[1].function.parameters" }),
    ]);
    await expect(ask(model, { tools: [TRAIN, { ...TRAIN, name: "订票" }] })).rejects.toThrow(
      'The tool "订票" was refused',
    );
  });

  test("have distinct names that every provider takes", async () => {
    const names = ["rail.find", "rail find", "rail_find", "查车", "订票", "9am", "x".repeat(80)];
    const wire = (await sent("m", { tools: names.map((name) => ({ ...TRAIN, name })) })).tools.map(
      (one) => one.function.name,
    );
    expect(new Set(wire.filter((name) => /^[a-zA-Z_][\w-]{0,63}$/.test(name))).size).toBe(names.length);
  });

  test("past OpenAI's count are refused before anything is sent", async () => {
    const { model, bodies } = await serve([OK], "openai/m");
    const tools = Array.from({ length: 129 }, (_, index) => ({ ...TRAIN, name: `t${index}` }));
    await expect(ask(model, { tools })).rejects.toThrow("at most 128");
    expect(bodies).toEqual([]);
  });

  test("never run when calls were forbidden, and are then kept from a model that ignores that", async () => {
    const { model } = await serve((body) => (body.tools ? calls("西安") : OK));
    const options = { limits: { steps: 1 } };
    expect(await run(model, options)).toMatchObject({
      status: "stopped",
      ran: [],
      warnings: [{ code: "request_amended" }],
    });
    expect(await run(model, options)).toMatchObject({ status: "stopped", output: "好" });
    expect((await sent("ollama/m", { toolChoice: "none" })).tools).toBeUndefined();
  });
});

describe("a refusal that says what to change", () => {
  const schema = { type: "object", properties: { n: { type: "integer", multipleOf: 2 } } };
  const own = { ...asked, provider: { model: "custom/m", data: { reasoningField: "reasoning_content" } } };
  const messages = [TASK, own, result, { ...TASK }, { ...asked, calls: [{ ...used, key: "l", providerId: "f.t:0" }] }];
  const request = {
    messages,
    stop: ["X"],
    toolChoice: "none",
    outputSchema: schema,
    tools: [{ ...TRAIN, inputSchema: schema }],
  };
  const forbidden = {
    detail: [
      {
        type: "extra_forbidden",
        loc: ["body", "messages", 2, "assistant", "reasoning_content"],
        msg: "Extra inputs are not permitted",
      },
    ],
  };

  test.each([
    ["Unsupported parameter: 'stop' is not supported with this model.", /"stop"/],
    ["Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.", /"max_tokens"/],
    ["Unsupported value: 'temperature' does not support 0.4 with this model.", /"temperature"/],
    ["invalid temperature: only 0.6 is allowed for this model", /"temperature"/],
    ["Validation error at #/stream_options: Extra inputs are not permitted", /"stream_options"/],
    ["tool_choice does not support being set in thinking mode", /"tool_choice"|"tools"/],
    ["'messages.2': property 'reasoning_content' is unsupported", /"reasoning_content"/],
    [forbidden, /"reasoning_content"/],
    ["The `reasoning_content` in the thinking mode must be passed back to the API.", /null,"tool_calls"/],
    [
      "thinking is enabled but reasoning_content is missing in assistant tool call message at index 5",
      /null,"tool_calls"/,
    ],
    ["Tool call id was call_7 but must be a-z, A-Z, 0-9, with a length of 9.", /call_7/],
    ["messages.5.content.0.tool_use.id: String should match pattern", /f\.t:0/],
    ["Unexpected role 'user' after role 'tool'", /G1."\},\{"role":"user"/],
    ["messages[2].content: must be a valid string", /"content":null/],
    ["Unknown name \"multipleOf\" at 'tools[0].function_declarations[0].parameters'", /multipleOf/],
  ])("is met, and remembered: %j", async (said, offending) => {
    const refusal = typeof said === "string" ? refuses(400, said, { type: "invalid_request_error" }) : fails(422, said);
    const script = (body) => (offending.test(JSON.stringify(body)) ? refusal : OK);
    const { model, bodies } = await serve(script, "m", { temperature: 0.4, maxOutputTokens: 900 });
    for (const _ of [1, 2]) expect((await ask(model, request)).text).toBe("好");
    expect(bodies).toHaveLength(3);
  });

  test("renames the limit either way, and gives up in the end", async () => {
    const limitOf = (body) => Object.keys(body).find((key) => key.startsWith("max_"));
    const script = (body) => refuses(400, `Unrecognized request argument supplied: ${limitOf(body)}`);
    const { model, bodies } = await serve(script, "azure/m", { maxOutputTokens: 900 });
    await expect(ask(model)).rejects.toMatchObject({ code: "bad_request" });
    expect(bodies.slice(0, 2).map(limitOf)).toEqual(["max_completion_tokens", "max_tokens"]);
    expect(bodies).toHaveLength(9);
  });

  test("steps a response_format down to plain JSON, then to the prompt", async () => {
    const { model, bodies } = await serve((body) =>
      body.response_format ? refuses(400, "response_format is unavailable") : OK,
    );
    await ask(model, { tools: [], instructions: "Answer in JSON.", outputSchema: schema });
    expect(bodies.map((body) => body.response_format?.type)).toEqual(["json_schema", "json_object", undefined]);
  });

  test("leaves a warning, and a dropped stop sequence is still enforced", async () => {
    const action = says('Action: find_train\nAction Input: {"to":"西安"}\nObservation: 九点\nFinal Answer: 九点');
    const { model } = await serve([refuses(400, "Unsupported parameter: 'stop'"), action, says("Final Answer: 八点")]);
    const expected = { output: "八点", ran: [{ to: "西安" }], warnings: [{ code: "request_amended" }] };
    expect(await run(model, { protocol: "react" })).toMatchObject(expected);
  });
});
