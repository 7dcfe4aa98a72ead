// `glassloop serve`, as it is published, on SQLite.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { build } from "esbuild";
import { bundle } from "../../scripts/build.ts";

const ROOT = join(import.meta.dirname, "../..");
const TIME_LIMIT_MS = 300_000;

export interface Usage {
  readonly cpuMs: number;
  readonly residentMb: number;
  readonly peakMb: number;
  readonly heapMb: number;
}

export interface Server {
  readonly url: string;
  readonly startUpMs: number;
  usage(options?: { readonly collect: boolean }): Promise<Usage>;
  stop(): Promise<void>;
}

/** The package as it is published, with the agent file in it as agent.mjs. The folder goes when this process does. */
export async function install(agentFile: string): Promise<string> {
  mkdirSync(join(ROOT, "node_modules/.cache"), { recursive: true });
  const folder = mkdtempSync(join(ROOT, "node_modules/.cache/glassloop-bench-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  copyFileSync(join(ROOT, "package.json"), join(folder, "package.json"));
  await bundle(join(folder, "dist"));
  await build({ entryPoints: [agentFile], outfile: join(folder, "agent.mjs") });
  return folder;
}

export async function startServer(
  folder: string,
  modelUrl: string,
  flags: readonly string[] = [],
  nodeFlags: readonly string[] = [],
): Promise<Server> {
  const startedAt = performance.now();
  const agent = ["--agent", "agent.mjs", "--model", "scripted", "--base-url", modelUrl];
  const args = ["--expose-gc", ...nodeFlags, "dist/cli/bin.js", "serve", "--db", "load.db", "--port", "0"];
  const child = spawn(process.execPath, [...args, ...agent, ...flags], {
    cwd: folder,
    env: { PATH: process.env.PATH },
    stdio: ["ignore", "pipe", "inherit", "ipc"],
    timeout: TIME_LIMIT_MS,
    killSignal: "SIGKILL",
  });
  process.once("exit", () => child.kill("SIGKILL"));
  const exited = once(child, "exit");
  const url = await urlOf(child);
  return {
    url,
    startUpMs: performance.now() - startedAt,
    async usage(options = { collect: false }): Promise<Usage> {
      child.send(options);
      return (await once(child, "message"))[0];
    },
    async stop(): Promise<void> {
      child.kill("SIGTERM");
      await exited;
    },
  };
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

/** The median, the 99th percentile and the largest. */
export function spreadOf(values: readonly number[]): Record<"median" | "p99" | "most", number> {
  const sorted = values.toSorted((left, right) => left - right);
  const at = (share: number): number => Math.round(sorted[Math.ceil(sorted.length * share) - 1] ?? Number.NaN);
  return { median: at(0.5), p99: at(0.99), most: at(1) };
}
