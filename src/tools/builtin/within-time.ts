import { createContext, Script } from "node:vm";
import { ToolError } from "../../core/index.ts";

const sandbox = createContext({});
const call = new Script("work()");

/** Stops synchronous work that a hostile input has made slow. No signal or timer could. */
export function withinTime<Result>(ms: number, whenLate: string, work: () => Result): Result {
  sandbox.work = work;
  try {
    return call.runInContext(sandbox, { timeout: ms });
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? new ToolError(whenLate) : error;
  } finally {
    sandbox.work = undefined;
  }
}
