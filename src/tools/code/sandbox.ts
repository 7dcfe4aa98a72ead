import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { GUEST } from "./guest.ts";
import { wasmInBase64, workerSource } from "./sandbox.embed.ts";
import type { Report, Setup, Turn } from "./worker.ts";

declare const WebAssembly: { compile(bytes: Uint8Array): Promise<object> };

let source: string | undefined;
let compiled: Promise<object> | undefined;

/** One program in QuickJS, in a thread of its own, so that nothing that it does can hold up another run. */
export class Sandbox {
  readonly #worker: Worker;
  readonly #signal: AbortSignal;
  #failure?: unknown;

  static async open(setup: Omit<Setup, "wasm" | "guest">, signal: AbortSignal): Promise<Sandbox> {
    compiled ??= WebAssembly.compile(Buffer.from(wasmInBase64(), "base64"));
    return new Sandbox({ ...setup, guest: GUEST, wasm: await compiled }, signal);
  }

  private constructor(setup: Setup, signal: AbortSignal) {
    signal.throwIfAborted();
    source ??= workerSource();
    this.#worker = new Worker(source, { eval: true, workerData: setup, execArgv: [], env: {} });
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
