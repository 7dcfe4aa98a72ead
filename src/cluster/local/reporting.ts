import pLimit from "p-limit";
import {
  EMPTY_THREAD,
  fold,
  foldAll,
  type JournalEvent,
  pendingOf,
  phaseOf,
  type RunEvent,
  stepsSpent,
  usageOf,
} from "../../core/index.ts";
import type { AnyAgent } from "../dispatcher.ts";
import { type Log, loggable, NO_LOG } from "./log.ts";
import { checkWebhook, deliver, type WebhookOptions } from "./webhook.ts";

export interface ReportingOptions {
  readonly log: Log;
  readonly webhook?: WebhookOptions;
}

export interface Reporting {
  readonly agent: AnyAgent;
  /** Resolves when the reports under way are done. */
  flush(): Promise<void>;
}

type PhaseTimes = Record<"queued" | "reasoning" | "acting" | "observing" | "waiting", number>;

const DELIVERIES_AT_ONCE = 16;
const MOST_UNDELIVERED = 10_000;

/** The same agent, but whenever it makes a run wait or end it logs that and calls the webhook. */
export function reporting(base: AnyAgent, { log, webhook }: ReportingOptions): Reporting {
  if (webhook) checkWebhook(webhook);
  const underWay = new Set<Promise<void>>();
  const inTurn = pLimit(DELIVERIES_AT_ONCE);

  // From the journal, because the run may have begun in another process.
  const report = async (finished: JournalEvent<"run.finished">): Promise<void> => {
    const { runId, threadId, seq, at, status, reason, output } = finished;
    // Who may approve is in the agent's configuration, which an earlier run of the thread may hold.
    const read = status === "waiting" ? base.store.readThread(threadId) : base.store.readRun(runId);
    const events = (await read).filter((event) => event.seq <= seq);
    const { run } = foldAll(events);
    const own = events.filter((event) => event.runId === runId);
    if (!run || own[0]?.type !== "run.started") return;
    const traceId = own[0].traceparent?.split("-")[1];
    const about = { runId, threadId, userId: run.userId, traceId, status, steps: stepsSpent(run), usage: usageOf(run) };
    const level = status === "failed" ? "error" : "info";
    log[level](
      { ...about, reason: reason && { code: reason.code }, phaseMs: phaseTimesOf(own) },
      status === "waiting" ? "run waits" : "run ended",
    );
    if (!webhook) return;
    if (inTurn.pendingCount >= MOST_UNDELIVERED) throw new Error("too many deliveries are waiting");
    const type = status === "waiting" ? "run.waiting" : "run.ended";
    const payload = { type, at, ...about, reason, output, pending: pendingOf(run) };
    await inTurn(() => deliver(webhook, `${encodeURIComponent(runId)}_${seq}`, payload));
  };

  const onEvent = (event: RunEvent): void => {
    if (event.type === "run.finished" && (webhook || log !== NO_LOG)) {
      const task = report(event)
        .catch((error) => log.error({ runId: event.runId, error: loggable(error) }, "run not reported"))
        .finally(() => underWay.delete(task));
      underWay.add(task);
    }
    base.options.onEvent?.(event);
  };
  return {
    agent: base.with({ onEvent }),
    async flush(): Promise<void> {
      await Promise.all(underWay);
    },
  };
}

/** Each gap between two events belongs to the phase that the first one left the run in. */
function phaseTimesOf(events: readonly JournalEvent[]): PhaseTimes {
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
  return times;
}
