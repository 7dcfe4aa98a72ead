import type { Notice, Notices } from "../core/index.ts";
import { idOf, keyOf, pageSizeOf, type Tables } from "./queries.ts";

interface NoticeRow {
  readonly name: string;
  readonly run_id: string;
  readonly seq: number;
  readonly attempts: number;
  readonly due_at: number;
}

export function noticesIn({ prefix, read, write }: Tables): Notices {
  const notices = `${prefix}notices`;
  const one = `thread = (SELECT id FROM ${prefix}threads WHERE name = ?) AND seq = ?`;
  return {
    async list(agent, limit): Promise<Notice[]> {
      const rows = await read<NoticeRow>(
        `SELECT name, run_id, seq, attempts, due_at FROM ${notices} JOIN ${prefix}threads t ON t.id = thread
         WHERE agent = ? ORDER BY due_at, thread, seq LIMIT ?`,
        [keyOf(agent), pageSizeOf({ limit })],
      );
      return rows.map(({ name, run_id, seq, attempts, due_at }) => ({
        ...{ agent, threadId: idOf(name), runId: idOf(run_id) },
        ...{ seq, attempts, dueAt: due_at },
      }));
    },
    async postpone({ threadId, seq, attempts }, dueAt): Promise<boolean> {
      const sql = `UPDATE ${notices} SET attempts = attempts + 1, due_at = ? WHERE ${one} AND attempts = ? RETURNING seq`;
      return (await write(sql, [dueAt, keyOf(threadId), seq, attempts])).length > 0;
    },
    async remove({ threadId, seq }): Promise<void> {
      await write(`DELETE FROM ${notices} WHERE ${one}`, [keyOf(threadId), seq]);
    },
  };
}
