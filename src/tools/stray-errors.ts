import { AsyncLocalStorage } from "node:async_hooks";
import type { ToolContext } from "../core/index.ts";

/** An error that a tool's code left behind: a promise that nobody awaited, or a throw in its timer or listener. */
export interface StrayError extends Pick<ToolContext, "runId" | "threadId"> {
  /** Unset, like `tool`, for a hook or a listener. */
  readonly callId?: string;
  readonly tool?: string;
  readonly error: unknown;
}

interface Call extends Omit<StrayError, "error"> {
  /** Puts the error in the run's journal, if that is still open. */
  readonly warn?: (error: unknown) => void;
}

interface Watch {
  readonly calls: AsyncLocalStorage<Call>;
  readonly reports: Set<(stray: StrayError) => void>;
  readonly stop: () => void;
}

// A registered symbol, because an agent file and the CLI may each load their own copy of this module.
const WATCH: unique symbol = Symbol.for("glassloop.strayErrors");
const shared = globalThis as { [WATCH]?: Watch };

/** Runs a call's code so that its stray errors can be traced to it. That slows every promise, so only if a host asked. */
export function asCall<Result>(call: Call, run: () => Result): Result {
  const watch = shared[WATCH];
  return watch ? watch.calls.run(call, run) : run();
}

/** For a host's own `uncaughtException` listener: whether the error at hand is one that is being contained. */
export function isToolsError(): boolean {
  return shared[WATCH]?.calls.getStore() !== undefined;
}

/**
 * Keeps the process alive through its tools' stray errors, until the function that it returns is called. Each is
 * reported, and is a warning of its run if that is still under way. Any other error goes where it would have gone.
 */
export function containToolErrors(report: (stray: StrayError) => void = () => {}): () => void {
  shared[WATCH] ??= startWatching();
  const { reports, stop } = shared[WATCH];
  const own = (stray: StrayError): void => report(stray);
  reports.add(own);
  return () => {
    if (reports.delete(own) && reports.size === 0) stop();
  };
}

function startWatching(): Watch {
  const calls = new AsyncLocalStorage<Call>();
  const reports: Watch["reports"] = new Set();
  const contain = (error: unknown): boolean => {
    const call = calls.getStore();
    if (!call) return false;
    const { warn, ...which } = call;
    // What the listeners start is not the tool's.
    calls.exit(() => {
      warn?.(error);
      for (const report of reports) report({ ...which, error });
    });
    return true;
  };
  const onRejection = (error: unknown): void => {
    if (!contain(error) && process.listenerCount("unhandledRejection") === 1) throw error;
  };
  const onException = (error: unknown): void => {
    if (contain(error) || process.listenerCount("uncaughtException") > 1) return;
    stop();
    process.nextTick(() => {
      throw error;
    });
  };
  const stop = (): void => {
    process.off("unhandledRejection", onRejection).off("uncaughtException", onException);
    calls.disable();
    shared[WATCH] = undefined;
  };
  process.on("unhandledRejection", onRejection).on("uncaughtException", onException);
  return { calls, reports, stop };
}
