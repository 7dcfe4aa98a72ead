/**
 * Scores a model on a seeded sample of the Berkeley Function Calling Leaderboard v4 (the Gorilla project, Apache-2.0).
 *
 *   npm run script -- evals/bfcl/run.ts FOLDER --out FILE [--sample 200] [--seed 1] [--model NAME] [--seconds N]
 *
 * Without --model it is the small embedded one. Without --out, only the scorer is checked.
 * A file that exists is carried on, and `glassloop eval FILE` prints its table.
 */
import { parseArgs } from "node:util";
import { SMALL_MODEL, smallModelFile } from "../../src/models/local/real-model.test-kit.ts";
import { runSitting } from "../sitting.ts";
import { ask } from "./ask.ts";
import { type BfclRecord, readRecords, sampleOf } from "./records.ts";
import { selfTest } from "./self-test.ts";

const SMALL_OUTPUT_TOKENS = 320;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    out: { type: "string" },
    sample: { type: "string", default: "200" },
    seed: { type: "string", default: "1" },
    model: { type: "string", default: SMALL_MODEL },
    seconds: { type: "string" },
  },
});
const { out, model, seed, seconds } = flags;
if (!positionals[0] || !(Number(flags.sample) > 0)) throw new Error("Usage: run.ts FOLDER --out FILE [--sample N]");
const records = readRecords(positionals[0]);
console.log(selfTest(records));

if (out) {
  const sample = new Map(sampleOf(records, Number(flags.sample), seed).map((record) => [record.id, record]));
  const cases = Array.from(sample.values(), ({ id, category }) => ({ id, task: id, tags: [category], expect: {} }));
  if (model === SMALL_MODEL) await smallModelFile();
  const modelSettings = { temperature: 0, ...(model === SMALL_MODEL && { maxOutputTokens: SMALL_OUTPUT_TOKENS }) };
  const setup = { benchmark: "BFCL v4", model };
  await runSitting(cases, ({ id }) => ask(sample.get(id) as BfclRecord, { model, modelSettings }), {
    setup,
    out,
    seconds,
  });
}
