import { expect, test } from "vitest";
import { violations } from "./verdict.ts";

const write = { invoice: "a", pid: 1, begunAt: 0 };
const secondHalf = { ...write, receipt: "r" };
const run = { runId: "r", status: "completed", pending: [], events: 2, timersSet: 1, wakes: [40], inputsTaken: 1 };
const unknown = { ...run, status: "waiting", pending: ["unknown_outcome"] };
const sound = { accepted: [{ invoice: "a", runId: "r" }], stored: [run], writes: [write], faults: [], crashed: [] };

test("a completed write passes, as does an unknown one that a fault met", () => {
  expect(violations(sound)).toEqual([]);
  expect(violations({ ...sound, writes: [write, secondHalf] })).toEqual([]);
  expect(violations({ ...sound, stored: [unknown], faults: [{ inFlight: ["r"] }] })).toEqual([]);
});

test.each([
  ["written 2 times", { writes: [write, write] }],
  ["completed without its write", { writes: [] }],
  ["written 2 times", { writes: [write, secondHalf, secondHalf] }],
  ["completed without its write", { accepted: [{ invoice: "a", runId: "r", inHalves: true }] }],
  ["two values from `once`", { writes: [write, { ...secondHalf, order: "other" }] }],
  ["another run's input", { writes: [write, { ...secondHalf, receipt: "s" }] }],
  ["set or fired twice", { stored: [{ ...run, timersSet: 2 }] }],
  ["set or fired twice", { stored: [{ ...run, wakes: [40, 45] }] }],
  ["woken early", { stored: [{ ...run, wakes: [-1] }] }],
  ["input twice", { stored: [{ ...run, inputsTaken: 2 }] }],
  ["accepted and lost", { stored: [] }],
  ["made 2 runs", { stored: [run, { ...run, runId: "s" }] }],
  ["is failed", { stored: [{ ...run, status: "failed" }] }],
  ["no fault met its write", { stored: [unknown], faults: [{ inFlight: ["s"] }] }],
  ["streamed as 1,1", { accepted: [{ invoice: "a", runId: "r", streamed: [1, 1] }] }],
  ["ended by itself", { crashed: ["worker"] }],
])("the benchmark fails on: %s", (words, change) => {
  expect(violations({ ...sound, ...change })).toEqual([expect.stringContaining(words)]);
});
