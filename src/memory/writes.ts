import { type StoredMemory, sameJson } from "../core/index.ts";
import { type Dialect, listOf } from "./dialect.ts";
import { addPostings, countMemories, type Indexed, postingsOf, removePostings } from "./keywords.ts";
import { lockKnownOwner, lockOwner, type MemoryRow, memoryOf } from "./rows.ts";
import { query, type Script, type Sql, sql } from "./sql.ts";
import { termsOf } from "./terms.ts";
import { NO_SPACE } from "./vectors.ts";

export interface Added {
  /** One for each entry: itself, or the trusted memory that kept its id. */
  readonly stored: StoredMemory[];
  readonly inserted: Indexed[];
}

export function* addMemories(
  dialect: Dialect,
  userId: string,
  entries: readonly StoredMemory[],
  { keepEarlier = false, postingsLater = false } = {},
): Script<Added> {
  const owner = yield* lockOwner(userId);
  const topics = new Set(keepEarlier ? [] : entries.flatMap(({ topic }) => topic ?? []));
  const ids = entries.map(({ id }) => id);
  const rows = yield* query<MemoryRow>(
    sql`${rowsWith(dialect, owner, sql`id`, ids)} UNION ${rowsWith(dialect, owner, sql`topic`, [...topics])}`,
  );
  const earlier = new Map(rows.map((row) => [memoryOf(row), row]));
  const { stored, left } = settle([...earlier.keys()], entries, keepEarlier);
  const removed = [...earlier].flatMap(([memory, row]) => (left.has(memory) ? [] : row));
  const fresh = [...left].filter((memory) => !earlier.has(memory));
  yield* removeRows(dialect, owner, removed);
  const inserted = yield* insertRows(dialect, owner, fresh);
  if (!postingsLater && inserted.length > 0) yield* addPostings(dialect, owner, postingsOf(inserted));
  return { stored, inserted };
}

export function rowsWith(dialect: Dialect, owner: number, column: Sql, values: readonly string[]): Sql {
  return sql`
    SELECT m.* FROM ${dialect.each(values.map((value) => [value]))} j CROSS JOIN glassloop_memories m
    WHERE m.owner = ${owner} AND m.${column} = j.value->>0`;
}

/** Which memories are left when each entry in turn has replaced those with its id or its topic. */
function settle(
  earlier: readonly StoredMemory[],
  entries: readonly StoredMemory[],
  keepEarlier: boolean,
): { stored: StoredMemory[]; left: Set<StoredMemory> } {
  const byId = new Map(earlier.map((memory) => [memory.id, memory]));
  const stored = entries.map((entry) => {
    const mayReplace = (other: StoredMemory): boolean => !entry.tainted || other.tainted === true;
    const namesake = byId.get(entry.id);
    if (namesake && !mayReplace(namesake)) return namesake;
    if (entry.topic && !keepEarlier) {
      for (const other of byId.values()) if (other.topic === entry.topic && mayReplace(other)) byId.delete(other.id);
    }
    // One that is added again as it was keeps its row, and so its vector.
    const kept = namesake && sameJson(namesake, entry) ? namesake : entry;
    byId.set(kept.id, kept);
    return kept;
  });
  return { stored, left: new Set(byId.values()) };
}

function* insertRows(dialect: Dialect, owner: number, memories: readonly StoredMemory[]): Script<Indexed[]> {
  if (memories.length === 0) return [];
  const sources = [...new Set(memories.flatMap(({ source }) => source ?? []))];
  const ends = yield* query<{ source: string; place: number | null }>(sql`
    SELECT j.value->>0 AS source,
      (SELECT max(place) FROM glassloop_memories WHERE owner = ${owner} AND source = j.value->>0) AS place
    FROM ${dialect.each(sources.map((source) => [source]))} j`);
  const places = new Map(ends.map(({ source, place }) => [source, place ?? 0]));
  const values = memories.map(({ id, kind, text, topic, source, tainted, derivedFrom, at }, index) => {
    const place = source ? (places.get(source) ?? 0) + 1 : 0;
    if (source) places.set(source, place);
    return [
      index,
      id,
      kind,
      text,
      topic,
      source,
      place,
      tainted ? 1 : 0,
      at,
      termsOf(text).join(" "),
      derivedFrom?.join(" "),
    ];
  });
  const rows = yield* query<Pick<MemoryRow, "seq" | "terms">>(sql`
    INSERT INTO glassloop_memories (owner, id, kind, text, topic, source, place, tainted, at, terms, derived_from)
    SELECT ${owner}, value->>1, value->>2, value->>3, value->>4, value->>5,
      CAST(value->>6 AS integer), CAST(value->>7 AS integer), CAST(value->>8 AS bigint), value->>9, value->>10
    FROM ${dialect.each(values)} j ORDER BY CAST(value->>0 AS integer)
    RETURNING seq, terms`);
  yield* countMemories(owner, rows, 1);
  const origins = memories.flatMap(({ id, derivedFrom = [] }) => derivedFrom.map((origin) => [id, origin]));
  if (origins.length > 0) {
    yield sql`
      INSERT INTO glassloop_memory_origins (seq, origin, owner)
      SELECT m.seq, j.value->>1, m.owner FROM ${dialect.each(origins)} j CROSS JOIN glassloop_memories m
      WHERE m.owner = ${owner} AND m.id = j.value->>0`;
  }
  const seqs = rows.map(({ seq }) => seq);
  yield sql`
    INSERT INTO glassloop_memory_spaces (owner, space, seq)
    SELECT ${owner}, ${NO_SPACE}, item FROM (${listOf(dialect, seqs)}) s`;
  return rows;
}

/** Their vectors go with them, by the foreign keys. */
export function* removeRows(dialect: Dialect, owner: number, rows: readonly MemoryRow[]): Script<void> {
  if (rows.length === 0) return;
  const seqs = rows.map(({ seq }) => seq);
  yield* removePostings(dialect, owner, postingsOf(rows));
  yield* countMemories(owner, rows, -1);
  yield* dialect.sketches.remove(owner, seqs);
  yield sql`DELETE FROM glassloop_memories WHERE seq IN (${listOf(dialect, seqs)})`;
}

/** For passages that a newer edition replaces: what drew on them stays. Gives how many there were. */
export function* removeMemories(dialect: Dialect, userId: string, ids: readonly string[]): Script<number> {
  const owner = yield* lockKnownOwner(userId);
  if (owner === undefined) return 0;
  const rows = yield* query<MemoryRow>(rowsWith(dialect, owner, sql`id`, ids));
  yield* removeRows(dialect, owner, rows);
  return rows.length;
}

export function* trustMemory(userId: string, id: string): Script<boolean> {
  const owner = yield* lockKnownOwner(userId);
  if (owner === undefined) return false;
  const rows = yield sql`UPDATE glassloop_memories SET tainted = 0 WHERE owner = ${owner} AND id = ${id} RETURNING seq`;
  return rows.length > 0;
}

export function* deleteOwner(userId: string): Script<void> {
  const owner = yield* lockKnownOwner(userId);
  if (owner === undefined) return;
  yield sql`DELETE FROM glassloop_memory_postings WHERE owner = ${owner}`;
  yield sql`DELETE FROM glassloop_memory_terms WHERE owner = ${owner}`;
  yield sql`DELETE FROM glassloop_memory_sketches WHERE owner = ${owner}`;
  yield sql`DELETE FROM glassloop_memory_centres WHERE owner = ${owner}`;
  yield sql`DELETE FROM glassloop_memories WHERE owner = ${owner}`;
  yield sql`DELETE FROM glassloop_memory_users WHERE owner = ${owner}`;
}
