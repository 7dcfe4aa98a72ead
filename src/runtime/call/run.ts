import {
  type CallState,
  failure,
  isRepeatable,
  messageOf,
  type NewEvent,
  type Tool,
  type ToolOutcome,
  unknownOutcome,
} from "../../core/index.ts";
import { type Execution, rehearsalOf } from "../../tools/execute.ts";
import { redactText, type Session } from "../session.ts";
import { shownOf } from "./approve.ts";
import { childRunId, delegate, isDelegating } from "./delegation.ts";
import { takeHeadStart } from "./early-start.ts";
import { executeCall, prepareInput, toolOf } from "./execute.ts";
import { takeLateResult } from "./late-result.ts";
import { screenResult } from "./result.ts";

const DRY_RUN_HINT = "This is a dry run: nothing was written. Go on as if it had been, and say so in your answer.";

export async function runCall(
  session: Session,
  { call, rehearse }: { readonly call: CallState; readonly rehearse: boolean },
  signal: AbortSignal,
): Promise<NewEvent[]> {
  const { journal } = session;
  const callId = call.call.id;
  const real = toolOf(session, call);
  const tool = rehearse ? rehearsalOf(real) : real;
  const delegating = isDelegating(tool);
  const writes = tool.spec.effect === "write" && !rehearse && !delegating;
  const headStart = takeHeadStart(session, callId, signal);
  const repeatable = !writes || isRepeatable(tool.spec);
  const child = delegating ? childRunId(journal.thread.run.runId, callId) : undefined;
  journal.record({ type: "tool.started", callId, repeatable, childRunId: child }, { sync: writes });
  const prepared = await prepareInput(session, real, call.input);
  // The barrier: a full disk or a lost claim rejects here, before the tool can do anything.
  await journal.flush();
  if (delegating) return delegate(session, tool, call, signal);

  const { name } = tool.spec;
  if (!prepared.ok)
    return [await finished(session, call, { observation: failure(name, "invalid_input", prepared.problem) })];
  const early = await headStart;
  if (!early && signal.aborted) {
    const observation = failure(name, "not_run", `${name} did not run, because ${messageOf(signal.reason)}.`);
    return [await finished(session, call, { observation })];
  }
  const onRetry = async (error: string, retryInMs: number): Promise<void> => {
    journal.record({ type: "tool.retried", callId, error: await redactText(session, error), retryInMs });
    await journal.flush();
  };
  const execution = early ?? (await executeCall(session, call, tool, prepared.value, signal, onRetry));
  if (writes) return [await endWrite(session, call, tool, execution, signal)];
  const outcome = outcomeOf(tool, execution, signal);
  return [await (rehearse ? endRehearsal(session, call, outcome) : end(session, call, tool, outcome, signal))];
}

/** A write fails plainly only when it is known not to have happened. */
async function endWrite(
  session: Session,
  call: CallState,
  tool: Tool,
  execution: Execution,
  signal: AbortSignal,
): Promise<NewEvent> {
  const lost = async (why: string): Promise<NewEvent> => ({
    type: "outcome.lost",
    callId: call.call.id,
    why,
    ...(await shownOf(session, call, { why })),
  });
  if (execution.end !== "returned") {
    void takeLateResult(session, call, execution.late);
    if (execution.end === "timeout") return lost(`${timeoutOf(tool)} It may still have taken effect.`);
    return finished(session, call, { observation: unknownOutcome(tool.spec.name, messageOf(signal.reason)) });
  }
  const { outcome, inDoubt } = execution;
  const { observation } = outcome;
  // A write whose result was unusable did happen, and must not happen again by way of its fallback.
  if (observation.ok || (observation.code === "invalid_output" && !inDoubt)) return finished(session, call, outcome);
  // An idempotent write is repeated unasked after a crash, and failing now says nothing about the time before.
  const isRepeat = isRepeatable(tool.spec) && call.startedAt !== undefined;
  if (inDoubt || isRepeat) return lost(await redactText(session, observation.error));
  return end(session, call, tool, outcome, signal);
}

async function endRehearsal(session: Session, call: CallState, outcome: ToolOutcome): Promise<NewEvent> {
  const observation = outcome.observation.ok ? { ...outcome.observation, hint: DRY_RUN_HINT } : outcome.observation;
  return { ...(await finished(session, call, { ...outcome, observation })), rehearsed: true };
}

/** A failure passes to the tool's fallback, if it has one. */
async function end(
  session: Session,
  call: CallState,
  { fallback }: Tool,
  outcome: ToolOutcome,
  signal: AbortSignal,
): Promise<NewEvent> {
  const { observation } = outcome;
  if (observation.ok || !fallback || signal.aborted) return finished(session, call, outcome);
  const error = await redactText(session, observation.error);
  return { type: "tool.replaced", callId: call.call.id, tool: fallback.spec.name, error };
}

async function finished(session: Session, call: CallState, outcome: ToolOutcome): Promise<NewEvent<"tool.finished">> {
  return { type: "tool.finished", ...(await screenResult(session, call, outcome)) };
}

function outcomeOf(tool: Tool, execution: Execution, signal: AbortSignal): ToolOutcome {
  const { name } = tool.spec;
  if (execution.end === "returned") return execution.outcome;
  if (execution.end === "timeout") return { observation: failure(name, "timeout", timeoutOf(tool)) };
  return { observation: failure(name, "cancelled", `${name} was stopped, because ${messageOf(signal.reason)}.`) };
}

function timeoutOf({ spec, timeoutMs }: Tool): string {
  return `${spec.name} timed out after ${timeoutMs / 1000} s.`;
}
