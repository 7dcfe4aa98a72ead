import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { onTestFinished } from "vitest";
import { bundle } from "../../scripts/build.ts";
import { type ChatRequest, type Script, scriptedEndpoint } from "../testing/index.ts";

const ROOT = join(import.meta.dirname, "../..");
const CACHE = join(ROOT, "node_modules/.cache/glassloop-cli");
const STALE_MS = 3_600_000;

export interface Finished {
  readonly status: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface Running {
  readonly child: ChildProcessWithoutNullStreams;
  /** Waits for the next such text on either stream, and gives the match. */
  printed(pattern: RegExp): Promise<RegExpExecArray>;
  readonly finished: Promise<Finished>;
}

export interface StartOptions {
  readonly env?: Record<string, string>;
}

export interface Project {
  readonly folder: string;
  /** The bundled `glassloop`. */
  readonly bin: string;
  cli(args: readonly string[], options?: StartOptions & { readonly stdin?: string | Buffer }): Promise<Finished>;
  /** Leaves standard input open. The process is killed when the test ends. */
  start(args: readonly string[], options?: StartOptions): Running;
  /** Any other program, in the same folder and environment. */
  spawn(command: string, args: readonly string[], options?: StartOptions): Running;
  read(file: string): string | undefined;
}

/** A temporary folder with these files, in which "glassloop" and "zod" can be imported. Call it inside a test. */
export async function project(files: Record<string, string | Buffer> = {}): Promise<Project> {
  const installed = await installation();
  const bin = join(installed, "dist/cli/bin.js");
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "glassloop-cli-")));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  fs.mkdirSync(join(folder, "node_modules"));
  fs.symlinkSync(installed, join(folder, "node_modules/glassloop"));
  fs.symlinkSync(join(installed, "node_modules/zod"), join(folder, "node_modules/zod"));
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
    fs.writeFileSync(join(folder, name), content);
  }
  // None of the developer's keys, proxies or models.
  const bare = { PATH: process.env.PATH, HOME: folder, GLASSLOOP_CACHE: join(folder, ".cache") };
  const env = { ...bare, NODE_COMPILE_CACHE: join(installed, "compiled") };
  const launch: Project["spawn"] = (command, args, options) =>
    watch(spawn(command, args, { cwd: folder, env: { ...env, ...options?.env } }));
  const start: Project["start"] = (args, options) => launch(process.execPath, [bin, ...args], options);
  return {
    folder,
    bin,
    start,
    spawn: launch,
    cli(args, options) {
      const { child, finished } = start(args, options);
      child.stdin.end(options?.stdin);
      return finished;
    },
    read: (file) => (fs.existsSync(join(folder, file)) ? fs.readFileSync(join(folder, file), "utf8") : undefined),
  };
}

/** A scripted endpoint for one test, and the flags that point the command line at it. */
export async function scripted(
  script: Script<ChatRequest>,
): Promise<{ flags: string[]; baseURL: string; requests: readonly ChatRequest[] }> {
  const { baseURL, requests, close } = await scriptedEndpoint(script);
  onTestFinished(close);
  return { flags: ["--model", "scripted", "--base-url", baseURL], baseURL, requests };
}

function watch(child: ChildProcessWithoutNullStreams): Running {
  const output = { stdout: "", stderr: "" };
  let unread = "";
  let wake = (): void => {};
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text: string) => {
      output[name] += text;
      unread += text;
      wake();
    });
  }
  child.stdin.on("error", () => {});
  const finished = once(child, "close").then(([status]) => ({ status, ...output }));
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await finished;
  });
  const printed: Running["printed"] = async (pattern) => {
    for (let ended = false; ; ) {
      const match = pattern.exec(unread);
      if (match) {
        unread = unread.slice(match.index + match[0].length);
        return match;
      }
      if (ended) throw new Error(`It ended without printing ${pattern}:\n${output.stdout}${output.stderr}`);
      const more = new Promise<void>((resolve) => {
        wake = resolve;
      });
      ended = Boolean(await Promise.race([more, finished]));
    }
  };
  return { child, printed, finished };
}

let built: Promise<string> | undefined;

/** The package as it is published, built once for each state of the source and shared by all test files. */
function installation(): Promise<string> {
  built ??= (async () => {
    const folder = join(CACHE, sourceStamp());
    if (fs.existsSync(folder)) return folder;
    fs.mkdirSync(CACHE, { recursive: true });
    for (const old of fs.readdirSync(CACHE).map((name) => join(CACHE, name))) {
      const madeAt = fs.statSync(old, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
      if (Date.now() - madeAt > STALE_MS) fs.rmSync(old, { recursive: true, force: true });
    }
    const draft = fs.mkdtempSync(`${folder}-`);
    fs.copyFileSync(join(ROOT, "package.json"), join(draft, "package.json"));
    await Promise.all([bundle(join(draft, "dist")), bundleZod(join(draft, "node_modules/zod"))]);
    // This fails when another test file was quicker.
    await fs.promises.rename(draft, folder).catch(() => fs.rmSync(draft, { recursive: true }));
    return folder;
  })();
  return built;
}

/** Zod in one file, because finding its hundred modules is a large part of each process's life. */
async function bundleZod(folder: string): Promise<void> {
  const outfile = join(folder, "index.js");
  await build({ absWorkingDir: ROOT, entryPoints: ["zod"], outfile, bundle: true, format: "esm", platform: "node" });
  fs.writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module", main: "index.js" }));
}

function sourceStamp(): string {
  const sources = fs.readdirSync(join(ROOT, "src"), { recursive: true, encoding: "utf8" });
  const files = sources.filter((name) => /(?<!\.test)\.ts$/.test(name)).map((name) => join("src", name));
  const hash = createHash("sha256");
  for (const file of ["package.json", "package-lock.json", "scripts/build.ts", "scripts/whole-runtime.ts", ...files]) {
    hash.update(`${file} ${fs.statSync(join(ROOT, file), { throwIfNoEntry: false })?.mtimeMs}\n`);
  }
  return hash.digest("hex").slice(0, 16);
}
