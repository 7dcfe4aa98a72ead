import { expect, test } from "vitest";
import { caseSchema } from "../../src/inspect/evals/case.ts";
import { faultsOfValue } from "../../src/inspect/evals/check-value.ts";
import { BUILT_IN_EXAMPLES } from "../../src/runtime/guidance/built-in-examples.ts";
import { shapeOf } from "../../src/runtime/guidance/mentions.ts";
import { CASES } from "./cases.ts";
import { SHOP_EXAMPLES } from "./examples.ts";
import { FILES } from "./files.ts";

const passes = (id, answer) => {
  const { task, expect } = CASES.find((each) => each.id === id);
  return faultsOfValue(expect.answer, answer, task).length === 0;
};

test.each(["tuning", "held"])("the %s half has the stated mix", (half) => {
  const count = (tag) => CASES.filter(({ tags }) => tags.includes(half) && tags.includes(tag)).length;
  expect([half, "one call", "longer", "no call", "Chinese", "own tools"].map(count)).toEqual([60, 30, 24, 6, 12, 20]);
});

test("every case is one that a case file could hold, and none is an example with other numbers or paths", () => {
  for (const each of CASES) caseSchema.parse(each);
  const shapes = new Set([...BUILT_IN_EXAMPLES, ...SHOP_EXAMPLES].map(({ task }) => shapeOf(task)));
  expect(CASES.filter(({ task }) => shapes.has(shapeOf(task)))).toEqual([]);
});

test("no case is passed by silence, by repeating its task, or by reciting a file", () => {
  const needingTools = CASES.filter(({ tags }) => !tags.includes("no call"));
  const cheats = needingTools.flatMap(({ id, task }) => {
    const named = Object.keys(FILES).filter((path) => task.includes(path) && FILES[path].split("\n").length > 3);
    return ["", task, ...named.map((path) => FILES[path])].filter((answer) => passes(id, answer)).map(() => id);
  });
  expect(cheats).toEqual([]);
});

test.each([
  ["Beijing is warmer than Shanghai.", true],
  ["It is Beijing.", true],
  ["Shanghai is warmer than Beijing.", false],
  ["Beijing is 24 and Shanghai is 21.", false],
  ["It is not Beijing.", false],
])("a comparison needs a verdict: %s", (answer, right) => {
  expect(passes("compare-1", answer)).toBe(right);
});
