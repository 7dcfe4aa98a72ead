import type { Parsed } from "./parsers.ts";

export interface Limits {
  readonly seconds: number;
  readonly memoryMb: number;
  readonly chars: number;
}

export type Outcome = { readonly parsed: Parsed[] } | { readonly passed: keyof Limits } | { readonly error: string };

/** The other process's main thread. It only watches, so that it can stop a parser that never pauses. */
export function supervise(workerSource: string, limits: Limits): void {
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
