import fc from "fast-check";
import { expect, test } from "vitest";
import { ungroundedFigures as figuresNotIn, KnownNumbers } from "./figures.ts";

function ungroundedFigures(answer, sources, today?) {
  const known = new KnownNumbers();
  for (const source of sources) known.add(source);
  return figuresNotIn(answer, known, today);
}

const TODAY = "Friday, 2026-12-25";

test.each([
  ["The total is 1,234.50.", { sum: 1234.5 }],
  ["The total is 1234.5", "total: $1,234.50"],
  ["Summe: 1.234,50 €", 1234.5],
  ["Total 1 234,5", 1234.5],
  ["₹12,34,567", 1234567],
  ["The mean is 102.88, or 102.9, or 103.", 102.875],
  ["About 1,200 people", 1234],
  ["大约1200人，1200多", 1234],
  ["It rose 12.5% (12.5 percent)", 0.125],
  ["The share is 0.125", "12.5%"],
  ["最高２６．５度，湿度４０％，共１，２３４元", [26.5, 0.4, 1234]],
  ["It is 26 degrees", "气温２６度"],
  ["营收1.2亿，利润350万", [123_456_789, 3_500_000]],
  ["3.4 million, 12k", [3_412_000, 12_040]],
  ["It is 35000", "3.5万"],
  ["11. First\n12) Second\n13、第三\n（14）第四\n### 15.1 Fifth\n**16. Sixth** in step 17, 第18步 [19]", "none"],
  ["There are 3 flights and 2 trains.", "none"],
  ["From 15-26°C, down to -12", { low: 15, high: 26, record: -12 }],
  ["价格是100，200和300", [100, 200, 300]],
  ["100,200 and 300", "100 or 200 or 300"],
  ["It is 200", "a,100,200,b"],
  ["On 2025-03-14 at 11:05 PM", "2025-03-14T23:05:00Z"],
  ["明天（12月26日）, December 26th, 2026-12-26", "none"],
  ["Order 12345678901234567890 on 192.168.10.25", "12345678901234567890 192.168.10.25"],
  ["In 2019", { "2019": true }],
  ["```js\nsleep(5000)\n```", "none"],
  ["It is 0.00000012", 1.2e-7],
])("%j rests on %j", (answer, source) => {
  expect(ungroundedFigures(answer, [source], TODAY)).toEqual([]);
});

test.each([
  ["The total is 1,243.50.", 1234.5, ["1,243.50"]],
  ["The mean is 102.86", 102.875, ["102.86"]],
  ["Exactly 1,200 people", 1234, ["1,200"]],
  ["It is 26.5", 26, ["26.5"]],
  ["It rose 15%", 0.125, ["15%"]],
  ["It costs $5, and it is 7°C", "none", ["5", "7"]],
  ["最高２８度", 26, ["28"]],
  ["营收2.5亿", 123_456_789, ["2.5亿"]],
  ["1. It is 42\n2. Still 42", "none", ["42"]],
  ["12.5 is the price", "none", ["12.5"]],
  ["It is 26 degrees", "none", ["26"]],
  ["Flight CA1835", "CA1853", ["1835"]],
  ["Order 12345678901234567891", "12345678901234567890", ["12345678901234567891"]],
  ["It is 1,234", [1, 2, 34], ["1,234"]],
  ["It is 1,234", [1, 234], ["1,234"]],
  [{ total: 99, items: [{ price: 12.5 }] }, 12.5, ["99"]],
])("%j does not rest on %j", (answer, source, figures) => {
  expect(ungroundedFigures(answer, [source], TODAY)).toEqual(figures);
});

test("a number rests on its source however it is rounded or grouped, and one that is off by a last digit does not", () => {
  const written = (value, digits, locale) =>
    `It is ${value.toLocaleString(locale, { minimumFractionDigits: digits, maximumFractionDigits: digits })} now`;
  const property = fc.property(
    fc.integer({ min: 200_000, max: 2e9 }),
    fc.integer({ min: 0, max: 2 }),
    fc.constantFrom("en-US", "fr-FR", "de-DE", "zh-CN-u-nu-fullwide"),
    (units, digits, locale) => {
      const value = units / 1e4;
      expect(ungroundedFigures(written(value, digits, locale), [value])).toEqual([]);
      expect(ungroundedFigures(written(value + 2 / 10 ** digits, digits, locale), [value])).toHaveLength(1);
    },
  );
  fc.assert(property, { seed: 7, numRuns: 300 });
});
