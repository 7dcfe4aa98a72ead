import { type CallState, type JournalEvent, type LateResult, messageOf, pendingOf } from "../../core/index.ts";
import { deliver } from "../deliver.ts";
import type { Journal } from "../journal.ts";
import type { Session } from "../session.ts";
import type { Attempt } from "./attempt.ts";
import { screenResult } from "./result.ts";

/** Journals the result of a write that the run had stopped waiting for, and lets the run go on if it now can. */
export async function takeLateResult(session: Session, call: CallState, late: Promise<Attempt>): Promise<void> {
  const ofRun = session.journal.thread.run.runId;
  const { outcome } = await late;
  // Only a result settles the matter. A late throw may be no more than the tool noticing our own abort.
  if (!outcome.observation.ok && outcome.observation.code === "failed") return;
  try {
    // A tool that returns on abort gets here before the call is marked as given up.
    await new Promise(setImmediate);
    await report(session, { ...(await screenResult(session, call, outcome)), ofRun });
  } catch (error) {
    process.emitWarning(`Run ${ofRun} could not go on from the late result of ${call.tool}: ${messageOf(error)}`);
  }
}

/** Reaches the thread whoever holds it by now. */
async function report(session: Session, result: LateResult): Promise<void> {
  const { store, journal, agent, caller, pause } = session;
  const event = { type: "tool.reported", ...result } as const;
  if (!journal.closed && !journal.thread.run.ending) {
    journal.record(event);
    return journal.flush();
  }
  await journal.released;
  const { threadId } = journal;
  const isReport = (each: JournalEvent): boolean =>
    each.type === "tool.reported" && each.callId === result.callId && each.ofRun === result.ofRun;
  let goesOn = false;
  const write = async (into: Journal): Promise<void> => {
    if (!into.state.run) return;
    const awaited = pendingOf(into.thread.run).length;
    into.record(event);
    const { run } = into.thread;
    const settled = pendingOf(run).length < awaited;
    const free = settled && run.ending?.status === "waiting" && pendingOf(run).length === 0;
    // A server hears this, and drives the run in its turn.
    if (free && run.queued) into.record({ type: "run.resumed", queued: true });
    await into.flush();
    goesOn = caller ? settled : free && !run.queued;
  };
  await deliver(
    store,
    { threadId, runId: result.ofRun },
    {
      write,
      messages: [{ type: "late_result", runId: result.ofRun, result }],
      isDone: async () => (await store.readThread(threadId, { after: journal.state.seq })).some(isReport),
      listener: agent.options.onEvent,
    },
  );
  if (!goesOn) return;
  if (caller) {
    const { runId: ofRun } = caller.session.journal.thread.run;
    return report(caller.session, { ...result, callId: `${caller.callId}/${result.callId}`, ofRun });
  }
  if (!pause?.aborted) await session.carryOn();
}
