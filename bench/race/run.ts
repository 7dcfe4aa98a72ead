// What a runtime itself costs: glassloop against the floor, a loop on the OpenAI client and five frameworks, on the same work.
// Needs the peers (`npm ci` in ./peers) and a Node that they support: --node PATH, if this one is older than 22.
import { execFile } from "node:child_process";
import { copyFileSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs, promisify } from "node:util";
import { build } from "esbuild";
import { bundle } from "../../scripts/build.ts";
import { startEndpoint } from "./endpoint.ts";
import type { LapFigures, LapOrder, Workload } from "./lap.ts";

const WORKLOADS: Readonly<Record<string, Workload>> = {
  cold: { calls: 1, runs: 1, atOnce: 1, warmUpRuns: 0 },
  short: { calls: 10, runs: 30, atOnce: 1, warmUpRuns: 10 },
  long: { calls: 200, runs: 1, atOnce: 1, warmUpRuns: 0 },
  crowd: { calls: 5, runs: 400, atOnce: 200, warmUpRuns: 20 },
};

const { values: flags, positionals: chosen } = parseArgs({
  allowPositionals: true,
  options: {
    node: { type: "string", default: process.execPath },
    rounds: { type: "string", default: "3" },
    only: { type: "string", default: Object.keys(WORKLOADS).join() },
  },
});
const HERE = import.meta.dirname;
// Each is built inside the node_modules that it must resolve its packages from.
const OURS = join(HERE, "../../node_modules/.cache/race");
const THEIRS = join(HERE, "peers/node_modules/.cache/race");
const env = { ...process.env, MASTRA_TELEMETRY_DISABLED: "1", OPENAI_AGENTS_DISABLE_TRACING: "1" };
const node = async (...args: string[]): Promise<string> =>
  (await promisify(execFile)(flags.node, args, { env })).stdout;
const median = (figures: readonly number[]): number =>
  figures.toSorted((a, b) => a - b)[figures.length >> 1] ?? Number.NaN;
const rounded = (figure: number): number => Number(figure.toPrecision(3));

/** Compiles ahead, so that no lap pays for TypeScript. glassloop is loaded as it is published. */
async function compile(files: readonly string[], outdir: string): Promise<[name: string, module: string][]> {
  const alias = { glassloop: "./dist/index.js", "glassloop/sqlite": "./dist/entries/sqlite.js" };
  const external = Object.values(alias);
  const outExtension = { ".js": ".mjs" };
  await build({
    entryPoints: [...files],
    outdir,
    outExtension,
    alias,
    external,
    bundle: true,
    packages: "external",
    format: "esm",
    platform: "node",
  });
  return files
    .map((file) => basename(file, ".ts"))
    .map((name) => [name, pathToFileURL(join(outdir, `${name}.mjs`)).href]);
}

async function lap(module: string, baseURL: string, workload: Workload): Promise<LapFigures> {
  const folder = mkdtempSync(join(OURS, "lap-"));
  const order: LapOrder = { module, baseURL, folder, ...workload };
  const printed = await node(join(OURS, "lap.mjs"), JSON.stringify(order)).finally(() =>
    rmSync(folder, { recursive: true }),
  );
  return JSON.parse(printed.slice(printed.lastIndexOf("{")));
}

async function helpAgainstBareNode(): Promise<string> {
  const timed = async (...args: string[]): Promise<number> => {
    const startedAt = performance.now();
    await node(...args);
    return performance.now() - startedAt;
  };
  const [help, bare]: [number[], number[]] = [[], []];
  for (let round = 0; round < 7 * Number(flags.rounds); round++) {
    help.push(await timed(join(OURS, "dist/cli/bin.js"), "--help"));
    bare.push(await timed("-e", "0"));
  }
  return `glassloop --help: ${rounded(median(help))} ms, ${rounded(median(help) / median(bare))} times node -e 0`;
}

rmSync(OURS, { recursive: true, force: true });
await bundle(join(OURS, "dist"));
copyFileSync(join(HERE, "../../package.json"), join(OURS, "package.json"));
await compile([join(HERE, "lap.ts")], OURS);
const peers = readdirSync(join(HERE, "peers")).filter((file) => file.endsWith(".ts"));
const contestants = [
  ...(await compile(
    ["floor.ts", "glassloop.ts", "glassloop-synced-writes.ts"].map((file) => join(HERE, file)),
    OURS,
  )),
  ...(await compile(
    peers.map((file) => join(HERE, "peers", file)),
    THEIRS,
  )),
].filter(([name]) => chosen.length === 0 || chosen.includes(name));

const endpoint = await startEndpoint();
const table: Record<string, Record<string, number>> = {};
for (const [kind, workload] of Object.entries(WORKLOADS).filter(([name]) => flags.only.split(",").includes(name))) {
  const laps = contestants.map((): LapFigures[] => []);
  // Taking turns within each round spreads the machine's moods over everyone.
  for (let round = 0; round < Number(flags.rounds); round++) {
    for (const [index, [, module]] of contestants.entries())
      laps[index]?.push(await lap(module, endpoint.baseURL, workload));
  }
  for (const [index, [name]] of contestants.entries()) {
    const of = (figure: keyof LapFigures): number => rounded(median(laps[index]?.map((each) => each[figure]) ?? []));
    const row = table[name] ?? {};
    if (kind === "cold") row["cold ms"] = of("msSinceStart");
    else row[`${kind} ms/step`] = of("msPerStep");
    if (kind === "crowd") row["crowd MB"] = of("peakMb");
    table[name] = row;
  }
}
endpoint.close();
console.log(`Node ${(await node("--version")).trim()}, medians of ${flags.rounds} rounds`);
console.table(table);
const { floor } = table;
if (floor) {
  const timesFloor = (row: Record<string, number>): Record<string, number> =>
    Object.fromEntries(
      Object.entries(row).map(([name, figure]) => [name, rounded(figure / (floor[name] ?? Number.NaN))]),
    );
  console.log("As a multiple of the floor");
  console.table(Object.fromEntries(Object.entries(table).map(([name, row]) => [name, timesFloor(row)])));
}
console.log(await helpAgainstBareNode());
