import type { Memory, Store } from "../core/index.ts";
import { connectionsOf, postgresStore } from "../stores/postgres/index.ts";
import { linkOnUse } from "./link-on-use.ts";

/**
 * A journal in Postgres, which many machines may share. It connects, and creates its tables, on first use.
 * Deleting a thread also removes what was derived from it from long-term memory in the same database.
 */
export function postgresStoreWithMemory(url: string): Store {
  const store = postgresStore(url);
  return linkOnUse(store, async (): Promise<Memory | undefined> => {
    // Opening a memory would create its tables, which need pgvector.
    const found = await connectionsOf(store)?.pool.query("SELECT FROM glassloop_formats WHERE component = 'memory'");
    return found?.length ? (await import("./postgres.ts")).postgresMemory(url) : undefined;
  });
}
