import { addUsage, budgetSpent, findCall, type Reason, type Usage, usageOf, usageSince } from "../../core/index.ts";
import type { Session } from "../session.ts";

/** The sub-agents that a run has driven, by call id. Its journal hears what they have used only when they stop. */
const subagents = new WeakMap<Session, Map<string, Session>>();

export function shareBudget(parent: Session, callId: string, subagent: Session): void {
  subagents.set(parent, (subagents.get(parent) ?? new Map()).set(callId, subagent));
}

/** A sub-agent's share is fixed as it starts, so shares that were given at different times may exceed the whole. */
export function sharedBudgetSpent({ caller }: Session): Reason | undefined {
  if (!caller) return undefined;
  const { session } = caller;
  return budgetSpent(session.journal.thread.run.limits, usageNow(session)) ?? sharedBudgetSpent(session);
}

function usageNow(session: Session): Usage {
  const { run } = session.journal.thread;
  const below = subagents.get(session) ?? new Map<string, Session>();
  let usage = usageOf(run);
  for (const [callId, subagent] of below) {
    const call = findCall(run, callId);
    if (!call || call.status === "done") below.delete(callId);
    else usage = addUsage(usage, usageSince(call.subagent?.spent?.usage, usageNow(subagent)));
  }
  return usage;
}
