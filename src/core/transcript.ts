import type { CallState } from "./calls/state.ts";
import type { JournalEvent } from "./events.ts";
import { fold } from "./fold.ts";
import type { Part } from "./messages.ts";
import { type Observed, READ_RESULT_TOOL } from "./observation.ts";
import {
  EARLIER_REPLY,
  type Evidence,
  sourceOfEarlierReply,
  sourceOfMemory,
  sourceOfPart,
  sourceOfResult,
} from "./policy/taint.ts";
import { type RunResult, resultOf } from "./result.ts";
import { EMPTY_THREAD, findCall, type RunningThread, type StepState, specOf, type ThreadState } from "./state.ts";

/** A thread's state, and beside it the projections that grow with its age. */
export class Transcript {
  thread: ThreadState;
  /** The state just before the latest run started, if that is among the events. */
  beforeRun?: ThreadState;
  /** The latest run's. */
  steps: StepState[] = [];
  /** The results of the model's own calls, whole and oldest first, by the `seq` that is their `ref`. */
  readonly observations = new Map<number, Observed>();
  /** All that was said, oldest first. */
  readonly evidence: Evidence[] = [];

  constructor(events: Iterable<JournalEvent> = [], from: ThreadState = EMPTY_THREAD) {
    this.thread = from;
    for (const event of events) this.add(event);
  }

  /** The latest run's result as it stands. */
  get result(): RunResult<unknown> | undefined {
    return this.thread.run && resultOf(this.thread.run, this.steps);
  }

  add(event: JournalEvent): void {
    const thread = fold(this.thread, event);
    if (event.type === "run.started") this.beforeRun = this.thread;
    this.thread = thread;
    if (event.type === "run.started") this.steps = [];
    if (!thread.run) return;
    const { step } = thread.run;
    if (step) this.steps[step.number - 1] = step;
    if (event.type === "history.added" && event.message.role === "tool") {
      const { observation, shownChars } = event.message;
      this.observations.set(event.seq, { observation, shownChars, seq: event.seq, untrusted: true });
    }
    if (event.type !== "tool.finished" && event.type !== "tool.reported") {
      this.evidence.push(...saidIn(event, thread.run.delegatedTask));
      return;
    }
    const call = findCall(thread.run, event.callId);
    if (call?.result?.seq !== event.seq) return;
    if (!call.parentId) this.observations.set(event.seq, call.result);
    this.evidence.push(saidBy(thread as RunningThread, call, call.result));
  }
}

function saidIn(event: JournalEvent, delegatedTask: boolean): Evidence[] {
  switch (event.type) {
    case "run.started":
    case "message.received":
      return saidInParts(event.input, event.runId, delegatedTask);
    case "history.added":
      return saidEarlier(event, delegatedTask);
    case "memory.recalled":
      return event.memories.map((memory) => ({
        author: memory.tainted ? "model" : "user",
        content: memory.text,
        source: sourceOfMemory(memory, event.runId),
      }));
    case "model.replied":
      return [{ author: "model", content: event.calls.map(({ input }) => input) }];
    case "model.interrupted":
      return [{ author: "model", content: event.text }];
    case "tool.called":
      // Or a program could launder an address through a tool that echoes it.
      return [{ author: "model", content: event.input }];
    default:
      return [];
  }
}

function saidInParts(parts: readonly Part[], runId: string, delegatedTask: boolean): Evidence[] {
  return parts.map((part) => ({
    author: delegatedTask || part.source === EARLIER_REPLY ? "model" : part.untrusted ? "tool" : "user",
    content: part.type === "text" ? part.text : "",
    source: sourceOfPart(part, runId),
  }));
}

/** No tool of this thread gave an earlier result, and it may be a model's own, so it vouches for no address either. */
function saidEarlier({ message, runId }: JournalEvent<"history.added">, delegatedTask: boolean): Evidence[] {
  if (message.role === "assistant") {
    const content = [message.text, ...message.calls.map(({ input }) => input)];
    return [{ author: "model", content, source: sourceOfEarlierReply(runId) }];
  }
  if (message.role !== "tool") return saidInParts(message.parts, runId, delegatedTask);
  const { observation } = message;
  const content = observation.ok ? observation.data : observation.error;
  return [{ author: "model", content, source: { kind: "tool", name: observation.tool, runId } }];
}

function saidBy(thread: RunningThread, call: CallState, result: NonNullable<CallState["result"]>): Evidence {
  const { observation, rehearsed } = result;
  const isMadeOfOthers = call.subagent || call.kind === "once" || specOf(thread, call.tool)?.uses;
  const mayEchoModel =
    !observation.ok || rehearsed || thread.run.imported || isMadeOfOthers || call.tool === READ_RESULT_TOOL;
  return {
    author: call.settledBy?.type === "answer" ? "user" : mayEchoModel ? "model" : "tool",
    content: observation.ok ? observation.data : observation.error,
    source: sourceOfResult(result, thread.run.runId, call.call.id),
  };
}
