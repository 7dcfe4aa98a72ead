import { type NewMemory, type StoredMemory, sameJson } from "../core/index.ts";
import type { MemoryDatabase } from "./dialect.ts";
import { addPostings, type Indexed, postingsOf, removePostings } from "./keywords.ts";
import { listSource, lockKnownOwner, type MemoryRow, memoryOf } from "./rows.ts";
import type { Script } from "./sql.ts";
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

  // The last passage follows the postings, so an import that was cut short never looks unchanged, and the next one
  // replaces its rows. A row with a given id might be kept, so it does not wait for its postings.
  const waiting = memories.some(({ id }) => id !== undefined) ? 0 : Math.max(0, entries.length - 1);
  const first = await add(entries.slice(0, waiting), true);
  await changeIndex(
    first.flatMap(({ inserted }) => inserted),
    addPostings,
  );
  const rest = await add(entries.slice(waiting), false);

  const renewed = new Set(entries.map(({ id }) => id));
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
  return [...first, ...rest];
}

/** Whether they differ at most in ids and times that nobody chose. */
function isSame(earlier: readonly MemoryRow[], { memories, entries }: Edition): boolean {
  if (earlier.length !== entries.length) return false;
  return earlier.map(memoryOf).every((old, index) => {
    const { id = old.id, at = old.at } = memories[index] ?? {};
    return sameJson(old, { ...entries[index], id, at });
  });
}
