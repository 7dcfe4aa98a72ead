import type { SqlLedger } from "../ledger/sql.ts";
import { keyOf } from "../queries.ts";
import type { Database } from "./database.ts";
import type { Erasure } from "./erasure.ts";
import { findThread } from "./reads.ts";

/** In one transaction. */
const MOST_RUNS = 128;
const MOST_CHARGES = 4000;
/** How many of a thread's runs stay listed until it has gone, so that a deletion that was cut short can be repeated. */
const LAST_RUNS = 4;

const EARLIER_RUNS = `SELECT id FROM runs WHERE thread = ? ORDER BY started_at DESC, id DESC LIMIT ? OFFSET ${LAST_RUNS}`;
const THEIR_THREAD = "SELECT thread FROM runs JOIN threads t ON t.id = thread WHERE user_id = ? LIMIT 1";
const CHARGE = "at, run_hash, seq, currency";

export async function deleteThread(db: Database, erasure: Erasure, threadId: string): Promise<void> {
  const thread = findThread(db, threadId);
  const values = [keyOf(threadId)];
  if (thread !== undefined) await remove(db, erasure, thread);
  else if (db.get("SELECT 1 FROM inbox WHERE thread_name = ?", values)) {
    await erasure.delete({ sql: "DELETE FROM inbox WHERE thread_name = ?", values });
  }
}

export async function deleteUser(db: Database, erasure: Erasure, ledger: SqlLedger, userId: string): Promise<void> {
  for (;;) {
    const [found] = await db.read<{ thread: number }>(THEIR_THREAD, [keyOf(userId)]);
    if (!found) break;
    await remove(db, erasure, found.thread);
  }
  // Only now can no run of theirs add a charge.
  const statements = await ledger.forgetting(
    userId,
    (where) => `(${CHARGE}) IN (SELECT ${CHARGE} FROM usage WHERE ${where} LIMIT ?) RETURNING 1`,
  );
  const unnaming = statements.pop();
  for (const statement of statements) await erasure.delete(statement);
  if (unnaming) await erasure.deleteInSlices(unnaming, MOST_CHARGES);
}

/** Taking a run out of the search index is the slow part, so earlier runs go ahead. The events go all at once. */
async function remove(db: Database, erasure: Erasure, thread: number): Promise<void> {
  const values = [thread];
  if (db.get(EARLIER_RUNS, [thread, 1])) {
    const sql = `DELETE FROM runs WHERE id IN (${EARLIER_RUNS}) RETURNING 1`;
    await erasure.deleteInSlices({ sql, values }, MOST_RUNS);
  }
  await erasure.delete({ sql: "DELETE FROM threads WHERE id = ?", values });
}
