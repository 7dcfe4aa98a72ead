import type { Chain } from "./chain.ts";
import type {
  AgentConfig,
  ApprovalRequest,
  Approver,
  Decision,
  Ending,
  EventData,
  Pending,
  Premise,
  RunPolicy,
  Shown,
  Spent,
  Verdict,
} from "./events.ts";
import type { Json, JsonObject } from "./json.ts";
import type { Limits } from "./limits.ts";
import type { ImageRef, Message, Part, ToolCall } from "./messages.ts";
import type { ModelInfo, ProtocolName, Reason, Repair, ReplyFault } from "./model.ts";
import type { Failure, Observed } from "./observation.ts";
import type { Evidence, TaintSource } from "./taint.ts";
import type { Example, ToolSpec } from "./tool.ts";
import type { Usage } from "./usage.ts";

/** The fold of a thread's events: what its runs share, and its latest run. */
export interface ThreadState {
  readonly seq: number;
  readonly config?: AgentConfig;
  /** The marker of the fences around untrusted text. Unset for as long as only the first release has driven it. */
  readonly fence?: string;
  /** What the model sees. Compaction shortens it. */
  readonly history: Chain<Message>;
  /** Every observation, whole. Compaction leaves it alone. */
  readonly observations: Chain<Observed>;
  /** The provider's count of the last request and its reply; unset once compaction has outdated it. */
  readonly measured?: { readonly tokens: number; readonly throughSeq: number; readonly model: string };
  readonly compacted: boolean;
  /** Empty while the thread has seen no untrusted text. */
  readonly taint: readonly TaintSource[];
  readonly evidence: Chain<Evidence>;
  readonly allowedTools: readonly string[];
  readonly allowedHosts: readonly string[];
  /** A fork's writes all ask first, since the original may have made them already. */
  readonly forked: boolean;
  /** Tools that have succeeded, for `requires`. */
  readonly succeeded: readonly string[];
  /** Models that `auto` has moved off their first protocol. */
  readonly protocols: Readonly<Record<string, ProtocolName>>;
  /** Windows that models turned out to have, by model id. */
  readonly windows: Readonly<Record<string, number>>;
  readonly omittedImages: readonly ImageRef[];
  readonly run?: RunState;
}

export interface RunState {
  readonly runId: string;
  readonly threadId: string;
  readonly userId?: string;
  readonly context?: Json;
  readonly input: readonly Part[];
  readonly taskSeq: number;
  /** A model wrote the input: a parent agent's, or one in another program. */
  readonly delegatedTask: boolean;
  readonly parentRunId?: string;
  readonly agent: string;
  readonly agentId?: string;
  /** It was left for the agent's servers and workers to drive. */
  readonly queued?: boolean;
  readonly timeZone?: string;
  /** The run has waited since the model was last told the time. */
  readonly waited?: boolean;
  /** What the model had written when the run was stopped, until it is asked again. */
  readonly cutOff?: string;
  /** Replies that were paid for and could not be stored, since the last one that was. */
  readonly unstored?: number;
  readonly policy: RunPolicy;
  readonly limits: Limits;
  readonly recalled: boolean;
  readonly hinted?: boolean;
  /** Unset until they are chosen. */
  readonly examples?: readonly Example[];
  /** The step whose reply is awaited. */
  readonly asking?: Asking;
  /** Steps with a reply. Only the last can have unfinished calls. */
  readonly steps: Chain<StepState>;
  readonly usage: Usage;
  /** What sub-agents have spent, by call id. */
  readonly delegated: Readonly<Record<string, Spent>>;
  /** Tools that succeeded only as a dry run's preview. */
  readonly rehearsed: readonly string[];
  readonly errors: Chain<{ readonly callId: string } & Failure>;
  readonly warnings: readonly Reason[];
  /** Steps up to this one were dealt with before a resume: their loops, faults and verdicts no longer count. */
  readonly freshFrom: number;
  /** The step that the model was told is its last, until it is told otherwise. */
  readonly toldLast?: number;
  /** The step after which the model was told that it is looping. */
  readonly nudgedAt?: number;
  readonly interrupt?: EventData["run.interrupted"]["cause"];
  readonly startedAt: number;
  readonly updatedAt: number;
  readonly activeMs: number;
  /** Unset while the run is running. */
  readonly ending?: Ending;
}

export interface Asking {
  readonly number: number;
  /** It asks for the best answer so far. */
  readonly last: boolean;
  readonly startedAt: number;
  readonly model?: string;
  readonly protocol?: ProtocolName;
}

export interface StepState extends Asking {
  readonly text: string;
  readonly reasoning?: string;
  readonly calls: readonly CallState[];
  readonly repairs: readonly Repair[];
  readonly fault?: ReplyFault;
  readonly output?: EventData["output.checked"];
  readonly usage: Usage;
  readonly repliedAt: number;
  readonly firstTokenMs?: number;
  /** The taint that the model had seen when it wrote this reply. */
  readonly taint: readonly TaintSource[];
}

/**
 * requested ─▶ checked ─▶ running ─▶ done
 *     ▲           │          │
 *     └─ waiting ◀┴──────────┤        a person approves, answers or settles an unknown outcome
 *     └────── interrupted ◀──┘        the driver died while the call ran
 */
export type CallStatus = "requested" | "checked" | "waiting" | "running" | "interrupted" | "done";

export interface CallState {
  /** As the model wrote it. */
  readonly call: ToolCall;
  /** What will run: the model's choice, unless a fallback, a hook or a person changed it. */
  readonly tool: string;
  readonly input: JsonObject;
  readonly status: CallStatus;
  readonly problem?: string;
  /** The latest verdict. A hook may change the arguments only while there has been none. */
  readonly verdict?: Verdict;
  /** A person agreed to this tool with this input. */
  readonly approved?: boolean;
  readonly edited?: boolean;
  readonly shown?: ShownRequest;
  /** What changed after the approval, which is therefore void. */
  readonly changed?: readonly Premise[];
  readonly pending: readonly Pending[];
  /** A decision that is the call's result, so that no tool runs. */
  readonly settledBy?: Exclude<Decision, { type: "approve" | "retry" }>;
  /** Decisions on their way down to the sub-agent, by its own call ids. */
  readonly relayed?: Readonly<Record<string, { readonly request: number; readonly decision: Decision }>>;
  readonly repeatable?: boolean;
  readonly childRunId?: string;
  readonly startedAt?: number;
  readonly finishedAt?: number;
  readonly result?: Observed & { readonly returnDirect?: boolean; readonly rehearsed?: boolean };
}

/** A call's latest request for approval, as it was shown. */
export interface ShownRequest extends ApprovalRequest {
  readonly approver: Approver;
  readonly input: JsonObject;
  readonly masked?: Shown["masked"];
  /** False for a request of the first release, which did not record what the tool would be given. */
  readonly hasValidated: boolean;
}

export type Phase = "idle" | "reasoning" | "acting" | "observing" | "waiting" | "final";

export const EMPTY_THREAD: ThreadState = {
  seq: 0,
  history: undefined,
  observations: undefined,
  compacted: false,
  taint: [],
  evidence: undefined,
  allowedTools: [],
  allowedHosts: [],
  forked: false,
  succeeded: [],
  protocols: {},
  windows: {},
  omittedImages: [],
};

export function phaseOf({ run }: ThreadState): Phase {
  if (!run) return "idle";
  if (run.ending) return run.ending.status === "waiting" ? "waiting" : "final";
  if (run.asking) return "reasoning";
  if (openCalls(run).length > 0) return "acting";
  return run.steps ? "observing" : "idle";
}

export function openCalls(run: RunState): CallState[] {
  return run.steps?.last.calls.filter((call) => call.status !== "done") ?? [];
}

export function findCall(run: RunState, callId: string): CallState | undefined {
  return run.steps?.last.calls.find((each) => each.call.id === callId);
}

export function pendingOf(run: RunState): Pending[] {
  return openCalls(run).flatMap((call) => call.pending);
}

export function specOf(thread: ThreadState, tool: string): ToolSpec | undefined {
  return thread.config?.tools.find((spec) => spec.name === tool);
}

/** What a window's size is worked out from, with what this thread has learnt of the model. */
export function withLearntWindow({ windows }: ThreadState, model: ModelInfo): ModelInfo {
  const learnt = Object.hasOwn(windows, model.id) ? windows[model.id] : undefined;
  if (!learnt) return model;
  const { id, contextWindow = learnt, maxOutputTokens } = model;
  return { id, contextWindow: Math.min(contextWindow, learnt), maxOutputTokens };
}

export function approverOf(thread: ThreadState, tool: string): Approver {
  return specOf(thread, tool)?.approver ?? "operator";
}

/** Nothing can be added to the run any more. */
export function isOver(run: RunState): boolean {
  return run.ending?.status === "completed" || run.ending?.status === "cancelled";
}
