import type { Pending, Phase, Reason, RunStatus, Usage } from "../../core/index.ts";
import type { AgentChanges } from "../agent-changes.ts";

/** Each finding's code, and the facts from which its sentences are made. `steps` lists where it happened. */
export interface FindingFacts {
  /** A reply held neither a call nor an answer. */
  no_action: { readonly steps: readonly number[]; readonly onlyReasoning: boolean };
  /** The model answered without a call, and its answer names a tool or gives figures from nowhere. */
  no_tool_used: { readonly tools: readonly string[]; readonly named?: string };
  reply_cut_off: {
    readonly steps: readonly number[];
    readonly outputTokens: number;
    readonly reasoningTokens?: number;
  };
  action_not_parsed: { readonly steps: readonly number[]; readonly protocol: string; readonly problem: string };
  invented_result: { readonly steps: readonly number[] };
  unknown_tool: ToolTrouble & { readonly closest?: string };
  invalid_arguments: ToolTrouble;
  call_refused: ToolTrouble & { readonly refusal: "denied" | "expired" | "not_allowed" | "out_of_order" };
  tool_failed: ToolTrouble & { readonly childRunId?: string; readonly fallback?: string };
  tool_timeout: ToolTrouble;
  tool_slow: { readonly tool: string; readonly callId: string; readonly ms: number; readonly share: number };
  observation_too_large: {
    readonly tool: string;
    readonly callId: string;
    readonly chars: number;
    /** Unset when the model was shown all of it. */
    readonly shownChars?: number;
    /** The model asked for more of it. */
    readonly readOn: boolean;
  };
  /** Untrusted output held text that reads like instructions. */
  suspicious_text: { readonly tool: string; readonly callId: string; readonly passage: string };
  loop: { readonly tools: readonly string[]; readonly steps: readonly number[]; readonly error?: string };
  /** `busiest` is the tool that was called most. */
  limit: { readonly limit: string; readonly value?: number; readonly busiest?: string; readonly calls: number };
  model_failed: {
    readonly model: string;
    readonly steps: readonly number[];
    readonly attempts: number;
    readonly errorCode: string;
    readonly error: string;
  };
  invalid_output: { readonly steps: readonly number[]; readonly problem: string; readonly fallback: boolean };
  ungrounded_figures: { readonly figures: readonly string[] };
  /** The answer says that something was done, and no write in the thread succeeded. */
  unsupported_claim: { readonly claim: string };
  /** A write failed or was refused, and the answer reports success with no word of that. */
  ignored_failure: { readonly claim: string; readonly tool: string; readonly callId: string; readonly error: string };
  /** A write was given an id or an amount that nothing before it held. */
  ungrounded_argument: {
    readonly tool: string;
    readonly callId: string;
    readonly argument: string;
    readonly value: string;
    readonly kind: "id" | "amount";
  };
  /** The agent was not the same when the run was taken up again. */
  agent_changed: AgentChanges;
  /** `tokens` of the last request could not come from the cache. Without `measured`, the provider reports no cache. */
  cache_broken: {
    readonly steps: readonly number[];
    readonly why:
      | "model"
      | "protocol"
      | "tools"
      | "instructions"
      | "examples"
      | "compaction"
      | "images"
      | "idle"
      | "unknown";
    readonly tokens: number;
    readonly measured: boolean;
  };
  /** For a sleep, `why` is the time at which it ends. */
  waiting: {
    readonly type: Pending["type"] | "sleep";
    readonly tool: string;
    readonly callId: string;
    readonly why: string;
  };
  /** The run has no ending. `tool` is what it was running, if not the model. */
  unfinished: { readonly tool?: string; readonly since: number };
  cancelled: { readonly superseded: boolean; readonly tool?: string };
  run_failed: { readonly errorCode: string; readonly error: string };
  history_compacted: { readonly steps: readonly number[]; readonly strategy: string; readonly tokensRemoved: number };
  protocol_switched: { readonly model: string; readonly why: string };
  replies_repaired: { readonly steps: readonly number[]; readonly repair: string };
  warning: { readonly warningCode: string; readonly warning: string };
}

interface ToolTrouble {
  readonly tool: string;
  readonly steps: readonly number[];
  /** How many calls it happened to, and the last of them with its error. */
  readonly calls: number;
  readonly callId: string;
  readonly error: string;
  /** The tool that made that call, if the model did not. */
  readonly parent?: string;
  /** For each of these calls, a later one with the same arguments, or a correction of them, succeeded. */
  readonly recovered: boolean;
  /** Otherwise: the tool's next call that succeeded, and the arguments in which that differs. */
  readonly laterCallId?: string;
  readonly laterDiffers?: readonly string[];
  /** Of what the tool threw, with its causes. */
  readonly stack?: string;
}

export type FindingCode = keyof FindingFacts;

export interface PathEntry {
  readonly callId: string;
  readonly tool: string;
  /** Set when the call is a sub-agent's run. */
  readonly runId?: string;
}

export type Check =
  "replies" | "calls" | "results" | "loops" | "changes" | "arguments" | "figures" | "claims" | "cache" | "subagents";

/** A finding before it is worded. */
export type Sighting<Code extends FindingCode = FindingCode> = {
  [Each in Code]: {
    readonly code: Each;
    /** `cause`: why the run did not complete. `warning`: it may have spoilt the answer. `note`: the run got over it. */
    readonly severity: "cause" | "warning" | "note";
    /** Where it began, and so the step to fork at. 0 is before the first step. */
    readonly step: number;
    readonly phase: Phase;
    readonly facts: FindingFacts[Each];
    /** The calls that it happened below, outermost first. The steps and calls in `facts` are of the last run named. */
    readonly path?: readonly PathEntry[];
  };
}[Code];

export type Finding = Sighting & {
  /** What happened. */
  readonly message: string;
  /** What to change. */
  readonly fix: string;
};

/** The parts add up to `totalMs`. Calls that ran side by side count once in `toolsMs`, and each in `byTool`. */
export interface TimeSpent {
  readonly totalMs: number;
  readonly modelMs: number;
  readonly toolsMs: number;
  /** Failed model requests, and the pauses after them. */
  readonly retriesMs: number;
  /** Nobody was driving the run: it waited for a person, a worker or a restart. */
  readonly waitingMs: number;
  readonly otherMs: number;
  /** Slowest first. */
  readonly byTool: readonly { readonly tool: string; readonly calls: number; readonly ms: number }[];
}

export interface TokensSpent {
  /** The steps' own, with summaries, repairs and sub-agents. */
  readonly total: Usage;
  readonly summaries: number;
  readonly repairs: number;
  readonly subAgents: number;
  readonly byStep: readonly { readonly step: number; readonly inputTokens: number; readonly outputTokens: number }[];
  /** Estimates of what the steps' input was made of, each part counted every time that it was sent. Largest first. */
  readonly input: readonly InputShare[];
}

export interface InputShare {
  readonly part: "instructions" | "definitions" | "messages" | "replies" | "results";
  /** Whose results. */
  readonly tool?: string;
  readonly tokens: number;
}

/** Plain JSON. It quotes the run's errors and answer, and never its instructions. */
export interface Diagnosis {
  readonly runId: string;
  readonly status: RunStatus;
  readonly reason?: Reason;
  readonly steps: number;
  /** One sentence on how the run went. */
  readonly summary: string;
  /** Causes first, then warnings, then notes. */
  readonly findings: readonly Finding[];
  /** What the rules looked at. That they found nothing there is no proof that the answer is right. */
  readonly checked: readonly Check[];
  /** What they could not judge in this run, such as figures that may have been read from an image. */
  readonly unchecked: readonly Check[];
  readonly time: TimeSpent;
  readonly tokens: TokensSpent;
}
