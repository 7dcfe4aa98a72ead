import { append } from "./chain.ts";
import type { JournalEvent } from "./events.ts";
import { hashJson } from "./json.ts";
import { addTaint, sourceOfPart } from "./policy/taint.ts";
import type { ThreadState } from "./state.ts";

const MESSAGE_IDS_KEPT = 64;
/** A server's ids start with a digest of the caller's key, which is this long. */
const KEY_LENGTH = 16;

export function takeMessage<Thread extends ThreadState>(
  thread: Thread,
  { id, input }: JournalEvent<"message.received">,
): Thread {
  const ids = [...thread.messageIds, id];
  return {
    ...thread,
    inbox: [...thread.inbox, ...input],
    messageIds: ids.slice(-MESSAGE_IDS_KEPT),
    earlierMessages: thread.earlierMessages + ids.slice(0, -MESSAGE_IDS_KEPT).map(markOf).join(""),
  };
}

/** False only when no message of the thread has an id that starts so. */
export function mayHaveMessage({ messageIds, earlierMessages }: ThreadState, idPrefix: string): boolean {
  if (messageIds.some((id) => id.startsWith(idPrefix))) return true;
  return earlierMessages.includes(idPrefix.length < KEY_LENGTH ? " " : markOf(idPrefix));
}

function markOf(id: string): string {
  return `${(hashJson(id.slice(0, KEY_LENGTH)) % 2 ** 30).toString(36)} `;
}

/** Moves the waiting words into the history. Only between steps, or they would part a call from its result. */
export function joinInbox<Thread extends ThreadState>(thread: Thread, runId: string): Thread {
  const { inbox: parts, history, seq } = thread;
  if (parts.length === 0) return thread;
  const taint = parts.map((part) => sourceOfPart(part, runId)).reduce(addTaint, thread.taint);
  return { ...thread, inbox: [], history: append(history, { role: "user", parts, seq }), taint };
}
