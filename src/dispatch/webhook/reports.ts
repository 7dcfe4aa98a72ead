import {
  EMPTY_THREAD,
  fold,
  foldAll,
  type JournalEvent,
  needOf,
  type Pending,
  pendingOf,
  phaseOf,
  type RunState,
  type Store,
  stepsTaken,
  type ThreadState,
  usageOf,
} from "../../core/index.ts";
import { readThrough } from "../../stores/snapshots.ts";
import type { RunRef } from "../dispatcher.ts";

/** A run as it was when it began to wait, or ended. */
export interface Rest {
  readonly run: RunState;
  readonly started: JournalEvent<"run.started">;
  readonly finished: JournalEvent<"run.finished">;
  readonly phaseMs: PhaseTimes;
}

type PhaseTimes = Record<"queued" | "reasoning" | "acting" | "observing" | "waiting", number>;

/** From the journal, because the run may have begun in another process. Undefined when there is nothing to report. */
export async function restAt(
  store: Store,
  { runId, threadId }: RunRef,
  seq: number,
  atHand?: readonly JournalEvent[],
): Promise<Rest | undefined> {
  const own = atHand ?? (await store.readRun(runId));
  const events = own.filter((event) => event.seq <= seq);
  const [started, finished] = [events[0], events.at(-1)];
  if (started?.type !== "run.started" || finished?.type !== "run.finished" || started.parent) return undefined;
  // What a fork copied has been reported already, under the original's id.
  if (started.copyOf || own.some((event) => event.type === "run.forked" && event.seq > seq)) return undefined;
  const { thread, phaseMs } = timed(events);
  // Who may approve is in the agent's configuration, which an earlier run of the thread may hold.
  const tail = finished.status === "waiting" && (await readThrough(store, { threadId, runId }));
  const isEarlier = (event: JournalEvent): boolean => event.seq <= seq;
  const { run } = tail ? foldAll(tail.events.filter(isEarlier), tail.from) : thread;
  return run && { run, started, finished, phaseMs };
}

function figuresOf({ run, started, finished }: Rest): object {
  const { runId, threadId, userId } = run;
  const { status, wakeAt } = finished;
  const traceId = started.traceparent?.split("-")[1];
  return { runId, threadId, userId, traceId, status, wakeAt, steps: stepsTaken(run), usage: usageOf(run) };
}

/** Ids, codes and numbers. A reason's message may hold a question, or a provider's echo of the task. */
export function logFieldsOf(rest: Rest): object {
  const { status, reason } = rest.finished;
  const pending = status === "waiting" ? pendingOf(rest.run).map(({ id, type }) => ({ id, type })) : undefined;
  return { ...figuresOf(rest), reason: reason && { code: reason.code }, pending, phaseMs: rest.phaseMs };
}

export function webhookPayloadOf(rest: Rest): object {
  const { at, status, output } = rest.finished;
  let { reason } = rest.finished;
  // A failure's message may be a provider's, and quote the request.
  if (reason && status === "failed") reason = { code: reason.code, message: "The run failed. Its journal says why." };
  const type = status === "waiting" ? "run.waiting" : "run.ended";
  return { type, at, ...figuresOf(rest), reason, output, pending: pendingOf(rest.run).map(withoutQuotes) };
}

/** Why input was refused may quote it, and how code has changed may quote what it passed to its own calls. */
function withoutQuotes(pending: Pending): Pending {
  if (pending.type === "input") return { ...pending, problem: pending.problem && "The last input did not fit." };
  return pending.type === "code_changed" ? { ...pending, why: needOf(pending) } : pending;
}

/** Folds a run's events. Each gap between two events belongs to the phase that the first one left the run in. */
function timed(events: readonly JournalEvent[]): { thread: ThreadState; phaseMs: PhaseTimes } {
  const times: PhaseTimes = { queued: 0, reasoning: 0, acting: 0, observing: 0, waiting: 0 };
  let thread = EMPTY_THREAD;
  for (const event of events) {
    const phase = phaseOf(thread);
    const gap = Math.max(0, event.at - (thread.run?.updatedAt ?? event.at));
    if (phase === "waiting" || phase === "final") times.waiting += gap;
    else if (event.type === "run.resumed") times.queued += gap;
    else if (event.type !== "run.forked") times[phase === "idle" ? "reasoning" : phase] += gap;
    thread = fold(thread, event);
  }
  return { thread, phaseMs: times };
}
