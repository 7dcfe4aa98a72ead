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
import { startOpenMeteo } from "../../src/tools/builtin/open-meteo.test-kit.ts";
import { CASES } from "./cases.ts";
import { CONTESTANTS, SETTINGS } from "./contestants.ts";
import { FILES } from "./files.ts";
import { startContestServer } from "./server.ts";
import { shopTools } from "./shop.ts";
import { runSitting } from "./sitting.ts";

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { out: { type: "string" }, tag: { type: "string" }, seconds: { type: "string" } },
});
const [name = "", half = ""] = positionals;
const { out, seconds } = flags;
const contestant = CONTESTANTS[name];
const cases = CASES.filter(({ tags }) => tags?.[0] === half && tags.includes(flags.tag ?? half));
if (!contestant || cases.length === 0 || !out) {
  throw new Error(`Usage: run.ts ${Object.keys(CONTESTANTS).join("|")} tuning|held --out FILE`);
}

const setup = { contestant: name, ...SETTINGS };
const [server, weather] = await Promise.all([startContestServer(), startOpenMeteo()]);
try {
  await inFolder(FILES, (root) => {
    const tools = [...builtinTools({ root, weather: weather.options }), ...shopTools()];
    const attempt = contestant({ baseURL: server.baseURL, tools, embedder: localEmbedder("all-MiniLM-L6-v2") });
    return runSitting(cases, attempt, { setup, out, seconds });
  });
} finally {
  await Promise.all([server.stop(), weather.close()]);
}
