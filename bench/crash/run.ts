// Kills a real process at every event boundary and at random moments, and checks what a resume makes of it.
//
//   npm run script bench/crash/run.ts -- [--scenario calls|orders] [--every 1] [--moments 200] [--races 20] [--seed 1]
import { strictEqual } from "node:assert";
import { parseArgs } from "node:util";
import fc from "fast-check";
import { buildVictim, crashTrial, raceTrial, type Trial } from "./harness.ts";
import { SCENARIOS, type ScenarioName } from "./scenario.ts";

const { values } = parseArgs({
  options: {
    moments: { type: "string", default: "200" },
    every: { type: "string", default: "1" },
    scenario: { type: "string", default: "calls" },
    races: { type: "string", default: "20" },
    seed: { type: "string", default: "1" },
  },
});
const name = values.scenario as ScenarioName;
if (!(name in SCENARIOS && Number(values.every) >= 1))
  throw new Error("--scenario is calls or orders, and --every is from 1.");
const removeVictim = await buildVictim();
const whole = await crashTrial(name);

function report(what: string, trials: readonly Trial[]): void {
  const unknown = trials.reduce((sum, trial) => sum + trial.unknownOutcomes, 0);
  const places = new Set(trials.map(({ events }) => events)).size;
  const broken = trials.flatMap((trial) =>
    trial.broken.map((promise) => `\n  after ${trial.events} events, ${promise}`),
  );
  if (broken.length > 0) process.exitCode = 1;
  console.log(
    `${what}: ${trials.length} kills at ${places} places in the journal, ${unknown} unknown outcomes, ${broken.length > 0 ? `FAILED:${broken.join("")}` : "nothing repeated or lost"}`,
  );
}

const atBoundaries: Trial[] = [];
for (let afterEvents = 0; afterEvents <= whole.events; afterEvents += Number(values.every))
  atBoundaries.push(await crashTrial(name, { afterEvents }));
report(`Event boundaries, of ${whole.events + 1}`, atBoundaries);

// A kill that comes after the process has finished does not count.
const atMoments: Trial[] = [];
const wanted = Number(values.moments);
for (const share of fc.sample(fc.noBias(fc.nat(1000)), { seed: Number(values.seed), numRuns: wanted * 4 })) {
  if (atMoments.length === wanted) break;
  const trial = await crashTrial(name, { afterMs: (whole.livedMs * share) / 1000 });
  if (trial.killed) atMoments.push(trial);
}
report("Random moments", atMoments);

for (let race = 0; race < Number(values.races); race++) strictEqual(await raceTrial(), 1);
console.log(`Two processes resuming one approved run: ${values.races} races, one write in each`);
removeVictim();
