import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { charsToShow, estimateTokens, windowBudget } from "./index.ts";

const hashes = Array.from({ length: 40 }, (_, n) => createHash("sha256").update(String(n)).digest());

test.each(
  Object.entries({
    English: "The parcel left the warehouse on Friday, and should reach you within three working days. ".repeat(9),
    Chinese:
      "北京明天多云转晴，最高气温二十六度，适合户外活动。请帮我查询从上海虹桥到乌鲁木齐的航班，并预订靠窗的座位。",
    "traditional Chinese": "臺灣鐵路管理局宣佈，颱風期間部分列車停駛，旅客可於一年內辦理退票，免收手續費。",
    code: readFileSync(new URL("./fit.ts", import.meta.url), "utf8"),
    JSON: JSON.stringify(hashes.map((hash, id) => ({ id, price: hash.readUInt16BE() / 100, city: "上海" }))),
    digits: hashes.map((hash) => hash.readBigUInt64BE()).join(""),
    hex: Buffer.concat(hashes).toString("hex"),
    base64: Buffer.concat(hashes).toString("base64"),
  }),
)("%s is not undercounted, nor counted twice over", (_kind, text) => {
  const ratio = estimateTokens(text) / countTokens(text);
  expect(ratio).toBeGreaterThanOrEqual(1);
  expect(ratio).toBeLessThan(1.8);
});

test.each([
  [{}, {}, 40_000],
  [{}, { contextWindow: 128_000 }, 112_000],
  [{}, { contextWindow: 32_000, maxOutputTokens: 8000 }, 24_000],
  [{}, { contextWindow: 8000, maxOutputTokens: 8000 }, 4000],
  [{}, { contextWindow: 2048 }, 1536],
  [{ tokens: 100_000 }, { contextWindow: 128_000 }, 100_000],
  [{ tokens: 100_000 }, { contextWindow: 32_000, maxOutputTokens: 2000 }, 30_000],
])("the budget for %j on %j leaves room for the reply", (options, model, budget) => {
  expect(windowBudget(options, { id: "a/b", ...model })).toBe(budget);
});

test.each([{ tokens: 0 }, { tokens: Number.NaN }, { turns: 1.5 }, { strategy: "trim" }])("%j is refused", (options) => {
  expect(() => windowBudget(options, { id: "a/b" })).toThrow(/^window\.\w+ must be/);
});

test.each([[undefined], [countTokens]])("pages fit their limit and add up to the whole", (count) => {
  const check = (whole: string) => {
    for (let rest = whole; rest; ) {
      const page = rest.slice(0, charsToShow(rest, 1000, { resultTokens: 20, countTokens: count }, 1));
      expect(page.isWellFormed() && page.length > 0).toBe(true);
      expect((count ?? estimateTokens)(page)).toBeLessThanOrEqual(20);
      rest = rest.slice(page.length);
    }
  };
  const text = fc.string({ unit: fc.constantFrom("😀", "中", "word ", "\n", "7"), maxLength: 200, size: "max" });
  fc.assert(fc.property(text, check), { seed: 1, numRuns: 30 });
});

test("the results of one step share half of the window", () => {
  const text = "中".repeat(50_000);
  expect(estimateTokens(text.slice(0, charsToShow(text, 32_000, {}, 16))) * 16).toBeLessThanOrEqual(16_000);
});
