import {
  type EventType,
  findCall,
  isJsonObject,
  type JournalEvent,
  type RunState,
  type ThreadState,
} from "../../core/index.ts";
import { excerpt } from "../../core/text.ts";
import { isSubagentId } from "../history.ts";
import { EVENT_CHECKS } from "./events.generated.ts";
import { problemWith } from "./values.ts";

const CHECKS: ReadonlyMap<unknown, (typeof EVENT_CHECKS)[EventType]> = new Map(Object.entries(EVENT_CHECKS));

/** Why a value cannot be the next event of this thread, if it cannot. */
export function eventProblem(value: unknown, threadId: string, thread: ThreadState): string | undefined {
  if (!isJsonObject(value) || value.type === undefined) {
    return `event ${thread.seq + 1} of the thread ${threadId} belongs here, so a line is missing.`;
  }
  const shape = CHECKS.get(value.type);
  if (!shape) return `this release knows no event of the type ${excerpt(JSON.stringify(value.type), 60)}.`;
  const problem = problemWith(value, shape) ?? orderProblem(value as unknown as JournalEvent, threadId, thread);
  return problem && `in this ${value.type} event, ${problem}`;
}

function orderProblem(event: JournalEvent, threadId: string, { seq, run }: ThreadState): string | undefined {
  if (event.threadId !== threadId) return `threadId is ${event.threadId}, and the thread is ${threadId}.`;
  if (event.seq !== seq + 1) return `seq is ${event.seq}, not ${seq + 1}: a line is missing, repeated or out of place.`;
  if (event.type === "run.started") return undefined;
  if (event.runId !== run?.runId) return `the run ${event.runId} is not the one that started last.`;
  const next = (run.step?.number ?? 0) + 1;
  if (event.type === "step.started" && event.step !== next) return `step is ${event.step}, not ${next}.`;
  if (event.type === "model.replied" && !run.asking) return "no step is waiting for a reply.";
  if (event.type === "tool.called") return childProblem(event, run);
  if ((event.type === "tool.started" || event.type === "tool.finished") && !findCall(run, event.callId)) {
    return `the step has no call ${event.callId}.`;
  }
  if (event.type !== "tool.started" || event.childRunId === undefined) return undefined;
  // A sub-agent's id grows with its depth, so no run can be its own ancestor.
  const descends = !isSubagentId(event.runId) || event.childRunId.length > event.runId.length;
  return descends && event.childRunId.endsWith(`-${event.callId}`) ? undefined : "childRunId is not this call's.";
}

/** The fold finds a call by the positions in its id, so a child must stand where its id says. */
function childProblem({ callId, parentId }: JournalEvent<"tool.called">, run: RunState): string | undefined {
  const parent = findCall(run, parentId);
  if (parent?.status !== "running") return `its parent ${parentId} is no running call of the step.`;
  const next = `${parentId}.${parent.children.length + 1}`;
  return callId === next ? undefined : `callId is ${callId}, not ${next}.`;
}
