import type { MemoryKind } from "../core/index.ts";
import type { Dialect } from "./dialect.ts";
import { type MemoryRow, type Owner, seqsOfKind, termsIn } from "./rows.ts";
import { query, type Script, sql } from "./sql.ts";

// An index of our own, because those of both databases weigh a word by everyone's rows, and cut Chinese differently.

/** BM25's k1 and b. Memories are short, and a longer one mostly says more, so length counts for less than usual. */
const SATURATION = 1.2;
const LENGTH_WEIGHT = 0.4;
const MOST_TERMS = 48;
/** Of a long query, a memory is expected to hold no more than a few words. */
const TELLING_TERMS = 6;
/** Beyond this many index entries, a query's commonest words still score but bring in no candidates. */
const POSTINGS_READ = 20_000;

export type Indexed = Pick<MemoryRow, "seq" | "terms">;
export type Posting = [term: string, seq: number, count: number, length: number];

/** A query's keywords, rarest first. */
export interface Keywords {
  readonly terms: readonly { readonly term: string; readonly memories: number; readonly weight: number }[];
  readonly averageLength: number;
  /** The score of a memory that holds half of the query, counting words that no memory has. */
  readonly goodScore: number;
}

export function* weighKeywords(dialect: Dialect, user: Owner, terms: readonly string[]): Script<Keywords> {
  const rows = yield* query<{ term: string; memories: number }>(sql`
    SELECT t.term, t.memories FROM ${dialect.each([...new Set(terms)].map((term) => [term]))} j CROSS JOIN glassloop_memory_terms t
    WHERE t.owner = ${user.owner} AND t.term = j.value->>0 ORDER BY t.memories, t.term LIMIT ${MOST_TERMS}`);
  const rarity = (memories: number): number =>
    Math.log(1 + (Math.max(0, user.memories - memories) + 0.5) / (memories + 0.5));
  const asked = new Set(terms).size;
  const counts = [
    ...Array<number>(Math.min(TELLING_TERMS, asked - rows.length)).fill(1),
    ...rows.map(({ memories }) => memories),
  ];
  const whole = counts.slice(0, TELLING_TERMS).reduce((sum, memories) => sum + rarity(memories), 0) / (1 + SATURATION);
  return {
    goodScore: whole / 2,
    terms: rows.map(({ term, memories }) => ({ term, memories, weight: rarity(memories) })),
    averageLength: Math.max(1, user.length / user.memories),
  };
}

/** BM25. */
export function keywordScore({ terms, averageLength }: Keywords, row: Pick<MemoryRow, "terms">): number {
  const counts = new Map(terms.map(({ term }) => [term, 0]));
  const held = termsIn(row);
  for (const term of held) {
    const count = counts.get(term);
    if (count !== undefined) counts.set(term, count + 1);
  }
  const damping = SATURATION * (1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * held.length) / averageLength);
  return terms.reduce((sum, { term, weight }) => {
    const count = counts.get(term) ?? 0;
    return sum + (weight * count) / (count + damping);
  }, 0);
}

/** The best memories by the same formula, worked out in the database. */
export function* bestByKeywords(
  dialect: Dialect,
  owner: number,
  { terms, averageLength }: Keywords,
  { kind, limit }: { kind?: MemoryKind; limit: number },
): Script<number[]> {
  let postings = 0;
  const read = terms.filter(({ memories }, index) => {
    postings += memories;
    return index === 0 || postings <= POSTINGS_READ;
  });
  if (read.length === 0) return [];
  const damping = sql`CAST(${SATURATION * (1 - LENGTH_WEIGHT)} AS float)
    + CAST(${(SATURATION * LENGTH_WEIGHT) / averageLength} AS float) * p.length`;
  // The `+ 0` keeps SQLite from looking up every memory of the kind under every term.
  const rows = yield* query<{ seq: number }>(sql`
    WITH asked AS MATERIALIZED (
      SELECT value->>0 AS term, CAST(value->>1 AS float) AS weight
      FROM ${dialect.each(read.map(({ term, weight }) => [term, weight]))} j)
    SELECT seq FROM asked CROSS JOIN glassloop_memory_postings p
    WHERE p.owner = ${owner} AND p.term = asked.term ${kind && sql`AND seq + 0 IN (${seqsOfKind(owner, kind)})`}
    GROUP BY seq ORDER BY sum(asked.weight * p.count / (p.count + ${damping})) DESC, seq DESC LIMIT ${limit}`);
  return rows.map(({ seq }) => seq);
}

/** Leaves out postings that are there already, or whose memory has gone, so an import may add them at its leisure. */
export function* addPostings(dialect: Dialect, owner: number, postings: readonly Posting[]): Script<void> {
  const added = yield* query<{ term: string }>(sql`
    INSERT INTO glassloop_memory_postings (owner, term, seq, count, length)
    SELECT ${owner}, value->>0, CAST(value->>1 AS bigint), CAST(value->>2 AS integer), CAST(value->>3 AS integer)
    FROM ${dialect.each(postings)} j
    WHERE EXISTS (SELECT 1 FROM glassloop_memories WHERE seq = CAST(value->>1 AS bigint))
    ON CONFLICT DO NOTHING RETURNING term`);
  yield* countTerms(dialect, owner, added, 1);
}

export function* removePostings(dialect: Dialect, owner: number, postings: readonly Posting[]): Script<void> {
  const removed = yield* query<{ term: string }>(sql`
    DELETE FROM glassloop_memory_postings WHERE (owner, term, seq) IN (
      SELECT CAST(${owner} AS bigint), value->>0, CAST(value->>1 AS bigint) FROM ${dialect.each(postings)} j)
    RETURNING term`);
  const terms = yield* countTerms(dialect, owner, removed, -1);
  yield sql`
    DELETE FROM glassloop_memory_terms WHERE owner = ${owner} AND memories = 0
      AND term IN (SELECT value->>0 FROM ${dialect.each(terms.map((term) => [term]))} j)`;
}

/** In the order of their terms, which is the index's, so that a stretch of them changes few of its pages. */
export function postingsOf(rows: readonly Indexed[]): Posting[] {
  const byTerm = new Map<string, Posting[]>();
  for (const row of rows) {
    const terms = termsIn(row);
    for (const term of terms) {
      const postings = byTerm.get(term) ?? [];
      const last = postings.at(-1);
      if (last?.[1] === row.seq) last[2]++;
      else postings.push([term, row.seq, 1, terms.length]);
      byTerm.set(term, postings);
    }
  }
  return [...byTerm.keys()].sort().flatMap((term) => byTerm.get(term) ?? []);
}

/** Gives the terms, each once. */
function* countTerms(
  dialect: Dialect,
  owner: number,
  postings: readonly { term: string }[],
  sign: 1 | -1,
): Script<string[]> {
  const changes = new Map<string, number>();
  for (const { term } of postings) changes.set(term, (changes.get(term) ?? 0) + sign);
  // Without a WHERE, SQLite would read ON as the start of a join's condition.
  yield sql`
    INSERT INTO glassloop_memory_terms AS t (owner, term, memories)
    SELECT ${owner}, value->>0, CAST(value->>1 AS integer) FROM ${dialect.each([...changes])} j WHERE true
    ON CONFLICT (owner, term) DO UPDATE SET memories = t.memories + excluded.memories`;
  return [...changes.keys()];
}

/** Keeps the totals that BM25 takes its averages from. */
export function* countMemories(owner: number, rows: readonly Indexed[], sign: 1 | -1): Script<void> {
  const length = rows.reduce((sum, row) => sum + termsIn(row).length, 0);
  yield sql`
    UPDATE glassloop_memory_users SET memories = memories + ${sign * rows.length}, length = length + ${sign * length}
    WHERE owner = ${owner}`;
}
