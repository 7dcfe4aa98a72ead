import type { EndStatus, JournalEvent } from "./events.ts";
import { plainTextOf, sliceText } from "./messages.ts";
import type { Reason } from "./model.ts";
import { addUsage, NO_USAGE, type Usage } from "./usage.ts";

/** `running` also covers a run that is queued, or whose driver died. */
export type RunStatus = EndStatus | "running";

/** A run's line in a list. Stores keep it up to date so that listing reads no journal. */
export interface RunSummary {
  readonly runId: string;
  readonly threadId: string;
  readonly agent: string;
  readonly agentId?: string;
  /** It was left for the agent's servers and workers to drive. */
  readonly queued?: boolean;
  /** The start of the task. */
  readonly task: string;
  readonly status: RunStatus;
  readonly reason?: Reason;
  /** When a waiting run should be resumed. */
  readonly wakeAt?: number;
  readonly userId?: string;
  readonly labels?: readonly string[];
  /** Nobody is waiting for it. */
  readonly background?: boolean;
  readonly parentRunId?: string;
  readonly forkedFrom?: string;
  /** It is only a fork's copy of this earlier run, so lists leave it out. */
  readonly copyOf?: string;
  /** Set where a fork gave the run to another user: the one whose words it holds. */
  readonly firstUserId?: string;
  /** Steps and usage are the run's own, without its sub-agents'. */
  readonly steps: number;
  readonly usage: Usage;
  readonly startedAt: number;
  readonly updatedAt: number;
}

/** Neither a sub-agent's run nor a fork's copy of an earlier one. */
export function isTopLevel({ parentRunId, forkedFrom, copyOf }: RunSummary): boolean {
  return copyOf === undefined && (parentRunId === undefined || forkedFrom !== undefined);
}

const TASK_CHARS = 500;

/** The summary after one more of the run's events; the same object when the event changes nothing in it. */
export function summarise(summary: RunSummary | undefined, event: JournalEvent): RunSummary | undefined {
  if (event.type === "run.started") {
    return {
      runId: event.runId,
      threadId: event.threadId,
      agent: event.agent,
      ...(event.agentId !== undefined && { agentId: event.agentId }),
      ...(event.queued && { queued: true }),
      task: sliceText(plainTextOf(event.input), 0, TASK_CHARS),
      status: "running",
      ...(event.userId !== undefined && { userId: event.userId }),
      ...(event.labels?.length ? { labels: event.labels } : {}),
      ...(event.background && { background: true }),
      ...(event.parent && { parentRunId: event.parent.runId }),
      ...(event.firstUserId !== undefined && { firstUserId: event.firstUserId }),
      ...(event.copyOf !== undefined && { copyOf: event.copyOf }),
      steps: 0,
      usage: NO_USAGE,
      startedAt: event.at,
      updatedAt: event.at,
    };
  }
  if (!summary) return undefined;
  const updatedAt = event.at;
  switch (event.type) {
    case "model.replied": {
      const usage = addUsage(addUsage(summary.usage, event.usage), event.repairUsage);
      return { ...summary, steps: summary.steps + 1, usage, updatedAt };
    }
    case "context.compacted":
    case "model.failed":
    case "model.interrupted":
    case "aside.finished":
      if (!event.usage) return summary;
      return { ...summary, usage: addUsage(summary.usage, event.usage), updatedAt };
    case "run.forked":
      return { ...summary, forkedFrom: event.from, startedAt: event.at, updatedAt };
    case "run.resumed":
    case "run.finished": {
      const { reason: _reason, wakeAt: _wakeAt, ...rest } = summary;
      if (event.type === "run.resumed")
        return { ...rest, status: "running", ...(event.queued && { queued: true }), updatedAt };
      const { status, reason, wakeAt } = event;
      return { ...rest, status, ...(reason && { reason }), ...(wakeAt !== undefined && { wakeAt }), updatedAt };
    }
    default:
      return summary;
  }
}
