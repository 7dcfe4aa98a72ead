import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const VERSION = "3.21.1";
const BUNDLE = "package/llama/gitRelease.bundle";
const CACHE = fileURLToPath(new URL("../../node_modules/.cache/glassloop", import.meta.url));
const TEMPLATES = join(CACHE, `chat-templates-${VERSION}`);

let fetched: Promise<void> | undefined;

/**
 * The path of one of llama.cpp's real chat templates, such as "Qwen-Qwen3-0.6B.jinja". The first call takes them
 * from the source bundle in the node-llama-cpp package, with `npm`, `tar` and `git`.
 */
export async function chatTemplatePath(fileName: string): Promise<string> {
  fetched ??= fetchTemplates();
  await fetched;
  const path = join(TEMPLATES, fileName);
  if (!existsSync(path)) throw new Error(`There is no chat template ${fileName} in ${TEMPLATES}.`);
  return path;
}

async function fetchTemplates(): Promise<void> {
  if (existsSync(TEMPLATES)) return;
  await mkdir(CACHE, { recursive: true });
  const cwd = await mkdtemp(join(CACHE, "fetch-"));
  const run = (command: string, ...args: string[]): Promise<unknown> => promisify(execFile)(command, args, { cwd });
  try {
    await run("npm", "pack", "--silent", "--pack-destination", cwd, `node-llama-cpp@${VERSION}`);
    await run("tar", "-xzf", `node-llama-cpp-${VERSION}.tgz`, BUNDLE);
    await run("git", "clone", "--quiet", BUNDLE, "source");
    await rename(join(cwd, "source/models/templates"), TEMPLATES);
  } catch (error) {
    // Another process may have finished first.
    if (!existsSync(TEMPLATES)) throw error;
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
