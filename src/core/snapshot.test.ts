import fc from "fast-check";
import { expect, test } from "vitest";
import { FOLD_VERSION, flatten, foldAll, hashJson, Transcript, unflatten } from "./index.ts";
import { World } from "./world.test-kit.ts";

const choices = fc.array(fc.noBias(fc.nat(10_000)), { minLength: 200, maxLength: 600 });
const runs = fc.sample(choices, { seed: 17, numRuns: 120 }).map((each) => new World(each).playOut().events);
const threads = Array.from({ length: 40 }, (_, thread) =>
  runs
    .slice(thread * 3, thread * 3 + 3)
    .flatMap((events, run) => events.map((event) => ({ ...event, runId: `r${run}` })))
    .map((event, index) => ({ ...event, seq: index + 1 })),
);
const asJson = (value) => JSON.parse(JSON.stringify(value));

test("a snapshot and its tail fold to the same state and result as the whole thread", () => {
  for (const events of threads) {
    const whole = new Transcript(events);
    for (const { seq } of events.filter(({ type }) => type === "run.started")) {
      const from = unflatten(asJson(flatten(foldAll(events.slice(0, seq - 1)))));
      const { thread, result } = new Transcript(events.slice(seq - 1), from);
      expect(asJson([flatten(thread), result])).toEqual(asJson([flatten(whole.thread), whole.result]));
    }
  }
});

test("FOLD_VERSION changes with the fold, so that older snapshots are ignored", () => {
  expect(FOLD_VERSION).toBe(hashJson(threads.map((events) => asJson(flatten(foldAll(events))))) % 1e9);
});
