import { type CallState, pendingIn } from "./calls/state.ts";
import type { EndStatus, Pending } from "./events.ts";
import type { JsonObject } from "./json.ts";
import type { ProtocolName, Reason, Repair, ReplyFault } from "./model.ts";
import type { Observation } from "./observation.ts";
import { usageOf } from "./policy/limits.ts";
import type { RunState, StepState } from "./state.ts";
import type { Usage } from "./usage.ts";

export interface RunResult<Output = string> {
  readonly runId: string;
  readonly threadId: string;
  readonly status: EndStatus;
  /** Set unless the status is `completed`. */
  readonly reason?: Reason;
  /** The answer. A run stopped by its step limit has the best one so far. */
  readonly output?: Output;
  /** The model never fitted the output schema, so `output` is the caller's fallback. */
  readonly fallback?: boolean;
  /** For each redaction placeholder in the output, a form that a person can recognise, such as `110105****002X`. */
  readonly masked?: Readonly<Record<string, string>>;
  /** What the model had written of a reply when the run was stopped. It is no answer. */
  readonly cutOff?: string;
  readonly steps: readonly Step[];
  /** With what sub-agents, summaries and repairs used. */
  readonly usage: Usage;
  readonly pending: readonly Pending[];
  /** When a waiting run should be resumed, in milliseconds since the epoch. Servers and workers do that. */
  readonly wakeAt?: number;
  /** Set when words that were sent to this run came too late for it, and have started that one. */
  readonly nextRunId?: string;
  readonly warnings: readonly Reason[];
}

export interface Step {
  readonly number: number;
  readonly model?: string;
  readonly protocol?: ProtocolName;
  /** What the model wrote beside its calls. In a step without calls, the answer. */
  readonly thought: string;
  readonly reasoning?: string;
  readonly calls: readonly StepCall[];
  /** In call order. A call that is still pending has none yet. */
  readonly observations: readonly (Observation & { readonly callId: string })[];
  readonly repairs: readonly Repair[];
  readonly fault?: ReplyFault;
  readonly usage: Usage;
}

export interface StepCall {
  readonly id: string;
  readonly providerId?: string;
  readonly tool: string;
  readonly input: JsonObject;
  /** The calls and waits that the tool's own code made, each with its observation once it has one. */
  readonly children?: readonly (StepCall & { readonly observation?: Observation })[];
}

const UNFINISHED: Reason = { code: "paused", message: "The run was put down before its end. Resume it to carry on." };

export function resultOf(run: RunState, steps: readonly StepState[]): RunResult<unknown> {
  const { status, reason, output, fallback, masked, wakeAt, nextRunId } = run.ending ?? {
    status: "stopped",
    reason: UNFINISHED,
  };
  return {
    runId: run.runId,
    threadId: run.threadId,
    status,
    ...(reason && { reason }),
    ...(output !== undefined && { output }),
    ...(fallback && { fallback }),
    ...(masked && { masked }),
    ...(run.cutOff && { cutOff: run.cutOff }),
    steps: steps.map(stepOf),
    usage: usageOf(run),
    pending: pendingIn(run.step?.calls ?? []),
    ...(wakeAt !== undefined && { wakeAt }),
    ...(nextRunId && { nextRunId }),
    warnings: run.warnings,
  };
}

function stepOf({ number, model, protocol, text, reasoning, calls, repairs, fault, usage }: StepState): Step {
  return {
    number,
    model,
    protocol,
    thought: text,
    ...(reasoning && { reasoning }),
    calls: calls.map(callOf),
    observations: calls.flatMap(({ call, result }) => (result ? [{ callId: call.id, ...result.observation }] : [])),
    repairs,
    ...(fault && { fault }),
    usage,
  };
}

function callOf({ call: { id, providerId }, tool, input, children }: CallState): StepCall {
  if (children.length === 0) return { id, providerId, tool, input };
  const observed = children.map((child) => ({ ...callOf(child), observation: child.result?.observation }));
  return { id, providerId, tool, input, children: observed };
}
