import type { RunEvent, Store } from "../../core/index.ts";

interface Timed {
  readonly event: RunEvent;
  readonly at: number;
  /** It ends one stretch of this very run's work. */
  readonly ends: boolean;
}

/** A run's journal as it was streamed: with its sub-agents' events relayed in their places. */
export async function storedEvents(store: Store, runId: string): Promise<RunEvent[]> {
  return (await timedEvents(store, runId)).map(({ event }) => event);
}

async function timedEvents(store: Store, runId: string): Promise<Timed[]> {
  const merged: Timed[] = [];
  const unread = new Map<string, Timed[]>();
  /** What each sub-agent that is at work has yet to say, up to the end of its stretch. */
  const working = new Map<string, Timed[]>();

  for (const event of await store.readRun(runId)) {
    const { threadId } = event;
    const settles = event.type === "tool.finished" || event.type === "tool.suspended" ? event.callId : undefined;
    const due: Timed[] = [];
    for (const [callId, stretch] of working) {
      const later = callId === settles ? -1 : stretch.findIndex(({ at }) => at >= event.at);
      for (const { event: inner, at } of stretch.splice(0, later < 0 ? stretch.length : later)) {
        due.push({ event: { type: "subagent.relayed", threadId, runId, callId, event: inner }, at, ends: false });
      }
      if (stretch.length === 0) working.delete(callId);
    }
    for (const each of due.sort((left, right) => left.at - right.at)) merged.push(each);
    merged.push({ event, at: event.at, ends: event.type === "run.finished" });
    if (event.type !== "tool.started" || !event.childRunId || working.has(event.callId)) continue;
    const rest = unread.get(event.childRunId) ?? (await timedEvents(store, event.childRunId));
    unread.set(event.childRunId, rest);
    working.set(event.callId, rest.splice(0, rest.findIndex(({ ends }) => ends) + 1 || rest.length));
  }

  const threadId = merged[0]?.event.threadId ?? runId;
  for (const [callId, stretch] of working) {
    for (const { event, at } of stretch)
      merged.push({ event: { type: "subagent.relayed", threadId, runId, callId, event }, at, ends: false });
  }
  return merged;
}
