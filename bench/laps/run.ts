/**
 * What the race does not cover, each at one size and at ten times that. Exits 1 if a cost grows faster than its input.
 *
 *   npm run script -- bench/laps/run.ts [--rounds N] [--only WORD]
 *
 * The model is scripted and the journal is in memory, so that no fixed cost hides the runtime's growth.
 */
import { parseArgs } from "node:util";
import { z } from "zod";
import { LAPS, program } from "./laps.ts";

const { values } = parseArgs({
  options: { rounds: { type: "string", default: "2" }, only: { type: "string", default: "" } },
});
const rounds = z.coerce.number().int().min(1).parse(values.rounds);
const laps = LAPS.filter(({ name }) => name.toLowerCase().includes(values.only.toLowerCase()));
if (laps.length === 0) throw new Error(`No lap has "${values.only}" in its name.`);

const SCALE = 10;
/** A larger heap costs more to collect, so even linear work comes out somewhat over ten. Quadratic work nears 100. */
const MOST_GROWTH = 15;

/** Of every thread, so a program's worker and the collector count. */
async function cpuMs(work: () => Promise<void>): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

if (!values.only) {
  await LAPS[0]?.run(1);
  console.log(`A process's first program: ${(await cpuMs(() => program(0))).toFixed(0)} ms of CPU\n`);
}
console.log("| Lap | Size | CPU, ms | At ten times the size | Growth |\n| --- | --- | --- | --- | --- |");
for (const { name, size, run } of laps) {
  // Code that is still being compiled would make the small size look dear, and any growth look slight.
  for (let warmUp = 0; warmUp < 3; warmUp++) await run(size);
  let [small, large] = [Infinity, Infinity];
  for (let round = 0; round < rounds; round++) {
    small = Math.min(small, await cpuMs(() => run(size)));
    large = Math.min(large, await cpuMs(() => run(size * SCALE)));
  }
  const growth = large / small;
  const verdict = growth > MOST_GROWTH ? " FAIL" : "";
  if (verdict) process.exitCode = 1;
  console.log(`| ${name} | ${size} | ${small.toFixed(1)} | ${large.toFixed(0)} | ${growth.toFixed(1)}${verdict} |`);
}
