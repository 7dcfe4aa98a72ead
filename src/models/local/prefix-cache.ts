import { createHash, randomUUID } from "node:crypto";
import { mkdir, open, readdir, rename, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import type { StreamOptions } from "../../core/index.ts";
import type { Sequence } from "./engine-api.ts";
import { ENGINE_VERSION } from "./installed.ts";
import { cacheFolder } from "./machine.ts";

/** Fewer tokens than this are evaluated about as fast as they are loaded. */
const MIN_GAIN_TOKENS = 48;
const MAX_FILES = 32;
const MAX_BYTES = 1e9;
/** Tokens evaluated between two looks at the signal. */
const STRIDE = 128;
/** A shorter wait needs no progress bar. */
const MIN_REPORTED_TOKENS = 256;

/**
 * Brings the sequence up to `prompt`, and resolves with how many tokens did not have to be evaluated.
 * Its `prefix` comes from disk if an earlier process left it, and is left there for the next.
 */
export async function readPrompt(
  sequence: Sequence,
  modelFile: string,
  prompt: number[],
  prefix: number[],
  { signal, onDelta }: StreamOptions,
): Promise<number> {
  const isWorthIt = (): boolean =>
    prefix.length - sequence.compareContextTokens(prefix).firstDifferentIndex >= MIN_GAIN_TOKENS;
  const { size, mtimeMs } = await stat(modelFile);
  const folder = join(cacheFolder(), "prefixes");
  // Loading another model's state can crash the process, so everything that shapes it is in the name.
  const parts = [ENGINE_VERSION, sequence.model.llama.gpu, modelFile, size, mtimeMs, prefix];
  const key = createHash("sha256").update(JSON.stringify(parts)).digest("hex");
  if (isWorthIt()) await load(sequence, folder, key);
  await sequence.adaptStateToTokens(prompt, false);
  const cached = sequence.nextTokenIndex;
  const total = prompt.length - cached;
  const report = (): void => {
    if (total >= MIN_REPORTED_TOKENS) onDelta({ type: "progress", done: sequence.nextTokenIndex - cached, total });
  };
  const evaluateUpTo = async (end: number): Promise<void> => {
    for (let start = sequence.nextTokenIndex; start < end; start += STRIDE) {
      signal.throwIfAborted();
      await sequence.evaluateWithoutGeneratingNewTokens(prompt.slice(start, Math.min(end, start + STRIDE)));
      report();
    }
  };
  report();
  if (isWorthIt()) {
    await evaluateUpTo(prefix.length);
    // The cache only saves time: a full or read-only disk must not fail the run.
    await save(sequence, folder, key).catch(() => {});
  }
  await evaluateUpTo(prompt.length);
  return cached;
}

/** The engine aborts the process on a file that was cut short, so a file's name ends in the size that it must have. */
async function load(sequence: Sequence, folder: string, key: string): Promise<void> {
  const name = (await readdir(folder).catch(() => [])).find((each) => each.startsWith(key));
  if (!name) return;
  const file = join(folder, name);
  try {
    if (name !== `${key}-${(await stat(file)).size}`) return;
    await sequence.loadStateFromFile(file, { acceptRisk: true });
  } catch {
    await sequence.clearHistory();
  }
  await utimes(file, new Date(), new Date()).catch(() => {});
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
