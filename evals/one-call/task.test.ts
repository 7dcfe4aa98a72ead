import { expect, test } from "vitest";
import { BUILT_IN_EXAMPLES } from "../../src/runtime/guidance/examples/index.ts";
import { shapeOf } from "../../src/runtime/guidance/mentions.ts";
import { arithmetic, file, isRight } from "./task.ts";
import { TASKS } from "./tasks.ts";

const sum = arithmetic("What is 1200 + 34.5?", 1234.5);
const colour = file("car.txt", "").fact("What colour is the car in @?", "red", "blue");

test.each([
  [sum, "1200 + 34.5 is 1,234.50.", true],
  [sum, "It is -1234.5.", false],
  [sum, "It is 11234.5.", false],
  [sum, "sum 1234.5, mean 617.25", false],
  [colour, "The car is Red.", true],
  [colour, "It is not red.", false],
  [colour, "It is red or blue.", false],
  [colour, "It is covered.", false],
])("only an answer that states the value, and that alone, is right (%#)", (task, answer, right) => {
  expect(isRight(task, answer)).toBe(right);
});

test("no task is an example with other numbers or another path, and nor is the README's", () => {
  const shapes = new Set(BUILT_IN_EXAMPLES.map(({ task }) => shapeOf(task)));
  const questions = [...TASKS.map(({ question }) => question), "What is the total in examples/data/expenses.csv?"];
  expect(questions.filter((question) => shapes.has(shapeOf(question)))).toEqual([]);
});
