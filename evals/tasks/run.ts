/**
 * Runs contestants on one set of everyday tasks, on the embedded model.
 *
 *   npm run script -- evals/tasks/run.ts tuning|held glassloop plain ai-sdk no-model --out FOLDER [--model GGUF] [--first N] [--every N]
 *
 * Each writes FOLDER/NAME.jsonl, and a file that exists is carried on. `glassloop eval --compare` reads two of them.
 */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import type { Model, ModelReply } from "glassloop";
import { localModel } from "glassloop/local";
import { SMALL_MODEL, smallModelFile } from "../../src/models/local/real-model.test-kit.ts";
import { runSitting } from "../sitting.ts";
import { CONTESTANTS, casesOf, toolsOf } from "./contest.ts";
import type { Contestant } from "./rivals.ts";

const SETTINGS = { temperature: 0, thinking: false, maxOutputTokens: 256 } as const;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    out: { type: "string" },
    model: { type: "string", default: SMALL_MODEL },
    first: { type: "string" },
    every: { type: "string", default: "1" },
    seconds: { type: "string" },
  },
});
const [set = "", ...names] = positionals;
const { out, seconds, first } = flags;
if (!["tuning", "held"].includes(set) || names.length === 0 || names.some((name) => !CONTESTANTS[name]) || !out) {
  throw new Error(`Usage: run.ts tuning|held ${Object.keys(CONTESTANTS).join("|")}... --out FOLDER`);
}

/** At temperature 0 a prompt has one reply, and the two rivals often send the same prompt. */
function remembering(model: Model): Model {
  const replies = new Map<string, ModelReply>();
  return {
    ...model,
    async stream(request, options) {
      const prompt = JSON.stringify(await model.render?.(request));
      const reply = replies.get(prompt) ?? (await model.stream(request, options));
      replies.set(prompt, reply);
      return reply;
    },
  };
}

if (flags.model === SMALL_MODEL) await smallModelFile();
const model = remembering(localModel(flags.model, SETTINGS));
const tools = toolsOf(set);
const cases = casesOf(set)
  .filter((_, at) => at % Number(flags.every) === 0)
  .slice(0, first ? Number(first) : undefined);
mkdirSync(out, { recursive: true });
for (const name of names) {
  const setup = { contestant: name, model: model.id, ...SETTINGS };
  const contestant = CONTESTANTS[name] as Contestant;
  await runSitting(cases, ({ task }) => contestant(task, model, tools), {
    setup,
    out: join(out, `${name}.jsonl`),
    seconds,
  });
}
