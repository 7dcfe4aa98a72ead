import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { lock } from "proper-lockfile";
import { ModelError, messageOf } from "../../core/index.ts";
import type { HubSource } from "./catalog.ts";
import { download } from "./hub.ts";
import { importCheckpoint } from "./import/index.ts";
import { ENGINE_PACKAGE, ENGINE_VERSION, engineFolder } from "./installed.ts";
import { hasGpu } from "./machine.ts";

export interface InstallOptions {
  onNotice(text: string): void;
  /** In bytes. */
  onProgress(progress: { label: string; done: number; total: number }): void;
  readonly signal?: AbortSignal;
}

/** Only this platform's prebuilt binaries are fetched, a tenth of the whole package. */
export function installEngine(options: InstallOptions): Promise<void> {
  const names = [ENGINE_PACKAGE, ...binaryPackages()];
  return installPackages(engineFolder(), Object.fromEntries(names.map((name) => [name, ENGINE_VERSION])), options);
}

/** Makes a folder with these packages, by version, in its node_modules. No install script runs. */
export function installPackages(
  folder: string,
  dependencies: Readonly<Record<string, string>>,
  options: InstallOptions,
): Promise<void> {
  return makeOnce(folder, options, async (work) => {
    await rm(join(work, "node_modules"), { recursive: true, force: true });
    await writeFile(join(work, "package.json"), JSON.stringify({ private: true, dependencies }));
    const flags = ["--prefix=.", "--omit=optional", "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"];
    try {
      // On Windows npm is a batch file, which only a shell can start.
      const shell = process.platform === "win32";
      await promisify(execFile)("npm", ["install", "--loglevel=error", ...flags], {
        cwd: work,
        signal: options.signal,
        shell,
      });
    } catch (cause) {
      options.signal?.throwIfAborted();
      const [command = "", ...output] = messageOf(cause).trim().split("\n");
      const why = output.slice(0, 3).join("; ") || command;
      const message = `npm could not install ${Object.keys(dependencies)[0]} (${why}). Check that npm is on PATH and reaches its registry.`;
      throw new ModelError("unavailable", message, { cause });
    }
    return work;
  });
}

function binaryPackages(): string[] {
  const system = { darwin: "mac", win32: "win" }[process.platform as string] ?? process.platform;
  const base = `@${ENGINE_PACKAGE}/${system}-${process.arch === "arm" ? "armv7l" : process.arch}`;
  if (!hasGpu()) return [base];
  // Vulkan comes with the card's driver, while CUDA would need its toolkit.
  return system === "mac" ? [`${base}-metal`] : [base, `${base}-vulkan`];
}

export function installWeights(
  label: string,
  source: HubSource,
  target: string,
  options: InstallOptions,
): Promise<void> {
  return makeOnce(target, options, async (work) => {
    const expected = source.megabytes * 1e6;
    let finished = 0;
    for (const file of source.files) {
      const onBytes = (done: number): void =>
        options.onProgress({ label, done: Math.min(finished + done, expected - 1), total: expected });
      await download(source, file, join(work, file.name), { signal: options.signal, onBytes });
      finished += (await stat(join(work, file.name))).size;
    }
    options.onProgress({ label, done: expected, total: expected });
    if (!source.importer) return join(work, source.files[0].name);
    const imported = join(work, "imported.gguf");
    const onShare = (share: number): void =>
      options.onProgress({ label: `Converting ${label}`, done: share * expected, total: expected });
    await importCheckpoint(source.importer, work, imported, { signal: options.signal, onShare });
    return imported;
  });
}

/**
 * Lets one process at a time make `target`, in a folder that outlives a failure so that the next attempt can carry on.
 * `make` gives the path of what it made, which becomes `target` in one rename.
 */
async function makeOnce(
  target: string,
  options: InstallOptions,
  make: (work: string) => Promise<string>,
): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  const release = await waitForLock(target, options);
  try {
    if (existsSync(target)) return;
    const work = `${target}.unfinished`;
    await mkdir(work, { recursive: true });
    await rename(await make(work), target);
    await rm(work, { recursive: true, force: true });
  } finally {
    await release();
  }
}

async function waitForLock(target: string, { onNotice, signal }: InstallOptions): Promise<() => Promise<void>> {
  for (let waited = false; ; waited = true) {
    try {
      // A lock is lost when its holder sleeps too long. Going on is safe, since the checksum has the last word.
      const release = await lock(target, { realpath: false, stale: 20_000, update: 2000, onCompromised: () => {} });
      return () => release().catch(() => {});
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ELOCKED") throw error;
    }
    if (!waited) onNotice("Another glassloop process is fetching the same files. Waiting for it.");
    await sleep(200, undefined, { signal });
  }
}
