import { setTimeout as sleep } from "node:timers/promises";
import type { InboxMessage, RunSummary, Store } from "../core/index.ts";
import { isBusy, type Journal, type Listener, withJournal } from "./journal.ts";

const POLL_MS = 40;
const PATIENCE_MS = 10_000;

export interface Delivery {
  /** Writes to the journal, when nobody drives the thread. */
  readonly write: (journal: Journal) => Promise<void>;
  /** What to leave in the inbox, when somebody does. */
  readonly messages: readonly InboxMessage[];
  readonly isDone: () => Promise<boolean>;
  readonly listener?: Listener;
}

/**
 * Gets something into a thread's journal whether or not it is being driven. A driver may let go just before it reads its inbox,
 * so this keeps trying both ways. If the driver is stuck, the messages wait there for it or its successor.
 * A run that has ended has no successor, so then this rejects with `thread_busy`.
 */
export async function deliver(
  store: Store,
  { threadId, runId }: Pick<RunSummary, "threadId" | "runId">,
  { write, messages, isDone, listener }: Delivery,
): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  for (let tries = 0; ; tries++) {
    try {
      return await withJournal(store, threadId, { listeners: [listener] }, write);
    } catch (error) {
      if (!isBusy(error)) throw error;
      if (tries > 0 && Date.now() >= deadline) {
        if (messages.length > 0 && (await store.getRun(runId))?.status === "running") return;
        throw error;
      }
    }
    if (tries === 0) for (const message of messages) await store.send(threadId, message);
    await sleep(POLL_MS);
    if (await isDone()) return;
  }
}
