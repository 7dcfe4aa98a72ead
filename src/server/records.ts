import { type RunResult, type RunSummary, Transcript } from "../core/index.ts";
import type { AnyAgent, RunRef } from "../dispatch/dispatcher.ts";
import { readThrough } from "../stores/snapshots.ts";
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

export interface ServedResult extends RunResult<unknown> {
  /** Who has the thread now, if the agent can hand it off. */
  readonly activeAgent?: string;
}

/** The result as it stood at an event, or stands now; undefined if the run was running. */
export async function resultAt(
  { store, agent }: { readonly store: JournalReader; readonly agent: AnyAgent },
  of: RunRef,
  seq: number = ALL,
): Promise<ServedResult | undefined> {
  const own = (await store.readRun(of.runId)).filter((event) => event.seq <= seq);
  let transcript = new Transcript(own);
  const handsOff = agent.tools.some(({ spec }) => spec.handsTo);
  if (!transcript.thread.run?.ending) return undefined;
  // Who may approve, and who has the thread, are in the configuration, which an earlier run of the thread may hold.
  if (handsOff || transcript.result?.pending.length) {
    const { events, from } = await readThrough(store, of);
    transcript = new Transcript(
      events.filter((event) => event.seq <= transcript.thread.seq),
      from,
    );
  }
  const { result, thread } = transcript;
  return result && handsOff ? { ...result, activeAgent: thread.config?.name } : result;
}
