import {
  abandonCalls,
  allCalls,
  decide,
  isOver,
  openCalls,
  type RunSummary,
  reopenCalls,
  type StepState,
  type Store,
} from "../core/index.ts";
import { deliver } from "./deliver.ts";
import type { Journal, Listener } from "./journal.ts";

/** Cancels a run wherever it is: driven here, driven by another process, queued or waiting. */
export function cancelRun(store: Store, { runId, threadId }: RunSummary, listener?: Listener): Promise<void> {
  return deliver(
    store,
    { runId, threadId },
    {
      write: async (journal) => {
        if (journal.state.run?.runId === runId) await closeRun(store, journal, "cancelled");
      },
      messages: [{ type: "cancel", runId }],
      isDone: async () => ["completed", "cancelled", undefined].includes((await store.getRun(runId))?.status),
      listener,
    },
  );
}

/** Ends the thread's latest run while nobody drives it, with one observation for each open call. */
export async function closeRun(store: Store, journal: Journal, cause: "cancelled" | "superseded"): Promise<void> {
  const { run } = journal.state;
  if (!run || isOver(run)) return;
  // A run that stopped or failed between steps leaves a valid history, and keeps its own ending.
  if (cause === "superseded" && run.ending && run.ending.status !== "waiting" && openCalls(run).length === 0) return;
  journal.record({ type: "run.resumed" });
  journal.record({ type: "run.interrupted", cause });
  // Nothing is running, so `decide` has only events to record.
  for (
    let [effect] = decide(journal.thread);
    effect?.type === "record" || effect?.type === "finish";
    [effect] = decide(journal.thread)
  ) {
    journal.record(effect.type === "record" ? effect.event : { type: "run.finished", ...effect.ending });
  }
  await journal.flush();
  await cancelSubagents(store, journal.steps);
}

/** A run that the next one follows at once is never resumed, so its open calls get their observations as it ends. */
export function giveUpCalls(journal: Journal): void {
  for (let open = openCalls(journal.thread.run); open.length > 0; open = openCalls(journal.thread.run)) {
    // As after a restart, since whatever still runs ends with the run.
    for (const effect of abandonCalls(journal.thread, reopenCalls(open), "the run ended, and the user had spoken")) {
      if (effect.type === "record") journal.record(effect.event);
    }
    if (journal.closed) return;
  }
}

/** Those that were given up while they waited, or whose process died, had no signal to hear. */
export async function cancelSubagents(store: Store, steps: readonly StepState[]): Promise<void> {
  for (const { subagent, result } of steps.flatMap(({ calls }) => allCalls(calls))) {
    const run = subagent && result?.observation.ok === false ? await store.getRun(subagent.runId) : undefined;
    if (run?.status === "waiting" || run?.status === "running") await cancelRun(store, run);
  }
}
