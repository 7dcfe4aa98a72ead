import { append } from "../chain.ts";
import { including, withRun } from "../changes.ts";
import type { Ask, JournalEvent, Pending, Shown, ToolResult } from "../events.ts";
import { type Message, runtimeNote } from "../messages.ts";
import { notes } from "../notes.ts";
import { toolMessage } from "../observation.ts";
import { hostOf, writesItself } from "../policy/approval.ts";
import { withDigest } from "../policy/loops.ts";
import { addTaint, sourceOfResult } from "../policy/taint.ts";
import { approverOf, findCall, type RunningThread, specOf } from "../state.ts";
import { addUsage, usageSince } from "../usage.ts";
import { replacing, tallyOf, withSibling } from "./siblings.ts";
import { allCalls, type CallState, isOpen, NONE, requestedCall } from "./state.ts";
import { unreported } from "./writes.ts";

type CallEvent = Extract<JournalEvent, { callId: string }>;

/** The part of the fold that moves one call of the current step's tree along. */
export function foldCallEvent(thread: RunningThread, event: CallEvent): RunningThread {
  if (event.type === "tool.called") return addChild(thread, event);
  if (event.type === "decision.made") return takeDecision(thread, event);
  if (event.type === "tool.reported") return takeLateResult(thread, event);
  const call = findCall(thread.run, event.callId);
  if (!call || !isOpen(call)) return thread;
  const change = (changes: Partial<CallState>): RunningThread => withCall(thread, { ...call, ...changes });
  const ask = (what: Ask, shown: Shown, more?: Partial<CallState>): RunningThread => {
    const { approver = approverOf(thread, call.tool), input = call.input, masked } = shown;
    const tool = (call.kind && findCall(thread.run, call.parentId ?? "")?.tool) || call.tool;
    const asked = { id: event.callId, request: event.seq, tool, input, approver, ...(masked && { masked }) };
    const wakeAt = "expiresAt" in what ? what.expiresAt : undefined;
    return change({ status: "waiting", pending: [{ ...asked, ...what }], wakeAt, settledBy: undefined, ...more });
  };
  switch (event.type) {
    case "tool.checked": {
      const input = (event.verdict.ok && !call.approved && event.verdict.input) || call.input;
      const changed = event.verdict.ok && event.verdict.changed;
      const checked = { status: "checked", verdict: event.verdict, input, wakeAt: undefined } as const;
      return change({ ...checked, ...(changed && { changed, approved: false, rule: undefined }) });
    }
    case "tool.started": {
      const { repeatable, childRunId: runId, at } = event;
      const children = call.children.map((child) => (isOpen(child) ? { ...child, dormant: true } : child));
      const subagent = runId === undefined ? undefined : { ...call.subagent, runId, writes: unreported(thread, call) };
      const isWrite = (!call.kind && writesItself(specOf(thread, call.tool))) || undefined;
      return change({ status: "running", repeatable, isWrite, subagent, children, closing: undefined, startedAt: at });
    }
    case "tool.rejoined":
      return change({ dormant: false });
    case "tool.closing":
      return change({ closing: event.why });
    case "tool.replaced": {
      const { parentId, seq, taint, key, own, input, children, dormant } = call;
      const kept = { call: call.call, parentId, seq, taint, key, own, input, children, dormant };
      return withCall(thread, {
        ...kept,
        tool: event.tool,
        status: "requested",
        pending: NONE,
        firstChild: children.length,
      });
    }
    case "tool.suspended":
      return suspend(thread, call, event);
    case "tool.finished":
      return finishCall(thread, call, event);
    case "approval.requested": {
      const { why, code, expiresAt, address, preview, taintedBy, taintedValues, changed, validated } = event;
      const request = { why, code, expiresAt, address, preview, taintedBy, taintedValues, changed, validated };
      const shown = {
        ...request,
        approver: event.approver ?? approverOf(thread, call.tool),
        input: call.input,
        masked: event.masked,
        hasValidated: event.input !== undefined,
      };
      return ask({ type: "approval", ...request }, event, { shown, changed: undefined });
    }
    case "approval.granted":
      return change({ status: "requested", approved: true, rule: event.rule });
    case "question.asked":
      return ask({ type: "question", question: event.question }, { approver: "user" });
    case "input.requested": {
      const { name, schema, expiresAt, problem, at } = event;
      // Whoever is asked to run a tool may do so and never report back.
      return ask({ type: "input", name, schema, expiresAt, problem }, event, { startedAt: call.startedAt ?? at });
    }
    case "timer.set":
      return change({ status: "waiting", wakeAt: event.wakeAt, startedAt: event.at });
    case "outcome.lost":
      return ask({ type: "unknown_outcome", why: event.why, code: event.code }, event);
    case "tool.diverged":
      return ask(
        { type: "code_changed", why: event.why, ...(event.facts && { facts: event.facts }) },
        { approver: "operator" },
      );
    default:
      return thread;
  }
}

/** After a restart nothing is running, and every verdict is from code that may have changed. */
export function reopenCalls(calls: readonly CallState[]): readonly CallState[] {
  return calls.map((call) => {
    if (!isOpen(call)) return call;
    const wasCut = call.status === "running" && !call.repeatable;
    const again = call.status === "running" || call.status === "checked";
    const status = wasCut ? "interrupted" : again ? "requested" : call.status;
    return { ...call, status, children: reopenCalls(call.children) };
  });
}

function withCall(thread: RunningThread, changed: CallState): RunningThread {
  const { step } = thread.run;
  return withRun(thread, { step: step && { ...step, calls: replacing(step.calls, changed) } });
}

function addChild(thread: RunningThread, event: JournalEvent<"tool.called">): RunningThread {
  const { callId, parentId, tool, input, kind, key, own, seq } = event;
  const { runId, step } = thread.run;
  const parent = findCall(thread.run, parentId);
  if (!step || !parent) return thread;
  // The code may have read its earlier children's results, so the taint is today's and not the reply's.
  const child = {
    ...requestedCall({ runId, seq, taint: thread.taint }, callId, { tool, input }),
    parentId,
    kind,
    key,
    own,
  };
  const children = withSibling(parent.children, parent.children.length, child);
  const calls = replacing(step.calls, { ...parent, children });
  return withRun(thread, { step: { ...step, calls, childCalls: step.childCalls + 1 } });
}

function suspend(thread: RunningThread, call: CallState, event: JournalEvent<"tool.suspended">): RunningThread {
  const { pending: asked = NONE, wakeAt } = event;
  // A decision that came while the sub-agent was still working has yet to reach it.
  const open = asked.filter(({ id, request }) => call.subagent?.decisions?.[id]?.request !== request);
  const pending = open.map((each) => ({ ...each, id: `${event.callId}/${each.id}` }));
  const status = open.length < asked.length ? "requested" : "suspended";
  return withReport(thread, { ...call, status, pending, wakeAt }, event);
}

/** Takes what a sub-agent has used and written so far. */
function withReport(
  thread: RunningThread,
  call: CallState,
  { spent, writes }: Pick<ToolResult, "spent" | "writes">,
): RunningThread {
  if (!spent || !call.subagent) return withCall(thread, call);
  const delegated = addUsage(thread.run.delegated, usageSince(call.subagent.spent?.usage, spent.usage));
  return withCall(withRun(thread, { delegated }), { ...call, subagent: { ...call.subagent, spent, writes } });
}

/** The call that holds a request: the one that asked, or the one whose sub-agent did. */
function holderOf(
  { run }: RunningThread,
  id: string,
): { call: CallState; asked: Pending; rest: Pending[] } | undefined {
  const call =
    findCall(run, id) ??
    allCalls(run.step?.calls ?? NONE).find(({ pending }) => pending.some((each) => each.id === id));
  const asked = call?.pending.find((each) => each.id === id);
  return call && asked && { call, asked, rest: call.pending.filter((each) => each !== asked) };
}

function takeDecision(thread: RunningThread, { callId, decision }: JournalEvent<"decision.made">): RunningThread {
  const holder = holderOf(thread, callId);
  if (!holder) return thread;
  const { call, asked, rest } = holder;
  const reopened: CallState = { ...call, status: "requested", pending: rest };
  if (call.subagent && callId !== call.call.id) {
    const own = callId.slice(call.call.id.length + 1);
    const decisions = { ...call.subagent.decisions, [own]: { request: asked.request, decision } };
    const status = call.status === "running" ? "running" : "requested";
    return withCall(thread, { ...reopened, status, subagent: { ...call.subagent, decisions } });
  }
  // Input may yet be refused, and its wait then ends when it would have.
  if (decision.type === "input") return withCall(thread, { ...reopened, settledBy: decision });
  const settled = { ...reopened, wakeAt: undefined };
  if (decision.type === "retry") return withCall(thread, { ...settled, approved: true });
  if (decision.type !== "approve") return withCall(thread, { ...settled, settledBy: decision });
  const edit = decision.input && { input: decision.input, edited: true };
  const approved = withCall(thread, { ...settled, approved: true, ...edit });
  // Whoever may no longer approve this call may not allow the next ones either.
  if (asked.approver !== approverOf(thread, call.tool)) return approved;
  if (decision.remember === "tool") return { ...approved, allowedTools: including(thread.allowedTools, call.tool) };
  const host = decision.remember === "host" && asked.type === "approval" && hostOf(asked.address);
  return host ? { ...approved, allowedHosts: including(thread.allowedHosts, host) } : approved;
}

function takeLateResult(thread: RunningThread, event: JournalEvent<"tool.reported">): RunningThread {
  const holder = holderOf(thread, event.callId);
  if (holder?.asked.type !== "unknown_outcome" || event.ofRun !== thread.run.runId) return thread;
  const { call, rest } = holder;
  if (event.callId === call.call.id) return finishCall(thread, call, event);
  // The sub-agent has the result in its own thread, and goes on from there.
  return withCall(thread, { ...call, status: "requested", pending: rest });
}

function finishCall(before: RunningThread, call: CallState, event: ToolResult & JournalEvent): RunningThread {
  const { observation, untrusted, shownChars, returnDirect, rehearsed, display, seq, callId, at } = event;
  const result = { observation, seq, untrusted, shownChars, returnDirect, rehearsed, display };
  const done: CallState = { ...call, status: "done", pending: NONE, wakeAt: undefined, result, finishedAt: at };
  const taint = addTaint(before.taint, sourceOfResult(result, before.run.runId, callId));
  const thread = withReport({ ...before, taint }, done, event);
  const parent = call.parentId === undefined ? undefined : findCall(thread.run, call.parentId);
  if (!parent) return closeStep(thread);
  return noteSuccess(
    parent.status === "suspended" ? withCall(thread, { ...parent, status: "requested" }) : thread,
    done,
  );
}

/** Results enter history together and in call order, whatever order they came in. */
function closeStep(before: RunningThread): RunningThread {
  const { step, recent } = before.run;
  if (!step || tallyOf(step.calls).open.length > 0) return before;
  let { history } = before;
  for (const { call, result, edited, input } of step.calls) {
    if (!result) continue;
    const message = toolMessage(call, result);
    const editNote = edited ? runtimeNote(notes.edited(JSON.stringify(input)), result.seq).parts : [];
    history = append<Message>(history, edited ? { ...message, parts: [...message.parts, ...editNote] } : message);
  }
  const [handingTo] = step.calls.flatMap(
    ({ tool, result }) => (result?.observation.ok && specOf(before, tool)?.handsTo) || [],
  );
  const closed = withRun({ ...before, history }, { recent: withDigest(recent, step), handingTo });
  return step.calls.reduce(noteSuccess, closed);
}

function noteSuccess(thread: RunningThread, { call, kind, result }: CallState): RunningThread {
  if (kind || !result?.observation.ok || thread.run.imported) return thread;
  if (result.rehearsed) return withRun(thread, { previewed: including(thread.run.previewed, call.tool) });
  return thread.succeeded.includes(call.tool) ? thread : { ...thread, succeeded: [...thread.succeeded, call.tool] };
}
