import { type MemoryKind, type MemoryListQuery, type StoredMemory, UsageError } from "../core/index.ts";
import { query, type Script, type Sql, sql } from "./sql.ts";

/** A row of `glassloop_memories`. */
export interface MemoryRow {
  /** Its key in the other tables. Never used twice. */
  readonly seq: number;
  readonly id: string;
  readonly kind: MemoryKind;
  readonly text: string;
  readonly topic: string | null;
  readonly source: string | null;
  /** Its place among its source's memories. */
  readonly place: number;
  readonly tainted: number;
  readonly at: number;
  /** Its keywords, with repeats, between spaces. */
  readonly terms: string;
  /** Ids between spaces. Null when nobody recorded what it drew on, and absent in a read-only file of format 1. */
  readonly derived_from?: string | null;
}

/** A row of `glassloop_memory_users`. The totals are the user's own, so that nobody else's memories change a score. */
export interface Owner {
  readonly owner: number;
  readonly memories: number;
  /** How many keywords they hold in all. */
  readonly length: number;
}

export function memoryOf({
  id,
  text,
  kind,
  topic,
  source,
  tainted,
  derived_from: origins,
  at,
}: MemoryRow): StoredMemory {
  return {
    ...{ id, text, kind },
    ...(topic && { topic }),
    ...(source && { source }),
    ...(tainted && { tainted: true }),
    ...(typeof origins === "string" && { derivedFrom: origins ? origins.split(" ") : [] }),
    at,
  };
}

export function termsIn({ terms }: Pick<MemoryRow, "terms">): string[] {
  return terms ? terms.split(" ") : [];
}

export function* findOwner(userId: string): Script<Owner | undefined> {
  const [owner] = yield* query<Owner>(
    sql`SELECT owner, memories, length FROM glassloop_memory_users WHERE name = ${userId}`,
  );
  return owner;
}

/** Every write begins with the user's row, so that in Postgres one user's writes take turns. */
export function* lockOwner(userId: string): Script<number> {
  const [row] = yield* query<{ owner: number }>(sql`
    INSERT INTO glassloop_memory_users (name) VALUES (${userId})
    ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING owner`);
  return (row as { owner: number }).owner;
}

/** The same for a user who may have no row, and should get none. */
export function* lockKnownOwner(userId: string): Script<number | undefined> {
  const [row] = yield* query<{ owner: number }>(
    sql`UPDATE glassloop_memory_users SET memories = memories WHERE name = ${userId} RETURNING owner`,
  );
  return row?.owner;
}

export function* listUsers(): Script<string[]> {
  const rows = yield* query<{ name: string }>(sql`SELECT name FROM glassloop_memory_users WHERE memories > 0`);
  return rows.map(({ name }) => name).sort();
}

export function* listMemories(userId: string, wanted: MemoryListQuery & { limit: number }): Script<StoredMemory[]> {
  const { before, id, kind, topic, tainted, limit } = wanted;
  const mine = sql`owner = (SELECT owner FROM glassloop_memory_users WHERE name = ${userId})`;
  const [last] =
    before === undefined
      ? []
      : yield* query<MemoryRow>(sql`SELECT * FROM glassloop_memories WHERE ${mine} AND id = ${before}`);
  if (before !== undefined && !last) throw new UsageError(`There is no memory ${before} to list from.`, "not_found");
  const rows = yield* query<MemoryRow>(sql`
    SELECT * FROM glassloop_memories WHERE ${mine}
      ${last && sql`AND (at, seq) < (${last.at}, ${last.seq})`}
      ${id !== undefined && sql`AND id = ${id}`}
      ${kind && sql`AND kind = ${kind}`}
      ${topic !== undefined && sql`AND topic = ${topic}`}
      ${tainted !== undefined && sql`AND tainted = ${Number(tainted)}`}
    ORDER BY at DESC, seq DESC LIMIT ${limit}`);
  return rows.map(memoryOf);
}

export function* listSource(userId: string, source: string): Script<MemoryRow[]> {
  return yield* query(sql`
    SELECT * FROM glassloop_memories
    WHERE owner = (SELECT owner FROM glassloop_memory_users WHERE name = ${userId}) AND source = ${source}
    ORDER BY place`);
}

export function seqsOfKind(owner: number, kind: MemoryKind): Sql {
  return sql`SELECT seq FROM glassloop_memories WHERE owner = ${owner} AND kind = ${kind}`;
}
