import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../../scripts/free-port.ts";
import { chatEntry, weightsFile } from "./catalog.ts";
import { type PrepareOptions, prepareLocalModel } from "./setup.ts";

export const SMALL_MODEL = "local/granite-4.0-350m";

export const FETCH_QUIETLY: PrepareOptions = { allowFallback: false, onNotice: console.error, onProgress() {} };

/** Fetches the small model and the engine unless they are cached, and gives the model's GGUF file. */
export async function smallModelFile(): Promise<string> {
  await prepareLocalModel(SMALL_MODEL, FETCH_QUIETLY);
  return weightsFile(chatEntry(SMALL_MODEL));
}

const llamaServer =
  process.env.LLAMA_SERVER ||
  (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "llama-server"))
    .find(existsSync);

/** In CI a missing llama-server fails the tests that need it. */
export const skipLlamaServer: boolean = !llamaServer && !process.env.CI;

export interface LlamaServer {
  readonly baseURL: string;
  stop(): Promise<void>;
}

/** A real llama-server on loopback, serving the small model. */
export async function startLlamaServer(...flags: string[]): Promise<LlamaServer> {
  if (!llamaServer) throw new Error("llama-server is not on PATH. Install llama.cpp, or set LLAMA_SERVER to its path.");
  const port = await freePort();
  const threads = process.env.GLASSLOOP_THREADS ? ["--threads", process.env.GLASSLOOP_THREADS] : [];
  const fixed = ["--model", await smallModelFile(), "--host", "127.0.0.1", "--port", String(port)];
  const child = spawn(
    llamaServer,
    [...fixed, "--ctx-size", "8192", "--parallel", "1", "--jinja", ...threads, ...flags],
    {
      stdio: ["ignore", "ignore", "pipe"],
    },
  );
  let log = "";
  child.stderr.on("data", (chunk) => {
    log = (log + chunk).slice(-2000);
  });
  await once(child, "spawn");
  const isHealthy = (): Promise<boolean> =>
    fetch(`http://127.0.0.1:${port}/health`).then(
      ({ ok }) => ok,
      () => false,
    );
  while (!(await isHealthy())) {
    if (hasEnded(child)) throw new Error(`llama-server ended before it was ready:\n${log}`);
    await sleep(25);
  }
  return {
    baseURL: `http://127.0.0.1:${port}/v1`,
    async stop() {
      if (!hasEnded(child) && child.kill("SIGKILL")) await once(child, "exit");
    },
  };
}

function hasEnded(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}
