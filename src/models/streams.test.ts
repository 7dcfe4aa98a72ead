import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { streamOf, toolUse } from "./anthropic/sdk.test-kit.ts";
import * as timer from "./http/sleep.ts";
import {
  ask,
  callDelta,
  calls,
  delta,
  events,
  run,
  STOP,
  says,
  serve,
  signal,
  TASK,
  TRAIN,
} from "./provider.test-kit.ts";

vi.spyOn(timer, "sleep").mockResolvedValue();

const NAME = "find_train";
const [XIAN, LHASA] = ['{"to":"西安"}', '{"to":"拉萨"}'];
const BOTH = [{ to: "西安" }, { to: "拉萨" }];
const DONE = "data: [DONE]\n\n";
const fragments = (...parts) => parts.map((part, at) => callDelta(0, at ? "" : "a", at ? "" : NAME, part));

describe("streamed calls", () => {
  test.each([
    ["no index", [callDelta(undefined, "a", NAME, XIAN), callDelta(undefined, "b", NAME, LHASA)]],
    ["no index and no id", [callDelta(undefined, "", NAME, XIAN), callDelta(undefined, "", NAME, LHASA)]],
    ["one index for all", [callDelta(0, "a", NAME, XIAN), callDelta(0, "b", NAME, LHASA)]],
    ["one id for all", [callDelta(0, "same", NAME, XIAN), callDelta(1, "same", NAME, LHASA)]],
    [
      "blank identity on continuations",
      [
        callDelta(0, "a", NAME, ""),
        callDelta(undefined, "", null, XIAN),
        callDelta(0, "", "", ""),
        callDelta(1, "b", NAME, LHASA),
      ],
    ],
    [
      "identity restated, interleaved",
      [
        callDelta(0, "a", NAME, '{"to":'),
        callDelta(1, "b", NAME, '{"to":"拉'),
        callDelta(0, "a", NAME, '"西安"}'),
        callDelta(1, "b", NAME, '萨"}'),
      ],
    ],
    [
      "a name in pieces",
      [callDelta(0, "a", "find_", ""), callDelta(0, "", "train", XIAN), callDelta(1, "b", NAME, LHASA)],
    ],
    ["arguments as objects", [callDelta(0, "a", NAME, BOTH[0]), callDelta(1, "b", NAME, BOTH[1])]],
  ])("with %s run in order despite a plain stop, and go back paired", async (_, deltas) => {
    const { model, bodies } = await serve([events(...deltas, STOP), says("好")]);
    expect(await run(model)).toMatchObject({ output: "好", ran: BOTH });
    const [{ tool_calls: sent }, ...results] = bodies[1].messages.slice(2);
    expect(sent.map((call) => call.function)).toEqual([XIAN, LHASA].map((text) => ({ name: NAME, arguments: text })));
    expect(results.map((result) => result.tool_call_id)).toEqual(sent.map(({ id }) => id));
    expect(new Set(sent.map(({ id }) => id).filter(Boolean)).size).toBe(2);
  });

  test("whose id comes round again in the next step both run, under distinct ids", async () => {
    const { model, bodies } = await serve([calls("西安", "find_train:0"), calls("拉萨", "find_train:0"), says("好")]);
    const { ran, steps } = await run(model);
    expect(ran).toEqual(BOTH);
    expect(steps[1].calls).toMatchObject([{ id: "2.1", providerId: "find_train:0" }]);
    expect(new Set(bodies[2].messages.flatMap((message) => message.tool_call_id ?? [])).size).toBe(2);
  });

  test.each(["", " ", undefined])("with %j for arguments run with none, and go back as {}", async (input) => {
    const { model, bodies } = await serve([events(callDelta(0, "a", NAME, input), STOP), says("好")]);
    expect((await run(model)).ran).toEqual([{}]);
    expect(bodies[1].messages[2].tool_calls[0].function.arguments).toBe("{}");
  });

  test.each([
    [['{"to"', '{"to":"西', XIAN], "西安", ["arguments_resent"]],
    [[XIAN, XIAN, XIAN], "西安", ["arguments_resent"]],
    [['{"to":"x ', "{}", ' y"}'], "x {} y", []],
  ])("in the fragments %j have one meaning, and a repair is on record", async (parts, to, repairs) => {
    const { model } = await serve([events(...fragments(...parts), STOP), says("好")]);
    expect(await run(model)).toMatchObject({ ran: [{ to }], repairs });
  });

  test.each([
    ["two sets of arguments", [...fragments('{"to":"西"}', XIAN), STOP], /different sets/],
    ["a cut", [...fragments('{"to":"西'), delta({}, "length")], /cut off/],
    ["a cut reported as calls", [...fragments('{"to":"西'), delta({}, "tool_calls")], /cut off/],
    [
      "a cut that only usage shows",
      [...fragments("{}"), STOP, { usage: { prompt_tokens: 700, completion_tokens: 64 } }],
      /cut off/,
    ],
  ])("with %s never run or go back, and are asked for a bounded number of times", async (_, chunks, told) => {
    const { model, bodies } = await serve([events(...chunks)], "m", { maxOutputTokens: 64 });
    const result = await run(model);
    expect(result.ran).toEqual([]);
    expect(result.status).not.toBe("completed");
    expect(bodies.length).toBeLessThanOrEqual(5);
    const replayed = [{ tool_calls: [{ function: { arguments: "{}" } }] }, { content: expect.stringMatching(told) }];
    expect(bodies[1].messages.slice(2)).toMatchObject(replayed);
  });

  test.each([
    ["m", events(...fragments('{"to":"}', '西安"}'))],
    ["anthropic/m", streamOf([toolUse("a", '{"to":"}', '西安"}')]).split("event: content_block_stop")[0]],
  ])("of %s are announced as soon as their JSON closes", async (spec, begun) => {
    const { model } = await serve([{ pieces: begun.split(/(?<=\n\n)/), ending: "hang" }], spec);
    const controller = new AbortController();
    const options = { signal: controller.signal, onDelta: (shown) => controller.abort(shown) };
    const streaming = model.stream({ instructions: "", messages: [TASK], tools: [TRAIN] }, options);
    await expect(streaming).rejects.toMatchObject({ type: "call", call: { arguments: '{"to":"}西安"}' } });
  });

  test("are announced when the next opens, and taken back when the stream breaks", async () => {
    const { model } = await serve([events(callDelta(0, "a", NAME, "{}"), callDelta(1, "b", NAME, "{"))]);
    const types = [];
    const options = { signal, onDelta: ({ type }) => types.push(type) };
    await expect(model.stream({ instructions: "", messages: [TASK], tools: [TRAIN] }, options)).rejects.toThrow(
      "broke off",
    );
    expect(types).toEqual(["call", "reset"]);
  });
});

describe("a reply", () => {
  test("is the same wherever its bytes are split", async () => {
    const chunks = [
      delta({ reasoning: "想🚄" }),
      ...fragments('{"to":"西', '安"}'),
      callDelta(0, "b", NAME, "{}"),
      STOP,
    ];
    const bytes = Buffer.from(`: wait\r\n\r\n${events(...chunks)}`);
    let cuts = [];
    const { model } = await serve(() => ({ pieces: [0, ...cuts].map((at, index) => bytes.subarray(at, cuts[index])) }));
    const whole = await ask(model);
    expect(whole).toMatchObject({ reasoning: "想🚄", calls: [{ arguments: XIAN }, { providerId: "b" }] });
    const holds = async (offsets) => {
      cuts = offsets.toSorted((a, b) => a - b);
      expect(await ask(model)).toEqual(whole);
    };
    await holds([...bytes.keys()]);
    const offsets = fc.array(fc.nat(bytes.length), { maxLength: 12 });
    await fc.assert(fc.asyncProperty(offsets, holds), { seed: 1, numRuns: 40 });
  });

  test("shows tokens that arrive together as one delta of each kind", async () => {
    const tokens = (kind, ...texts) => events(...texts.map((text) => delta({ [kind]: text })));
    const pieces = [
      tokens("reasoning", "想", "想") + tokens("content", "八", "点"),
      tokens("content", "一刻"),
      events(STOP),
    ];
    const { model } = await serve([{ pieces }]);
    const shown = [];
    const request = { instructions: "", messages: [TASK], tools: [] };
    await model.stream(request, { signal, onDelta: ({ type, text }) => shown.push(`${type} ${text}`) });
    expect(shown[0]).toBe("reasoning 想想");
    expect(shown[1]).toMatch(/^text 八点/);
    expect(shown.join("").replaceAll(/[a-z ]/g, "")).toBe("想想八点一刻");
  });

  test("is read past filler and chunks with no choice or delta, to its usage", async () => {
    const filter = { id: "", choices: [{ index: 0, finish_reason: null, content_filter_results: {} }] };
    const usage = { choices: [], usage: { prompt_tokens: 811, completion_tokens: 3 } };
    const chunks = events({ choices: [], usage: null }, delta({ content: "八点" }), delta({}, "length"), filter, usage);
    const { model } = await serve([`: PROCESSING\n\ndata:\n\n${chunks}${DONE}`]);
    expect(await ask(model)).toMatchObject({ text: "八点", finish: "length", usage: { inputTokens: 811 } });
  });

  test.each([
    ["[DONE] alone", events(delta({ content: "八点" })) + DONE],
    ["a finish reason alone", events(delta({ content: "八点" }, "stop"))],
    ["a reset after its end", { pieces: [says("八点")], ending: "reset" }],
    ["a connection left open", { pieces: [says("八点") + DONE], ending: "hang" }],
    ["a connection left open with no [DONE]", { pieces: [says("八点")], ending: "hang" }],
    ["an unknown finish reason", events(delta({ content: "八点" }, "finished_ok"))],
    [
      "no stream at all",
      `\n\n\n${JSON.stringify({ choices: [{ message: { content: [{ type: "text", text: "八点" }] } }] })}`,
    ],
  ])("is whole with %s", async (_, reply) => {
    expect((await ask((await serve([reply])).model)).text).toBe("八点");
  });

  const begun = [delta({ content: "半句" }), callDelta(0, "a", NAME, XIAN)];
  test.each([
    ["no end marker", events(...begun)],
    ["a reset", { pieces: [events(...begun)], ending: "reset" }],
    ["half an event", `${events(...begun)}data: {"choi`],
    ["an error event", events(...begun, { error: { code: 503, message: "upstream gone" }, choices: [] }) + DONE],
    ["an error in its choice", events(...begun, { choices: [{ error: { message: "gone" } }] }) + DONE],
    ["an error for a body", '{"error":{"type":"server_error","message":"gone"}}'],
    ["network_error", events(...begun, delta({}, "network_error"))],
    ["MALFORMED_FUNCTION_CALL", events(delta({}, "MALFORMED_FUNCTION_CALL"))],
    ["an unknown finish reason and nothing else", events(delta({}, "gave_up"))],
  ])("with %s is taken back and asked for again, and its calls never run", async (_, reply) => {
    const { model, bodies } = await serve([reply, says("八点")]);
    expect(await run(model)).toMatchObject({ output: "八点", shown: "八点", ran: [], steps: [{ number: 1 }] });
    expect(bodies[1]).toEqual(bodies[0]);
  });

  test.each([
    ["sensitive", "content_filtered"],
    ["content_filter", "content_filtered"],
    ["refusal", "content_filtered"],
    ["model_context_window_exceeded", "context_overflow"],
  ])("that ends in %s is no answer", async (reason, code) => {
    const { model } = await serve([events(delta({ content: "半句" }, reason))]);
    await expect(ask(model)).rejects.toMatchObject({
      code,
      retryable: false,
      message: expect.stringContaining(reason),
    });
  });

  test.each([
    [{ reasoning_content: "先看表" }],
    [{ reasoning: "先看表", content: "" }],
    [{ reasoning: "先看表", reasoning_content: "先看表" }],
    [{ content: [{ type: "thinking", thinking: [{ type: "text", text: "先看表" }] }] }],
  ])("has its reasoning in %j read once, and never as the answer", async (fields) => {
    const { model } = await serve([events(delta(fields), STOP), says("八点")]);
    const steps = [{ reasoning: "先看表", fault: { code: "empty" } }, {}];
    expect(await run(model)).toMatchObject({ output: "八点", steps });
  });

  const deep = `${'{"a":'.repeat(50_000)}1${"}".repeat(50_000)}`;
  test.each([
    ["size", () => says("x".repeat(8_000_001))],
    [
      "depth in a signature",
      () => events(callDelta(0, "a", NAME, "{}", { extra_content: "DEEP" }), STOP).replace('"DEEP"', deep),
    ],
    [
      "depth in its reasoning",
      () => events(delta({ content: "好", reasoning_details: ["DEEP"] }), STOP).replace('"DEEP"', deep),
    ],
  ])("past the limit of %s is refused, and counted", async (_, reply) => {
    const error = { code: "reply_too_large", usage: { inputTokens: expect.any(Number) } };
    await expect(ask((await serve(reply)).model)).rejects.toMatchObject(error);
  });

  test("with arguments nested absurdly deep runs nothing, and the run goes on", async () => {
    const { model } = await serve([
      events(callDelta(0, "a", NAME, "DEEP"), STOP).replace('"DEEP"', deep),
      says("八点"),
    ]);
    expect(await run(model)).toMatchObject({ output: "八点", ran: [] });
  });

  const BIG = '{"id":7312345678901234567,"note":"}\\"arguments\\":{"}';
  const withCall = { tool_calls: [{ id: "a", function: { name: NAME, arguments: "BIG" } }] };
  test.each([
    ["text", events(callDelta(0, "a", NAME, BIG), STOP)],
    ["an object", events(delta(withCall), STOP)],
    ["an object in one document", JSON.stringify({ choices: [{ message: withCall, finish_reason: "stop" }] })],
  ])("keeps every digit of arguments that come as %s", async (_, reply) => {
    const { model } = await serve([reply.replace('"BIG"', BIG)]);
    expect((await ask(model)).calls).toMatchObject([{ arguments: BIG }]);
  });
});

describe("waiting", () => {
  test.each([
    ["firstByteMs", { ending: "hang" }],
    ["progressMs", { status: 500, pieces: ['{"error":{"message":"'], ending: "dribble" }],
    ["progressMs", { pieces: ['{"choices":"'], ending: "dribble" }],
    ["progressMs", { pieces: ["data: "], ending: "dribble" }],
    ["progressMs", { ending: "dribble" }],
    ["stallMs", { pieces: [events(delta({ content: "半" }))], ending: "hang" }],
    ["progressMs", { ending: "keep-alives" }],
  ])("ends at timeouts.%s, and names it", async (setting, reply) => {
    const { model } = await serve([reply], "m", { timeouts: { progressMs: 60_000, [setting]: 40 } });
    const error = { code: "timeout", retryable: true, message: expect.stringContaining(setting) };
    await expect(ask(model)).rejects.toMatchObject(error);
  });

  test("ends with the signal's reason when it is cancelled", async () => {
    const { model } = await serve([{ pieces: [events(delta({ content: "a" }))], ending: "hang" }]);
    const controller = new AbortController();
    const options = { signal: controller.signal, onDelta: () => controller.abort("enough") };
    await expect(model.stream({ instructions: "", messages: [TASK], tools: [] }, options)).rejects.toBe("enough");
  });
});
