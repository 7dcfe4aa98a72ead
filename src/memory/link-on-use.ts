import type { Memory, Store } from "../core/index.ts";

/** Links a memory that is opened at the first deletion, or at a later one if there is none yet, and closed with the store. */
export function linkOnUse(store: Store, open: () => Promise<Memory | undefined>): Store {
  let opened: Promise<Memory | undefined> = Promise.resolve(undefined);
  store.linkMemory?.({
    async forgetThreads(userId, threadIds, options) {
      opened = opened.then((memory) => memory ?? open(), open);
      return (await opened)?.forgetThreads(userId, threadIds, options) ?? false;
    },
    erase: async () => (await opened)?.erase?.(),
  });
  return {
    ...store,
    async close() {
      await (await opened.catch(() => undefined))?.close();
      await store.close();
    },
  };
}
