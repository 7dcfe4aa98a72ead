import { spawn } from "node:child_process";
import type { Parsed, Parser } from "./parsers.ts";

export interface Job {
  readonly parser: Parser;
  readonly main: string;
  readonly bytes: Uint8Array;
}

export interface Limits {
  readonly seconds: number;
  readonly memoryMb: number;
  readonly chars: number;
}

export type Outcome = { readonly parsed: Parsed[] } | { readonly passed: keyof Limits } | { readonly error: string };

/** The other process's main thread. It only watches, so that it can stop a parser that never pauses. */
function supervise(workerSource: string, limits: Limits): void {
  const { Worker } = process.getBuiltinModule("node:worker_threads");
  const die = (): void => void process.kill(process.pid, "SIGKILL");
  let isOver = false;
  process.on("disconnect", die);
  process.once("message", (workerData) => {
    const resourceLimits = { maxOldGenerationSizeMb: limits.memoryMb };
    const worker = new Worker(workerSource, { eval: true, workerData, execArgv: [], resourceLimits });
    const end = (outcome: Outcome): void => {
      if (isOver) return;
      isOver = true;
      void worker.terminate();
      process.send?.(outcome);
    };
    worker.on("message", (parsed: Parsed[]) => {
      end(parsed.reduce((sum, { text }) => sum + text.length, 0) > limits.chars ? { passed: "chars" } : { parsed });
    });
    worker.on("error", ({ message, code }: NodeJS.ErrnoException) => {
      const isFull = code === "ERR_WORKER_OUT_OF_MEMORY" || /Invalid string length/.test(message);
      end(isFull ? { passed: "memoryMb" } : { error: message });
    });
    worker.on("exit", () => end({ error: "the parser stopped" }));
    setTimeout(() => end({ passed: "seconds" }), limits.seconds * 1000);
    setInterval(() => process.memoryUsage.rss() > limits.memoryMb * 2 ** 20 && end({ passed: "memoryMb" }), 25);
  });
}

/**
 * Parses in a process that has no environment and ends with ours. A thread would not do: its memory limit leaves out
 * buffers, which is where a compressed bomb unpacks.
 */
export function parseApart({ parser, main, bytes }: Job, limits: Limits, signal?: AbortSignal): Promise<Outcome> {
  signal?.throwIfAborted();
  // A compiler that keeps functions' names puts calls to `__name` in their text.
  const prelude = "const __name = (named) => named;";
  const workerSource = `${prelude}
    const { parentPort, workerData } = require("node:worker_threads");
    const load = (file) => import(require("node:url").pathToFileURL(file).href);
    (${parser})(workerData.bytes, workerData.main, load).then(
      (parsed) => parentPort.postMessage(parsed),
      (error) => { throw new Error(error.name + ": " + error.message); },
    );`;
  const source = `${prelude} (${supervise})(${JSON.stringify(workerSource)}, ${JSON.stringify(limits)})`;
  const child = spawn(process.execPath, ["--disallow-code-generation-from-strings", "-e", source], {
    env: { ELECTRON_RUN_AS_NODE: "1" },
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    serialization: "advanced",
    windowsHide: true,
    killSignal: "SIGKILL",
    signal,
  });
  return new Promise<Outcome>((resolve, reject) => {
    child.on("message", (outcome) => resolve(outcome as Outcome));
    child.on("error", reject);
    // Only the system ends it unasked, for the memory that it takes.
    child.on("exit", (code) =>
      code ? reject(new Error("The parser could not start.")) : resolve({ passed: "memoryMb" }),
    );
    // A copy of just these bytes, since a small Buffer is a view of a pool that holds others.
    child.send({ main, bytes: new Uint8Array(bytes) });
  }).finally(() => child.kill("SIGKILL"));
}
