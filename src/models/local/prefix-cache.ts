import { createHash, randomUUID } from "node:crypto";
import { mkdir, open, readdir, rename, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import type { Sequence } from "./engine-api.ts";
import { ENGINE_VERSION } from "./installed.ts";
import { cacheFolder } from "./machine.ts";

/** Fewer tokens than this are evaluated about as fast as they are loaded. */
const MIN_GAIN_TOKENS = 48;
const MAX_FILES = 32;
const MAX_BYTES = 1e9;
/** Tokens evaluated between two looks at the signal. */
const STRIDE = 512;

/** Evaluates the part of `tokens` that the sequence does not hold yet. */
export async function evaluate(sequence: Sequence, tokens: number[], signal: AbortSignal): Promise<void> {
  await sequence.adaptStateToTokens(tokens, false);
  for (let start = sequence.nextTokenIndex; start < tokens.length; start += STRIDE) {
    signal.throwIfAborted();
    await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(start, start + STRIDE));
  }
}

/**
 * Brings the sequence up to the longest of `prefixes` (shortest first), from disk where an earlier process left them,
 * and leaves the rest there for the next. Resolves with how many tokens came from disk.
 */
export async function restorePrefixes(
  sequence: Sequence,
  modelFile: string,
  prefixes: readonly number[][],
  signal: AbortSignal,
): Promise<number> {
  const isWorthIt = (tokens: number[]): boolean =>
    tokens.length - sequence.compareContextTokens(tokens).firstDifferentIndex >= MIN_GAIN_TOKENS;
  const { size, mtimeMs } = await stat(modelFile);
  const folder = join(cacheFolder(), "prefixes");
  // Loading another model's state can crash the process, so everything that shapes it is in the name.
  const keyOf = (tokens: number[]): string => {
    const parts = [ENGINE_VERSION, sequence.model.llama.gpu, modelFile, size, mtimeMs, tokens];
    return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
  };
  let restored = 0;
  for (const tokens of prefixes.toReversed()) {
    if (isWorthIt(tokens) && (await load(sequence, folder, keyOf(tokens)))) restored = tokens.length;
  }
  for (const tokens of prefixes) {
    if (!isWorthIt(tokens)) continue;
    await evaluate(sequence, tokens, signal);
    // The cache only saves time: a full or read-only disk must not fail the run.
    await save(sequence, folder, keyOf(tokens)).catch(() => {});
  }
  return restored;
}

/** The engine aborts the process on a file that was cut short, so a file's name ends in the size that it must have. */
async function load(sequence: Sequence, folder: string, key: string): Promise<boolean> {
  const name = (await readdir(folder).catch(() => [])).find((each) => each.startsWith(key));
  if (!name) return false;
  const file = join(folder, name);
  try {
    if (name !== `${key}-${(await stat(file)).size}`) return false;
    await sequence.loadStateFromFile(file, { acceptRisk: true });
  } catch {
    await sequence.clearHistory();
    return false;
  }
  await utimes(file, new Date(), new Date()).catch(() => {});
  return true;
}

async function save(sequence: Sequence, folder: string, key: string): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const unfinished = join(folder, randomUUID());
  try {
    await sequence.saveStateToFile(unfinished);
    const written = await open(unfinished, "r+");
    await written.sync().finally(() => written.close());
    await rename(unfinished, join(folder, `${key}-${(await stat(unfinished)).size}`));
  } finally {
    await rm(unfinished, { force: true });
  }
  await dropLeastUsed(folder);
}

async function dropLeastUsed(folder: string): Promise<void> {
  const paths = (await readdir(folder)).map((name) => join(folder, name));
  const files = await Promise.all(paths.map(async (path) => ({ path, stats: await stat(path) })));
  let bytes = 0;
  for (const [rank, { path, stats }] of files
    .sort((left, right) => right.stats.mtimeMs - left.stats.mtimeMs)
    .entries()) {
    bytes += stats.size;
    if (rank > 0 && (rank >= MAX_FILES || bytes > MAX_BYTES)) await rm(path, { force: true });
  }
}
