import { type NewMemory, type StoredMemory, sameJson } from "../core/index.ts";
import type { MemoryDatabase } from "./dialect.ts";
import { addPostings, type Indexed, postingsOf, removePostings } from "./keywords.ts";
import { listSource, lockKnownOwner, type MemoryRow, memoryOf } from "./rows.ts";
import { type Script, sql } from "./sql.ts";
import { inTurns, sizeOfText } from "./write-batches.ts";
import { type Added, addMemories, removeMemories } from "./writes.ts";

/** A posting costs about as much to write as this many characters of a memory. */
const POSTING_SIZE = 6;

interface Edition {
  /** As they were given, and as they would be stored. */
  readonly memories: readonly NewMemory[];
  readonly entries: readonly StoredMemory[];
  readonly keepEarlier: boolean;
}

/**
 * Puts an edition of a source in place of the last. Any few passages have words from all over the keyword index, so
 * each batch of them would rewrite all of it. Their postings are therefore written apart, in the index's own order.
 */
export async function replaceEdition(
  database: MemoryDatabase,
  userId: string,
  source: string,
  edition: Edition,
): Promise<Added[]> {
  const { dialect } = database;
  const { memories, entries, keepEarlier } = edition;
  const earlier = await database.read(() => listSource(userId, source));
  if (isSame(earlier, edition)) return [{ stored: earlier.map(memoryOf), inserted: [] }];

  const changeIndex = (rows: readonly Indexed[], change: typeof addPostings): Promise<unknown> =>
    inTurns(
      postingsOf(rows),
      () => POSTING_SIZE,
      (postings) =>
        database.write(function* (): Script<void> {
          const owner = yield* lockKnownOwner(userId);
          if (owner !== undefined) yield* change(dialect, owner, postings);
        }),
    );
  const add = (some: readonly StoredMemory[], postingsLater: boolean): Promise<Added[]> =>
    inTurns(some, sizeOfText, (turn) =>
      database.write(() => addMemories(dialect, userId, turn, { keepEarlier, postingsLater })),
    );

  // The last new passage follows the postings, so an import that was cut short never looks unchanged, and the next one
  // adds what its rows lack. A row with a given id might be kept, so it does not wait for its postings.
  const hasIds = memories.some(({ id }) => id !== undefined);
  const kept = hasIds ? new Map<StoredMemory, MemoryRow>() : unchangedIn(earlier, edition);
  const fresh = entries.filter((entry) => !kept.has(entry));
  const waiting = hasIds ? 0 : Math.max(0, fresh.length - 1);
  const first = await add(fresh.slice(0, waiting), true);
  await changeIndex([...kept.values(), ...first.flatMap(({ inserted }) => inserted)], addPostings);
  const added = [...first, ...(await add(fresh.slice(waiting), false))];

  const freshlyStored = added.flatMap(({ stored }) => stored).values();
  const stored = entries.map((entry) => {
    const row = kept.get(entry);
    return row ? memoryOf(row) : (freshlyStored.next().value as StoredMemory);
  });
  const renewed = new Set(stored.map(({ id }) => id));
  const outdated = earlier.filter(({ id }) => !renewed.has(id));
  if (waiting > 0) await changeIndex(outdated, removePostings);
  await inTurns(outdated, sizeOfText, (turn) =>
    database.write(() =>
      removeMemories(
        dialect,
        userId,
        turn.map(({ id }) => id),
      ),
    ),
  );
  if (kept.size > 0) await putInOrder(database, userId, source, stored);
  return [{ stored, inserted: added.flatMap(({ inserted }) => inserted) }];
}

/** The entries that have a row already, which so keeps its keywords and its vector. A topic may replace others, though. */
function unchangedIn(earlier: readonly MemoryRow[], edition: Edition): Map<StoredMemory, MemoryRow> {
  const byText = new Map<string, MemoryRow[]>();
  for (const row of earlier.toReversed()) {
    const alike = byText.get(row.text) ?? [];
    byText.set(row.text, alike);
    alike.push(row);
  }
  const kept = new Map<StoredMemory, MemoryRow>();
  for (const [index, entry] of edition.entries.entries()) {
    const row = byText.get(entry.text)?.pop();
    if (row && !entry.topic && matches(row, edition, index)) kept.set(entry, row);
  }
  return kept;
}

async function putInOrder(
  database: MemoryDatabase,
  userId: string,
  source: string,
  stored: readonly StoredMemory[],
): Promise<void> {
  const places = new Map(stored.map(({ id }, index) => [id, index + 1]));
  const rows = await database.read(() => listSource(userId, source));
  const moved = rows.filter(({ id, place }) => (places.get(id) ?? place) !== place);
  await inTurns(moved, sizeOfText, (turn) =>
    database.write(function* (): Script<void> {
      yield* lockKnownOwner(userId);
      for (const { id, seq } of turn)
        yield sql`UPDATE glassloop_memories SET place = ${places.get(id)} WHERE seq = ${seq}`;
    }),
  );
}

function isSame(earlier: readonly MemoryRow[], edition: Edition): boolean {
  return earlier.length === edition.entries.length && earlier.every((row, index) => matches(row, edition, index));
}

/** Whether a row and an entry differ at most in an id and a time that nobody chose. */
function matches(row: MemoryRow, { memories, entries }: Edition, index: number): boolean {
  const { id = row.id, at = row.at } = memories[index] ?? {};
  return sameJson(memoryOf(row), { ...entries[index], id, at });
}
