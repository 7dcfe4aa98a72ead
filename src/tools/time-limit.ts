import { type Context, createContext, Script } from "node:vm";

export const TIMED_OUT: unique symbol = Symbol("timed out");

let sandbox: { readonly context: Context; readonly script: Script } | undefined;

/**
 * Runs synchronous work, and stops it when time is up: only `vm` can interrupt a regular expression.
 * A time-out is tried once more, since on a busy machine the time may have gone to other processes.
 */
export function withinTime<Result>(ms: number, work: () => Result): Result | typeof TIMED_OUT {
  sandbox ??= { context: createContext({}), script: new Script("work()") };
  const { context, script } = sandbox;
  for (const share of [0.25, 1]) {
    context.work = work;
    try {
      return script.runInContext(context, { timeout: Math.ceil(ms * share) });
    } catch (error) {
      if ((error as { code?: string })?.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    } finally {
      context.work = undefined;
    }
  }
  return TIMED_OUT;
}
