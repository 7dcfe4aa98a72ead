import { type InboxMessage, isOver, isStoreError, type LateResult, pendingOf, type Store } from "../core/index.ts";
import { type Journal, withJournal } from "./journal.ts";

/** Turns a message from outside into an event. A message about something that is past is dropped. */
export async function receive(journal: Journal, message: InboxMessage): Promise<void> {
  const { run } = journal.thread;
  const current = message.runId === run.runId && !isOver(run);
  // Rejecting leaves the message for the next driver.
  if (journal.closed || (current && run.ending)) throw new Error("This driver has let go of the run.");
  if (message.type === "late_result") journal.record({ type: "tool.reported", ...message.result });
  else if (current && message.type === "cancel") journal.record({ type: "run.interrupted", cause: "cancelled" });
  else if (current && message.type === "decision") {
    const { callId, request, decision, by } = message;
    const asked = pendingOf(run).some((each) => each.id === callId && each.request === request);
    if (asked) journal.record({ type: "decision.made", callId, decision, by });
  }
  await journal.flush();
}

/** Journals the result of a write that the run had stopped waiting for, whoever holds the thread by now. */
export async function reportLate(store: Store, journal: Journal, result: LateResult): Promise<void> {
  const report = async (into: Journal): Promise<void> => {
    if (into.state.run) into.record({ type: "tool.reported", ...result });
    await into.flush();
  };
  if (!journal.closed) return report(journal);
  await withJournal(store, journal.threadId, {}, report).catch(() =>
    store.send(journal.threadId, { type: "late_result", runId: result.ofRun, result }),
  );
}

export function isBusy(error: unknown): boolean {
  return isStoreError(error) && (error.code === "thread_busy" || error.code === "claim_lost");
}
