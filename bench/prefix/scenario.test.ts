import { expect, test } from "vitest";
import { APIS } from "./endpoint.ts";
import { measure } from "./scenario.ts";

const SHORT = { steps: 40, windowTokens: 8000 };

test.each(APIS)("on %s, only a compaction or a handoff breaks the prefix", async (api) => {
  expect((await measure({ api, ...SHORT })).needlessBreaks).toBe(0);
});

test("a clock in the instructions is seen to break it", async () => {
  const { needlessBreaks, repeated } = await measure({ api: "Chat Completions", ...SHORT, clock: true });
  expect(needlessBreaks).toBeGreaterThan(20);
  expect(repeated).toBeLessThan(0.5);
});
