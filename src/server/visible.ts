import {
  type AgentConfig,
  type Approver,
  type EarlierMessage,
  type EventData,
  type EventType,
  isJournalled,
  type JournalEvent,
  type Observation,
  type Pending,
  type Reason,
  type RunEvent,
  type RunSummary,
  type ToolResult,
  type ToolSpec,
} from "../core/index.ts";
import { isSubagentId } from "../inspect/history.ts";

// All that a caller with the `user` role may see of a journal. These are allow-lists: an event or a member that is not
// named here is hidden. A member that the fold needs is kept, but emptied.

type Members<Value> = Value extends unknown ? keyof Value : never;
type ValueAt<Value, Name> = Value extends unknown
  ? Name extends keyof Value
    ? Exclude<Value[Name], undefined>
    : never
  : never;

/** For each member that may be seen: true, or what stands in its place. */
type Allowed<Value> = {
  readonly [Name in Members<Value>]?: true | ((member: ValueAt<Value, Name>) => ValueAt<Value, Name> | undefined);
};

function only<Value extends object>(allowed: NoInfer<Allowed<Value>>): (value: Value) => Value {
  const rules: [string, unknown][] = Object.entries(allowed);
  return (value) => {
    const kept: Record<string, unknown> = {};
    for (const [name, rule] of rules) {
      const member = Reflect.get(value, name);
      if (member !== undefined) kept[name] = typeof rule === "function" ? rule(member) : member;
    }
    return kept as Value;
  };
}

function each<Item extends object>(allowed: NoInfer<Allowed<Item>>): (items: readonly Item[]) => readonly Item[] {
  const keep = only<Item>(allowed);
  return (items) => items.map(keep);
}

const noText = (): string => "";
const noMembers = (): Record<string, never> => ({});
const noItems = (): never[] => [];
const nothing = (): undefined => undefined;

const LIMITS = ["steps", "callsPerStep", "childCalls", "tokens", "cost", "costUsd", "seconds"];
const LIMIT_REACHED = "The run stopped at one of its limits.";
const MESSAGES: Readonly<Record<string, string>> = {
  ...Object.fromEntries(LIMITS.map((name) => [name, LIMIT_REACHED])),
  loop: "The run stopped, because it was repeating itself.",
  handoff_loop: "The run stopped, because its agents kept passing it to one another.",
  user_spending: "You have used up your allowance for now.",
  approval: "A call needs approval.",
  question: "An answer is needed.",
  input: "Input is needed.",
  sleep: "The run is asleep, and goes on by itself.",
  code_changed: "A tool's code has changed, so an operator must look at its call.",
  unknown_outcome: "Nobody knows whether a call took effect.",
  cancelled: "The run was cancelled.",
  superseded: "A newer message closed the run.",
};

/** A reason's own message may quote a provider or a tool. */
function codeOnly({ code }: Reason): Reason {
  return { code, message: (Object.hasOwn(MESSAGES, code) && MESSAGES[code]) || "An operator can see the details." };
}

// biome-ignore format: a list of names
const specs = each<ToolSpec>({
  name: true, effect: true, childWrites: true, handsTo: true, approver: true, kind: true,
  description: noText, inputSchema: noMembers,
});

/** A user learns of a tool that the model is not offered only when it is called. */
export function isOffered({ hidden, kind }: ToolSpec): boolean {
  return !hidden && kind !== "fallback";
}

const config = only<AgentConfig>({
  name: true,
  owner: true,
  instructions: noText,
  protocol: true,
  models: each({ id: true }),
  tools: (all) => specs(all.filter(isOffered)),
});

const OUTCOME: Allowed<Observation> = { tool: true, ok: true, code: true, error: noText, data: () => null };

const RESULT: Allowed<ToolResult> = {
  callId: true,
  observation: only(OUTCOME),
  display: true,
  untrusted: true,
  rehearsed: true,
  spent: true,
};

/** A result of which its tool shows something has its attachments shown too. */
const SHOWN_RESULT: Allowed<ToolResult> = { observation: only<Observation>({ ...OUTCOME, attachments: true }) };

/** What more is seen of a request that is the user's to settle. Why an outcome was lost may quote the tool's error. */
function toSettle({ type, approver }: { readonly type: string; readonly approver?: Approver }): Allowed<Pending> {
  if (approver !== "user") return {};
  if (type === "input" || type === "input.requested") return { input: true, masked: true, schema: true, problem: true };
  if (type !== "approval" && type !== "approval.requested") return { input: true, masked: true };
  // biome-ignore format: a list of names
  return {
    input: true, masked: true, why: true, changed: true, validated: true, address: true, preview: true,
    taintedBy: true, taintedValues: true,
  };
}

// biome-ignore format: a list of names
const ASKED: Allowed<Pending> = {
  id: true, request: true, type: true, tool: true, approver: true, question: true, name: true, code: true, expiresAt: true,
};

function pending(request: Pending): Pending {
  return only<Pending>({ ...ASKED, input: noMembers, why: noText, ...toSettle(request) })(request);
}

/** Of a `history`, what a user would have seen of the same turns in this thread. A system message is the app's own. */
function earlier(message: EarlierMessage): EarlierMessage {
  if (message.role === "tool") return { role: "tool", observation: only<Observation>(OUTCOME)(message.observation) };
  if (message.role !== "assistant") return { role: message.role, parts: message.role === "user" ? message.parts : [] };
  return { role: "assistant", text: message.text, calls: message.calls.map(({ tool }) => ({ tool, input: {} })) };
}

type Table = { readonly [Type in EventType]?: Allowed<EventData[Type]> };

const EVENTS: Table = {
  "run.started": {
    agent: true,
    input: true,
    fromInbox: true,
    labels: true,
    background: true,
    limits: true,
    today: true,
    time: true,
    timeZone: true,
    userId: true,
    policy: only({ allowTools: true, readOnly: true, dryRun: true, confirmWrites: true }),
    client: only({ tools: true, toolChoice: true, outputSchema: true }),
    replaces: only({ runId: true, from: true, writes: each({ call: true, tool: true, outcome: true, input: noText }) }),
    copyOf: true,
    importedFrom: true,
    parent: only({ runId: true, callId: true, taint: true }),
  },
  "history.added": { message: earlier },
  "history.ended": { messages: true },
  "run.resumed": { limits: true },
  "run.forked": { from: true, step: true },
  "run.interrupted": { cause: true },
  "run.finished": {
    status: true,
    reason: codeOnly,
    output: true,
    fallback: true,
    masked: true,
    wakeAt: true,
    nextRunId: true,
  },
  "agent.configured": { config },
  "agent.handedOff": { from: true, to: true },
  "message.received": { id: true, input: true, by: true },
  "context.overflowed": { model: true, tokens: true, budget: true },
  "context.kept": { model: true },
  "memory.recalled": { memories: each({ id: true, text: true, tainted: true }) },
  "context.compacted": { strategy: true, through: true, tokensBefore: true, tokensAfter: true, usage: true },
  "step.started": { step: true, last: true },
  "model.requested": { model: true, protocol: true },
  "model.failed": { model: true, reason: codeOnly, retryInMs: true, usage: true },
  "model.interrupted": { text: true, usage: true },
  "aside.requested": { model: true, purpose: true },
  "aside.finished": { model: true, purpose: true, usage: true },
  // Not its reasoning, in which models repeat their instructions and their tools' results.
  "model.replied": {
    text: true,
    usage: true,
    repairUsage: true,
    firstTokenMs: true,
    calls: each({ tool: true, input: noMembers }),
    fault: only({ code: true, message: noText }),
  },
  "output.checked": { value: true, problem: noText },
  "loop.noticed": { message: noText },
  "warning.raised": { code: true, message: noText },
  "timer.set": { callId: true, wakeAt: true },
  "timer.fired": { wakeAt: true },
  // The value of a `once` is in its input, and a key is often made of arguments.
  "tool.called": { callId: true, parentId: true, tool: true, kind: true, input: noMembers },
  "tool.rejoined": { callId: true },
  "tool.closing": { callId: true, why: noText },
  "tool.diverged": { callId: true, why: noText },
  "tool.checked": { callId: true, verdict: only({ ok: true, code: true, problem: noText }) },
  "tool.started": { callId: true, repeatable: true, childRunId: true },
  "tool.retried": { callId: true, retryInMs: true, error: noText },
  "tool.replaced": { callId: true, tool: true, error: noText },
  "tool.suspended": { callId: true, spent: true, wakeAt: true, pending: (all) => all.map(pending) },
  "tool.finished": RESULT,
  "tool.reported": { ...RESULT, ofRun: true },
  "approval.requested": { callId: true, approver: true, code: true, expiresAt: true, why: noText },
  "approval.granted": { callId: true, rule: noText },
  "question.asked": { callId: true, question: true },
  "input.requested": { callId: true, approver: true, name: true, expiresAt: true },
  "outcome.lost": { callId: true, approver: true, code: true, why: noText },
  "decision.made": { callId: true, by: true, decision: only({ type: true, text: noText, data: () => null }) },
};

/** A sub-agent's task is a call's arguments, and what it says is that call's result. */
const IN_SUBAGENT: Table = {
  "run.started": { input: noItems },
  "model.replied": { text: noText },
  "model.interrupted": { text: noText },
  "output.checked": { value: () => null },
  "run.finished": { output: nothing, masked: nothing },
};

/** What more this event shows, or shows to this user. */
function grantedTo(userId: string, event: JournalEvent): object | undefined {
  if (event.type === "decision.made" && event.by === userId) return { decision: true };
  if ("display" in event && event.display !== undefined) return SHOWN_RESULT;
  const asks = event.type === "approval.requested" || event.type === "input.requested" || event.type === "outcome.lost";
  return asks ? toSettle(event) : undefined;
}

/** An event as this user may see it. A stored one is never left out, so that `seq` has no gaps. */
export function visibleEvent(userId: string, event: RunEvent): RunEvent | undefined {
  const { threadId, runId } = event;
  if (isJournalled(event)) return visibleStored(userId, event);
  switch (event.type) {
    case "subagent.relayed": {
      const inner = visibleEvent(userId, event.event);
      return inner && { type: event.type, threadId, runId, callId: event.callId, event: inner };
    }
    case "tool.progressed": {
      const { type, callId, display } = event;
      return display === undefined ? undefined : { type, threadId, runId, callId, data: null, display };
    }
    case "stream.reset":
      return { type: event.type, threadId, runId, step: event.step };
    case "text.streamed":
      return isSubagentId(runId)
        ? undefined
        : { type: event.type, threadId, runId, step: event.step, text: event.text };
    default:
      return undefined;
  }
}

/** The same on a server that shows reasoning. A sub-agent's is part of a call's result, and stays hidden. */
export function visibleWithReasoning(userId: string, event: RunEvent): RunEvent | undefined {
  if (isSubagentId(event.runId)) return visibleEvent(userId, event);
  if (event.type === "reasoning.streamed") return event;
  if (event.type !== "model.replied" && event.type !== "model.interrupted") return visibleEvent(userId, event);
  return { ...visibleStored(userId, event), reasoning: event.reasoning } as JournalEvent;
}

export function visibleStored(userId: string, event: JournalEvent): JournalEvent {
  const { type, threadId, runId, seq, at } = event;
  // The fold passes over a type that it does not know.
  if (!Object.hasOwn(EVENTS, type)) return { type: "event.hidden", threadId, runId, seq, at } as never;
  const allowed = { ...EVENTS[type], ...(isSubagentId(runId) && IN_SUBAGENT[type]), ...grantedTo(userId, event) };
  return {
    ...only<JournalEvent>(allowed as Allowed<JournalEvent>)(event),
    type,
    threadId,
    runId,
    seq,
    at,
  } as JournalEvent;
}

const SUMMARY: Allowed<RunSummary> = {
  runId: true,
  threadId: true,
  agent: true,
  task: true,
  status: true,
  reason: codeOnly,
  wakeAt: true,
  userId: true,
  labels: true,
  background: true,
  parentRunId: true,
  forkedFrom: true,
  copyOf: true,
  steps: true,
  usage: true,
  startedAt: true,
  updatedAt: true,
};

export function visibleRun(run: RunSummary): RunSummary {
  return only<RunSummary>(run.parentRunId ? { ...SUMMARY, task: noText } : SUMMARY)(run);
}
