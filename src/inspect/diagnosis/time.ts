import type { JournalEvent } from "../../core/index.ts";
import { type Case, groupsOf } from "./case.ts";
import type { TimeSpent } from "./types.ts";

/** Gives each gap between two events to what the run was doing in it. `callMs` is by call id. */
export function timeSpent({ events, calls }: Case): { time: TimeSpent; callMs: ReadonlyMap<string, number> } {
  const spent = { modelMs: 0, toolsMs: 0, retriesMs: 0, waitingMs: 0, otherMs: 0 };
  const callMs = new Map<string, number>();
  const running = new Set<string>();
  let doing: keyof typeof spent = "otherMs";
  /** The time of the request under way, which is the model's until it fails. */
  let requestMs = 0;

  for (const [index, event] of events.entries()) {
    const isCopying = event.type === "run.forked" || (event.type === "run.resumed" && isForkAt(events, index + 1));
    const ms = isCopying ? 0 : Math.max(0, event.at - (events[index - 1]?.at ?? event.at));
    if (doing === "waitingMs" || event.type === "run.resumed") spent.waitingMs += ms;
    else if (running.size > 0) {
      spent.toolsMs += ms;
      for (const id of running) callMs.set(id, (callMs.get(id) ?? 0) + ms);
    } else if (
      doing === "modelMs" ||
      event.type === "aside.finished" ||
      (event.type === "context.compacted" && doing === "otherMs" && isPaid(events, index))
    ) {
      spent.modelMs += ms;
      requestMs += ms;
    } else spent[doing] += ms;

    switch (event.type) {
      case "model.requested":
        [doing, requestMs] = ["modelMs", 0];
        break;
      case "model.failed":
        spent.modelMs -= requestMs;
        spent.retriesMs += requestMs;
        [doing, requestMs] = ["retriesMs", 0];
        break;
      case "model.replied":
      case "run.resumed":
      case "run.finished":
        [doing, requestMs] = [event.type === "run.finished" ? "waitingMs" : "otherMs", 0];
        running.clear();
        break;
      case "tool.started":
        running.add(event.callId);
        break;
      case "tool.finished":
      case "tool.replaced":
      case "tool.suspended":
      case "tool.diverged":
      case "outcome.lost":
        running.delete(event.callId);
    }
  }

  const byTool = groupsOf(calls, ({ call, tool }) => (callMs.has(call.id) ? tool : undefined))
    .map(({ all, first }) => ({
      tool: first.tool,
      calls: all.length,
      ms: all.reduce((sum, { call }) => sum + (callMs.get(call.id) ?? 0), 0),
    }))
    .sort((left, right) => right.ms - left.ms);
  return { time: { totalMs: Object.values(spent).reduce((sum, ms) => sum + ms), ...spent, byTool }, callMs };
}

function isForkAt(events: readonly JournalEvent[], index: number): boolean {
  return events[index]?.type === "run.forked";
}

/** The first release journalled only a step's compactions, together, after the request for a summary if there was one. */
function isPaid(events: readonly JournalEvent[], index: number): boolean {
  return events.slice(index, index + 3).some((event) => event.type === "context.compacted" && event.usage);
}
