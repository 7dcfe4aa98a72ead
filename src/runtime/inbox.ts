import { type InboxMessage, isOver, pendingOf } from "../core/index.ts";
import { decisionEvent } from "./decisions.ts";
import { screenParts } from "./input.ts";
import type { Session } from "./session.ts";

/** Turns a message from outside into an event. A message about something that is past is dropped. */
export async function receive(session: Session, message: InboxMessage): Promise<void> {
  const { journal } = session;
  const decided = message.type === "decision" ? await decisionEvent(session, message) : undefined;
  const said = message.type === "message" ? await screenParts(session, message.input) : undefined;
  const { run, messageIds } = journal.thread;
  const current = message.type === "message" || (message.runId === run.runId && !isOver(run));
  // Rejecting leaves the message for the next driver.
  if (journal.closed || (current && run.ending)) throw new Error("This driver has let go of the run.");
  if (message.type === "late_result") journal.record({ type: "tool.reported", ...message.result });
  else if (message.type === "message" && said) {
    const { id, by } = message;
    if (!messageIds.includes(id)) journal.record({ type: "message.received", id, input: said, by });
  } else if (current && message.type === "retry") session.retryNow?.();
  else if (current && message.type === "cancel") journal.record({ type: "run.interrupted", cause: "cancelled" });
  else if (current && message.type === "decision" && decided) {
    const isAsked = pendingOf(run).some(({ id, request }) => id === message.callId && request === message.request);
    if (isAsked) journal.record(decided);
  }
  await journal.flush();
}
