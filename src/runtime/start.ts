import { type AgentConfig, type EventData, sameJson } from "../core/index.ts";
import { newMarker } from "../safety/index.ts";
import { localTime } from "./clock.ts";
import type { Journal } from "./journal.ts";

type Start = Omit<EventData["run.started"], "today" | "time" | "fence">;

export function recordStart(journal: Journal, runId: string, start: Start): void {
  journal.record({ type: "run.started", fence: newFence(journal), ...localTime(start.timeZone), ...start }, { runId });
}

/** Starts the thread's next run, on the words in its inbox and the terms of its last run. */
export function recordNextRun(journal: Journal, runId: string, changes: Pick<Start, "queued" | "timeZone"> = {}): void {
  const { inbox: input, run } = journal.thread;
  const { agent, agentId, agentSite, userId, context, limits, labels, client } = run;
  // What holds a run back carries over. Rules that approve were given for one task, and these words may be anyone's.
  const { autoApprove: _rules, ...policy } = run.policy;
  const { queued = run.queued, timeZone = run.timeZone } = changes;
  const terms = { agent, agentId, agentSite, queued, userId, context, limits, policy, labels, client, timeZone };
  recordStart(journal, runId, { ...terms, input, fromInbox: true, writtenBy: run.delegatedTask ? "model" : undefined });
}

/** A marker for a thread that has none yet. */
export function newFence({ state }: Journal): string | undefined {
  return state.fence ? undefined : newMarker();
}

export function configure(journal: Journal, config: AgentConfig): void {
  const stored = journal.state.config;
  if (stored === config) return;
  // Tools are rendered and counted once for each object, so all of an agent's threads should hold the same one.
  if (stored && JSON.stringify(stored) === JSON.stringify(config)) journal.shareConfig(config);
  else if (!sameJson(stored, config)) journal.record({ type: "agent.configured", config });
}
