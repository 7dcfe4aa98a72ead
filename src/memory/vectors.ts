import { createHash } from "node:crypto";
import type { MemoryKind } from "../core/index.ts";
import { type Dialect, listOf } from "./dialect.ts";
import { lockKnownOwner, type MemoryRow, seqsOfKind } from "./rows.ts";
import type { Scope } from "./sketches/index.ts";
import { query, type Script, type Sql, sql } from "./sql.ts";

// A search compares a sketch of every vector, one bit a dimension, and then the full vectors of only the nearest.

/** The space of a memory that has no vector yet. */
export const NO_SPACE = 0;
/** With no more memories than this, a search is exact. */
const SHORTLIST = 1500;
/**
 * Embeddings share a large common part, which would fix most of the bits, so a sketch is taken from a centre: the
 * mean of the first vectors, once there are this many. Until then there are no sketches.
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
  const mine = sql`SELECT seq FROM glassloop_memory_spaces WHERE owner = (SELECT owner FROM glassloop_memory_users WHERE name = ${userId})`;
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
  const scope = { owner, space };
  const given = listOf(
    dialect,
    all.map(({ seq }) => seq),
  );
  // Meanwhile some may have been forgotten, or embedded by another process.
  const moved = yield* query<{ seq: number }>(
    sql`UPDATE glassloop_memory_spaces SET space = ${space} WHERE seq IN (${given}) AND space <> ${space} RETURNING seq`,
  );
  const seqs = moved.map(({ seq }) => seq);
  const fresh = all.filter(({ seq }) => seqs.includes(seq));
  yield* dialect.sketches.remove(owner, seqs);
  yield sql`
    INSERT INTO glassloop_memory_vectors (seq, space, vector)
    SELECT CAST(value->>0 AS bigint), ${space}, ${dialect.vector(sql`value->>1`)}
    FROM ${dialect.each(fresh.map(({ seq, vector }) => [seq, jsonOf(vector)]))} j WHERE true
    ON CONFLICT (seq) DO UPDATE SET space = excluded.space, vector = excluded.vector`;
  const centre = yield* readCentre(scope);
  yield* centre ? addSketches(dialect, scope, centre, fresh) : startSketching(dialect, scope);
}

/** The memories nearest in meaning, nearest first. */
export function* bestByMeaning(
  dialect: Dialect,
  owner: number,
  probe: Probe,
  { kind, limit }: { kind?: MemoryKind; limit: number },
): Script<{ seq: number; similarity: number }[]> {
  const scope = { owner, space: probe.space };
  const centre = yield* readCentre(scope);
  const among = kind && seqsOfKind(owner, kind);
  const shortlist = centre
    ? listOf(
        dialect,
        yield* dialect.sketches.nearest(scope, bitsOf(probe.vector, centre), Math.max(SHORTLIST, limit), among),
      )
    : sql`${membersOf(scope)} ${among && sql`AND seq IN (${among})`}`;
  return yield* query(sql`
    SELECT v.seq, ${similarityTo(dialect, probe)} AS similarity FROM glassloop_memory_vectors v
    WHERE v.seq IN (${shortlist}) AND v.space = ${probe.space} ORDER BY similarity DESC, v.seq DESC LIMIT ${limit}`);
}

/** The cosine between the probe and `v`, a row of `glassloop_memory_vectors`; NULL when that is of another space. */
export function similarityTo(dialect: Dialect, { space, vector }: Probe): Sql {
  const distance = dialect.cosineDistance(sql`v.vector`, dialect.vector(sql`${jsonOf(vector)}`));
  return sql`CASE WHEN v.space = ${space} THEN 1 - ${distance} END`;
}

function membersOf({ owner, space }: Scope): Sql {
  return sql`SELECT seq FROM glassloop_memory_spaces WHERE owner = ${owner} AND space = ${space}`;
}

function* readCentre({ owner, space }: Scope): Script<number[] | undefined> {
  const [row] = yield* query<{ centre: string }>(
    sql`SELECT centre FROM glassloop_memory_centres WHERE owner = ${owner} AND space = ${space}`,
  );
  return row && JSON.parse(row.centre);
}

/** Fixes the centre, if there are enough vectors by now, and sketches them. */
function* startSketching(dialect: Dialect, scope: Scope): Script<void> {
  if ((yield sql`${membersOf(scope)} LIMIT 1 OFFSET ${CENTRE_SAMPLE - 1}`).length === 0) return;
  const rows = yield* query<{ seq: number; json: string }>(sql`
    SELECT seq, ${dialect.json(sql`vector`)} AS json FROM glassloop_memory_vectors WHERE seq IN (${membersOf(scope)})`);
  const centre: number[] = [];
  const members = rows.map(({ seq, json }): Embedded => {
    const values: number[] = JSON.parse(json);
    const length = Math.hypot(...values);
    const vector = Float32Array.from(values, (value) => value / length);
    for (const [index, value] of vector.entries()) centre[index] = (centre[index] ?? 0) + value / rows.length;
    return { seq, vector };
  });
  yield sql`
    INSERT INTO glassloop_memory_centres (owner, space, centre)
    VALUES (${scope.owner}, ${scope.space}, ${JSON.stringify(centre)})`;
  yield* addSketches(dialect, scope, centre, members);
}

function addSketches(
  dialect: Dialect,
  scope: Scope,
  centre: readonly number[],
  all: readonly Embedded[],
): Script<void> {
  return dialect.sketches.add(
    scope,
    all.map(({ seq, vector }) => ({ seq, bits: bitsOf(vector, centre) })),
  );
}

function bitsOf(vector: Float32Array, centre: readonly number[]): Uint8Array {
  return new Uint8Array(vector.length).map((_, index) => Number((vector[index] ?? 0) > (centre[index] ?? 0)));
}

function jsonOf(vector: Float32Array): string {
  const scale = SCALE / vector.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
  return `[${new Int16Array(vector.map((value) => Math.round(value * scale))).join()}]`;
}
