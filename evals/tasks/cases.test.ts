import { describe, expect, test } from "vitest";
import { caseSchema } from "../../src/inspect/evals/case.ts";
import { faultsOfValue } from "../../src/inspect/evals/check-value.ts";
import { BUILT_IN_EXAMPLES } from "../../src/runtime/guidance/examples/index.ts";
import { shapeOf } from "../../src/runtime/guidance/mentions.ts";
import { CASES } from "./cases.ts";
import { SHOP_EXAMPLES } from "./examples.ts";
import { FILES } from "./files.ts";
import { CASES as WIDER_HELD } from "./wider/held.ts";
import { FILES as WIDER_HELD_FILES } from "./wider/held-files.ts";
import { CASES as WIDER_TUNING } from "./wider/tuning.ts";
import { FILES as WIDER_TUNING_FILES } from "./wider/tuning-files.ts";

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

test("no two cases share an id, and no two folders a path", () => {
  const repeated = (names) => names.filter((name, at) => names.indexOf(name) !== at);
  expect(repeated([...CASES, ...WIDER_TUNING, ...WIDER_HELD].map(({ id }) => id))).toEqual([]);
  expect(repeated([FILES, WIDER_TUNING_FILES, WIDER_HELD_FILES].flatMap(Object.keys))).toEqual([]);
});

// Failures name ids alone, so that a test run does not show the held half.
describe.each([
  ["wider-tuning", WIDER_TUNING, WIDER_TUNING_FILES],
  ["wider-held", WIDER_HELD, WIDER_HELD_FILES],
])("the %s half", (half, cases, files) => {
  const idsOf = (isFaulty) => cases.filter(isFaulty).map(({ id }) => id);
  const pathsIn = (task) => task.match(/[\w./-]+\.(?:txt|md|ya?ml|json|ini|example|log|csv|tsv)\b/g) ?? [];

  test("has the stated mix", () => {
    const count = (tag) => cases.filter(({ tags }) => tags[0] === half && tags.includes(tag)).length;
    expect([half, "sum", "fact", "table", "weather", "shop"].map(count)).toEqual([100, 25, 25, 18, 8, 24]);
  });

  test("has only cases that a case file could hold", () => {
    expect(idsOf((each) => !caseSchema.safeParse(each).success)).toEqual([]);
  });

  test("names a file in every task about one, and only files that exist", () => {
    const isAboutFile = (tags) => tags.includes("fact") || tags.includes("table");
    expect(idsOf(({ task, tags }) => isAboutFile(tags) && pathsIn(task).length === 0)).toEqual([]);
    expect(idsOf(({ task }) => pathsIn(task).some((path) => !(path in files)))).toEqual([]);
  });

  test("has no case that is passed by silence, by repeating its task, or by reciting a file", () => {
    const isCheated = ({ task, expect }) =>
      ["", task, ...pathsIn(task).map((path) => files[path])].some(
        (answer) => faultsOfValue(expect.answer, answer, task).length === 0,
      );
    expect(idsOf(isCheated)).toEqual([]);
  });
});
