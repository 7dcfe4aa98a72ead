import { type InboxMessage, isOver, isStoreError, pendingOf } from "../core/index.ts";
import type { Journal } from "./journal.ts";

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

export function isBusy(error: unknown): boolean {
  return isStoreError(error) && (error.code === "thread_busy" || error.code === "claim_lost");
}
