import { append } from "./chain.ts";
import type { JournalEvent } from "./events.ts";
import { addTaint, sourceOfPart } from "./policy/taint.ts";
import type { ThreadState } from "./state.ts";

export const MESSAGE_IDS_KEPT = 64;

export function takeMessage<Thread extends ThreadState>(
  thread: Thread,
  { id, input }: JournalEvent<"message.received">,
): Thread {
  return {
    ...thread,
    inbox: [...thread.inbox, ...input],
    messageIds: [...thread.messageIds.slice(1 - MESSAGE_IDS_KEPT), id],
  };
}

/** Moves the waiting words into the history. Only between steps, or they would part a call from its result. */
export function joinInbox<Thread extends ThreadState>(thread: Thread, runId: string): Thread {
  const { inbox: parts, history, seq } = thread;
  if (parts.length === 0) return thread;
  const taint = parts.map((part) => sourceOfPart(part, runId)).reduce(addTaint, thread.taint);
  return { ...thread, inbox: [], history: append(history, { role: "user", parts, seq }), taint };
}
