import {
  type JournalEvent,
  messageOf,
  type Reason,
  type RunEvent,
  type RunResult,
  type Store,
  StoreError,
} from "../core/index.ts";
import { withJournal } from "../runtime/journal.ts";
import type { ResumeOptions } from "../runtime/options.ts";
import type { AnyAgent, RunRef } from "./dispatcher.ts";
import type { Allowance } from "./user-limits.ts";

type AttemptOptions = Pick<ResumeOptions, "onEvent" | "pause" | "takeOver" | "locals">;

export interface Sharing {
  readonly allowance: Allowance;
  /** Asked between the run's steps. It may abort `pause`, so that another run gets the place. */
  readonly betweenSteps: () => void | Promise<void>;
}

/**
 * Drives a run that the store has as running, until it ends, waits or is paused.
 * Rejects with a `StoreError` when the run is still owed a driver, so that the caller tries again.
 */
export async function attempt(
  agent: AnyAgent,
  { runId }: RunRef,
  options: AttemptOptions,
  { allowance, betweenSteps }: Sharing,
): Promise<RunResult<unknown> | undefined> {
  const run = await agent.store.getRun(runId);
  if (run?.status !== "running" || options.pause?.aborted) return undefined;
  let isFirstStep = true;
  const mayStep = async (stepping: string): Promise<Reason | undefined> => {
    // Every turn gets a step. A sub-agent's steps are no place to stop, since other calls may be under way beside it.
    if (stepping === runId) {
      if (!isFirstStep) await betweenSteps();
      isFirstStep = false;
    }
    return allowance.overspent(run.userId);
  };
  try {
    const result = await agent.resume(runId, { mayStep, ...options });
    const { reason } = result;
    if (reason?.code === "claim_lost") throw new StoreError("claim_lost", reason.message);
    if (reason?.code === "journal") throw new StoreError("unavailable", reason.message);
    return result;
  } catch (error) {
    if (error instanceof Error && error.name === "StoreError") throw error;
    // A run that cannot even begin, as when the instructions' function throws, must not stay running for ever.
    await fail(agent, run, { code: "error", message: messageOf(error) }, options);
    return undefined;
  }
}

export function isProgress(event: RunEvent): boolean {
  const { type } = event;
  if (type === "subagent.relayed") return isProgress(event.event);
  return type === "model.replied" || type === "tool.finished" || type === "decision.made" || type === "run.finished";
}

/** How often a driver has taken the run up since it, or a sub-agent below it, last got further. */
export async function fruitlessTurns(store: Store, events: readonly JournalEvent[]): Promise<number> {
  // Waking or settling a run only queues it, which is no turn.
  const isTurn = (event: JournalEvent): boolean => event.type === "run.resumed" && !event.queued;
  const turns = events.slice(events.findLastIndex(isProgress) + 1).filter(isTurn);
  const since = turns.length > 0 ? await subagentsLastProgress(store, events) : 0;
  return turns.filter(({ at }) => at > since).length;
}

/** A sub-agent's steps are in a journal of its own. */
async function subagentsLastProgress(store: Store, events: readonly JournalEvent[]): Promise<number> {
  const step = events.slice(events.findLastIndex(({ type }) => type === "step.started") + 1);
  let latest = 0;
  for (const runId of new Set(step.map((event) => event.type === "tool.started" && event.childRunId))) {
    const own = runId ? await store.readRun(runId) : undefined;
    if (own) latest = Math.max(latest, own.findLast(isProgress)?.at ?? 0, await subagentsLastProgress(store, own));
  }
  return latest;
}

/** For a run that keeps killing its process. */
export async function setAside(agent: AnyAgent, run: RunRef, options: AttemptOptions): Promise<undefined> {
  const message = "Process after process died or hung at this point of the run. Resume it to try again.";
  await fail(agent, run, { code: "crash_loop", message }, options);
}

async function fail(agent: AnyAgent, run: RunRef, reason: Reason, options: AttemptOptions): Promise<void> {
  if (!(await agent.store.getRun(run.runId))) return;
  const claiming = { takeOver: options.takeOver, listeners: [options.onEvent, agent.options.onEvent] };
  await withJournal(agent.store, run.threadId, claiming, async (journal) => {
    const latest = journal.state.run;
    if (latest?.runId !== run.runId || latest.ending) return;
    journal.record({ type: "run.finished", status: "failed", reason });
    await journal.flush();
  });
}
