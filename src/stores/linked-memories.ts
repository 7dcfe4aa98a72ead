import { DEFAULT_USER, type LinkedMemory, type RunQuery, type Store } from "../core/index.ts";

/** The same store, but its deletions also remove what linked memories derived from the threads. */
export function withLinkedMemories(store: Store): Store {
  const linked = new Set<LinkedMemory>();
  const stillOpen = (): LinkedMemory[] => {
    for (const memory of linked) if (memory.closed) linked.delete(memory);
    return [...linked];
  };
  return {
    ...store,
    linkMemory(memory) {
      if (!linked.has(memory)) stillOpen();
      linked.add(memory);
    },
    deleteThread: (threadId) =>
      deleteWithMemories(store, stillOpen(), { threadId }, () => store.deleteThread(threadId)),
    deleteUser: (userId) => deleteWithMemories(store, stillOpen(), { userId }, () => store.deleteUser(userId)),
  };
}

async function deleteWithMemories(
  store: Store,
  memories: readonly LinkedMemory[],
  query: RunQuery,
  deleteThreads: () => Promise<void>,
): Promise<void> {
  if (memories.length === 0) return deleteThreads();
  const threadsByUser = new Map<string, Set<string>>();
  for (const { userId = DEFAULT_USER, threadId } of await store.listRuns({ ...query, limit: Infinity })) {
    threadsByUser.set(userId, (threadsByUser.get(userId) ?? new Set<string>()).add(threadId));
  }
  const forget = async (): Promise<void> => {
    for (const memory of memories) {
      for (const [userId, threadIds] of threadsByUser) await memory.forgetThreads(userId, [...threadIds]);
    }
  };
  // Before, so that a failure leaves the threads to be deleted again. After, for a run that ended in between.
  await forget();
  await deleteThreads();
  await forget();
}
