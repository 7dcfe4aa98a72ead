import { findProvider } from "@pydantic/genai-prices";
import { describe, expect, test, vi } from "vitest";
import { anthropic, openaiCompatible, openaiEmbedder, openaiResponses } from "../index.ts";
import { knownLimits } from "./limits.ts";
import { ask, fails, KEY, refuses, says, serve, signal } from "./provider.test-kit.ts";
import { PROVIDERS } from "./providers.ts";
import { checkSharedSettings, keyProofOf, keyVariablesSentTo, listModels, modelFrom, resolveModel } from "./resolve.ts";

// Nothing here is sent anywhere but to loopback: making a model sends nothing.

const OK = says("好");
const REQUEST = { instructions: "", messages: [], tools: [] };
const made = (spec, settings) => resolveModel(spec, { apiKey: KEY, ...settings }, {});

describe("a model's window", () => {
  const hosted = PROVIDERS.filter(({ hosts }) => hosts);

  test.each(hosted.map((provider) => [provider.name, provider]))("is known for the example of %s", (_, provider) => {
    expect(knownLimits(provider, provider.exampleModel).window).toBeGreaterThanOrEqual(128_000);
  });

  test("is never larger than the price list has it", () => {
    const compared = hosted.flatMap((provider) =>
      (provider.priceList && provider.name !== "openrouter"
        ? findProvider({ providerId: provider.priceList }).models
        : []
      )
        .map(({ id, context_window: listed }) => ({ id, listed, ours: knownLimits(provider, id)?.window }))
        .filter(({ listed, ours }) => listed && ours),
    );
    expect(compared.length).toBeGreaterThan(100);
    expect(compared.filter(({ listed, ours }) => ours > listed * 1.05)).toEqual([]);
  });

  test.each([
    ["deepseek/deepseek-flash", {}, 1_000_000],
    ["deepseek/deepseek-flash", { contextWindow: 9_000 }, 9_000],
    ["anthropic/claude-haiku-4-5-20251001", {}, 200_000],
    ["openrouter/anthropic/claude-sonnet-5.5", {}, 1_000_000],
    ["claude-opus-5-6", { baseURL: "http://127.0.0.1:9" }, 1_000_000],
    ["gpt-oss-20b", { baseURL: "http://127.0.0.1:9" }, undefined],
    ["ollama/deepseek-v4-flash", {}, undefined],
    ["openai/unheard-of", {}, undefined],
  ])("for %s with %j is %s", (spec, settings, window) => {
    expect(made(spec, settings).contextWindow).toBe(window);
  });

  test("follows a refusal that names a smaller one", async () => {
    const { model } = await serve(
      [refuses(400, "This model's maximum context length is 6144 tokens.")],
      "kimi/kimi-k3",
    );
    await expect(ask(model)).rejects.toMatchObject({ code: "context_overflow" });
    expect(model.contextWindow).toBe(6_144);
    // The server may have been started again with more.
    vi.spyOn(Date, "now").mockReturnValueOnce(Date.now() + 600_001);
    expect(model.contextWindow).toBe(1_048_576);
  });
});

test.each([
  ["deepseek/deepseek-flash", {}, 128_000],
  ["deepseek/deepseek-flash", { maxOutputTokens: 300 }, 300],
  ["anthropic/claude-sonnet-5-5", {}, 128_000],
  ["anthropic/claude-haiku-4-5", {}, 64_000],
  ["anthropic/unheard-of", {}, 32_000],
  ["openrouter/anthropic/claude-sonnet-5.5", {}, undefined],
])("the output limit for %s with %j is %s", async (spec, settings, limit) => {
  expect((await made(spec, settings).render(REQUEST)).max_tokens).toBe(limit);
});

test.each([
  ["Invalid max_tokens value, the valid range of max_tokens is [1, 16384]", 16_384],
  ["max_tokens is too large for this model", 8_192],
])("after %j no request asks for more", async (said, limit) => {
  const { model, bodies } = await serve([refuses(400, said), OK], "deepseek/deepseek-flash");
  for (const _ of [1, 2]) await ask(model);
  expect(bodies.map(({ max_tokens }) => max_tokens)).toEqual([128_000, limit, limit]);
});

test.each([
  ["ollama/llama3.3", {}, undefined, [0.6, undefined]],
  ["ollama/llama3.3", {}, 0.1, [0.1, undefined]],
  ["llama3.3", { baseURL: "http://127.0.0.1:11434/v1" }, undefined, [0.6, undefined]],
  ["ollama/qwen3", {}, 0, [0.6, 1.5]],
  ["ollama/qwen3", { thinking: false }, 0, [0, 1.5]],
  ["ollama/qwen3", { temperature: 0 }, undefined, [0, 1.5]],
  ["ollama/qwen3-coder", {}, 0, [0, undefined]],
  ["vllm/Qwen/Qwen3-8B", {}, 0, [undefined, undefined]],
])("%s with %j, asked for a temperature of %s, samples with %j", async (spec, settings, defaultTemperature, sent) => {
  const { temperature, presence_penalty } = await made(spec, settings).render({ ...REQUEST, defaultTemperature });
  expect([temperature, presence_penalty]).toEqual(sent);
});

test.each([
  ["openrouter", "Reasoning is mandatory for this endpoint and cannot be disabled.", { reasoning: { effort: "low" } }],
  [
    "openai",
    "Unsupported value: 'reasoning_effort' does not support 'none' with this model.",
    { reasoning_effort: "low" },
  ],
  ["gemini", "Budget 0 is invalid. This model only works in thinking mode.", { reasoning_effort: "low" }],
  ["groq", "`reasoning_effort` must be one of `low`, `medium`, or `high`", { reasoning_effort: "low" }],
  ["kimi", "invalid thinking: only type=enabled is allowed for this model", {}],
  ["qwen", "The value of the enable_thinking parameter is restricted to True.", {}],
  ["glm", "该模型始终思考，不支持关闭思考", {}],
])("a model of %s that must think is asked to think little, after %j", async (provider, said, least) => {
  const { model, bodies } = await serve([refuses(400, said), OK], `${provider}/m`, { thinking: false });
  for (const _ of [1, 2]) await ask(model);
  const switches = ({ thinking, enable_thinking, reasoning, reasoning_effort }) => ({
    thinking,
    enable_thinking,
    reasoning,
    reasoning_effort,
  });
  expect(bodies.slice(1).map(switches)).toEqual([least, least]);
});

describe("the models that a provider offers", () => {
  const data = [
    { id: "text-embedding-9" },
    { id: "other" },
    { id: "rail-2" },
    { id: "rail-3" },
    { id: "rail-0", shutdown_date: "2020-01-01" },
    { id: "rail-00", lifecycle: "retired" },
    { id: "\u001b[2J" },
  ];
  const listing = (refusal) => (_, path) => (path.startsWith("/v1/models") ? JSON.stringify({ data }) : refusal);

  test.each([
    ["deepseek", refuses(400, "The supported API model names are rail-2, but you passed rail-1.")],
    ["deepseek", refuses(400, "Model Not Exist")],
    ["openai", refuses(404, "The model rail-1 has been deprecated", { code: "model_not_found" })],
    ["groq", refuses(400, "Gone", { code: "model_decommissioned" })],
    ["gemini", fails(404, [{ error: { message: "This model models/rail-1 is no longer available." } }])],
    ["anthropic", refuses(404, "model: rail-1", { type: "not_found_error" })],
    ["kimi", refuses(400, "The model `rail-1` has been retired.")],
    ["glm", refuses(400, "模型不存在", { code: "1211" })],
  ])("are listed when %s refuses a name (%#)", async (provider, refusal) => {
    const { model } = await serve(listing(refusal), `${provider}/rail-1`);
    const error = { code: "not_found", message: expect.stringMatching(/It offers: rail-3, rail-2, other\.$/) };
    await expect(ask(model)).rejects.toMatchObject(error);
  });

  test("give way to the preset's example where there is no list", async () => {
    const { model } = await serve([refuses(404, "No such model")], "deepseek/rail-1");
    await expect(ask(model)).rejects.toThrow(/No such model.*Try deepseek\/deepseek-flash/);
  });

  test.each([
    ["deepseek", { path: "/v1/models", headers: { authorization: `Bearer ${KEY}` } }],
    ["anthropic", { path: "/v1/models?limit=1000", headers: { "x-api-key": KEY, "anthropic-version": "2023-06-01" } }],
    [undefined, { path: "/v1/models" }],
  ])("can be asked for, of %s", async (provider, request) => {
    const { baseURL, requests } = await serve(listing());
    const names = await listModels(provider, { baseURL, apiKey: KEY }, signal, {});
    expect(names).toEqual(["other", "rail-2", "rail-3", "text-embedding-9"]);
    expect(requests).toMatchObject([request]);
  });
});

describe("a key", () => {
  const KEYS = {
    OPENAI_API_KEY: "key-of-openai",
    DEEPSEEK_API_KEY: "key-of-deepseek",
    GLASSLOOP_API_KEY: "key-of-my-server",
  };
  const DEEPSEEK = "https://api.deepseek.com";

  test.each([
    ["m", {}, { OPENAI_BASE_URL: DEEPSEEK }, ["key-of-deepseek"]],
    ["openai/m", { baseURL: DEEPSEEK }, { OPENAI_BASE_URL: DEEPSEEK }, ["key-of-deepseek"]],
    ["deepseek/m", {}, { DEEPSEEK_BASE_URL: "https://api.openai.com/v1" }, ["key-of-openai"]],
    ["openai/m", { baseURL: "https://llm.example" }, {}, ["key-of-my-server"]],
  ])("never goes to another provider's address: %s, %j, %j", (spec, settings, variables, sent) => {
    expect(resolveModel(spec, settings, { ...KEYS, ...variables }).secrets()).toEqual(sent);
  });

  test("that is missing for an address is not made up for by another's", () => {
    const variables = { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: DEEPSEEK };
    expect(() => resolveModel("m", {}, variables)).toThrow("set DEEPSEEK_API_KEY");
  });

  test.each([{ apiKey: KEY }, { headers: { Authorization: KEY } }])("in %j serves one provider only", (settings) => {
    expect(() => checkSharedSettings(["openai/a", "deepseek/b"], settings)).toThrow(/openai and deepseek/);
    expect(() => checkSharedSettings(["kimi/a", "kimi-cn/b", "local"], settings)).not.toThrow();
  });

  test.each([
    ["https://llm.example", { apiKey: KEY }, []],
    ["https://llm.example", { apiKey: KEY, baseURL: "https://other.example" }, []],
    ["https://llm.example", { apiKey: KEY, baseURL: "https://llm.example" }, [KEY]],
    ["http://127.0.0.1:9", {}, []],
    [DEEPSEEK, { apiKey: KEY }, ["key-of-deepseek"]],
  ])("goes to a journal's address %s only if it is meant for it: %j", (address, settings, sent) => {
    expect(modelFrom({ id: "deepseek/m", address }, settings, KEYS).secrets()).toEqual(sent);
  });

  test("for given addresses follows a thread only to the address that had it", () => {
    const model = resolveModel("m", { baseURL: "https://llm.example/v1" }, KEYS);
    const info = { id: model.id, address: model.address, keyProof: keyProofOf(model, KEYS) };
    expect(modelFrom(info, {}, KEYS).secrets()).toEqual(["key-of-my-server"]);
    expect(modelFrom({ ...info, address: "https://other.example/v1" }, {}, KEYS).secrets()).toEqual([]);
  });

  test("for given addresses never goes to one that a variable named, when its thread goes on", () => {
    const variables = { GLASSLOOP_API_KEY: KEY, OPENAI_BASE_URL: "http://127.0.0.1:9/v1" };
    expect(modelFrom(resolveModel("m", {}, variables), {}, variables).secrets()).toEqual([]);
  });

  test.each([
    ["OPENAI_BASE_URL", "https://llm.example/v1", ["OPENAI_API_KEY"]],
    ["QWEN_BASE_URL", "https://llm.example/v1", ["DASHSCOPE_API_KEY"]],
    ["OPENAI_BASE_URL", "http://api.deepseek.com", ["DEEPSEEK_API_KEY"]],
    ["OPENAI_BASE_URL", DEEPSEEK, []],
    ["SHOP_BASE_URL", "https://llm.example/v1", []],
  ])("that %s=%s would send to a stranger is one of %j", (name, value, variables) => {
    expect(keyVariablesSentTo(name, value)).toEqual(variables);
  });
});

test.each([
  ["deepseek/m", undefined, "deepseek/m", "https://api.deepseek.com", true],
  ["ollama/m", undefined, "ollama/m", "http://localhost:11434/v1", true],
  ["deepseek/m", "http://api.deepseek.com", "deepseek/m", "http://api.deepseek.com", false],
  ["anthropic/m", "https://api.deepseek.com/anthropic", "anthropic/m", "https://api.deepseek.com/anthropic", false],
  ["org/m", "https://llm.example/v1/?key=hidden", "custom/org/m", "https://llm.example/v1", false],
  [
    "azure/m",
    "https://a.openai.azure.com/x?api-version=1",
    "azure/m",
    "https://a.openai.azure.com/x?api-version=1",
    false,
  ],
])("%s at %s says where it is, and can be made again from that", (spec, baseURL, id, address, ownAddress) => {
  const model = made(spec, { baseURL });
  expect(model).toMatchObject({ id, address, ownAddress });
  expect(modelFrom(model, {}, { DEEPSEEK_API_KEY: KEY, AZURE_OPENAI_API_KEY: KEY })).toMatchObject({
    id,
    address,
    ownAddress,
  });
});

const AT = { model: "m", baseURL: "http://127.0.0.1:9" };
test.each([
  ["small", () => made("local", { small: true })],
  ["maxTokens", () => made("openai/m", { maxTokens: 5 })],
  ["baseUrl", () => anthropic({ model: "m", apiKey: KEY, baseUrl: AT.baseURL })],
  ["small", () => openaiCompatible({ ...AT, small: true })],
  ["stall", () => openaiResponses({ ...AT, timeouts: { stall: 1 } })],
  ["cached", () => made("openai/m", { price: { input: 1, output: 1, cached: 0 } })],
  ["completions", () => made("openai/m", { api: "completions" })],
  ["dims", () => openaiEmbedder({ ...AT, dims: 3 })],
])("the setting %s is refused by name (%#)", (name, make) => {
  expect(make).toThrow(name);
});
