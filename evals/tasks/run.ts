/**
 * Runs one contestant on one half of the cases, on a llama-server of its own that every contestant starts alike.
 *
 *   npm run script -- evals/tasks/run.ts glassloop|react|ai-sdk tuning|held --out FILE [--tag TAG] [--seconds N]
 *
 * A file that exists is carried on. `glassloop eval --compare` reads two of them.
 */
import { parseArgs } from "node:util";
import { localEmbedder } from "glassloop/local";
import { builtinTools } from "glassloop/tools";
import { inFolder } from "../../src/inspect/evals/attempt.ts";
import { earlierTrials, startResults } from "../../src/inspect/evals/results-file.ts";
import { runTrials } from "../../src/inspect/evals/trials.ts";
import { startOpenMeteo } from "../../src/tools/builtin/open-meteo.test-kit.ts";
import { CASES } from "./cases.ts";
import { CONTESTANTS, SETTINGS } from "./contestants.ts";
import { FILES } from "./files.ts";
import { startContestServer } from "./server.ts";
import { shopTools } from "./shop.ts";

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { out: { type: "string" }, tag: { type: "string" }, seconds: { type: "string" } },
});
const [name = "", half = ""] = positionals;
const contestant = CONTESTANTS[name];
const cases = CASES.filter(({ tags }) => tags?.[0] === half && tags.includes(flags.tag ?? half));
if (!contestant || cases.length === 0 || !flags.out) {
  throw new Error(`Usage: run.ts ${Object.keys(CONTESTANTS).join("|")} tuning|held --out FILE`);
}

const setup = { contestant: name, ...SETTINGS };
const earlier = earlierTrials(flags.out, setup);
const record = startResults(flags.out, { setup, trials: earlier });
const [server, weather] = await Promise.all([startContestServer(), startOpenMeteo()]);
try {
  const trials = await inFolder(FILES, (root) => {
    const tools = [...builtinTools({ root, weather: weather.options }), ...shopTools()];
    const attempt = contestant({ baseURL: server.baseURL, tools, embedder: localEmbedder("all-MiniLM-L6-v2") });
    return runTrials(cases, attempt, {
      earlier,
      signal: flags.seconds ? AbortSignal.timeout(Number(flags.seconds) * 1000) : undefined,
      onTrial(trial) {
        record(trial);
        const calls = trial.calls.map(({ tool, input }) => `${tool} ${JSON.stringify(input)}`);
        const story = [...calls, JSON.stringify(trial.answer ?? trial.status)].join(" -> ");
        console.log(`${trial.passed ? "right" : "WRONG"} ${trial.case} (${trial.ms} ms): ${story}`);
      },
    });
  });
  console.log(
    `${trials.filter(({ passed }) => passed).length} of ${trials.length} passed; ${cases.length - trials.length} are left.`,
  );
} finally {
  await Promise.all([server.stop(), weather.close()]);
}
