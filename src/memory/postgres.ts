import type { Memory } from "../core/index.ts";
import { lazily, migrate, Pool, type Query } from "../stores/postgres/database.ts";
import type { Dialect } from "./dialect.ts";
import { type MemoryOptions, memoryOn } from "./memory.ts";
import { NOTE_OLD_EXCHANGES } from "./old-exchanges.ts";
import { postgresSketches } from "./sketches/postgres.ts";
import { type Script, sql } from "./sql.ts";

const MIGRATIONS = [
  `CREATE EXTENSION IF NOT EXISTS vector;
  CREATE TABLE glassloop_memory_users (
    owner bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY, name text NOT NULL UNIQUE,
    memories integer NOT NULL DEFAULT 0, length bigint NOT NULL DEFAULT 0);
  CREATE TABLE glassloop_memories (
    seq bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY, owner bigint NOT NULL, id text NOT NULL, kind text NOT NULL,
    topic text, source text COLLATE "C", place integer NOT NULL, tainted integer NOT NULL, at bigint NOT NULL,
    text text NOT NULL, terms text NOT NULL, UNIQUE (owner, id));
  CREATE INDEX glassloop_memory_by_time ON glassloop_memories (owner, at, seq);
  CREATE INDEX glassloop_memory_by_kind ON glassloop_memories (owner, kind, at, seq);
  CREATE INDEX glassloop_memory_by_topic ON glassloop_memories (owner, topic) WHERE topic IS NOT NULL;
  CREATE INDEX glassloop_memory_by_source ON glassloop_memories (owner, source, place) WHERE source IS NOT NULL;
  CREATE TABLE glassloop_memory_terms (owner bigint, term text COLLATE "C", memories integer NOT NULL, PRIMARY KEY (owner, term));
  CREATE TABLE glassloop_memory_postings (
    owner bigint, term text COLLATE "C", seq bigint, count integer NOT NULL, length integer NOT NULL,
    PRIMARY KEY (owner, term, seq) INCLUDE (count, length));
  CREATE TABLE glassloop_memory_spaces (
    seq bigint PRIMARY KEY REFERENCES glassloop_memories ON DELETE CASCADE, owner bigint NOT NULL, space bigint NOT NULL);
  CREATE INDEX glassloop_memory_by_space ON glassloop_memory_spaces (owner, space);
  CREATE TABLE glassloop_memory_sketches (
    seq bigint PRIMARY KEY, owner bigint NOT NULL, space bigint NOT NULL, bits bit varying NOT NULL);
  CREATE INDEX glassloop_memory_by_scope ON glassloop_memory_sketches (owner, space);
  CREATE TABLE glassloop_memory_vectors (
    seq bigint PRIMARY KEY REFERENCES glassloop_memories ON DELETE CASCADE, space bigint NOT NULL, vector halfvec NOT NULL);
  ALTER TABLE glassloop_memory_vectors ALTER vector SET STORAGE MAIN;
  CREATE TABLE glassloop_memory_centres (owner bigint, space bigint, centre text NOT NULL, PRIMARY KEY (owner, space));`,

  `ALTER TABLE glassloop_memories ADD derived_from text;
  CREATE TABLE glassloop_memory_origins (
    seq bigint REFERENCES glassloop_memories ON DELETE CASCADE, origin text, owner bigint NOT NULL,
    PRIMARY KEY (seq, origin));
  CREATE INDEX glassloop_memory_by_origin ON glassloop_memory_origins (owner, origin);
  ${NOTE_OLD_EXCHANGES}`,
];

/** `pg` gives these as text. None comes near 2 ** 53. */
const BIGINT_COLUMNS = ["owner", "seq", "at", "length"];

const dialect: Dialect = {
  each: (items) => sql`jsonb_array_elements(${JSON.stringify(items)})`,
  vector: (json) => sql`CAST(${json} AS halfvec)`,
  json: (vector) => sql`CAST(${vector} AS text)`,
  cosineDistance: (left, right) => sql`(${left} <=> ${right})`,
  sketches: postgresSketches,
};

/** Long-term memory in Postgres 14 or later, with pgvector 0.7 or later. It connects on first use. */
export function postgresMemory(url: string, options: MemoryOptions = {}): Memory {
  const pool = new Pool(url);
  const ready = lazily(() => migrate(pool, "memory", MIGRATIONS));
  return memoryOn(
    {
      dialect,
      read: (script) => ready().then(() => run(script(), (text, values) => pool.query(text, values))),
      async write(script) {
        await ready();
        return pool.transaction(async (query) => {
          // A process that is paused in here would otherwise hold its user's lock for ever.
          await query("SET LOCAL idle_in_transaction_session_timeout = '15s'");
          return run(script(), query);
        });
      },
      close: () => pool.close(),
    },
    options,
  );
}

async function run<Result>(script: Script<Result>, query: Query): Promise<Result> {
  let step = script.next();
  while (!step.done) {
    const { pieces, values } = step.value;
    const text = pieces.reduce((before, piece, index) => `${before}$${index}${piece}`);
    const rows = await query<Record<string, unknown>>(text, values);
    for (const row of rows) for (const column of BIGINT_COLUMNS) if (column in row) row[column] = Number(row[column]);
    step = script.next(rows);
  }
  return step.value;
}
