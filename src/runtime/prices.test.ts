import { expect, test } from "vitest";
import { addUsage, usageSince } from "../core/index.ts";
import { Agent, formatCost, ModelError, openaiCompatible } from "../index.ts";
import { scriptedModel } from "../testing/index.ts";
import { call, spy } from "./agent.test-kit.ts";

const usage = { inputTokens: 1e6, outputTokens: 0 };
const yuan = { input: 2, output: 8, currency: "CNY" };
const looking = (id) => scriptedModel((_, n) => ({ calls: [call("look", `${n}`)], usage }), { id });
const tools = [spy("look", "read")];

test("an agent's price replaces the model's own, and a cost limit holds in its currency", async () => {
  const model = scriptedModel((_, n) => ({ calls: [call("look", `${n}`)], usage: { ...usage, costUsd: 9 } }));
  const result = await new Agent({ model, tools, prices: { model: yuan } }).run("Go.", { limits: { cost: 5 } });
  expect(result).toMatchObject({ status: "stopped", reason: { code: "cost" } });
  expect(result.usage).toEqual({ inputTokens: 3e6, outputTokens: 0, costIn: { CNY: 6 } });
});

test("a failed attempt is priced as its own model, and a model with no price shows in the total", async () => {
  const broken = { id: "a/one", stream: () => Promise.reject(new ModelError("bad_request", "No.", { usage })) };
  const model = [broken, scriptedModel([{ text: "Done.", usage }])];
  const result = await new Agent({ model, prices: { "a/one": yuan } }).run("Go.");
  expect(result.usage).toMatchObject({ costIn: { CNY: 2 }, unpricedTokens: 1e6 });
  expect(formatCost(result.usage)).toBe("≥ CN¥2.00");
});

test("a reply that is cut short is priced at the model's own price", async () => {
  const stop = new AbortController();
  const { hasPrice, priceEstimate } = openaiCompatible({ baseURL: "http://127.0.0.1:1", model: "m", price: yuan });
  const stream = (_, { signal }) =>
    new Promise((_, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      stop.abort();
    });
  const agent = new Agent({ model: { id: "a/one", hasPrice, priceEstimate, stream } });
  const { usage } = await agent.run("Go.", { signal: stop.signal });
  expect(usage.inputTokens).toBeGreaterThan(0);
  expect(usage.costIn.CNY).toBeCloseTo((usage.inputTokens * 2) / 1e6, 9);
});

test("a limit that would have to add two currencies is refused, in a sub-agent too", async () => {
  const prices = { one: yuan, two: { input: 1, output: 1 } };
  const run = (ids, limits) => new Agent({ model: ids.map(looking), tools, prices }).run("Go.", { limits });
  await expect(run(["one"], { costUsd: 1 })).rejects.toThrow("one is priced in CNY, so limits.costUsd cannot hold");
  await expect(run(["one", "two"], { cost: 1 })).rejects.toThrow("two is priced in USD");
  await expect(run(["one", "three"], { cost: 1 })).rejects.toThrow("No price is known for three");

  const child = looking("two");
  const helper = new Agent({ name: "helper", model: child, prices }).asTool({ name: "helper", description: "Helps" });
  const model = scriptedModel([{ tool: "helper", input: { task: "Go." } }, "Done."], { id: "one" });
  const result = await new Agent({ model, tools: [helper], prices }).run("Go.", { limits: { cost: 1 } });
  expect(result.reason.message).toContain("two is priced in USD");
  expect(child.requests).toEqual([]);
});

test("a bad price is refused when the agent is made", () => {
  expect(() => new Agent({ prices: { m: { ...yuan, currency: "¥" } } })).toThrow('prices["m"].currency must be');
  expect(() => new Agent({ prices: { m: { input: 1 } } })).toThrow('prices["m"].output');
});

test("currencies stay apart, and unpriced tokens survive adding and subtracting", () => {
  const first = addUsage(usage, { ...usage, costUsd: 0.5 });
  const second = addUsage(first, { ...usage, costIn: { CNY: 0.0123 } });
  expect(formatCost(second)).toBe("≥ $0.50 + CN¥0.012");
  expect(addUsage(first, usageSince(first, second))).toEqual(second);
  expect(formatCost(usageSince(first, second), "zh-CN")).toBe("¥0.012");
  expect([formatCost(addUsage(usage, usage)), formatCost({ ...usage, costUsd: 0 })]).toEqual([undefined, "$0.00"]);
});
