import { isOver, type JournalEvent, openCalls, UsageError } from "../../core/index.ts";
import { type History, ofType, transcriptOf } from "../history.ts";

/** The events of a run that come before a step, so that whoever resumes them takes that step afresh. */
export function eventsBefore({ summary, earlier, own }: History, step: number): readonly JournalEvent[] {
  const start = own.findIndex((event) => event.type === "step.started" && event.step === step);
  // A hook adds its note just before the step, and will do so again.
  if (start >= 0) return own.slice(0, own[start - 1]?.type === "note.added" ? start - 1 : start);

  const { run } = transcriptOf({ earlier, own }).thread;
  const next = (run?.step?.number ?? 0) + 1;
  const couldGoOn = run && !isOver(run) && !run.interrupt?.match(/cancelled|superseded/) && openCalls(run).length === 0;
  if (couldGoOn && step === next) return own;
  const last = couldGoOn ? next : (ofType(own, "step.started").at(-1)?.step ?? 0);
  const choice = last > 1 ? `Choose a step from 1 to ${last}.` : last === 1 ? "Choose step 1." : "It took no step.";
  throw new UsageError(`The run ${summary.runId} cannot be forked at step ${step}. ${choice}`, "invalid", {
    facts: { problem: "fork_step", step },
  });
}

interface Restamping {
  readonly from: string;
  readonly runId: string;
  readonly queued?: boolean;
  readonly userId?: string;
}

/** The same events in a new thread. Each keeps its `seq`, by which the model refers to results. */
export function restamped(
  events: readonly JournalEvent[],
  { from, runId, queued, userId }: Restamping,
): JournalEvent[] {
  const ids = new Map(
    ofType(events, "run.started").map(({ runId: old }, index) => [old, old === from ? runId : `${index + 1}~${runId}`]),
  );
  return events.map((event): JournalEvent => {
    const stamp = { threadId: runId, runId: ids.get(event.runId) ?? event.runId };
    if (event.type === "tool.reported") return { ...event, ...stamp, ofRun: ids.get(event.ofRun) ?? event.ofRun };
    if (event.type === "run.resumed") return { ...event, ...stamp, queued: undefined };
    if (event.type === "run.finished") return { ...event, ...stamp, nextRunId: ids.get(event.nextRunId ?? "") };
    if (event.type !== "run.started") return { ...event, ...stamp };
    const copyOf = event.runId === from ? undefined : (event.copyOf ?? event.runId);
    // How the original was driven says nothing of the fork.
    const driving = { queued: (queued && !copyOf) || undefined, background: undefined, traceparent: undefined };
    const owners = userId !== undefined &&
      userId !== event.userId && { userId, firstUserId: event.firstUserId ?? event.userId };
    return { ...event, ...stamp, copyOf, ...owners, ...driving, outbox: undefined };
  });
}
