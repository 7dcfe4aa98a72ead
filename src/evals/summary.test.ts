import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { pairedDifference, passRate } from "./intervals.ts";
import { parseResults } from "./results.ts";
import { compare, summarise } from "./summary.ts";
import { verdictOn } from "./verdict.ts";

const times = (count, value) => Array(count).fill(value);
const trialsOf = (...marks) =>
  marks.flatMap((mark, id) =>
    [...mark].map((each, at) => ({
      case: `c${id}`,
      digest: "d",
      repeat: at + 1,
      passed: each === "+",
      tags: [],
      ms: 1,
    })),
  );

test("a rate's interval ends where the score test just rejects", () => {
  const { low, high } = passRate([...times(81, 1), ...times(182, 0)]);
  for (const end of [low, high])
    expect(Math.abs(81 / 263 - end) / Math.sqrt((end * (1 - end)) / 263)).toBeCloseTo(1.96, 3);
  expect(passRate(times(10, 1))).toMatchObject({ low: expect.closeTo(0.7225, 4), high: 1 });
});

test.each([
  [0.45, 0.05, 0.05],
  [0.3, 0.05, 0.3],
  [0.1, 0.25, 0.25],
])("the paired interval holds the true difference about 95 times in 100 (%d, %d, %d)", (both, lost, gained) => {
  let seed = 1;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  const covered = times(2000, 0).filter(() => {
    const draws = times(60, 0).map(random);
    const before = draws.map((draw) => Number(draw < both + lost));
    const after = draws.map((draw) => Number(draw < both || draw > 1 - gained));
    const { low, high } = pairedDifference(before, after);
    return low <= gained - lost && gained - lost <= high;
  });
  expect(covered.length / 2000).toBeGreaterThan(0.93);
  expect(covered.length / 2000).toBeLessThan(0.99);
});

test("repeats show flaky cases, and do not narrow the interval", () => {
  const { all } = summarise(trialsOf("++++", "----", "++--", "--++"));
  expect(all).toMatchObject({ cases: 4, trials: 16, passed: 8, flaky: 2 });
  expect(all.rate).toEqual(summarise(trialsOf("+", "-", "+", "-")).all.rate);
});

test("a comparison pairs only the cases that are the same on both sides", () => {
  const after = trialsOf("-", "+", "+", "+").map((trial) =>
    trial.case === "c2" ? { ...trial, digest: "edited" } : trial,
  );
  expect(compare(trialsOf("+", "-", "-"), after)).toMatchObject({
    all: { cases: 2, worse: ["c0"], better: ["c1"] },
    unpaired: ["c2", "c3"],
  });
});

test("a comparison fails on a loss beyond chance, and a gate on a rate below it", () => {
  const passed = (failures, compared, minPass) => {
    const trials = trialsOf(...times(failures, "-"), ...times(100 - failures, "+"));
    const comparison = compared ? compare(trialsOf(...times(100, "+")), trials) : undefined;
    return verdictOn({ trials, summary: summarise(trials), comparison }, minPass).passed;
  };
  expect([passed(1, true), passed(10, true), passed(1, true, 100)]).toEqual([true, false, false]);
  expect([passed(0), passed(1), passed(43, false, 57), passed(44, false, 57)]).toEqual([true, false, true, false]);
});

test("results of format 1 open, without a last line that a crash cut short", () => {
  const text = readFileSync(new URL("fixtures/results-1.jsonl", import.meta.url), "utf8");
  expect(summarise(parseResults(text, "r").trials).all).toMatchObject({ trials: 2, passed: 1 });
  expect(parseResults(text.slice(0, -30), "r").trials).toHaveLength(1);
  expect(() => parseResults(`${text.slice(0, -30)}\n`, "r")).toThrow("Line 3 of r is not a trial");
  expect(() => parseResults(text.replace('"version":1', '"version":2'), "r")).toThrow("newer");
});
