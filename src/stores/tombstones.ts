import { idOf, keyOf, type Tables } from "./queries.ts";

/** Deleted threads whose exchanges may still be in a memory in another database. */
export interface Tombstones {
  add(userId: string, threadId: string): Promise<void>;
  list(userId: string): Promise<string[]>;
  /** Without `threadId`, all of the user's. */
  remove(userId: string, threadId?: string): Promise<void>;
}

export function tombstonesIn({ prefix, read, write }: Tables): Tombstones {
  const table = `${prefix}tombstones`;
  return {
    async add(userId, threadId): Promise<void> {
      await write(`INSERT INTO ${table} VALUES (?, ?) ON CONFLICT DO NOTHING`, [keyOf(userId), keyOf(threadId)]);
    },
    async list(userId): Promise<string[]> {
      const rows = await read<{ name: string }>(`SELECT name FROM ${table} WHERE user_id = ?`, [keyOf(userId)]);
      return rows.map(({ name }) => idOf(name));
    },
    async remove(userId, threadId): Promise<void> {
      const [one, ids] = threadId === undefined ? ["", [userId]] : ["AND name = ?", [userId, threadId]];
      await write(`DELETE FROM ${table} WHERE user_id = ? ${one}`, ids.map(keyOf));
    },
  };
}
