import { EXIT } from "./exit.ts";

const STOP_SIGNALS = ["SIGINT", "SIGTERM"] as const;
/** npm passes on the signal that the terminal has sent already, so one key press can come twice. */
const ECHO_MS = 500;

let terminated = false;

/** Ctrl-C in a chat ends only the turn, but whoever sent SIGTERM wants the process gone. */
export function wasTerminated(): boolean {
  return terminated;
}

/**
 * Calls `stop` at the first SIGINT or SIGTERM, and gives the function that ends the listening.
 * A second signal ends the process at once, which is safe: the run can be resumed from its journal.
 */
export function onStopSignal(stop: (signal: NodeJS.Signals) => void): () => void {
  let firstAt: number | undefined;
  const listener = (signal: NodeJS.Signals): void => {
    terminated ||= signal === "SIGTERM";
    if (firstAt === undefined) {
      firstAt = Date.now();
      stop(signal);
    } else if (Date.now() - firstAt > ECHO_MS) process.exit(EXIT.cancelled);
  };
  for (const signal of STOP_SIGNALS) process.on(signal, listener);
  return () => {
    for (const signal of STOP_SIGNALS) process.off(signal, listener);
  };
}

export function untilSignalled(): Promise<NodeJS.Signals> {
  return new Promise(onStopSignal);
}

/** The first signal cancels the work in good order. */
export async function untilInterrupted<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const controller = new AbortController();
  return work(controller.signal).finally(onStopSignal(() => controller.abort()));
}
