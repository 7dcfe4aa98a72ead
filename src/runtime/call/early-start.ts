import {
  type CallState,
  mayStartEarly,
  mayWrite,
  type RawCall,
  type ReadCall,
  requestedCall,
  sameJson,
  specOf,
  type ToolDefinition,
} from "../../core/index.ts";
import { readCall } from "../../protocols/index.ts";
import type { EarlyStart, Session } from "../session.ts";
import type { Execution } from "./attempt.ts";
import { verdictOn } from "./check.ts";
import { executeCall, prepareInput, toolOf } from "./execute.ts";

/** Takes the calls of one reply as they complete, in order. */
export function earlyStarter(session: Session, tools: readonly ToolDefinition[]): (raw: RawCall) => void {
  let position = 0;
  let isBehindWrite = false;
  return (raw) => {
    const { thread } = session.journal;
    const { runId, asking, limits, interrupt } = thread.run;
    if (!asking || interrupt || ++position > limits.callsPerStep || session.pause?.aborted) return;
    const call = requestedCall(
      { runId, seq: thread.seq, taint: thread.taint },
      `${asking.number}.${position}`,
      readCall(raw, tools).call,
    );
    isBehindWrite ||= mayWrite(specOf(thread, call.tool));
    // The finished reply will have no provider's key in it, and no tool may be given one meanwhile.
    if (isBehindWrite || !mayStartEarly(thread, call) || session.redactor.scrubJson(call.input) !== call.input) return;
    const controller = new AbortController();
    const verdict = verdictOn(session, call);
    let adopt = (): void => {};
    const adopted = new Promise<void>((resolve) => {
      adopt = resolve;
    });
    // Only progress and children must wait for the store. A plain read shares its commit with the next request.
    let stored: Promise<void> | undefined;
    const confirmed = (): Promise<void> => {
      stored ??= adopted.then(() => session.journal.flush());
      return stored;
    };
    const execution = verdict.then((checked) =>
      runEarly(session, { ...call, verdict: checked }, controller.signal, confirmed),
    );
    // Nobody awaits an early start that is dropped.
    execution.catch(() => {});
    const confirm = (): Promise<Execution | undefined> => {
      adopt();
      return execution.finally(() => stored);
    };
    session.earlyStarts.set(call.call.id, { call, verdict, controller, confirm });
  };
}

async function runEarly(
  session: Session,
  call: CallState,
  signal: AbortSignal,
  confirmed: () => Promise<void>,
): Promise<Execution | undefined> {
  const tool = toolOf(session, call);
  const { thread } = session.journal;
  // Retries are journalled, and the journal does not know this call yet.
  if (!call.verdict?.ok || tool.retry || !mayStartEarly(thread, call)) return undefined;
  const prepared = await prepareInput(session, { ...call, input: call.verdict.input ?? call.input });
  if (!prepared.ok || signal.aborted) return undefined;
  return executeCall(session, call, prepared.value, signal, { confirmed });
}

/** Aborts every early start but those that the finished reply confirms. */
export function dropEarlyStarts({ earlyStarts, journal }: Session, confirmed: readonly ReadCall[] = []): void {
  if (earlyStarts.size === 0) return;
  // The finished reply may have a write that did not show as it streamed.
  const write = confirmed.findIndex(({ tool }) => mayWrite(specOf(journal.thread, tool)));
  const beforeWrites = write < 0 ? confirmed : confirmed.slice(0, write);
  for (const [id, { call, controller }] of earlyStarts) {
    const [step, position = 0] = id.split(".").map(Number);
    const final = step === journal.thread.run.asking?.number ? beforeWrites[position - 1] : undefined;
    if (final && !final.problem && final.tool === call.tool && sameJson(final.input, call.input)) continue;
    controller.abort(new Error("the model's reply did not keep this call"));
    earlyStarts.delete(id);
  }
}

/** The execution that this call already has under way, if any. From here on `signal` aborts it. */
export function takeEarlyStart({ earlyStarts }: Session, callId: string, signal: AbortSignal): EarlyStart | undefined {
  const earlyStart = earlyStarts.get(callId);
  if (!earlyStart) return undefined;
  earlyStarts.delete(callId);
  signal.addEventListener("abort", () => earlyStart.controller.abort(signal.reason));
  return earlyStart;
}
