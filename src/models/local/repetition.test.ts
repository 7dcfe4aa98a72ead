import { expect, test } from "vitest";
import { isLooping } from "./repetition.ts";

const run = (length, from = 0) => Array.from({ length }, (_, at) => from + at);
const rounds = (cycle, times) => run(times).flatMap(() => run(cycle, 1000));

test.each([
  [1, 128],
  [10, 13],
  [200, 4],
])("a cycle of %i tokens is a loop after %i rounds, and not before", (cycle, times) => {
  expect(isLooping([...run(50), ...rounds(cycle, times)], [])).toBe(true);
  expect(isLooping([...run(50), ...rounds(cycle, times - 1)], [])).toBe(false);
});

test("rows that differ, and a copy of what the prompt repeats, are no loop", () => {
  expect(
    isLooping(
      run(100).flatMap((row) => [1000, row, 1001]),
      [],
    ),
  ).toBe(false);
  expect(isLooping(rounds(2, 70), [7, ...rounds(2, 100), 7])).toBe(false);
});
