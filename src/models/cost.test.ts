import { calcPrice } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { ask, calls, delta, events, run, says, serve } from "./provider.test-kit.ts";
import { PROVIDERS } from "./providers.ts";

const TOTALS = { prompt_tokens: 1_000, completion_tokens: 200 };
const COUNTED = { inputTokens: 1_000, outputTokens: 200 };
const REASONED = { completion_tokens_details: { reasoning_tokens: 150 } };
const usageOf = async (reply, ...model) => (await ask((await serve([reply], ...model)).model)).usage;

test.each([
  [
    "OpenAI",
    { prompt_tokens_details: { cached_tokens: 600 }, ...REASONED },
    { cachedTokens: 600, reasoningTokens: 150 },
  ],
  ["DeepSeek", { prompt_cache_hit_tokens: 600, prompt_cache_miss_tokens: 400 }, { cachedTokens: 600 }],
  ["DashScope", { prompt_tokens_details: { cache_creation_input_tokens: 300 } }, { cacheWriteTokens: 300 }],
  ["Kimi", { cached_tokens: 600 }, { cachedTokens: 600 }],
  ["Gemini", { total_tokens: 1_500 }, { outputTokens: 500, reasoningTokens: 300 }],
  ["Mistral", { num_cached_tokens: 600 }, { cachedTokens: 600 }],
  [
    "Mistral, beside a zero",
    { num_cached_tokens: 0, prompt_token_details: { cached_tokens: 600 } },
    { cachedTokens: 600 },
  ],
  [
    "OpenRouter",
    { prompt_tokens_details: { cached_tokens: 600, cache_write_tokens: 300 } },
    { cachedTokens: 600, cacheWriteTokens: 300 },
  ],
  ["a local server", { prompt_tokens_details: null }, {}],
])("usage is read as %s reports it", async (_, details, expected) => {
  expect(await usageOf(says("好", { ...TOTALS, ...details }))).toEqual({ ...COUNTED, ...expected });
});

test.each([[{ choices: [{ usage: TOTALS }] }], [{ x_groq: { usage: TOTALS } }]])(
  "usage is found in %j",
  async (chunk) => {
    expect(await usageOf(events(delta({ content: "好" }, "stop"), chunk))).toEqual(COUNTED);
  },
);

test("usage that is not reported is estimated, and says so", async () => {
  expect(await usageOf(says("word ".repeat(80)))).toMatchObject({ outputTokens: 89, estimated: true });
});

const DETAILED = { ...TOTALS, ...REASONED, prompt_tokens_details: { cached_tokens: 600, cache_write_tokens: 300 } };

test("the user's price counts each token once, and adds up over a run", async () => {
  const price = { input: 2, output: 10, cachedInput: 0.5, cacheWrite: 3 };
  const { model } = await serve(
    [calls("西安") + events({ usage: DETAILED }), says("好", DETAILED)],
    "openai/gpt-6-luna",
    { price },
  );
  const { usage } = await run(model);
  expect(usage).toMatchObject({ cachedTokens: 1_200, reasoningTokens: 300 });
  expect(usage.costUsd).toBeCloseTo((2 * (100 * 2 + 600 * 0.5 + 300 * 3 + 200 * 10)) / 1e6, 12);
});

test("a list price gives cached tokens their discount", async () => {
  const cost = async (usage) => (await usageOf(says("好", usage), "openai/gpt-6-luna")).costUsd;
  const listed = calcPrice({ input_tokens: 1_000, output_tokens: 200 }, "gpt-6-luna", { providerId: "openai" });
  expect(await cost({ ...TOTALS, ...REASONED })).toBe(listed.total_price);
  expect(await cost({ ...TOTALS, prompt_tokens_details: { cached_tokens: 600 } })).toBeLessThan(listed.total_price);
});

test.each(PROVIDERS.filter(({ priceList }) => priceList))(
  "the price list knows $name's example model",
  async (provider) => {
    expect(await (await serve([], `${provider.name}/${provider.exampleModel}`)).model.hasPrice()).toBe(true);
  },
);

test.each(["gpt-6-luna", "ollama/deepseek-flash", "openai/unheard-of"])("no price is guessed for %s", async (spec) => {
  expect(await usageOf(says("好", TOTALS), spec)).toEqual(COUNTED);
});
