/**
 * How much of a long run's prompts a provider's prefix cache could serve. Exits 1 under 90%, or if the control passes.
 *
 *   npm run script -- bench/prefix/run.ts [--steps N] [--window TOKENS]
 */
import { parseArgs } from "node:util";
import { z } from "zod";
import { APIS } from "./endpoint.ts";
import { measure } from "./scenario.ts";

const { values } = parseArgs({
  options: { steps: { type: "string", default: "300" }, window: { type: "string", default: "32000" } },
});
const steps = z.coerce.number().int().min(30).parse(values.steps);
const windowTokens = z.coerce.number().int().min(4000).parse(values.window);
const AIM = 0.9;

console.log("| API | Bytes that repeat | Needless breaks | The run had |\n| --- | --- | --- | --- |");
for (const clock of [false, true]) {
  for (const api of APIS) {
    const { repeated, needlessBreaks, counts } = await measure({ api, steps, windowTokens, clock });
    const holds = clock ? repeated < AIM && needlessBreaks > 0 : repeated >= AIM && needlessBreaks === 0;
    if (!holds) process.exitCode = 1;
    const had = Object.entries(counts).map(([what, count]) => `${what}: ${count}`);
    const name = clock ? `${api}, control with a clock in the instructions` : api;
    console.log(
      `| ${name} | ${(repeated * 100).toFixed(1)}%${holds ? "" : " FAIL"} | ${needlessBreaks} | ${had.join(", ")} |`,
    );
  }
}
