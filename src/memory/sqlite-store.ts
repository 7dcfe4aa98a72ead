import { resolve } from "node:path";
import type { Memory, Store } from "../core/index.ts";
import { sqliteStore } from "../stores/sqlite/index.ts";
import type { OpenOptions } from "../stores/sqlite/open.ts";
import { linkOnUse } from "./link-on-use.ts";

/**
 * A journal in one SQLite file, which the processes of one machine may share. Creates the file and its folder.
 * Deleting a thread also removes what was derived from it from long-term memory in the same file.
 */
export function sqliteStoreWithMemory(path: string, options?: OpenOptions): Store {
  const store = sqliteStore(path, options);
  if (path === ":memory:") return store;
  const file = resolve(path);
  return linkOnUse(store, async (): Promise<Memory> => (await import("./sqlite.ts")).sqliteMemory(file, options));
}
