import { type Dialect, listOf, type MemoryDatabase } from "./dialect.ts";
import { bestByKeywords, weighKeywords } from "./keywords.ts";
import { isAnswer, restates, wordsIn, wordsOf } from "./quoting.ts";
import { findOwner, lockKnownOwner, type MemoryRow, type Owner } from "./rows.ts";
import { query, type Script, type Sql, sql } from "./sql.ts";
import { inTurns, sizeOfText } from "./write-batches.ts";
import { removeRows, rowsWith } from "./writes.ts";

/** How many exchanges are compared with a memory at a time. */
const CANDIDATES = 200;
/** How many times more a character costs to remove than to import: its words lie all over the index. */
const REMOVAL_COST = 20;

interface Candidate extends MemoryRow {
  /** What the user said last before it, in its thread. */
  readonly question: string | null;
}

/** Some memories, or the exchanges of some threads. */
export type Unwanted = { readonly ids: readonly string[] } | { readonly threadIds: readonly string[] };

/**
 * `forget` in short transactions. The newest go first, since nothing older drew on them, so one that is cut short
 * leaves what the next needs to find the rest.
 */
export async function forgetInTurns(database: MemoryDatabase, userId: string, unwanted: Unwanted): Promise<boolean> {
  const { dialect } = database;
  const remove = database.delete ?? database.write;
  const doomed = await database.read(() => withDerived(dialect, userId, unwanted));
  if (doomed.length === 0) return false;
  const removed = await inTurns(
    doomed.slice(0, -1),
    (text) => sizeOfText({ text }) * REMOVAL_COST,
    (turn) => remove(() => forget(dialect, userId, { ids: turn.map(({ id }) => id) })),
  );
  return (await remove(() => forget(dialect, userId, unwanted))) || removed.includes(true);
}

/** Also removes what drew on them. False when there was none. */
function* forget(dialect: Dialect, userId: string, unwanted: Unwanted): Script<boolean> {
  const owner = yield* lockKnownOwner(userId);
  if (owner === undefined) return false;
  const rows = yield* query<MemoryRow>(selectUnwanted(dialect, owner, unwanted));
  yield* removeWithDerived(dialect, userId, owner, rows);
  return rows.length > 0;
}

function selectUnwanted(dialect: Dialect, owner: number, unwanted: Unwanted): Sql {
  if ("ids" in unwanted) return rowsWith(dialect, owner, sql`id`, unwanted.ids);
  // The `|| ''` keeps SQLite from reading all the user's exchanges.
  return sql`${rowsWith(dialect, owner, sql`source`, unwanted.threadIds)} AND m.kind || '' = 'exchange'`;
}

/** They and all that is recorded to have drawn on them, newest first. */
function* withDerived(dialect: Dialect, userId: string, unwanted: Unwanted): Script<{ id: string; length: number }[]> {
  const { owner } = (yield* findOwner(userId)) ?? {};
  if (owner === undefined) return [];
  return yield* query(sql`
    WITH RECURSIVE doomed (seq, id) AS (
      SELECT seq, id FROM (${selectUnwanted(dialect, owner, unwanted)}) u
      UNION SELECT m.seq, m.id FROM doomed CROSS JOIN glassloop_memory_origins o CROSS JOIN glassloop_memories m
      WHERE o.owner = ${owner} AND o.origin = doomed.id AND m.seq = o.seq)
    SELECT m.id, length(m.text) AS length FROM doomed CROSS JOIN glassloop_memories m
    WHERE m.seq = doomed.seq ORDER BY m.seq DESC`);
}

/** Removes the rows, then whatever drew on them, then whatever drew on that. */
function* removeWithDerived(
  dialect: Dialect,
  userId: string,
  owner: number,
  first: readonly MemoryRow[],
): Script<void> {
  yield* removeRows(dialect, owner, first);
  const removed = [...first];
  // An array's iterator also visits what is added on the way.
  for (const gone of removed) {
    let found = yield* query<MemoryRow>(sql`
      SELECT m.* FROM glassloop_memory_origins o CROSS JOIN glassloop_memories m
      WHERE o.owner = ${owner} AND o.origin = ${gone.id} AND m.seq = o.seq`);
    do {
      yield* removeRows(dialect, owner, found);
      removed.push(...found);
      found = yield* findQuotations(dialect, userId, gone);
    } while (found.length > 0);
  }
}

/** The exchanges that hold a removed memory's words, though no record ties them to it. */
function* findQuotations(dialect: Dialect, userId: string, gone: MemoryRow): Script<MemoryRow[]> {
  // Answers such as "Done." match by chance. Once one exchange has recorded its sources, all later ones have too.
  if (isAnswer(gone) || (gone.kind === "exchange" && gone.derived_from !== null)) return [];
  const user = (yield* findOwner(userId)) as Owner;
  const words = wordsIn(wordsOf(gone));
  const keywords = yield* weighKeywords(dialect, user, [...words]);
  const seqs = yield* bestByKeywords(dialect, user.owner, keywords, { kind: "exchange", limit: CANDIDATES });
  const candidates = yield* query<Candidate>(sql`
    SELECT m.*, (
      SELECT text FROM glassloop_memories q
      WHERE q.owner = m.owner AND q.source = m.source AND q.place < m.place AND q.text LIKE 'User: %'
      ORDER BY q.place DESC LIMIT 1) AS question
    FROM glassloop_memories m WHERE m.seq IN (${listOf(dialect, seqs)})`);

  const unrecorded = candidates.filter((each) => isAnswer(each) && each.derived_from === null && each.at >= gone.at);
  const held = new Map(unrecorded.map((each) => [each, wordsIn(wordsOf(each))]));
  const answers = [...held.values()];
  // No memory but these answers holds such a word, so they must have taken it from the removed memory.
  const orphans = keywords.terms.filter(
    ({ term, memories }) => answers.filter((each) => each.has(term)).length >= memories,
  );
  const isStatement = gone.kind === "fact" || gone.kind === "preference";
  return candidates.filter((each) => {
    if (isStatement && restates(wordsOf(each), words)) return true;
    const own = held.get(each);
    if (!own) return false;
    return orphans.some(({ term }) => own.has(term)) || restates(`${each.question ?? ""}\n${wordsOf(each)}`, words);
  });
}
