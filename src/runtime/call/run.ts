import {
  type CallState,
  cannotGoOn,
  type Doubt,
  type EffectOf,
  failure,
  findCall,
  hasWaited,
  isHalfDone,
  isRepeatable,
  messageOf,
  type NewEvent,
  stopped,
  type Tool,
  type ToolOutcome,
  unknownOutcome,
  withChildren,
  writesIn,
} from "../../core/index.ts";
import { redactText, type Session } from "../session.ts";
import { shownOf } from "./approve.ts";
import type { Execution, Unfinished } from "./attempt.ts";
import { childRunId, delegate, isSubagent, type Report } from "./delegation.ts";
import { takeEarlyStart } from "./early-start.ts";
import { executeCall, executePreview, prepareInput, toolOf } from "./execute.ts";
import { takeLateResult } from "./late-result.ts";
import { screenResult, screenStack } from "./result.ts";
import { waitOutside } from "./wait.ts";

const DRY_RUN_HINT = "This is a dry run: nothing was written. Go on as if it had been, and say so in your answer.";

type Ended = Exclude<Execution, Unfinished>;

/** Starts a checked and approved call, and gives the event that finishes or suspends it. */
export async function runCall(
  session: Session,
  { call, dryRun }: EffectOf<"runCall">,
  signal: AbortSignal,
): Promise<NewEvent[]> {
  const { journal } = session;
  const callId = call.call.id;
  const tool = call.kind ? undefined : toolOf(session, call);
  if (!tool || !(tool.run || dryRun || isSubagent(tool))) return [await waitOutside(session, call)];

  const { name, effect } = tool.spec;
  const writes = effect === "write" && !dryRun;
  const repeatable = !writes || isRepeatable(tool.spec);
  const child = isSubagent(tool) ? childRunId(journal.thread.run.runId, callId) : undefined;
  journal.record({ type: "tool.started", callId, repeatable, childRunId: child }, { sync: writes });
  const earlyStart = takeEarlyStart(session, callId, signal);
  const prepared = await prepareInput(session, call);
  const early = await earlyStart?.confirm();
  // The barrier: a full disk or a lost claim rejects here, before the tool can do anything.
  if (!early) await journal.flush();
  if (isSubagent(tool)) {
    const ended = await delegate(session, tool, call, signal);
    return ["outcome" in ended ? await finished(session, call, ended.outcome, ended.report) : ended];
  }

  if (!prepared.ok && isHalfDone(call))
    return [cannotGoOn(call, "invalid_input", await redactText(session, prepared.problem))];
  // Code that has children is run even then, because that is where they are given up.
  if (!prepared.ok || (!early && signal.aborted && call.children.length === 0)) {
    const observation = prepared.ok
      ? failure(name, "not_run", `${name} did not run, because ${messageOf(signal.reason)}.`)
      : failure(name, "invalid_input", prepared.problem);
    return [await finished(session, call, { observation })];
  }
  if (dryRun)
    return [await endDryRun(session, call, await executePreview(session, call, prepared.value, signal), signal)];
  const onRetry = async (error: string, retryInMs: number): Promise<void> => {
    journal.record({ type: "tool.retried", callId, error: await redactText(session, error), retryInMs });
    await journal.flush();
  };
  const execution = early ?? (await executeCall(session, call, prepared.value, signal, { onRetry }));
  if (execution.end === "suspended") return [{ type: "tool.suspended", callId }];
  if (execution.end === "diverged") {
    const why = `${name} ran again and took another path, as after a change to its code. ${execution.why}`;
    return [{ type: "tool.diverged", callId, why: await redactText(session, why), facts: execution.facts }];
  }
  if (writes) return [await endWrite(session, call, execution, signal)];
  return [await finishedOrReplaced(session, call, outcomeOf(tool, execution, signal), signal)];
}

/** A write fails plainly only when it is known not to have happened. */
async function endWrite(session: Session, call: CallState, execution: Ended, signal: AbortSignal): Promise<NewEvent> {
  const tool = toolOf(session, call);
  const lost = async (code: Doubt["code"], why: string, stack?: string): Promise<NewEvent> => ({
    type: "outcome.lost",
    ...{ callId: call.call.id, code, why, stack },
    ...(await shownOf(session, call, { why })),
  });
  if (execution.end !== "returned") {
    void takeLateResult(session, call, execution.late);
    if (execution.end === "timeout") return lost("timeout", `${timeoutOf(tool)} It may still have taken effect.`);
    return finished(session, call, { observation: unknownOutcome(tool.spec.name, messageOf(signal.reason)) });
  }
  const { outcome, inDoubt } = execution;
  const { observation } = outcome;
  // A write whose result was unusable did happen, and must not happen again by way of its fallback.
  if (observation.ok || (observation.code === "invalid_output" && !inDoubt)) return finished(session, call, outcome);
  const waited = hasWaited(latest(session, call));
  // An idempotent write is repeated unasked after a crash, and failing now says nothing about the time before.
  const isRepeat = isRepeatable(tool.spec) && call.startedAt !== undefined && !waited;
  if (inDoubt || isRepeat)
    return lost("error", await redactText(session, observation.error), await screenStack(session, outcome));
  if (!waited) return finishedOrReplaced(session, call, outcome, signal);
  const hint = [observation.hint, "It may have done part of its work. Check before you repeat it."].join(" ").trim();
  return finished(session, call, { ...outcome, observation: { ...observation, hint } });
}

async function endDryRun(
  session: Session,
  call: CallState,
  preview: Execution,
  signal: AbortSignal,
): Promise<NewEvent> {
  const outcome = outcomeOf(toolOf(session, call), preview as Ended, signal);
  const observation = outcome.observation.ok ? { ...outcome.observation, hint: DRY_RUN_HINT } : outcome.observation;
  return { ...(await finished(session, call, { ...outcome, observation })), rehearsed: true };
}

/** A failure passes to the tool's fallback, unless that would do again what its children have done. */
async function finishedOrReplaced(
  session: Session,
  call: CallState,
  outcome: ToolOutcome,
  signal: AbortSignal,
): Promise<NewEvent> {
  const { fallback } = toolOf(session, call);
  const { observation } = outcome;
  if (observation.ok || !fallback || signal.aborted) return finished(session, call, outcome);
  if (writesIn(session.journal.thread, latest(session, call).children).length > 0)
    return finished(session, call, outcome);
  const error = await redactText(session, observation.error);
  return {
    type: "tool.replaced",
    callId: call.call.id,
    tool: fallback.spec.name,
    error,
    stack: await screenStack(session, outcome),
  };
}

async function finished(
  session: Session,
  call: CallState,
  outcome: ToolOutcome,
  report?: Report,
): Promise<NewEvent<"tool.finished">> {
  const now = latest(session, call);
  const reported = report && now.subagent ? { ...now, subagent: { ...now.subagent, ...report } } : now;
  const whole = withChildren(session.journal.thread, reported, outcome);
  return { type: "tool.finished", ...(await screenResult(session, call, whole)), ...report };
}

/** The call with the children that it has made since it started. */
function latest({ journal }: Session, call: CallState): CallState {
  return findCall(journal.thread.run, call.call.id) ?? call;
}

function outcomeOf(tool: Tool, execution: Ended, signal: AbortSignal): ToolOutcome {
  const { name } = tool.spec;
  if (execution.end === "returned") return execution.outcome;
  if (execution.end === "timeout") return { observation: failure(name, "timeout", timeoutOf(tool)) };
  return { observation: stopped(name, messageOf(signal.reason)) };
}

function timeoutOf({ spec, timeoutMs }: Tool): string {
  return `${spec.name} timed out after ${timeoutMs / 1000} s.`;
}
