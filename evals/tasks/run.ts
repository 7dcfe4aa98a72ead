/**
 * Runs one contestant on one set of everyday tasks, on the embedded model.
 *
 *   npm run script -- evals/tasks/run.ts glassloop|plain|ai-sdk|no-model tuning|held --out FILE [--model GGUF] [--first N]
 *
 * A file that exists is carried on. `glassloop eval --compare` reads two of them.
 */
import { parseArgs } from "node:util";
import { localModel } from "glassloop/local";
import { SMALL_MODEL, smallModelFile } from "../../src/models/local/real-model.test-kit.ts";
import { runSitting } from "../sitting.ts";
import { CONTESTANTS, casesOf, toolsOf } from "./contest.ts";

const SETTINGS = { temperature: 0, thinking: false, maxOutputTokens: 256 } as const;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    out: { type: "string" },
    model: { type: "string", default: SMALL_MODEL },
    first: { type: "string" },
    seconds: { type: "string" },
  },
});
const [name = "", set = ""] = positionals;
const { out, seconds, first } = flags;
const contestant = CONTESTANTS[name];
if (!contestant || !["tuning", "held"].includes(set) || !out) {
  throw new Error(`Usage: run.ts ${Object.keys(CONTESTANTS).join("|")} tuning|held --out FILE`);
}

if (flags.model === SMALL_MODEL) await smallModelFile();
const model = localModel(flags.model, SETTINGS);
const tools = toolsOf(set);
const setup = { contestant: name, model: model.id, ...SETTINGS };
const cases = casesOf(set).slice(0, first ? Number(first) : undefined);
await runSitting(cases, ({ task }) => contestant(task, model, tools), { setup, out, seconds });
