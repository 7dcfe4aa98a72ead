import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { GUEST } from "./guest.ts";
import { type Report, type Setup, serve, type Turn } from "./worker.ts";

declare const WebAssembly: { compile(bytes: Uint8Array): Promise<object> };

const { resolve } = createRequire(import.meta.url);
// A compiler that keeps functions' names puts calls to `__name` in their text.
const SOURCE = `
  const __name = (named) => named;
  const { parentPort, workerData } = require("node:worker_threads");
  import(workerData.engine).then((engine) => (${serve})(engine, parentPort, workerData));`;

let compiled: Promise<object> | undefined;

/** One program in QuickJS, in a thread of its own, so that nothing that it does can hold up another run. */
export class Sandbox {
  readonly #worker: Worker;
  readonly #signal: AbortSignal;
  #failure?: unknown;

  static async open(setup: Omit<Setup, "wasm" | "guest">, signal: AbortSignal): Promise<Sandbox> {
    compiled ??= readFile(resolve("quickjs-wasi/quickjs.wasm")).then((bytes) => WebAssembly.compile(bytes));
    return new Sandbox({ ...setup, guest: GUEST, wasm: await compiled }, signal);
  }

  private constructor(setup: Setup, signal: AbortSignal) {
    signal.throwIfAborted();
    const workerData = { ...setup, engine: pathToFileURL(resolve("quickjs-wasi")).href };
    this.#worker = new Worker(SOURCE, { eval: true, workerData, execArgv: [], env: {} });
    this.#worker.on("error", (error) => {
      this.#failure = error;
    });
    this.#signal = signal;
    signal.addEventListener("abort", () => this.close());
  }

  /** Runs the program until it ends or can only wait. */
  async take(turn: Turn): Promise<Report> {
    if (this.#failure) throw this.#failure;
    this.#worker.postMessage(turn);
    const [report] = await once(this.#worker, "message", { signal: this.#signal });
    return report;
  }

  close(): void {
    void this.#worker.terminate();
  }
}
