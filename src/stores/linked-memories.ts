import {
  DEFAULT_USER,
  type DeleteOptions,
  type EraseOptions,
  type LinkedMemory,
  type RunSummary,
  type Store,
} from "../core/index.ts";
import type { Tombstones } from "./tombstones.ts";

/** A run recalls its memories before its first step. */
const OPENING_EVENTS = 16;
const LATER: DeleteOptions = { eraseLater: true };

/**
 * The same store, but its deletions also remove sub-agents' threads and what memories derived from them all, and then erase.
 * A memory that is out of this process's reach hears of it through a tombstone, before that user's next run.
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
    for (const memory of linked) found = (await memory.forgetThreads(userId, threadIds, LATER)) || found;
    return found;
  };

  const eraseMemories = async (): Promise<void> => {
    dropClosed();
    for (const memory of linked) await memory.erase?.();
  };

  /** The last thing that a deletion does, since another program can make it fail. */
  const erase = async (options?: EraseOptions): Promise<void> => {
    try {
      await store.erase?.(options);
    } finally {
      await eraseMemories();
    }
  };

  // Memories go before the thread, so that a failure can be mended by deleting again, and once more after it, for
  // a run that ended in between.
  const deleteOne = async (threadId: string, runs: readonly RunSummary[]): Promise<void> => {
    const users = new Set(runs.map(({ userId = DEFAULT_USER }) => userId));
    for (const userId of users) {
      const found = await forget(userId, [threadId]);
      if (!found && tombstones && (await usedMemory(store, runs))) await tombstones.add(userId, threadId);
    }
    await store.deleteThread(threadId);
    for (const userId of users) await forget(userId, [threadId]);
  };

  async function deleteThread(threadId: string, options?: DeleteOptions): Promise<void> {
    // Sub-agents' first, so that a deletion that is cut short leaves none without its parent.
    for (const [id, runs] of [...(await familyOf(store, threadId))].reverse()) await deleteOne(id, runs);
    if (!options?.eraseLater) await erase();
  }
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
      await eraseMemories();
      await Promise.all(threadIds.map((threadId) => tombstones?.remove(userId, threadId)));
    },
    deleteThread,
    async deleteUser(userId, options) {
      // Others' forks of their runs hold their words too.
      for (const fork of await store.listRuns({ firstUserId: userId, limit: Infinity }))
        await deleteThread(fork.threadId, LATER);
      const runs = linked.size > 0 ? await store.listRuns({ userId, limit: Infinity }) : [];
      const threadIds = [...new Set(runs.map(({ threadId }) => threadId))];
      await forget(userId, threadIds);
      // Not even a tombstone may name the user from now on.
      await tombstones?.remove(userId);
      await store.deleteUser(userId);
      await forget(userId, threadIds);
      if (!options?.eraseLater) await erase();
    },
    erase,
  };
}

/** The runs of a thread, and of its sub-agents' threads at any depth. */
async function familyOf(store: Store, root: string): Promise<Map<string, RunSummary[]>> {
  const family = new Map<string, RunSummary[]>([[root, []]]);
  // A map's iterator also visits what is added on the way.
  for (const threadId of family.keys()) {
    const runs = await store.listRuns({ threadId, limit: Infinity });
    family.set(threadId, runs);
    for (const { runId } of runs) {
      for (const child of await store.listRuns({ idPrefix: `${runId}-`, limit: Infinity })) {
        if (child.parentRunId === runId && !family.has(child.threadId)) family.set(child.threadId, []);
      }
    }
  }
  return family;
}

async function usedMemory(store: Store, runs: readonly RunSummary[]): Promise<boolean> {
  for (const { runId, status } of runs) {
    const opening = status === "completed" ? await store.readRun(runId, { limit: OPENING_EVENTS }) : [];
    if (opening.some(({ type }) => type === "memory.recalled")) return true;
  }
  return false;
}
