import { DEFAULT_USER, type LinkedMemory, type RunSummary, type Store } from "../core/index.ts";
import type { Tombstones } from "./tombstones.ts";

/** A run recalls its memories before its first step. */
const OPENING_EVENTS = 16;

/**
 * The same store, but its deletions also remove what memories derived from the threads. A memory that is out of this
 * process's reach hears of it through a tombstone, before that user's next run.
 */
export function withLinkedMemories(store: Store, tombstones?: Tombstones): Store {
  const linked = new Set<LinkedMemory>();
  const dropClosed = (): void => {
    for (const memory of linked) if (memory.closed) linked.delete(memory);
  };

  /** False when no linked memory had anything from these threads. */
  const forget = async (userId: string, threadIds: readonly string[]): Promise<boolean> => {
    dropClosed();
    let found = false;
    for (const memory of linked) found = (await memory.forgetThreads(userId, threadIds)) || found;
    return found;
  };

  return {
    ...store,
    linkMemory(memory) {
      if (!linked.has(memory)) dropClosed();
      linked.add(memory);
    },
    async catchUpMemories(userId) {
      const threadIds = (await tombstones?.list(userId)) ?? [];
      if (threadIds.length === 0) return;
      await forget(userId, threadIds);
      await Promise.all(threadIds.map((threadId) => tombstones?.remove(userId, threadId)));
    },
    // Memories go before the threads, so that a failure can be mended by deleting again, and once more after them, for
    // a run that ended in between.
    async deleteThread(threadId) {
      const runs = await store.listRuns({ threadId, limit: Infinity });
      const users = new Set(runs.map(({ userId = DEFAULT_USER }) => userId));
      for (const userId of users) {
        const found = await forget(userId, [threadId]);
        if (!found && tombstones && (await usedMemory(store, runs))) await tombstones.add(userId, threadId);
      }
      await store.deleteThread(threadId);
      for (const userId of users) await forget(userId, [threadId]);
    },
    async deleteUser(userId) {
      const runs = linked.size > 0 ? await store.listRuns({ userId, limit: Infinity }) : [];
      const threadIds = [...new Set(runs.map(({ threadId }) => threadId))];
      await forget(userId, threadIds);
      // Not even a tombstone may name the user from now on.
      await tombstones?.remove(userId);
      await store.deleteUser(userId);
      await forget(userId, threadIds);
    },
  };
}

async function usedMemory(store: Store, runs: readonly RunSummary[]): Promise<boolean> {
  for (const { runId, status } of runs) {
    const opening = status === "completed" ? await store.readRun(runId, { limit: OPENING_EVENTS }) : [];
    if (opening.some(({ type }) => type === "memory.recalled")) return true;
  }
  return false;
}
