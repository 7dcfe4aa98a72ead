import { setTimeout as sleep } from "node:timers/promises";
import type { InboxMessage, Store } from "../core/index.ts";
import { isBusy } from "./inbox.ts";
import { type Journal, type Listener, withJournal } from "./journal.ts";

const POLL_MS = 40;
const PATIENCE_MS = 10_000;

export interface Errand {
  /** What to do when nobody drives the thread. */
  readonly inPerson: (journal: Journal) => Promise<void>;
  /** What to tell the driver when somebody does. */
  readonly messages: readonly InboxMessage[];
  readonly isDone: () => Promise<boolean>;
  readonly listener?: Listener;
}

/**
 * Reaches a thread whether or not it is being driven. A driver may let go just before it reads its inbox,
 * so this keeps trying both ways. If the driver is stuck, the messages wait there for it or its successor.
 */
export async function reach(
  store: Store,
  threadId: string,
  { inPerson, messages, isDone, listener }: Errand,
): Promise<void> {
  for (let waitedMs = 0; waitedMs < PATIENCE_MS; waitedMs += POLL_MS) {
    try {
      return await withJournal(store, threadId, { listeners: [listener] }, inPerson);
    } catch (error) {
      if (!isBusy(error)) throw error;
    }
    if (waitedMs === 0) for (const message of messages) await store.send(threadId, message);
    await sleep(POLL_MS);
    if (await isDone()) return;
  }
}
