import { type Dialect, listOf, type MemoryDatabase } from "./dialect.ts";
import { type MemoryRow, memoryOf } from "./rows.ts";
import { query, type Script, sql } from "./sql.ts";
import { inTurns, sizeOfText } from "./write-batches.ts";
import { type Added, addMemories } from "./writes.ts";

// Format 1 saved exchanges unredacted. A migration or an import only lists them, because redacting takes an agent's rules.

const LIST_OLD = sql`INSERT INTO glassloop_memory_backlog SELECT seq FROM glassloop_memories
  WHERE kind = 'exchange' AND source IS NOT NULL AND derived_from IS NULL
  AND (text LIKE 'User: %' OR text LIKE 'Assistant: %')`;

export const NOTE_OLD_EXCHANGES: string = `CREATE TABLE glassloop_memory_backlog (
    seq bigint PRIMARY KEY REFERENCES glassloop_memories ON DELETE CASCADE);
  ${LIST_OLD.pieces.join("")};`;

interface OldExchange {
  readonly seq: number;
  readonly userId: string;
  readonly text: string;
}

/** Lists the old exchanges among what `adding` inserts, in the same transaction. */
export function* notingOldExchanges(dialect: Dialect, adding: Script<Added>): Script<Added> {
  const added = yield* adding;
  const seqs = added.inserted.map(({ seq }) => seq);
  yield sql`${LIST_OLD} AND seq IN (${listOf(dialect, seqs)})`;
  return added;
}

/** Safe to interrupt, and to run in several processes at once. */
export async function upgradeExchanges(database: MemoryDatabase, redact: (text: string) => string): Promise<void> {
  const { dialect } = database;
  const old = await database.read(() =>
    query<OldExchange>(sql`
      SELECT m.seq, u.name AS "userId", m.text
      FROM glassloop_memory_backlog b CROSS JOIN glassloop_memories m CROSS JOIN glassloop_memory_users u
      WHERE m.seq = b.seq AND u.owner = m.owner ORDER BY b.seq`),
  );
  if (old.length === 0) return;
  const write = database.delete ?? database.write;
  await inTurns(old, sizeOfText, (turn) => write(() => upgrade(dialect, turn, redact)));
  await database.erase?.();
}

function* upgrade(dialect: Dialect, turn: readonly OldExchange[], redact: (text: string) => string): Script<boolean> {
  for (const { seq, userId, text } of turn) {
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
