import { createHash } from "node:crypto";
import type { MemoryKind } from "../core/index.ts";
import { lockKnownOwner, type MemoryRow, ofKind } from "./rows.ts";
import { type Dialect, listOf, query, type Script, type Sql, sql } from "./sql.ts";

// Every memory has a row in `glassloop_memory_sketches`, which names the space of its vector and holds one bit a dimension.
// A search reads all of a user's sketches, and the full vectors of only the nearest.

/** The space of a memory that has no vector yet. */
export const NO_SPACE = 0;
/** With no more memories than this, a search is exact. */
const SHORTLIST = 1500;
/**
 * Embeddings share a large common part, which would fix most of the bits, so a sketch is taken from a centre: the
 * mean of this many vectors. Those that came before it have no bits, and are on every shortlist.
 */
const CENTRE_SAMPLE = 200;
/** Whole numbers up to this are short in JSON and exact in half precision. A cosine ignores the scale. */
const SCALE = 2047;

export type Unembedded = Pick<MemoryRow, "seq" | "text">;

export interface Embedded {
  readonly seq: number;
  readonly vector: Float32Array;
}

export interface Probe {
  readonly space: number;
  readonly vector: Float32Array;
}

/** The length is part of it, because a server can change its model and keep the name. */
export function spaceOf(embedderId: string, dimensions: number): number {
  return 1 + createHash("sha256").update(`${dimensions} ${embedderId}`).digest().readUIntBE(0, 5);
}

/** Two ranges of the index, so that finding none costs nothing. */
function outside(userId: string, space: number): Sql {
  const mine = sql`SELECT seq FROM glassloop_memory_sketches WHERE owner = (SELECT owner FROM glassloop_memory_users WHERE name = ${userId})`;
  return sql`${mine} AND space < ${space} UNION ALL ${mine} AND space > ${space}`;
}

/** The memories that have no vector in this space, newest first. */
export function* findUnembedded(userId: string, space: number): Script<number[]> {
  const rows = yield* query<{ seq: number }>(outside(userId, space));
  return rows.map(({ seq }) => seq).sort((left, right) => right - left);
}

export function* readTexts(dialect: Dialect, seqs: readonly number[]): Script<Unembedded[]> {
  return yield* query<Unembedded>(
    sql`SELECT seq, text FROM glassloop_memories WHERE seq IN (${listOf(dialect, seqs)})`,
  );
}

export function* storeVectors(dialect: Dialect, userId: string, space: number, all: readonly Embedded[]): Script<void> {
  const owner = yield* lockKnownOwner(userId);
  if (owner === undefined) return;
  const centre = (yield* readCentre(owner, space)) ?? (yield* fixCentre(dialect, owner, space));
  for (const { seq, vector } of all) {
    const bits = centre ? dialect.sketch(sql`${signsOf(vector, centre)}`) : sql`NULL`;
    const updated =
      yield sql`UPDATE glassloop_memory_sketches SET space = ${space}, bits = ${bits} WHERE seq = ${seq} RETURNING seq`;
    // It was forgotten while it was being embedded.
    if (updated.length === 0) continue;
    yield sql`
      INSERT INTO glassloop_memory_vectors (seq, space, vector) VALUES (${seq}, ${space}, ${stored(dialect, vector)})
      ON CONFLICT (seq) DO UPDATE SET space = excluded.space, vector = excluded.vector`;
  }
}

/** The memories nearest in meaning, nearest first. */
export function* bestByMeaning(
  dialect: Dialect,
  owner: number,
  probe: Probe,
  { kind, limit }: { kind?: MemoryKind; limit: number },
): Script<{ seq: number; similarity: number }[]> {
  const centre = yield* readCentre(owner, probe.space);
  const apart = centre && dialect.hammingDistance(sql`bits`, dialect.sketch(sql`${signsOf(probe.vector, centre)}`));
  const shortlist = sql`
    SELECT seq FROM glassloop_memory_sketches WHERE owner = ${owner} AND space = ${probe.space} ${ofKind(owner, kind)}
    ${apart && sql`ORDER BY CASE WHEN bits IS NULL THEN -1 ELSE ${apart} END LIMIT ${Math.max(SHORTLIST, limit)}`}`;
  return yield* query(sql`
    SELECT v.seq, ${similarityTo(dialect, probe)} AS similarity FROM (${shortlist}) s CROSS JOIN glassloop_memory_vectors v
    WHERE v.seq = s.seq ORDER BY similarity DESC, v.seq DESC LIMIT ${limit}`);
}

/** The cosine between the probe and `v`, a row of `glassloop_memory_vectors`; NULL when that is of another space. */
export function similarityTo(dialect: Dialect, { space, vector }: Probe): Sql {
  return sql`CASE WHEN v.space = ${space} THEN 1 - ${dialect.cosineDistance(sql`v.vector`, stored(dialect, vector))} END`;
}

function* readCentre(owner: number, space: number): Script<number[] | undefined> {
  const [row] = yield* query<{ centre: string }>(
    sql`SELECT centre FROM glassloop_memory_centres WHERE owner = ${owner} AND space = ${space}`,
  );
  return row && JSON.parse(row.centre);
}

function* fixCentre(dialect: Dialect, owner: number, space: number): Script<number[] | undefined> {
  const members = sql`SELECT seq FROM glassloop_memory_sketches WHERE owner = ${owner} AND space = ${space}`;
  if ((yield sql`${members} LIMIT 1 OFFSET ${CENTRE_SAMPLE - 1}`).length === 0) return undefined;
  const rows = yield* query<{ vector: string }>(
    sql`SELECT ${dialect.json(sql`vector`)} AS vector FROM glassloop_memory_vectors WHERE seq IN (${members})`,
  );
  const centre: number[] = [];
  for (const row of rows) {
    const vector: number[] = JSON.parse(row.vector);
    const divisor = Math.hypot(...vector) * rows.length;
    for (const [index, value] of vector.entries()) centre[index] = (centre[index] ?? 0) + value / divisor;
  }
  yield sql`INSERT INTO glassloop_memory_centres (owner, space, centre) VALUES (${owner}, ${space}, ${JSON.stringify(centre)})`;
  return centre;
}

function stored(dialect: Dialect, vector: Float32Array): Sql {
  const scale = SCALE / vector.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
  return dialect.vector(sql`${`[${new Int16Array(vector.map((value) => Math.round(value * scale))).join()}]`}`);
}

function signsOf(vector: Float32Array, centre: readonly number[]): string {
  return `[${centre.map((middle, index) => ((vector[index] ?? 0) > middle ? 1 : 0)).join()}]`;
}
