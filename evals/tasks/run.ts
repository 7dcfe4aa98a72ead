/**
 * Runs one contestant on one half of the cases, on a llama-server of its own that every contestant starts alike.
 *
 *   npm run script -- evals/tasks/run.ts glassloop|react|ai-sdk HALF --out FILE [--tag TAG] [--seconds N]
 *
 * HALF is tuning, held, wider-tuning or wider-held.
 * A file that exists is carried on. `glassloop eval --compare` reads two of them.
 */
import { parseArgs } from "node:util";
import { localEmbedder } from "glassloop/local";
import { builtinTools } from "glassloop/tools";
import { inFolder } from "../../src/inspect/evals/attempt.ts";
import { startOpenMeteo } from "../../src/tools/builtin/open-meteo.test-kit.ts";
import { CASES } from "./cases.ts";
import { CONTESTANTS, SETTINGS } from "./contestants.ts";
import { FILES } from "./files.ts";
import { startContestServer } from "./server.ts";
import { shopTools } from "./shop.ts";
import { runSitting } from "./sitting.ts";
import { CASES as WIDER_HELD } from "./wider/held.ts";
import { FILES as WIDER_HELD_FILES } from "./wider/held-files.ts";
import { CASES as WIDER_TUNING } from "./wider/tuning.ts";
import { FILES as WIDER_TUNING_FILES } from "./wider/tuning-files.ts";

const FILES_BY_HALF: Readonly<Record<string, typeof FILES>> = {
  tuning: FILES,
  held: FILES,
  "wider-tuning": WIDER_TUNING_FILES,
  "wider-held": WIDER_HELD_FILES,
};

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { out: { type: "string" }, tag: { type: "string" }, seconds: { type: "string" } },
});
const [name = "", half = ""] = positionals;
const { out, seconds } = flags;
const contestant = CONTESTANTS[name];
const files = FILES_BY_HALF[half];
const cases = [...CASES, ...WIDER_TUNING, ...WIDER_HELD].filter(
  ({ tags }) => tags?.[0] === half && tags.includes(flags.tag ?? half),
);
if (!contestant || !files || cases.length === 0 || !out) {
  throw new Error(
    `Usage: run.ts ${Object.keys(CONTESTANTS).join("|")} ${Object.keys(FILES_BY_HALF).join("|")} --out FILE`,
  );
}

const setup = { contestant: name, ...SETTINGS };
const [server, weather] = await Promise.all([startContestServer(), startOpenMeteo()]);
try {
  await inFolder(files, (root) => {
    const tools = [...builtinTools({ root, weather: weather.options }), ...shopTools()];
    const attempt = contestant({ baseURL: server.baseURL, tools, embedder: localEmbedder("all-MiniLM-L6-v2") });
    return runSitting(cases, attempt, { setup, out, seconds });
  });
} finally {
  await Promise.all([server.stop(), weather.close()]);
}
