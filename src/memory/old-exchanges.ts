import { idOf } from "../stores/queries.ts";
import { type Dialect, listOf, type MemoryDatabase } from "./dialect.ts";
import { forget } from "./forgetting.ts";
import { type MemoryRow, memoryOf } from "./rows.ts";
import { query, type Script, sql } from "./sql.ts";
import { inTurns, sizeOfText } from "./write-batches.ts";
import { addMemories } from "./writes.ts";

// Format 1 saved exchanges unredacted, and kept them when their threads were deleted. Its migration only lists them,
// because redacting takes an agent's rules.

export const NOTE_OLD_EXCHANGES = `CREATE TABLE glassloop_memory_backlog (seq bigint PRIMARY KEY);
  INSERT INTO glassloop_memory_backlog SELECT seq FROM glassloop_memories
  WHERE kind = 'exchange' AND source IS NOT NULL AND (text LIKE 'User: %' OR text LIKE 'Assistant: %');`;

interface OldExchange {
  readonly seq: number;
  readonly userId: string;
  readonly source: string;
  readonly text: string;
}

/** Safe to interrupt, and to run in several processes at once. */
export async function upgradeExchanges(database: MemoryDatabase, redact: (text: string) => string): Promise<void> {
  const { dialect } = database;
  const old = await database.read(() =>
    query<OldExchange>(sql`
      SELECT m.seq, u.name AS "userId", m.source, m.text FROM glassloop_memory_backlog b
      JOIN glassloop_memories m ON m.seq = b.seq JOIN glassloop_memory_users u ON u.owner = m.owner ORDER BY m.seq`),
  );
  if (old.length === 0) return;
  const deleted = await database.read(() => deletedThreads(dialect, old));
  const write = database.delete ?? database.write;
  await inTurns(old, sizeOfText, (turn) => write(() => upgrade(dialect, turn, deleted, redact)));
  await database.erase?.();
}

/**
 * Threads that the journal beside the memory lacks. If it has not deleted that many, the memory served another
 * journal, and nothing is known of them.
 */
function* deletedThreads({ journal }: Dialect, old: readonly OldExchange[]): Script<Set<string>> {
  if ((yield journal.exists).length === 0) return new Set();
  const threads = yield* query<{ name: string }>(sql`SELECT name FROM ${journal.threads}`);
  const [ever] = yield* query<{ count: unknown }>(sql`SELECT ${journal.threadsEver} AS count`);
  const missing = new Set(old.map(({ source }) => source));
  for (const { name } of threads) missing.delete(idOf(name));
  return missing.size <= Number(ever?.count) - threads.length ? missing : new Set();
}

function* upgrade(
  dialect: Dialect,
  turn: readonly OldExchange[],
  deleted: ReadonlySet<string>,
  redact: (text: string) => string,
): Script<boolean> {
  for (const { seq, userId, source, text } of turn) {
    if (deleted.has(source)) yield* forget(dialect, userId, { threadIds: [source] });
    const redacted = redact(text);
    if (redacted === text) continue;
    const [row] = yield* query<MemoryRow>(sql`SELECT * FROM glassloop_memories WHERE seq = ${seq}`);
    if (!row) continue;
    // A new row, so that its keywords and vector go too, but in the old one's place among its neighbours.
    const { inserted } = yield* addMemories(dialect, userId, [{ ...memoryOf(row), text: redacted }], {
      keepEarlier: true,
    });
    yield sql`UPDATE glassloop_memories SET place = ${row.place} WHERE seq IN (${listOf(
      dialect,
      inserted.map(({ seq }) => seq),
    )})`;
  }
  const seqs = turn.map(({ seq }) => seq);
  yield sql`DELETE FROM glassloop_memory_backlog WHERE seq IN (${listOf(dialect, seqs)})`;
  return true;
}
