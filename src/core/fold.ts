import { append, chainOf, toArray } from "./chain.ts";
import { applyCompaction } from "./compaction.ts";
import type { JournalEvent } from "./events.ts";
import { foldCallEvent, reopenCalls } from "./fold-calls.ts";
import { stepsSpent } from "./limits.ts";
import { type Message, type Part, runtimeNote, type ToolCall } from "./messages.ts";
import type { ReadCall } from "./model.ts";
import { notes } from "./notes.ts";
import { approverOf, type CallState, EMPTY_THREAD, type RunState, type StepState, type ThreadState } from "./state.ts";
import { addTaint, EARLIER_REPLY, type Evidence, type TaintSource } from "./taint.ts";
import { addUsage, NO_USAGE, totalTokens, type Usage } from "./usage.ts";

const MINUTE_MS = 60_000;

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
      return resumeRun(thread, event, event.at - before.run.updatedAt);
    case "run.forked":
      return { ...thread, forked: true, allowedTools: [], allowedHosts: [] };
    case "run.interrupted":
      // A cancellation outranks the clock.
      return withRun(thread, { interrupt: run.interrupt && run.interrupt !== "seconds" ? run.interrupt : event.cause });
    case "run.finished": {
      const { status, reason, output, fallback, masked } = event;
      return withRun(thread, { ending: { status, reason, output, fallback, masked }, asking: undefined });
    }
    case "agent.configured":
      return configure(thread, event);
    case "memory.recalled":
      return recall(thread, event);
    case "hint.added":
      return addToTask(withRun(thread, { hinted: true }), [{ type: "text", text: event.text, note: "hint" }]);
    case "examples.chosen":
      return withRun(thread, { examples: event.examples });
    case "context.compacted": {
      const pinned = { taskSeq: run.taskSeq, tainted: thread.taint.length > 0, firstRelease: !thread.fence };
      const history = chainOf(applyCompaction(toArray(thread.history), event, pinned));
      return { ...spend(thread, event.usage), history, measured: undefined, compacted: true };
    }
    case "step.started":
      return startStep(thread, event);
    case "model.requested":
      return withRun(thread, { asking: run.asking && { ...run.asking, model: event.model, protocol: event.protocol } });
    case "model.failed":
      return takeFailure(thread, event);
    case "model.interrupted":
      return takeCutOff(thread, event);
    case "aside.requested":
      return thread;
    case "aside.finished":
      return spend(thread, event.usage);
    case "images.omitted":
      return { ...thread, omittedImages: event.images, measured: undefined };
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

function spend(thread: RunningThread, usage: Usage | undefined): RunningThread {
  return withRun(thread, { usage: addUsage(thread.run.usage, usage) });
}

function tell(thread: RunningThread, text: string): RunningThread {
  return { ...thread, history: append(thread.history, runtimeNote(text, thread.seq)) };
}

/** What was learnt of other models, or allowed by another approver or for another agent, no longer holds. */
function configure(thread: RunningThread, { config }: JournalEvent<"agent.configured">): ThreadState {
  const kept = config.models.filter((model) =>
    thread.config?.models.some((old) => old.id === model.id && old.address === model.address),
  );
  const holds = ([id, learnt]: [string, number]): boolean => {
    const [was, is] = [thread.config?.models, kept].map((models) => models?.find((model) => model.id === id));
    return !!is && (is.contextWindow === was?.contextWindow || (is.contextWindow ?? 0) <= learnt);
  };
  const windows = Object.fromEntries(Object.entries(thread.windows).filter(holds));
  const omittedImages = kept.length > 0 ? thread.omittedImages : [];
  const next = { ...withRun(thread, { agent: config.name }), config, measured: undefined, windows, omittedImages };
  const sameAgent = thread.config?.name === config.name;
  const allowedTools = thread.allowedTools.filter(
    (tool) => sameAgent && approverOf(thread, tool) === approverOf(next, tool),
  );
  return { ...next, allowedTools };
}

/** A run that failed on a learnt window said what to set, so whoever tries again may have made the window larger. */
function windowsAfter({ run, windows }: ThreadState): ThreadState["windows"] {
  return run?.ending?.reason?.code === "context_overflow" ? {} : windows;
}

/** The gap before a resume or a fork is time in which nobody was working on the run. */
function tick(run: RunState, { type, at }: JournalEvent): RunState {
  const idle = run.ending || type === "run.resumed" || type === "run.forked";
  return { ...run, updatedAt: at, activeMs: run.activeMs + (idle ? 0 : Math.max(0, at - run.updatedAt)) };
}

function startRun(before: ThreadState, event: JournalEvent<"run.started">): ThreadState {
  const { runId, threadId, userId, context, input, limits, policy = {}, parent, seq, at } = event;
  const { agent, agentId, queued, timeZone, writtenBy } = event;
  const delegatedTask = parent !== undefined || writtenBy === "model";
  const inherited = parent?.taint ?? (delegatedTask ? [{ kind: "input", name: "another model", runId } as const] : []);
  const date: Part = { type: "text", text: notes.today(event.today, event.time), note: "date" };
  let thread: RunningThread = {
    ...before,
    seq,
    history: append(before.history, { role: "user", parts: [...input, date], seq }),
    taint: inherited.reduce(addTaint, before.taint),
    windows: windowsAfter(before),
    fence: before.fence ?? event.fence,
    run: {
      ...{ runId, threadId, userId, context, input, limits, policy, taskSeq: seq },
      ...{ startedAt: at, updatedAt: at, activeMs: 0 },
      ...{ agent, agentId, queued, timeZone, delegatedTask, parentRunId: parent?.runId },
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
    const author = delegatedTask || part.source === EARLIER_REPLY ? "model" : part.untrusted ? "tool" : "user";
    thread = witness(thread, { author, content: part.type === "text" ? part.text : "", source });
  }
  return thread;
}

function witness(thread: RunningThread, said: Evidence): RunningThread {
  const taint = said.source ? addTaint(thread.taint, said.source) : thread.taint;
  return { ...thread, taint, evidence: append(thread.evidence, said) };
}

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
  return addToTask(thread, parts);
}

/** What bears on the task joins its own message, so earlier turns stay byte for byte as they were. */
function addToTask(thread: RunningThread, parts: readonly Part[]): ThreadState {
  const history = toArray(thread.history).map((message) =>
    message.seq === thread.run.taskSeq ? { ...message, parts: [...message.parts, ...parts] } : message,
  );
  return { ...thread, history: chainOf(history) };
}

function resumeRun(before: RunningThread, event: JournalEvent<"run.resumed">, idleMs: number): ThreadState {
  const { run } = before;
  const limits = { ...run.limits, ...event.limits };
  const gaveUp = run.ending?.status === "stopped" || run.ending?.status === "failed";
  // The best answer so far stands until there is another step to take.
  const afresh = run.steps?.last.last ? stepsSpent(run) < limits.steps : gaveUp;
  return withRun(
    { ...before, windows: windowsAfter(before), fence: before.fence ?? event.fence },
    {
      limits,
      queued: event.queued ?? run.queued,
      waited: run.waited || idleMs >= MINUTE_MS,
      steps: run.steps && append(run.steps.rest, reopenCalls(run.steps.last)),
      asking: undefined,
      ending: undefined,
      interrupt: run.interrupt === "seconds" ? undefined : run.interrupt,
      ...(afresh && { freshFrom: run.steps?.length ?? 0, nudgedAt: undefined, unstored: undefined }),
    },
  );
}

function startStep(before: RunningThread, { step, last = false, now, at }: JournalEvent<"step.started">): ThreadState {
  const toldLast = last ? step : undefined;
  const asking = { number: step, last, startedAt: at };
  let thread = withRun(before, { asking, toldLast, waited: false, cutOff: undefined });
  if (now) {
    const parts: Part[] = [{ type: "text", text: notes.now(now), note: "date" }];
    thread = { ...thread, history: append(thread.history, { role: "user", parts, seq: thread.seq }) };
  }
  return toldLast === before.run.toldLast ? thread : tell(thread, last ? notes.lastStep : notes.carryOn);
}

export function requestedCall(runId: string, id: string, { problem, ...read }: ReadCall): CallState {
  const call: ToolCall = { id, key: `${runId}:${id}`, ...read };
  return { call, tool: call.tool, input: call.input, problem, status: "requested", pending: [] };
}

function takeFailure(before: RunningThread, event: JournalEvent<"model.failed">): ThreadState {
  const { model, reason, usage, contextWindow } = event;
  const thread = spend(before, usage);
  if (reason.code === "journal") return withRun(thread, { unstored: (thread.run.unstored ?? 0) + 1 });
  return contextWindow ? { ...thread, windows: { ...thread.windows, [model]: contextWindow } } : thread;
}

/** The model sees what the user saw, so that "go on" means something. */
function takeCutOff(before: RunningThread, { text, usage, seq }: JournalEvent<"model.interrupted">): ThreadState {
  const thread = spend(before, usage);
  // Some providers refuse a blank turn, and would then refuse every later request too.
  if (!text.trim()) return thread;
  const said: Message = { role: "assistant", parts: [{ type: "text", text }], calls: [], seq };
  const history = append(thread.history, said);
  const evidence = append<Evidence>(thread.evidence, { author: "model", content: text });
  return tell(withRun({ ...thread, history, evidence }, { cutOff: text }), notes.cutOff);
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
      unstored: undefined,
      steps: append(run.steps, step),
      usage: addUsage(addUsage(run.usage, usage), event.repairUsage),
    },
  };
  return fault ? tell(thread, fault.message) : thread;
}
