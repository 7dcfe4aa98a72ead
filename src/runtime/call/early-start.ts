import {
  type CallState,
  mayStartEarly,
  type RawCall,
  type ReadCall,
  requestedCall,
  sameJson,
  type ToolDefinition,
  type Verdict,
} from "../../core/index.ts";
import { readCall } from "../../protocols/index.ts";
import type { Execution } from "../../tools/execute.ts";
import type { Session } from "../session.ts";
import { verdictOn } from "./check.ts";
import { executeCall, prepareInput, toolOf } from "./execute.ts";

/** A read that began while the model was still writing. It counts only if the finished reply holds the same call. */
export interface HeadStart {
  readonly call: CallState;
  readonly verdict: Promise<Verdict>;
  /** Undefined when the verdict kept it from running. */
  readonly execution: Promise<Execution | undefined>;
  readonly controller: AbortController;
}

/** Takes the calls of one reply as they complete, in order. */
export function headStarter(session: Session, tools: readonly ToolDefinition[]): (raw: RawCall) => void {
  let position = 0;
  return (raw) => {
    const { thread } = session.journal;
    const { runId, asking, limits, interrupt } = thread.run;
    if (!asking || interrupt || ++position > limits.callsPerStep || session.pause?.aborted) return;
    const call = requestedCall(runId, `${asking.number}.${position}`, readCall(raw, tools).call);
    // The finished reply will have no provider's key in it, and no tool may be given one meanwhile.
    if (!mayStartEarly(thread, call) || session.redactor.scrubJson(call.input) !== call.input) return;
    const controller = new AbortController();
    const verdict = verdictOn(session, call);
    const execution = verdict.then((checked) => runEarly(session, { ...call, verdict: checked }, controller.signal));
    // Nobody awaits a head start that is dropped.
    execution.catch(() => {});
    session.headStarts.set(call.call.id, { call, verdict, execution, controller });
  };
}

async function runEarly(session: Session, call: CallState, signal: AbortSignal): Promise<Execution | undefined> {
  const tool = toolOf(session, call);
  const { thread } = session.journal;
  // Retries are journalled, and the journal does not know this call yet.
  if (!call.verdict?.ok || tool.retry || !mayStartEarly(thread, call)) return undefined;
  const prepared = await prepareInput(session, tool, call.verdict.input ?? call.input);
  if (!prepared.ok || signal.aborted) return undefined;
  return executeCall(session, call, tool, prepared.value, signal);
}

/** Aborts every head start but those that the finished reply confirms. */
export function dropHeadStarts({ headStarts, journal }: Session, confirmed: readonly ReadCall[] = []): void {
  for (const [id, { call, controller }] of headStarts) {
    const final = confirmed.find((_, index) => id === `${journal.thread.run.asking?.number}.${index + 1}`);
    if (final && !final.problem && final.tool === call.tool && sameJson(final.input, call.input)) continue;
    controller.abort(new Error("the model's reply did not keep this call"));
    headStarts.delete(id);
  }
}

/** The execution that this call already has under way, if any. From here on `signal` aborts it. */
export function takeHeadStart(
  { headStarts }: Session,
  callId: string,
  signal: AbortSignal,
): HeadStart["execution"] | undefined {
  const headStart = headStarts.get(callId);
  if (!headStart) return undefined;
  headStarts.delete(callId);
  signal.addEventListener("abort", () => headStart.controller.abort(signal.reason));
  return headStart.execution;
}
