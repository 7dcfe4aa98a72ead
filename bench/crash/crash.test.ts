import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { buildVictim, crashTrial, raceTrial } from "./harness.ts";

beforeAll(buildVictim);

test("a killed run repeats no side effect and loses no finished result", { timeout: 120_000 }, async () => {
  const whole = await crashTrial("calls");
  const shares = fc.sample(fc.noBias(fc.nat(1000)), { seed: 7, numRuns: 8 }).map((each) => each / 1000);
  let unknownOutcomes = 0;
  // Events 9 to 14 surround the first write.
  for (const afterEvents of [
    9,
    10,
    11,
    12,
    13,
    14,
    ...shares.slice(0, 4).map((share) => Math.floor(share * whole.events)),
  ]) {
    const trial = await crashTrial("calls", { afterEvents });
    expect(trial).toMatchObject({ killed: true, broken: [] });
    unknownOutcomes += trial.unknownOutcomes;
  }
  for (const share of shares.slice(4))
    expect((await crashTrial("calls", { afterMs: share * whole.livedMs })).broken).toEqual([]);
  expect(unknownOutcomes).toBeGreaterThan(0);
});

test("two processes that resume one approved run make the write once", async () => {
  expect(await raceTrial()).toBe(1);
});
