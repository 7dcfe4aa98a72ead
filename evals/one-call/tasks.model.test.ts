import { localModel } from "glassloop/local";
import { expect, test } from "vitest";
import { SMALL_MODEL, smallModelFile } from "../../src/models/local/real-model.test-kit.ts";
import { describeOutcome, score } from "./score.ts";
import { TASKS } from "./tasks.ts";

test("the small model gets at least 32 of 40 one-call tasks right", async () => {
  await smallModelFile();
  const outcomes = await score(TASKS, { model: localModel(SMALL_MODEL) });
  const wrong = outcomes.filter(({ right }) => !right);
  expect(outcomes).toHaveLength(40);
  expect(wrong.length, wrong.map(describeOutcome).join("\n")).toBeLessThanOrEqual(8);
});
