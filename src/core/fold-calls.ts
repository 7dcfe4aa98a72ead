import { hostOf } from "./approval.ts";
import { append } from "./chain.ts";
import type { Ask, JournalEvent, Pending, Shown, Spent, ToolResult } from "./events.ts";
import type { RunningThread } from "./fold.ts";
import { type Message, runtimeNote } from "./messages.ts";
import { notes } from "./notes.ts";
import { READ_RESULT_TOOL, toolMessage } from "./observation.ts";
import { approverOf, type CallState, findCall, type StepState } from "./state.ts";
import { addTaint, type TaintSource } from "./taint.ts";

type CallEvent = Extract<JournalEvent, { callId: string }>;

/** The part of the fold that moves one call of the current step along. */
export function foldCallEvent(thread: RunningThread, event: CallEvent): RunningThread {
  // A type that this release does not know changes nothing.
  if (typeof event.callId !== "string") return thread;
  const [callId = ""] = event.callId.split("/", 1);
  const call = findCall(thread.run, callId);
  if (event.type === "tool.reported") {
    const lost = call?.pending.find(({ id, type }) => id === event.callId && type === "unknown_outcome");
    if (!call || !lost || event.ofRun !== thread.run.runId) return thread;
    if (event.callId === callId) return finishCall(thread, call, event);
    // The sub-agent has the result in its own thread, and goes on from there.
    return withCall(thread, { ...call, status: "requested", pending: call.pending.filter((each) => each !== lost) });
  }
  if (!call || call.status === "done") return thread;
  const change = (changes: Partial<CallState>): RunningThread => withCall(thread, { ...call, ...changes });
  const ask = (what: Ask, shown: Shown, more?: Partial<CallState>): RunningThread => {
    const { approver = approverOf(thread, call.tool), input = call.input, masked } = shown;
    const asked = { id: callId, request: event.seq, tool: call.tool, input, approver, ...(masked && { masked }) };
    const pending: Pending = { ...asked, ...what };
    return change({ status: "waiting", pending: [pending], ...more });
  };
  switch (event.type) {
    case "tool.checked": {
      const input = (event.verdict.ok && !call.approved && event.verdict.input) || call.input;
      const changed = event.verdict.ok && event.verdict.changed;
      return change({ status: "checked", verdict: event.verdict, input, ...(changed && { changed, approved: false }) });
    }
    case "tool.started": {
      const { repeatable, childRunId } = event;
      return change({ status: "running", repeatable, childRunId, startedAt: event.at });
    }
    case "tool.retried":
      return thread;
    case "tool.replaced":
      return withCall(thread, {
        call: call.call,
        tool: event.tool,
        input: call.input,
        status: "requested",
        pending: [],
      });
    case "tool.suspended": {
      // A decision that came while the sub-agent was still working has yet to reach it.
      const open = event.pending.filter(({ id, request }) => call.relayed?.[id]?.request !== request);
      const pending = open.map((each) => ({ ...each, id: `${callId}/${each.id}` }));
      const status = open.length < event.pending.length ? "requested" : "waiting";
      return withSpent(change({ status, pending }), callId, event.spent);
    }
    case "tool.finished":
      return finishCall(thread, call, event);
    case "approval.requested": {
      const { why, address, preview, taintedBy, taintedValues, changed, validated } = event;
      const request = { why, address, preview, taintedBy, taintedValues, changed, validated };
      const shown = {
        ...request,
        approver: event.approver ?? approverOf(thread, call.tool),
        input: call.input,
        masked: event.masked,
        hasValidated: event.input !== undefined,
      };
      return ask({ type: "approval", ...request }, event, { shown, changed: undefined });
    }
    case "question.asked":
      return ask({ type: "question", question: event.question }, { approver: "user" });
    case "outcome.lost":
      return ask({ type: "unknown_outcome", why: event.why }, event);
    case "decision.made":
      return takeDecision(thread, call, event);
  }
}

/** After a restart nothing is running, and every verdict is from code that may have changed. */
export function reopenCalls(step: StepState): StepState {
  const reopen = (call: CallState): CallState => {
    if (call.status === "running") return { ...call, status: call.repeatable ? "requested" : "interrupted" };
    return call.status === "checked" ? { ...call, status: "requested" } : call;
  };
  return { ...step, calls: step.calls.map(reopen) };
}

function withCall(thread: RunningThread, changed: CallState): RunningThread {
  const { run } = thread;
  if (!run.steps) return thread;
  const calls = run.steps.last.calls.map((each) => (each.call === changed.call ? changed : each));
  return { ...thread, run: { ...run, steps: append(run.steps.rest, { ...run.steps.last, calls }) } };
}

function withSpent(thread: RunningThread, callId: string, spent: Spent | undefined): RunningThread {
  if (!spent) return thread;
  return { ...thread, run: { ...thread.run, delegated: { ...thread.run.delegated, [callId]: spent } } };
}

function takeDecision(thread: RunningThread, call: CallState, event: JournalEvent<"decision.made">): RunningThread {
  const { decision } = event;
  const asked = call.pending.find(({ id }) => id === event.callId);
  if (!asked) return thread;
  const reopened: CallState = { ...call, status: "requested", pending: call.pending.filter((each) => each !== asked) };
  if (asked.id !== call.call.id) {
    const childCallId = asked.id.slice(call.call.id.length + 1);
    const relayed = { ...call.relayed, [childCallId]: { request: asked.request, decision } };
    return withCall(thread, { ...reopened, relayed, status: call.status === "running" ? "running" : "requested" });
  }
  if (decision.type === "retry") return withCall(thread, { ...reopened, approved: true });
  if (decision.type !== "approve") return withCall(thread, { ...reopened, settledBy: decision });
  const edit = decision.input && { input: decision.input, edited: true };
  const approved = withCall(thread, { ...reopened, approved: true, ...edit });
  // Whoever may no longer approve this call may not allow the next ones either.
  if (asked.approver !== approverOf(thread, call.tool)) return approved;
  if (decision.remember === "tool") return { ...approved, allowedTools: [...thread.allowedTools, call.tool] };
  const host = decision.remember === "host" && asked.type === "approval" && hostOf(asked.address);
  return host ? { ...approved, allowedHosts: [...thread.allowedHosts, host] } : approved;
}

function finishCall(before: RunningThread, call: CallState, event: ToolResult & JournalEvent): RunningThread {
  const { observation, untrusted, shownChars, returnDirect, rehearsed, display, seq, callId } = event;
  const result = { observation, seq, untrusted, shownChars, returnDirect, rehearsed, display };
  const done: CallState = { ...call, status: "done", pending: [], result, finishedAt: event.at };
  const { run, ...thread } = withSpent(withCall(before, done), callId, event.spent);
  const source: TaintSource | undefined = untrusted
    ? { kind: "tool", name: observation.tool, runId: run.runId, callId }
    : undefined;
  const echoesModel = !observation.ok || rehearsed || call.childRunId !== undefined || call.tool === READ_RESULT_TOOL;
  const author = call.settledBy?.type === "answer" ? "user" : echoesModel ? "model" : "tool";
  const content = observation.ok ? observation.data : observation.error;
  return closeStep({
    ...thread,
    observations: append(thread.observations, result),
    evidence: append(thread.evidence, { author, content, source }),
    taint: source ? addTaint(thread.taint, source) : thread.taint,
    run: observation.ok ? run : { ...run, errors: append(run.errors, { callId, ...observation }) },
  });
}

/** Results enter history together and in call order, whatever order they came in. */
function closeStep(thread: RunningThread): RunningThread {
  const calls = thread.run.steps?.last.calls ?? [];
  if (calls.some(({ result }) => !result)) return thread;
  let { history, succeeded } = thread;
  let { rehearsed } = thread.run;
  for (const { call, result, edited, input } of calls) {
    if (!result) continue;
    const message = toolMessage(call, result);
    const editNote = edited ? runtimeNote(notes.edited(JSON.stringify(input)), result.seq).parts : [];
    history = append<Message>(history, edited ? { ...message, parts: [...message.parts, ...editNote] } : message);
    if (!result.observation.ok) continue;
    if (result.rehearsed) rehearsed = including(rehearsed, call.tool);
    else succeeded = including(succeeded, call.tool);
  }
  return { ...thread, history, succeeded, run: { ...thread.run, rehearsed } };
}

function including(names: readonly string[], name: string): readonly string[] {
  return names.includes(name) ? names : [...names, name];
}
