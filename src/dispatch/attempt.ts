import { type JournalEvent, messageOf, type Reason, type RunEvent, StoreError } from "../core/index.ts";
import { withJournal } from "../runtime/journal.ts";
import type { ResumeOptions } from "../runtime/options.ts";
import type { AnyAgent, RunRef } from "./dispatcher.ts";

type AttemptOptions = Pick<ResumeOptions, "onEvent" | "pause" | "takeOver">;

/**
 * Drives a run that the store has as running, until it ends, waits or is paused.
 * Rejects with a `StoreError` when the run is still owed a driver, so that the caller tries again.
 */
export async function attempt(agent: AnyAgent, run: RunRef, options: AttemptOptions): Promise<void> {
  if ((await agent.store.getRun(run.runId))?.status !== "running" || options.pause?.aborted) return;
  try {
    const { reason } = await agent.resume(run.runId, options);
    if (reason?.code === "claim_lost") throw new StoreError("claim_lost", reason.message);
    if (reason?.code === "journal") throw new StoreError("unavailable", reason.message);
  } catch (error) {
    if (error instanceof Error && error.name === "StoreError") throw error;
    // A run that cannot even begin, as when the instructions' function throws, must not stay running for ever.
    await fail(agent, run, { code: "error", message: messageOf(error) }, options);
  }
}

export function isProgress({ type }: RunEvent): boolean {
  return type === "model.replied" || type === "tool.finished" || type === "decision.made" || type === "run.finished";
}

/** How often the run has been taken up since it last got further. */
export function fruitlessTurns(events: readonly JournalEvent[]): number {
  return events.slice(events.findLastIndex(isProgress) + 1).filter(({ type }) => type === "run.resumed").length;
}

/** For a run that keeps killing its process. */
export function setAside(agent: AnyAgent, run: RunRef, options: AttemptOptions): Promise<void> {
  const message = "Process after process died or hung at this point of the run. Resume it to try again.";
  return fail(agent, run, { code: "crash_loop", message }, options);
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
