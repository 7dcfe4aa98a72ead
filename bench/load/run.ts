// Holds many runs streaming at once through `glassloop serve` on SQLite, all on loopback.
// Usage: npm run script bench/load/run.ts [RUNS]
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { bundle } from "../../scripts/build.ts";
import { follow, type Outcome } from "./client.ts";
import { AGENT_FILE, startModel } from "./scenario.ts";

const ROOT = join(import.meta.dirname, "../..");
const MOST_RUNS = 5000;
const MEMORY_TARGET_MB = 600;
const TIME_LIMIT_MS = 240_000;

/** The built package, in a folder from which its dependencies resolve. */
async function install(): Promise<string> {
  const cache = join(ROOT, "node_modules/.cache");
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, "glassloop-load-"));
  copyFileSync(join(ROOT, "package.json"), join(folder, "package.json"));
  writeFileSync(join(folder, "agent.mjs"), AGENT_FILE);
  await bundle(join(folder, "dist"));
  return folder;
}

/** The log goes on being read, so that the server never waits to write it. */
function urlOf(server: ChildProcess): Promise<string> {
  return new Promise((resolve, reject) => {
    server.once("exit", () => reject(new Error("The server ended before it listened.")));
    createInterface(server.stdout as Readable).on("line", (line) => {
      if (line.includes('"msg":"listening"')) resolve(JSON.parse(line).url);
    });
  });
}

const runs = Number(process.argv[2] ?? 1000);
if (!Number.isInteger(runs) || runs < 1 || runs > MOST_RUNS) throw new Error(`RUNS is from 1 to ${MOST_RUNS}.`);

const folder = await install();
// No answer goes past its first words until every client has some, so all the runs really stream at once.
let streaming = 0;
let release = (): void => {};
const model = await startModel(
  new Promise((resolve) => {
    release = resolve;
  }),
);
const flags = ["--agent", "agent.mjs", "--db", "load.db", "--port", "0", "--max-runs", String(runs)];
const server = spawn(
  process.execPath,
  ["dist/cli/bin.js", "serve", ...flags, "--model", "scripted", "--base-url", model.baseURL],
  {
    cwd: folder,
    env: { PATH: process.env.PATH },
    stdio: ["ignore", "pipe", "inherit"],
  },
);
const timeLimit = setTimeout(() => server.kill("SIGKILL"), TIME_LIMIT_MS);
try {
  const url = await urlOf(server);
  const startedAt = performance.now();
  const onStreaming = (): void => void (++streaming === runs && release());
  const outcomes = await Promise.all(
    // One run that ends early would otherwise hold up the rest.
    Array.from({ length: runs }, (_, index) => follow(url, index, onStreaming).finally(release)),
  );
  const seconds = Math.round((performance.now() - startedAt) / 100) / 10;
  server.kill("SIGTERM");
  if (server.exitCode === null && server.signalCode === null) await once(server, "exit");
  const peakMb = Math.round(Number(readFileSync(join(folder, "peak-kb"), "utf8")) / 1024);
  const count = (verdict: Outcome["verdict"]): number => outcomes.filter((each) => each.verdict === verdict).length;
  const firstEnd = Math.min(...outcomes.map(({ endedAt }) => endedAt));
  const report = {
    runs,
    streamingAtOnce: outcomes.filter(({ firstTextAt }) => firstTextAt !== undefined && firstTextAt <= firstEnd).length,
    ...{ correct: count("correct"), lost: count("lost"), mixedUp: count("mixed up"), failed: count("failed") },
    reconnected: outcomes.filter(({ connections }) => connections > 1).length,
    events: outcomes.reduce((sum, { events }) => sum + events, 0),
    seconds,
    serverPeakMb: peakMb,
  };
  console.log(JSON.stringify(report, undefined, 2));
  const problem = outcomes.find((each) => each.problem)?.problem;
  if (problem) console.error(`The first problem: ${problem}`);
  process.exitCode = report.correct === runs && report.streamingAtOnce === runs && peakMb < MEMORY_TARGET_MB ? 0 : 1;
} finally {
  clearTimeout(timeLimit);
  server.kill("SIGKILL");
  model.close();
  rmSync(folder, { recursive: true, force: true });
}
