/**
 * From no process to the first reply: the embedded model against llama-server, on the same file, threads and request.
 *
 *   GLASSLOOP_THREADS=2 npm run script -- bench/embedded/run.ts
 *
 * llama-server is taken from PATH, or from LLAMA_SERVER.
 */
import { execFile } from "node:child_process";
import { createReadStream, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { promisify } from "node:util";
import { build } from "esbuild";
import type { Usage } from "glassloop";
import { bundle } from "../../scripts/build.ts";
import { chatEntry } from "../../src/models/local/catalog.ts";
import { cacheFolder } from "../../src/models/local/machine.ts";
import { SMALL_MODEL, smallModelFile, startLlamaServer } from "../../src/models/local/real-model.test-kit.ts";

process.env.GLASSLOOP_THREADS ||= String(availableParallelism());

// Compiled ahead and loaded as published: a TypeScript loader would also slow each of the engine's many imports.
const built = join(import.meta.dirname, "../../node_modules/.cache/embedded");
const script = join(built, "first-reply.mjs");
const alias = {
  glassloop: "./dist/index.js",
  "glassloop/local": "./dist/entries/local.js",
  "glassloop/tools": "./dist/entries/tools.js",
};
await bundle(join(built, "dist"));
await build({
  entryPoints: [join(import.meta.dirname, "first-reply.ts")],
  outfile: script,
  alias,
  external: Object.values(alias),
  bundle: true,
  format: "esm",
});

async function firstReply(...baseURL: string[]): Promise<Usage> {
  return JSON.parse((await promisify(execFile)(process.execPath, [script, SMALL_MODEL, ...baseURL])).stdout);
}

async function served(): Promise<Usage> {
  const server = await startLlamaServer("--ctx-size", String(chatEntry(SMALL_MODEL).contextWindow));
  return firstReply(server.baseURL).finally(server.stop);
}

// Or whoever goes first would pay for reading the disk.
await finished(createReadStream(await smallModelFile()).resume());
// The same engine and weights, but no prefix that an earlier run evaluated.
const cache = mkdtempSync(join(tmpdir(), "glassloop-embedded-"));
for (const name of readdirSync(cacheFolder()).filter((each) => each !== "prefixes")) {
  symlinkSync(join(cacheFolder(), name), join(cache, name), "junction");
}
process.env.GLASSLOOP_CACHE = cache;

const starts = {
  "llama-server, started for the run": served,
  "Embedded, first start": firstReply,
};
console.log(`${SMALL_MODEL}, threads: ${process.env.GLASSLOOP_THREADS}\n`);
console.log("| | Seconds | Ratio | Tokens in | Of those, cached | Tokens out |\n| --- | --- | --- | --- | --- | --- |");
try {
  let base: number | undefined;
  for (const [name, start] of Object.entries(starts)) {
    const began = performance.now();
    const { inputTokens, cachedTokens = 0, outputTokens } = await start();
    const seconds = (performance.now() - began) / 1000;
    base ??= seconds;
    const cells = [name, seconds.toFixed(1), (seconds / base).toFixed(2), inputTokens, cachedTokens, outputTokens];
    console.log(`| ${cells.join(" | ")} |`);
  }
} finally {
  rmSync(cache, { recursive: true });
}
