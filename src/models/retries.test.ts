import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import * as timer from "./http/sleep.ts";
import { ask, calls, delta, events, fails, KEY, refuses, run, says, serve } from "./provider.test-kit.ts";
import { resolveModel } from "./resolve.ts";

const realSleep = timer.sleep;
const waits = [];
vi.spyOn(timer, "sleep").mockImplementation(async (ms) => {
  waits.push(ms);
  await null;
  vi.setSystemTime(Date.now() + ms);
});

const NOW = Date.parse("2031-03-04T05:06:00Z");
const OK = says("好");
const DOWN = refuses(503, "Down");
const limited = (headers, more, message = "Slow down") => refuses(429, message, more, headers);
const jittered = (ms) => expect.toSatisfy((wait) => wait >= ms && wait <= ms * 1.25 + 1);

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"], now: NOW });
  waits.length = 0;
});
afterEach(() => vi.useRealTimers());

describe("a retry", () => {
  test("waits longer each time, with jitter, and is on record", async () => {
    const { model, bodies } = await serve([DOWN]);
    const { reason, seen } = await run(model);
    expect([reason.code, bodies.length]).toEqual(["unavailable", 4]);
    expect(waits).toEqual([500, 1_000, 2_000].map(jittered));
    expect(seen.filter(({ type }) => type === "model.failed").map(({ retryInMs }) => retryInMs)).toEqual([
      ...waits,
      undefined,
    ]);
    await run(model);
    expect(waits.slice(3)).not.toEqual(waits.slice(0, 3));
  });

  const spent = (reset) => ({ "x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": reset });
  test.each([
    ["retry-after-ms first", 750, limited({ "retry-after-ms": "750", "retry-after": "9" })],
    ["Retry-After before the body", 7_000, limited({ "retry-after": "7" }, {}, "Try again in 30s")],
    ["Retry-After as a date", 12_000, limited({ "retry-after": new Date(NOW + 12_000).toUTCString() })],
    ["Retry-After on an outage", 4_000, refuses(503, "Down", {}, { "retry-after": "4" })],
    ["the message", 3_250, limited({}, {}, "Please try again in 3.25s.")],
    ["the message, in words", 8_000, limited({}, {}, "Please retry after 8 seconds.")],
    ["retryDelay", 19_000, fails(429, [{ error: { details: [{ retryDelay: "19s" }] } }])],
    ["a hint of nothing, at the minimum", 100, fails(429, [{ error: { details: [{ retryDelay: "0s" }] } }])],
    [
      "the spent limit's reset",
      350,
      limited({ ...spent("350ms"), "x-ratelimit-remaining-requests": "80", "x-ratelimit-reset-requests": "40s" }),
    ],
    ["a reset in minutes", 65_000, limited(spent("1m5s"))],
    [
      "Anthropic's reset",
      21_000,
      limited({
        "anthropic-ratelimit-tokens-remaining": "0",
        "anthropic-ratelimit-tokens-reset": "2031-03-04T05:06:21Z",
      }),
    ],
    [
      "OpenRouter's relayed reset",
      14_000,
      limited({}, { metadata: { headers: { "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": `${NOW + 14_000}` } } }),
    ],
    ["backoff when the hint is nonsense", 1_000, limited({ "retry-after": "-1" })],
    ["x-should-retry", 500, refuses(400, "Odd", {}, { "x-should-retry": "true" })],
  ])("honours %s", async (_, ms, refusal) => {
    expect((await run((await serve([refusal, OK])).model)).output).toBe("好");
    expect(waits).toEqual([jittered(ms)]);
  });

  test.each([
    ["no balance", refuses(402, "Pay up"), "credit"],
    ["a bad key", refuses(401, "No"), "check the key"],
    ["x-should-retry: false", refuses(500, "Broken", {}, { "x-should-retry": "false" }), "Broken"],
    ["a very long wait", limited({ "retry-after": "1800" }), "1800 s"],
  ])("is not made after %s", async (_, refusal, said) => {
    const { model, bodies } = await serve([refusal]);
    expect((await run(model)).reason.message).toContain(said);
    expect([bodies.length, waits]).toEqual([1, []]);
  });
});

describe("pacing", () => {
  const left = (unit, remaining, reset) => ({
    headers: { [`x-ratelimit-remaining-${unit}`]: remaining, ...(reset && { [`x-ratelimit-reset-${unit}`]: reset }) },
    pieces: [OK],
  });

  test("spreads the last requests over all models on the account, and no other account", async () => {
    const { model, baseURL } = await serve([left("requests", "2", "9s"), OK]);
    const on = (apiKey) => resolveModel("m", { baseURL, apiKey }, {});
    await ask(model);
    await ask(on("sk-another-account"));
    expect(waits).toEqual([]);
    await Promise.all([ask(on(KEY)), ask(on(KEY)), ask(model)]);
    expect(waits).toEqual([3_000, 6_000, 9_000]);
  });

  test.each([
    ["plenty is left", left("requests", "900", "9s"), []],
    ["the next prompt would not fit", left("tokens", "20", "9s"), [9_000]],
    ["no reset is stated", left("requests", "1"), [5_000]],
    ["the limit is a daily one", left("requests", "0", "7h"), []],
  ])("when %s, a later run waits so long, and says so", async (_, reply, expected) => {
    const { model } = await serve([reply, OK]);
    await run(model);
    const { warnings } = await run(model);
    expect(waits).toEqual(expected);
    expect(warnings.map(({ code }) => code)).toEqual(expected.map(() => "rate_limit_near"));
  });

  test("holds every run back when one is told to wait", async () => {
    const { model } = await serve([limited({ "retry-after": "6" }), OK]);
    await run(model, { modelRetries: 0 });
    await run(model);
    expect(waits).toEqual([6_000]);
  });
});

describe("a list of models", () => {
  test("is tried in order in the middle of a run, each given the history in its own form", async () => {
    const first = events(delta({ reasoning_content: "先看表" })) + calls("西安", "functions.find_train:0");
    const kimi = await serve([first, refuses(402, "Pay up")], "kimi/kimi-k2.6");
    const claude = await serve([refuses(401, "No")], "anthropic/m", { thinking: true });
    const gemini = await serve([calls("拉萨", ""), refuses(402, "Pay up")], "gemini/m");
    const mistral = await serve([OK], "mistral/m");
    const result = await run([kimi, claude, gemini, mistral].map(({ model }) => model));
    expect(result).toMatchObject({ output: "好", ran: [{ to: "西安" }, { to: "拉萨" }] });
    expect(result.steps.map(({ model }) => model)).toEqual(["kimi/kimi-k2.6", "gemini/m", "mistral/m"]);
    expect(result.steps[0].reasoning).toBe("先看表");

    const [, { content: said }, { content: results }] = claude.bodies[0].messages;
    expect(said).toMatchObject([{ type: "tool_use", id: expect.stringMatching(/^\w+$/) }]);
    expect(results[0].tool_use_id).toBe(said[0].id);
    expect(claude.bodies[0].thinking).toBeUndefined();
    expect(JSON.stringify(gemini.bodies[0])).toContain("skip_thought_signature_validator");
    expect(JSON.stringify([claude.bodies, gemini.bodies, mistral.bodies])).not.toContain("先看表");
    expect(JSON.stringify(mistral.bodies)).not.toContain("extra_content");
    expect(mistral.bodies[0].messages.flatMap((message) => message.tool_call_id?.length ?? [])).toEqual([9, 9]);
  });

  test("rests one that failed, and goes back to it later", async () => {
    const [flaky, spare] = [await serve([DOWN, says("一")]), await serve([says("二")], "n")];
    const answer = async () => (await run([flaky.model, spare.model], { modelRetries: 0 })).output;
    expect([await answer(), await answer()]).toEqual(["二", "二"]);
    vi.setSystemTime(NOW + 31_000);
    expect(await answer()).toBe("一");
  });

  test.each([
    ["a long wait", limited({ "retry-after": "20" })],
    ["a time-out", { ending: "hang" }],
  ])("moves on at once from %s", async (_, reply) => {
    const [slow, spare] = [await serve([reply], "m", { timeouts: { firstByteMs: 40 } }), await serve([OK], "n")];
    expect((await run([slow.model, spare.model])).output).toBe("好");
    expect(waits).toEqual([]);
  });

  test("names every cause when all fail", async () => {
    const [a, b] = [await serve([refuses(402, "Pay up")], "a"), await serve([refuses(401, "Who?")], "b")];
    expect((await run([a.model, b.model])).reason.message).toMatch(/custom\/a.*Pay up.*custom\/b.*Who\?/);
  });
});

test("a wait ends with the signal's reason when it is cancelled", async () => {
  const controller = new AbortController();
  const sleeping = realSleep(600_000, controller.signal);
  controller.abort("enough");
  await expect(sleeping).rejects.toBe("enough");
});
