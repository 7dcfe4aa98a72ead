import type {
  ApprovalRequest,
  Approver,
  ChildCall,
  Decision,
  Pending,
  Premise,
  Shown,
  Spent,
  Verdict,
  WriteMade,
} from "../events.ts";
import type { JsonObject } from "../json.ts";
import type { ToolCall } from "../messages.ts";
import type { ReadCall } from "../model.ts";
import type { Observed } from "../observation.ts";
import type { TaintSource } from "../policy/taint.ts";
import type { Whole } from "../whole.ts";

/**
 * requested ─▶ checked ─▶ running ─▶ done
 *     ▲           │          │
 *     ├─ waiting ◀┴──────────┤        for a person, for input or for a time
 *     ├──────── suspended ◀──┤        for its children
 *     └────── interrupted ◀──┘        the driver died while a write ran
 */
export type CallStatus = "requested" | "checked" | "waiting" | "running" | "suspended" | "interrupted" | "done";

/** One call in a step's tree, whether the model or a tool made it. */
export interface CallState extends Pick<ChildCall, "kind" | "key" | "own"> {
  /** As it was first asked for. */
  readonly call: ToolCall;
  /** Unset for the model's own calls. */
  readonly parentId?: string;
  /** The event that asked for it. */
  readonly seq: number;
  /** The untrusted text that the thread had read by then. */
  readonly taint: readonly TaintSource[];
  /** What will run: what was asked for, unless a fallback, a hook or a person changed it. */
  readonly tool: string;
  readonly input: JsonObject;
  readonly status: CallStatus;
  readonly problem?: string;
  /** The latest verdict. A hook may change the arguments only while there has been none. */
  readonly verdict?: Verdict;
  /** A person agreed to this tool with this input. */
  readonly approved?: boolean;
  /** Set when a rule agreed in a person's place. */
  readonly rule?: string;
  readonly edited?: boolean;
  readonly shown?: ShownRequest;
  /** What changed after the approval, which is therefore void. */
  readonly changed?: readonly Premise[];
  /** Its own request, or those of its sub-agent's run. */
  readonly pending: readonly Pending[];
  /** When its wait ends by itself. */
  readonly wakeAt?: number;
  /** A decision that is the call's result, so that no tool runs. */
  readonly settledBy?: Exclude<Decision, { type: "approve" | "retry" }>;
  readonly repeatable?: boolean;
  /** It was a write when it started, whatever a deploy or a handoff has made of its tool since. */
  readonly isWrite?: boolean;
  readonly startedAt?: number;
  readonly finishedAt?: number;
  readonly result?: Observed & { readonly returnDirect?: boolean; readonly rehearsed?: boolean };
  /** In the order in which its code asked for them. */
  readonly children: readonly CallState[];
  /** The children before this position are those of a tool that its fallback has replaced. */
  readonly firstChild?: number;
  /** Its parent's code is running again, and has yet to ask for it again. Until then it must not go on. */
  readonly dormant?: boolean;
  /** Its code has ended, and this is why its open children are given up. */
  readonly closing?: string;
  readonly subagent?: Subagent;
}

/** A child that is a run, in a thread of its own. */
export interface Subagent {
  readonly runId: string;
  readonly spent?: Spent;
  readonly writes?: readonly WriteMade[];
  /** Decisions on their way down, by the run's own call ids. */
  readonly decisions?: Readonly<Record<string, { readonly request: number; readonly decision: Decision }>>;
}

/** A call's latest request for approval, as it was shown. */
export interface ShownRequest extends ApprovalRequest {
  readonly approver: Approver;
  readonly input: JsonObject;
  readonly masked?: Shown["masked"];
  /** False for a request of the first release, which did not record what the tool would be given. */
  readonly hasValidated: boolean;
}

export const NONE: readonly never[] = [];

export function requestedCall(
  { runId, seq, taint }: Pick<CallState, "seq" | "taint"> & { readonly runId: string },
  id: string,
  { problem, ...read }: ReadCall,
): Whole<CallState> {
  const call: ToolCall = { id, key: `${runId}:${id}`, ...read };
  const { tool, input } = call;
  // biome-ignore format: a list of members
  return {
    call, seq, taint, tool, input, problem, status: "requested", pending: NONE, children: NONE, kind: undefined,
    key: undefined, own: undefined, parentId: undefined, verdict: undefined, approved: undefined, rule: undefined,
    edited: undefined, shown: undefined, changed: undefined, wakeAt: undefined, settledBy: undefined,
    repeatable: undefined, isWrite: undefined, startedAt: undefined, finishedAt: undefined, result: undefined,
    firstChild: undefined, dormant: undefined, closing: undefined, subagent: undefined,
  };
}

/** An id is the step, then a position from 1 at each depth, as in "2.1.3". */
export function positionsIn(callId: string): number[] {
  return callId
    .split(".")
    .slice(1)
    .map((position) => Number(position) - 1);
}

export function callIn(calls: readonly CallState[], callId: string): CallState | undefined {
  let found: CallState | undefined;
  for (const position of positionsIn(callId)) found = (found?.children ?? calls)[position];
  return found?.call.id === callId ? found : undefined;
}

/** Every call of a tree, each parent before its children. */
export function allCalls(calls: readonly CallState[], into: CallState[] = []): CallState[] {
  for (const call of calls) {
    into.push(call);
    allCalls(call.children, into);
  }
  return into;
}

export function isOpen({ status }: CallState): boolean {
  return status !== "done";
}

/** The open calls that could go on. While a call waits for a person itself, nothing below it could. */
function reachableCalls(calls: readonly CallState[]): CallState[] {
  return calls
    .filter(isOpen)
    .flatMap((call) => (call.status === "waiting" ? call : [call, ...reachableCalls(call.children)]));
}

export function pendingIn(calls: readonly CallState[]): Pending[] {
  return reachableCalls(calls).flatMap(({ pending }) => pending);
}
