import { append, chainOf, toArray } from "./chain.ts";
import { applyCompaction } from "./compaction.ts";
import type { JournalEvent } from "./events.ts";
import { foldCallEvent, reopenCalls } from "./fold-calls.ts";
import { stepsSpent } from "./limits.ts";
import { type Message, type Part, runtimeNote, type ToolCall } from "./messages.ts";
import type { ReadCall } from "./model.ts";
import { notes } from "./notes.ts";
import { type CallState, EMPTY_THREAD, type RunState, type StepState, type ThreadState } from "./state.ts";
import { addTaint, EARLIER_REPLY, type Evidence, type TaintSource } from "./taint.ts";
import { addUsage, NO_USAGE, totalTokens } from "./usage.ts";

/** A thread in which a run has started. */
export type RunningThread = ThreadState & { readonly run: RunState };

export function foldAll(events: Iterable<JournalEvent>, from: ThreadState = EMPTY_THREAD): ThreadState {
  let thread = from;
  for (const event of events) thread = fold(thread, event);
  return thread;
}

/** The state after one more event. Pure, and constant in time but for a compaction. */
export function fold(before: ThreadState, event: JournalEvent): ThreadState {
  if (event.type === "run.started") return startRun(before, event);
  if (!before.run) return { ...before, seq: event.seq };
  const thread = { ...before, seq: event.seq, run: tick(before.run, event) };
  const { run } = thread;
  switch (event.type) {
    case "run.resumed":
      return resumeRun(thread, event);
    case "run.forked":
      return { ...thread, forked: true, allowedTools: [], allowedHosts: [] };
    case "run.interrupted":
      // A cancellation outranks the clock.
      return withRun(thread, { interrupt: run.interrupt && run.interrupt !== "seconds" ? run.interrupt : event.cause });
    case "run.finished": {
      const { status, reason, output, fallback } = event;
      return withRun(thread, { ending: { status, reason, output, fallback }, asking: undefined });
    }
    case "agent.configured":
      return { ...thread, config: event.config, measured: undefined };
    case "memory.recalled":
      return recall(thread, event);
    case "examples.chosen":
      return withRun(thread, { examples: event.examples });
    case "context.compacted": {
      const pinned = { taskSeq: run.taskSeq, tainted: thread.taint.length > 0 };
      const history = chainOf(applyCompaction(toArray(thread.history), event, pinned));
      const spent = withRun(thread, { usage: addUsage(run.usage, event.usage) });
      return { ...spent, history, measured: undefined, compacted: true };
    }
    case "step.started":
      return startStep(thread, event);
    case "model.requested":
      return withRun(thread, { asking: run.asking && { ...run.asking, model: event.model, protocol: event.protocol } });
    case "model.failed":
      return thread;
    case "model.replied":
      return takeReply(thread, event);
    case "protocol.switched":
      return { ...thread, protocols: { ...thread.protocols, [event.model]: event.protocol }, measured: undefined };
    case "output.checked": {
      const output = "problem" in event ? { problem: event.problem } : { value: event.value };
      const checked = withRun(thread, { steps: run.steps && append(run.steps.rest, { ...run.steps.last, output }) });
      return "problem" in event ? tell(checked, notes.wrongOutput(event.problem)) : checked;
    }
    case "note.added":
      return tell(thread, event.text);
    case "loop.noticed":
      return tell(withRun(thread, { nudgedAt: run.steps?.length }), event.message);
    case "warning.raised":
      return withRun(thread, { warnings: [...run.warnings, { code: event.code, message: event.message }] });
    default:
      return foldCallEvent(thread, event);
  }
}

function withRun(thread: RunningThread, change: Partial<RunState>): RunningThread {
  return { ...thread, run: { ...thread.run, ...change } };
}

function tell(thread: RunningThread, text: string): RunningThread {
  return { ...thread, history: append(thread.history, runtimeNote(text, thread.seq)) };
}

/** The gap before a resume or a fork is time in which nobody was working on the run. */
function tick(run: RunState, { type, at }: JournalEvent): RunState {
  const idle = run.ending || type === "run.resumed" || type === "run.forked";
  return { ...run, updatedAt: at, activeMs: run.activeMs + (idle ? 0 : Math.max(0, at - run.updatedAt)) };
}

function startRun(before: ThreadState, event: JournalEvent<"run.started">): ThreadState {
  const { runId, threadId, userId, context, input, limits, policy = {}, parent, seq, at } = event;
  const date: Part = { type: "text", text: notes.today(event.today), note: "date" };
  let thread: RunningThread = {
    ...before,
    seq,
    history: append(before.history, { role: "user", parts: [...input, date], seq }),
    taint: (parent?.taint ?? []).reduce(addTaint, before.taint),
    run: {
      ...{ runId, threadId, userId, context, input, limits, policy, taskSeq: seq },
      ...{ startedAt: at, updatedAt: at, activeMs: 0 },
      delegatedTask: parent !== undefined,
      recalled: false,
      steps: undefined,
      usage: NO_USAGE,
      delegated: {},
      rehearsed: [],
      errors: undefined,
      warnings: [],
      freshFrom: 0,
    },
  };
  for (const part of input) {
    const source: TaintSource | undefined = part.untrusted
      ? { kind: "input", name: part.source ?? "input", runId }
      : undefined;
    const author = parent || part.source === EARLIER_REPLY ? "model" : part.untrusted ? "tool" : "user";
    thread = witness(thread, { author, content: part.type === "text" ? part.text : "", source });
  }
  return thread;
}

function witness(thread: RunningThread, said: Evidence): RunningThread {
  const taint = said.source ? addTaint(thread.taint, said.source) : thread.taint;
  return { ...thread, taint, evidence: append(thread.evidence, said) };
}

/** Memories join the task's own message, so earlier turns stay byte for byte as they were. */
function recall(before: RunningThread, { memories, runId }: JournalEvent<"memory.recalled">): ThreadState {
  let thread = withRun(before, { recalled: true });
  if (memories.length === 0 || !thread.history) return thread;
  const parts: Part[] = [{ type: "text", text: notes.memories, note: "memory" }];
  for (const { id, text, tainted } of memories) {
    const mark = tainted && { untrusted: true, source: "memory" };
    parts.push({ type: "text", text: `[${id}] ${text}`, note: "memory", ...mark });
    const source: TaintSource | undefined = tainted ? { kind: "memory", name: id, runId } : undefined;
    thread = witness(thread, { author: tainted ? "model" : "user", content: text, source });
  }
  const history = toArray(thread.history).map((message) =>
    message.seq === thread.run.taskSeq ? { ...message, parts: [...message.parts, ...parts] } : message,
  );
  return { ...thread, history: chainOf(history) };
}

function resumeRun(before: RunningThread, event: JournalEvent<"run.resumed">): ThreadState {
  const { run } = before;
  const limits = { ...run.limits, ...event.limits };
  const gaveUp = run.ending?.status === "stopped" || run.ending?.status === "failed";
  // The best answer so far stands until there is another step to take.
  const afresh = run.steps?.last.last ? stepsSpent(run) < limits.steps : gaveUp;
  return withRun(before, {
    limits,
    steps: run.steps && append(run.steps.rest, reopenCalls(run.steps.last)),
    asking: undefined,
    ending: undefined,
    interrupt: run.interrupt === "seconds" ? undefined : run.interrupt,
    ...(afresh && { freshFrom: run.steps?.length ?? 0, nudgedAt: undefined }),
  });
}

function startStep(before: RunningThread, { step, last = false, at }: JournalEvent<"step.started">): ThreadState {
  const toldLast = last ? step : undefined;
  const thread = withRun(before, { asking: { number: step, last, startedAt: at }, toldLast });
  return toldLast === before.run.toldLast ? thread : tell(thread, last ? notes.lastStep : notes.carryOn);
}

export function requestedCall(runId: string, id: string, { problem, ...read }: ReadCall): CallState {
  const call: ToolCall = { id, key: `${runId}:${id}`, ...read };
  return { call, tool: call.tool, input: call.input, problem, status: "requested", pending: [] };
}

function takeReply(before: RunningThread, event: JournalEvent<"model.replied">): ThreadState {
  const { run, seq } = before;
  if (!run.asking) return before;
  const { number, model = "" } = run.asking;
  const { text, reasoning, fault, usage, firstTokenMs, repairs = [] } = event;
  const calls = event.calls.map((read, index) => requestedCall(run.runId, `${number}.${index + 1}`, read));
  const step: StepState = {
    ...run.asking,
    ...{ text, reasoning, calls, repairs, fault, usage, firstTokenMs },
    repliedAt: event.at,
    taint: before.taint,
  };
  const said: Message = {
    role: "assistant",
    parts: text ? [{ type: "text", text }] : [],
    reasoning,
    calls: calls.map(({ call }) => call),
    provider: { model, data: event.providerData },
    seq,
  };
  const thread: RunningThread = {
    ...before,
    history: text || calls.length > 0 ? append(before.history, said) : before.history,
    evidence: append(before.evidence, { author: "model", content: calls.map(({ input }) => input) }),
    measured: usage.estimated ? undefined : { tokens: totalTokens(usage), throughSeq: seq, model },
    run: {
      ...run,
      asking: undefined,
      steps: append(run.steps, step),
      usage: addUsage(addUsage(run.usage, usage), event.repairUsage),
    },
  };
  return fault ? tell(thread, fault.message) : thread;
}
