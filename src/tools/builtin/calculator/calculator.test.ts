import fc from "fast-check";
import { expect, test } from "vitest";
import { call } from "../call.test-kit.ts";
import { calculator } from "./calculator.ts";

const calculate = (expression) => call(calculator(), { expression });

test.each([
  ["0.1 + 0.2", "0.3"],
  ["1/3*3", "1"],
  ["2^100", "1267650600228229401496703205376"],
  ["2**-20", "0.00000095367431640625"],
  ["-2^2", "-4"],
  ["2^3^2", "512"],
  ["10 - 4 - 3", "3"],
  ["2(3+4)", "14"],
  ["15% of 80", "12"],
  ["80 * (1 + 15%)", "92"],
  ["10 % 3", "1"],
  ["-7 mod 3", "2"],
  ["$1,234.50 x 2", "2469"],
  ["（１＋２）×３＝？", "9"],
  ["5²", "25"],
  ["1½ * 2", "3"],
  ["max(100,200)", "200"],
  ["round(2.675, 2)", "2.68"],
  ["round(-2.5)", "-3"],
  ["ceil(-1.5)", "-1"],
  ["sqrt(1.44)", "1.2"],
  ["(-8)^(1/3)", "-2"],
  ["20!", "2432902008176640000"],
  ["mean(1, 2, 6)", "3"],
  ["1.5e3", "1500"],
  ["$5 + $3 + 1", "9"],
  ["￥5 + ¥3", "8"],
  ["2024 - 3 - 1", "2020"],
  ["2000-150-30", "1820"],
  ["1200/12/30*3", "10"],
  ["2000/10 - 1950/10", "5"],
  ["0.05-0.01", "0.04"],
  ["2024-02-28 + 2", "2024-03-01"],
  ["2024-03-01 - 2 weeks", "2024-02-16"],
])("%s is exactly %s", async (expression, data) => {
  expect(await calculate(expression)).toMatchObject({ data });
  expect((await calculate(expression)).hint).toBeUndefined();
});

test.each([
  ["2/3", "0.666666666667", "Rounded from 2/3."],
  ["1/3e20", "0.00000000000000000000333333333333", "Rounded from 1/300000000000000000000."],
  ["sqrt(2)", "1.414213562373", "Rounded."],
  ["floor(sqrt(2)^2)", "2", "Rounded."],
  ["sqrt(2)^2 - 2", "0", "Rounded."],
  ["sin(pi)", "0", "Rounded."],
  ["(1+0.05/365)^(365*30)", "4.481228688525", "Rounded."],
])("%s says that it is rounded", async (expression, data, hint) => {
  expect(await calculate(expression)).toMatchObject({ data, hint });
});

test.each([
  ["9^9^9", /1000 digits/],
  ["0.5^(10^900)", /1000 digits/],
  ["99999999999!", /1000 digits/],
  ["1e999999999", /1000 digits/],
  ["1/0", /zero/],
  ["0^-1", /zero/],
  ["tan(pi/2)", /zero/],
  ["sqrt(-1)", /not a real/],
  ["log(100)", /needs a base/],
  ["100 + 10%", /ambiguous/],
  ["sum(1,200, 300)", /one number or several/],
  ["1,5 + 2", /Unexpected ","/],
  ["2x + 3", /Unexpected "x"/],
  ["1 000", /Unexpected/],
  ["$5+€3", /mixes currencies: \$ and €/],
  ["max(¥5, 3 USD)", /mixes currencies/],
  ["2024-03-01", /looks like a date/],
  ["2024-02-30 - 2024-02-01", /not a date/],
  ["2 * 2024-03-01 - 2024-02-01", /looks like a date/],
  ["03/01/2024 - 2/1/2024", /looks like a date/],
  ["3/1/24 - 2/1/24", /looks like a date/],
  ["2024-12 - 2024-10", /looks like a date/],
  ["03-15 - 02-01", /looks like a date/],
  ["process.exit(1)", /Unexpected "process"/],
  ["constructor", /Unexpected "constructor"/],
  ["(1 +", /incomplete/],
  ["(".repeat(500), /nested/],
])("refusal %# names its cause", async (expression, cause) => {
  await expect(calculate(expression)).rejects.toThrow(cause);
});

test("whole numbers of any size agree with BigInt", async () => {
  const big = fc.bigInt({ min: 1n, max: 10n ** 40n });
  const agrees = fc.asyncProperty(big, big, big, async (a, b, c) => {
    expect((await calculate(`${a} / ${c} * ${b} * ${c} - ${c}`)).data).toBe(String(a * b - c));
  });
  await fc.assert(agrees, { seed: 1, numRuns: 50 });
});

test.each([
  ["2024-03-01 - 2024-02-01", "29", /29 days/],
  ["2024/3/1-2024/2/1", "29", /29 days/],
  ["(2024年3月1日 − 2023年3月1日) * 2", "732", /366 days/],
  ["2024-02-01 - 2024-03-01 + 1", "-28", /-29 days/],
  ["20240301 - 20240201", "100", /If these are dates, they are 29 days apart/],
])("%s counts the days between dates", async (expression, data, hint) => {
  expect(await calculate(expression)).toMatchObject({ data, hint: expect.stringMatching(hint) });
});
