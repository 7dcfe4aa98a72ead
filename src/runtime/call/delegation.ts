import {
  allCalls,
  type CallState,
  costOf,
  failure,
  isOpen,
  type Limits,
  type NewEvent,
  type Observation,
  pendingOf,
  type RunState,
  specOf,
  stepsTaken,
  type Tool,
  type ToolOutcome,
  type ToolResult,
  totalTokens,
  usageOf,
  writesIn,
} from "../../core/index.ts";
import type { ResolvedAgent } from "../config.ts";
import type { Journal } from "../journal.ts";
import type { Session } from "../session.ts";

/** What a parent hands to the sub-agent behind one call. */
export interface Delegation {
  readonly parent: Session;
  readonly call: CallState;
  readonly runId: string;
  readonly limits: Partial<Limits>;
  readonly signal: AbortSignal;
}

export interface SubagentTool extends Tool {
  readonly agent: ResolvedAgent;
  /** Starts the sub-agent's run, or carries it on if it exists. */
  delegate(delegation: Delegation): Promise<Journal>;
}

export type Report = Pick<ToolResult, "spent" | "writes">;

export function isSubagent(tool: Tool): tool is SubagentTool {
  return "delegate" in tool;
}

/** Derived, so that after a crash the same call finds the same run. */
export function childRunId(parentRunId: string, callId: string): string {
  return `${parentRunId}-${callId}`;
}

/** Drives the call's sub-agent as far as it goes: to an outcome, or to the event that suspends the call. */
export async function delegate(
  session: Session,
  tool: SubagentTool,
  call: CallState,
  signal: AbortSignal,
): Promise<NewEvent<"tool.suspended"> | { readonly outcome: ToolOutcome; readonly report: Report }> {
  const callId = call.call.id;
  const runId = childRunId(session.journal.thread.run.runId, callId);
  const { thread, steps } = await tool.delegate({
    parent: session,
    call,
    runId,
    limits: shareOf(session, call),
    signal,
  });
  const { run, taint } = thread;
  const writes = writesIn(
    thread,
    steps.flatMap(({ calls }) => calls),
  );
  const report = {
    spent: { steps: stepsTaken(run), usage: usageOf(run) },
    writes: writes.length > 0 ? writes : undefined,
  };
  // One that was paused with its parent is due again at once.
  const { status, wakeAt } = run.ending ?? { status: "waiting", wakeAt: run.updatedAt };
  if (status === "waiting") return { type: "tool.suspended", callId, pending: pendingOf(run), wakeAt, ...report };
  const observation = observationOf(call.tool, run);
  return { outcome: { observation, untrusted: taint.length > 0, returnDirect: tool.spec.returnDirect }, report };
}

/** A best answer so far is passed on, but as part of a failure, or the parent would take the job for done. */
function observationOf(tool: string, { ending }: RunState): Observation {
  const { status, output, reason } = ending ?? {};
  if (status === "completed") return { tool, ok: true, data: output ?? null };
  const why =
    reason?.facts?.value === undefined
      ? reason?.message
      : `It reached its limit ${reason.code} = ${reason.facts.value}.`;
  const soFar =
    output === undefined ? "" : `\nIts answer so far: ${typeof output === "string" ? output : JSON.stringify(output)}`;
  const code = status === "cancelled" ? "cancelled" : "failed";
  return failure(tool, code, `${tool} did not finish: ${why}${soFar}`, "It may have done part of the work.");
}

/** What is left of the parent's tokens, cost and time, split among the open sub-agents so that together they keep to it. */
function shareOf({ journal: { thread } }: Session, { subagent }: CallState): Partial<Limits> {
  const { run } = thread;
  const open = allCalls(run.step?.calls ?? []).filter(
    (each) => isOpen(each) && specOf(thread, each.tool)?.kind === "agent",
  );
  const share = (limit: number | undefined, used: number, usedByChild = 0): number | undefined =>
    limit === undefined ? undefined : usedByChild + Math.max(0, limit - used) / open.length;
  const { tokens, cost, costUsd, seconds } = run.limits;
  const own = subagent?.spent?.usage;
  const usage = usageOf(run);
  return {
    tokens: share(tokens, totalTokens(usage), own && totalTokens(own)),
    cost: share(cost, costOf(usage), own && costOf(own)),
    costUsd: share(costUsd, usage.costUsd ?? 0, own?.costUsd),
    seconds: seconds === undefined ? undefined : Math.max(0, seconds - run.activeMs / 1000),
  };
}
