import { spawn } from "node:child_process";
import type { DocumentKind } from "./kind.ts";
import { sources } from "./sources.embed.ts";
import type { Limits, Outcome } from "./supervise.ts";

export interface Job {
  readonly kind: DocumentKind;
  readonly main: string;
  readonly bytes: Uint8Array;
}

/**
 * Parses in a process that has no environment and ends with ours. A thread would not do: its memory limit leaves out
 * buffers, which is where a compressed bomb unpacks.
 */
export function parseApart({ kind, main, bytes }: Job, limits: Limits, signal?: AbortSignal): Promise<Outcome> {
  signal?.throwIfAborted();
  // A compiler that keeps functions' names puts calls to `__name` in their text.
  const prelude = "const __name = (named) => named;";
  const workerSource = `${prelude}
    const { parentPort, workerData } = require("node:worker_threads");
    const load = (file) => import(require("node:url").pathToFileURL(file).href);
    (${sources()[kind]})(workerData.bytes, workerData.main, load).then(
      (parsed) => parentPort.postMessage(parsed),
      (error) => { throw new Error(error.name + ": " + error.message); },
    );`;
  const source = `${prelude} (${sources().supervise})(${JSON.stringify(workerSource)}, ${JSON.stringify(limits)})`;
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
