import {
  type CallState,
  failure,
  type Limits,
  type NewEvent,
  type Observation,
  pendingOf,
  type RunningThread,
  type RunState,
  type Spent,
  stepsSpent,
  type Tool,
  totalTokens,
  usageOf,
} from "../../core/index.ts";
import type { Blueprint } from "../config.ts";
import type { Session } from "../session.ts";
import { screenResult } from "./result.ts";

/** What a parent hands to the sub-agent behind one call. */
export interface Delegation {
  readonly parent: Session;
  readonly call: CallState;
  readonly runId: string;
  readonly limits: Partial<Limits>;
  readonly signal: AbortSignal;
}

export interface DelegatingTool extends Tool {
  readonly agent: Blueprint;
  /** Starts the sub-agent's run, or carries it on if it exists. */
  delegate(delegation: Delegation): Promise<RunningThread>;
}

export function isDelegating(tool: Tool): tool is DelegatingTool {
  return "delegate" in tool;
}

/** Derived, so that after a crash the same call finds the same run. */
export function childRunId(parentRunId: string, callId: string): string {
  return `${parentRunId}-${callId}`;
}

export async function delegate(
  session: Session,
  tool: DelegatingTool,
  call: CallState,
  signal: AbortSignal,
): Promise<NewEvent[]> {
  const callId = call.call.id;
  const runId = childRunId(session.journal.thread.run.runId, callId);
  const { run, taint } = await tool.delegate({
    parent: session,
    call,
    runId,
    limits: shareOf(session, callId),
    signal,
  });
  // Paused with its parent: the call stays open, and is taken up again on resume.
  if (!run.ending) return [];
  const spent: Spent = { steps: stepsSpent(run), usage: usageOf(run) };
  if (run.ending.status === "waiting") return [{ type: "tool.suspended", callId, pending: pendingOf(run), spent }];
  const outcome = {
    observation: reportOf(call.tool, run),
    untrusted: taint.length > 0,
    returnDirect: tool.spec.returnDirect,
  };
  return [{ type: "tool.finished", ...(await screenResult(session, call, outcome)), spent }];
}

function reportOf(tool: string, { ending }: RunState): Observation {
  const why = ending?.reason?.message;
  if (ending?.output !== undefined) {
    return {
      tool,
      ok: true,
      data: ending.output,
      ...(why && { hint: "It ran out of steps, so this may be incomplete." }),
    };
  }
  const code = ending?.status === "cancelled" ? "cancelled" : "failed";
  return failure(tool, code, `${tool} did not finish: ${why}`, "It may have done part of the work.");
}

/** What is left of the parent's limits, split among the sub-agents of this step so that together they keep to it. */
function shareOf({ journal, agent }: Session, callId: string): Partial<Limits> {
  const { run } = journal.thread;
  const open = (run.steps?.last.calls ?? []).filter(
    ({ status, tool }) => status !== "done" && agent.toolbox.get(tool)?.spec.kind === "agent",
  );
  const share = (limit: number | undefined, used: number, usedByChild = 0): number | undefined =>
    limit === undefined ? undefined : usedByChild + Math.max(0, limit - used) / open.length;
  const { steps, tokens, costUsd, seconds } = run.limits;
  const own = run.delegated[callId];
  const usage = usageOf(run);
  return {
    // One step is kept back for the parent's answer.
    steps: Math.max(1, Math.floor(share(steps - 1, stepsSpent(run), own?.steps) ?? 0)),
    tokens: share(tokens, totalTokens(usage), own && totalTokens(own.usage)),
    costUsd: share(costUsd, usage.costUsd ?? 0, own?.usage.costUsd),
    seconds: seconds === undefined ? undefined : Math.max(0, seconds - run.activeMs / 1000),
  };
}
