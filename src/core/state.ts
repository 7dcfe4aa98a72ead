import { type CallState, callIn, isOpen, NONE, pendingIn } from "./calls/state.ts";
import type { Chain } from "./chain.ts";
import type { AgentConfig, Approver, Ending, EventData, Limits, Pending, RunPolicy, StepControl } from "./events.ts";
import type { Json } from "./json.ts";
import type { ImageRef, Message, Part } from "./messages.ts";
import type { ModelInfo, ProtocolName, Reason, Repair, ReplyFault } from "./model.ts";
import type { TaintSource } from "./policy/taint.ts";
import type { Example, ToolSpec } from "./tool-spec.ts";
import type { Usage } from "./usage.ts";
import type { Whole } from "./whole.ts";

/**
 * The fold of a thread's events. It holds only what `decide` and the next request need, so it does not grow with the
 * thread's age. What does grow is in a `Transcript`.
 */
export interface ThreadState {
  readonly seq: number;
  readonly config?: AgentConfig;
  /** The marker of the fences around untrusted text. Unset for as long as only the first release has driven it. */
  readonly fence?: string;
  /** What the model sees. Compaction shortens it. */
  readonly history: Chain<Message>;
  /** The provider's count of the last request and its reply; unset once compaction has outdated it. */
  readonly measured?: { readonly tokens: number; readonly throughSeq: number; readonly model: string };
  /** Empty while the thread has seen no untrusted text. */
  readonly taint: readonly TaintSource[];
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
  /** Images in the history that a provider refused. */
  readonly omittedImages: readonly ImageRef[];
  /** The user's words that wait for the next step, or the next run. */
  readonly inbox: readonly Part[];
  /** Of the latest such messages, so that one which is sent twice counts once. */
  readonly messageIds: readonly string[];
  /** A short hash for each one before those. It alone grows with age, and spares a new message a search of the thread. */
  readonly earlierMessages: string;
  /** The latest run. */
  readonly run?: RunState;
}

/** A thread in which a run has started. */
export type RunningThread = ThreadState & { readonly run: RunState };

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
  readonly agentSite?: string;
  /** What a fork has in place of the agent's own. */
  readonly overrides?: Pick<EventData["run.forked"], "model" | "instructions">;
  readonly client?: EventData["run.started"]["client"];
  /** It was left for the agent's servers and workers to drive. */
  readonly queued?: boolean;
  readonly background?: boolean;
  /** Its steps are another program's, so they allow nothing. Unset from where it is forked or resumed. */
  readonly imported?: boolean;
  readonly labels?: readonly string[];
  readonly timeZone?: string;
  /** The agent that a call has passed the thread to, until it has taken over. */
  readonly handingTo?: string;
  /** The agents that have taken over since the user last spoke. */
  readonly handoffs: readonly string[];
  /** The run has waited since the model was last told the time. */
  readonly waited?: boolean;
  /** What the model had written when the run was stopped, until it is asked again. */
  readonly cutOff?: string;
  /** Replies that were paid for and could not be stored, since the last one that was. */
  readonly unstored?: number;
  readonly policy: RunPolicy;
  readonly limits: Limits;
  readonly recalled?: boolean;
  readonly hinted?: boolean;
  /** Unset until they are chosen. */
  readonly examples?: readonly Example[];
  /** The step whose reply is awaited. */
  readonly asking?: Asking;
  /** The latest step with a reply. */
  readonly step?: StepState;
  /** The last few steps whose calls have all finished, oldest first. */
  readonly recent: readonly StepDigest[];
  /** Steps up to this one were dealt with before a resume: their loops and faults no longer count. */
  readonly freshFrom: number;
  /** Answers since then that did not fit the output schema. */
  readonly wrongOutputs: number;
  readonly usage: Usage;
  /** What sub-agents have used. */
  readonly delegated: Usage;
  /** Tools that succeeded only as a dry run's preview. */
  readonly previewed: readonly string[];
  readonly warnings: readonly Reason[];
  /** The step that the model was told is its last, until it is told otherwise. */
  readonly toldLast?: number;
  /** The step after which the model was told that it is looping. */
  readonly nudgedAt?: number;
  readonly interrupt?: EventData["run.interrupted"]["cause"];
  readonly startedAt: number;
  /** The time of the latest event, which is the only clock that `decide` has. */
  readonly updatedAt: number;
  readonly activeMs: number;
  /** Unset while the run is running. */
  readonly ending?: Ending;
}

interface StepStart {
  readonly number: number;
  /** It asks for the best answer so far. */
  readonly last: boolean;
  readonly startedAt: number;
  readonly control?: StepControl;
  /** Of the latest request. */
  readonly model?: string;
  readonly protocol?: ProtocolName;
}

export interface Asking extends StepStart, Pick<EventData["step.started"], "order"> {
  /** How far the attempt in hand has got with the model's window. */
  readonly window?: "overflowed" | "fitted";
  /** The failed attempts with the images that are now sent. */
  readonly failures: readonly EventData["model.failed"][];
  /** Set once a refusal may have been about an image. `tries` counts the choices of what to leave out. */
  readonly omitting?: { readonly images: readonly ImageRef[]; readonly tries: number; readonly refusal: Reason };
  /** A reply that awaits its repair. */
  readonly unreadable?: EventData["model.unreadable"];
}

export interface StepState extends StepStart {
  readonly text: string;
  readonly reasoning?: string;
  /** The model's calls. Those that tools make hang below them. */
  readonly calls: readonly CallState[];
  /** How many hang below them. */
  readonly childCalls: number;
  readonly repairs: readonly Repair[];
  readonly fault?: ReplyFault;
  readonly output?: EventData["output.checked"];
  readonly usage: Usage;
  readonly repliedAt: number;
  readonly firstTokenMs?: number;
}

/** What is kept of a step, to tell when the run is going round in circles. */
export interface StepDigest {
  readonly tools: readonly string[];
  /** A hash of the calls and their results, whatever their order. */
  readonly fingerprint: number;
  /** The reply was neither a usable call nor an answer. */
  readonly unreadable: boolean;
}

export type Phase = "idle" | "reasoning" | "acting" | "observing" | "waiting" | "final";

export const EMPTY_THREAD: ThreadState = {
  seq: 0,
  config: undefined,
  fence: undefined,
  history: undefined,
  measured: undefined,
  taint: [],
  allowedTools: [],
  allowedHosts: [],
  forked: false,
  succeeded: [],
  protocols: {},
  windows: {},
  omittedImages: [],
  inbox: [],
  messageIds: [],
  earlierMessages: "",
  run: undefined,
} satisfies Whole<ThreadState>;

export function phaseOf({ run }: ThreadState): Phase {
  if (!run) return "idle";
  if (run.ending) return run.ending.status === "waiting" ? "waiting" : "final";
  if (run.asking) return "reasoning";
  if (openCalls(run).length > 0) return "acting";
  return run.step ? "observing" : "idle";
}

export function stepsTaken(run: RunState): number {
  return run.step?.number ?? 0;
}

/** The model's own calls that have no observation yet. */
export function openCalls(run: RunState): CallState[] {
  return run.step?.calls.filter(isOpen) ?? [];
}

/** A call of the latest step, at any depth. */
export function findCall(run: RunState, callId: string): CallState | undefined {
  return callIn(run.step?.calls ?? NONE, callId);
}

export function pendingOf(run: RunState): Pending[] {
  return pendingIn(run.step?.calls ?? NONE);
}

/** Nothing can be added to the run any more. */
export function isOver(run: RunState): boolean {
  return run.ending?.status === "completed" || run.ending?.status === "cancelled";
}

const specsByName = new WeakMap<readonly ToolSpec[], ReadonlyMap<string, ToolSpec>>();

export function specOf({ config }: ThreadState, tool: string): ToolSpec | undefined {
  const { tools = NONE } = config ?? {};
  if (!specsByName.has(tools)) specsByName.set(tools, new Map(tools.map((spec) => [spec.name, spec])));
  return specsByName.get(tools)?.get(tool);
}

export function approverOf(thread: ThreadState, tool: string): Approver {
  return specOf(thread, tool)?.approver ?? "operator";
}

/** The models that the step in hand may be asked of. */
export function modelsOf({ config, run }: ThreadState): readonly ModelInfo[] {
  const chosen = run?.asking?.control?.model;
  return chosen ? [chosen] : (config?.models ?? NONE);
}

export function protocolOf(thread: ThreadState, model: ModelInfo): ProtocolName {
  const chosen = thread.config?.protocol ?? "auto";
  return chosen === "auto" ? (thread.protocols[model.id] ?? model.protocol ?? "native") : chosen;
}

/** What a window's size is worked out from, with what this thread has learnt of the model. */
export function withLearntWindow({ windows }: ThreadState, model: ModelInfo): ModelInfo {
  const learnt = Object.hasOwn(windows, model.id) ? windows[model.id] : undefined;
  if (!learnt) return model;
  const { id, contextWindow = learnt, maxOutputTokens } = model;
  return { id, contextWindow: Math.min(contextWindow, learnt), maxOutputTokens };
}
