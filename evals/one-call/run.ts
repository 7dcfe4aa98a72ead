/**
 * Scores a model on tasks that one call can solve.
 *
 *   npm run script -- evals/one-call/run.ts [--tuning] [--protocol native]
 *   npm run script -- evals/one-call/run.ts --llama-server [--small]
 *
 * The first form runs the small embedded model. The second puts the same weights behind llama-server with their own
 * template, as any endpoint whose user gave it examples; `--small` also turns the guidance on.
 */
import { parseArgs } from "node:util";
import { type AgentOptions, openaiCompatible } from "glassloop";
import { localEmbedder, localModel } from "glassloop/local";
import { SMALL_MODEL, smallModelFile, startLlamaServer } from "../../src/models/local/real-model.test-kit.ts";
import { BUILT_IN_EXAMPLES } from "../../src/runtime/guidance/examples/index.ts";
import { describeOutcome, score } from "./score.ts";
import { TASKS } from "./tasks.ts";
import { TUNING_TASKS } from "./tuning-tasks.ts";

const { values: flags } = parseArgs({
  options: {
    tuning: { type: "boolean" },
    protocol: { type: "string" },
    "llama-server": { type: "boolean" },
    small: { type: "boolean" },
  },
});

await smallModelFile();
const server = flags["llama-server"] ? await startLlamaServer() : undefined;
try {
  const contestant = server
    ? {
        model: openaiCompatible({
          baseURL: server.baseURL,
          model: "smollm2",
          temperature: 0,
          maxOutputTokens: 100,
          small: flags.small,
        }),
        embedder: localEmbedder("all-MiniLM-L6-v2"),
        examples: flags.small ? [] : BUILT_IN_EXAMPLES,
      }
    : { model: localModel(SMALL_MODEL) };
  const options = { ...contestant, protocol: flags.protocol as AgentOptions["protocol"] };
  const outcomes = await score(flags.tuning ? TUNING_TASKS : TASKS, options, (outcome) =>
    console.log(describeOutcome(outcome)),
  );
  for (const kind of ["arithmetic", "fact", "table", "all"]) {
    const ofKind = outcomes.filter(({ task }) => kind === "all" || task.kind === kind);
    console.log(`${kind}: ${ofKind.filter(({ right }) => right).length} of ${ofKind.length}`);
  }
} finally {
  await server?.stop();
}
