import {
  type CallState,
  failure,
  isRepeatable,
  messageOf,
  type NewEvent,
  type Tool,
  type ToolOutcome,
  unknownOutcome,
} from "../core/index.ts";
import { type Attempt, type Execution, execute, rehearsalOf } from "../tools/execute.ts";
import { prepareInput, toolContext, toolOf } from "./check-call.ts";
import { childRunId, delegate, isDelegating } from "./delegation.ts";
import { takeHeadStart } from "./head-start.ts";
import { reportLate } from "./inbox.ts";
import { screenResult } from "./screen-result.ts";
import { redactText, type Session } from "./session.ts";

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

  const finished = async (outcome: ToolOutcome): Promise<NewEvent[]> => [
    { type: "tool.finished", ...(await screenResult(session, call, outcome)), ...(rehearse && { rehearsed: true }) },
  ];
  const { name } = tool.spec;
  if (!prepared.ok) return finished({ observation: failure(name, "invalid_input", prepared.problem) });
  const onRetry = async (error: string, retryInMs: number): Promise<void> => {
    journal.record({ type: "tool.retried", callId, error: await redactText(session, error), retryInMs });
    await journal.flush();
  };
  const early = await headStart;
  if (!early && signal.aborted) {
    return finished({
      observation: failure(name, "not_run", `${name} did not run, because ${messageOf(signal.reason)}.`),
    });
  }
  const execution = early ?? (await execute(tool, prepared.value, toolContext(session, call, signal), onRetry));

  if (writes && execution.end !== "returned") {
    void journalLateResult(session, call, execution.late);
    if (execution.end === "aborted") return finished({ observation: unknownOutcome(name, messageOf(signal.reason)) });
    return [{ type: "outcome.lost", callId, why: `${timeoutOf(tool)} It may still have taken effect.` }];
  }
  const outcome = outcomeOf(tool, execution, signal);
  const { observation } = outcome;
  if (observation.ok)
    return finished(rehearse ? { ...outcome, observation: { ...observation, hint: DRY_RUN_HINT } } : outcome);
  // An idempotent write is repeated unasked after a crash, and failing now says nothing about the time before.
  const repeatFailed = repeatable && call.startedAt !== undefined && observation.code === "failed";
  if (writes && execution.end === "returned" && (execution.inDoubt || repeatFailed)) {
    return [{ type: "outcome.lost", callId, why: await redactText(session, observation.error) }];
  }
  // A write whose result was unusable did happen, and must not happen again by another road.
  if (!tool.fallback || signal.aborted || (writes && observation.code === "invalid_output")) return finished(outcome);
  return [
    {
      type: "tool.replaced",
      callId,
      tool: tool.fallback.spec.name,
      error: await redactText(session, observation.error),
    },
  ];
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

/** Only a result settles the matter. A late throw may be no more than the tool noticing our own abort. */
async function journalLateResult(session: Session, call: CallState, late: Promise<Attempt>): Promise<void> {
  const ofRun = session.journal.thread.run.runId;
  const { outcome } = await late;
  if (!outcome.observation.ok && outcome.observation.code === "failed") return;
  try {
    // A tool that returns on abort gets here before the call is marked as given up.
    await new Promise(setImmediate);
    await reportLate(session.store, session.journal, { ...(await screenResult(session, call, outcome)), ofRun });
  } catch (error) {
    process.emitWarning(`The late result of ${call.tool} in run ${ofRun} could not be journalled: ${messageOf(error)}`);
  }
}
