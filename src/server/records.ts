import { type RunResult, type RunSummary, Transcript } from "../core/index.ts";
import type { RunRef } from "../dispatch/dispatcher.ts";
import { type Caller, mayReach } from "./auth.ts";
import { HttpError } from "./errors.ts";
import type { JournalReader } from "./view.ts";

export const ALL = Number.MAX_SAFE_INTEGER;

/** Another user's run is refused in the same words as one that does not exist. */
export async function findRun(store: JournalReader, caller: Caller, runId: string): Promise<RunSummary> {
  const run = await store.getRun(runId);
  if (run && mayReach(caller, run.userId)) return run;
  throw new HttpError("not_found", `There is no run ${runId}.`);
}

/** The thread's latest run; undefined when the thread does not exist yet. */
export async function latestRun(
  store: JournalReader,
  caller: Caller,
  threadId: string,
): Promise<RunSummary | undefined> {
  const [run] = await store.listRuns({ threadId, limit: 1 });
  if (run && !mayReach(caller, run.userId)) throw noThread(threadId);
  return run;
}

export async function requireThread(store: JournalReader, caller: Caller, threadId: string): Promise<void> {
  if (!(await latestRun(store, caller, threadId))) throw noThread(threadId);
}

function noThread(threadId: string): HttpError {
  return new HttpError("not_found", `There is no thread ${threadId}.`);
}

/** The result as it stood at an event, or stands now; undefined if the run was running. */
export async function resultAt(
  store: JournalReader,
  of: RunRef,
  seq: number = ALL,
): Promise<RunResult<unknown> | undefined> {
  const own = (await store.readRun(of.runId)).filter((event) => event.seq <= seq);
  const { thread, result } = new Transcript(own);
  if (!thread.run?.ending) return undefined;
  if (result?.pending.length === 0) return result;
  // Who may approve is in the agent's configuration, which an earlier run of the thread may hold.
  return new Transcript(await store.readThread(of.threadId, { limit: own.at(-1)?.seq })).result ?? result;
}
