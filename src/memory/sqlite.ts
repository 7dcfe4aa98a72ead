import type { Memory } from "../core/index.ts";
import { migrate, openDatabase } from "../stores/sqlite/database.ts";
import { type MemoryOptions, memoryOn } from "./memory.ts";
import { sqliteSketches } from "./sketches/sqlite.ts";
import { type Dialect, type Script, sql } from "./sql.ts";

const MIGRATIONS = [
  `CREATE TABLE glassloop_memory_users (
    owner INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,
    memories INTEGER NOT NULL DEFAULT 0, length INTEGER NOT NULL DEFAULT 0);
  CREATE TABLE glassloop_memories (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, owner INTEGER NOT NULL, id TEXT NOT NULL, kind TEXT NOT NULL,
    topic TEXT, source TEXT, place INTEGER NOT NULL, tainted INTEGER NOT NULL, at INTEGER NOT NULL,
    text TEXT NOT NULL, terms TEXT NOT NULL, UNIQUE (owner, id));
  CREATE INDEX glassloop_memory_by_time ON glassloop_memories (owner, at);
  CREATE INDEX glassloop_memory_by_kind ON glassloop_memories (owner, kind, at);
  CREATE INDEX glassloop_memory_by_topic ON glassloop_memories (owner, topic, at) WHERE topic IS NOT NULL;
  CREATE INDEX glassloop_memory_by_source ON glassloop_memories (owner, source, place) WHERE source IS NOT NULL;
  CREATE TABLE glassloop_memory_terms (
    owner INTEGER, term TEXT, memories INTEGER NOT NULL, PRIMARY KEY (owner, term)) WITHOUT ROWID;
  CREATE TABLE glassloop_memory_postings (
    owner INTEGER, term TEXT, seq INTEGER, count INTEGER NOT NULL, length INTEGER NOT NULL,
    PRIMARY KEY (owner, term, seq)) WITHOUT ROWID;
  CREATE TABLE glassloop_memory_spaces (
    owner INTEGER, space INTEGER, seq INTEGER UNIQUE REFERENCES glassloop_memories ON DELETE CASCADE,
    PRIMARY KEY (owner, space, seq)) WITHOUT ROWID;
  CREATE TABLE glassloop_memory_sketches (
    owner INTEGER, page INTEGER, space INTEGER, width INTEGER NOT NULL, entries BLOB NOT NULL,
    PRIMARY KEY (owner, page, space));
  CREATE TABLE glassloop_memory_vectors (
    seq INTEGER PRIMARY KEY REFERENCES glassloop_memories ON DELETE CASCADE, space INTEGER NOT NULL, vector BLOB NOT NULL);
  CREATE TABLE glassloop_memory_centres (owner INTEGER, space INTEGER, centre TEXT NOT NULL, PRIMARY KEY (owner, space));`,
];

const dialect: Dialect = {
  each: (items) => sql`json_each(${JSON.stringify(items)})`,
  vector: (json) => sql`vector8(${json})`,
  json: (vector) => sql`vector_extract(${vector})`,
  cosineDistance: (left, right) => sql`vector_distance_cos(${left}, ${right})`,
  sketches: sqliteSketches,
};

/** Long-term memory in a SQLite file, which may be the journal's and may be shared by several processes. */
export function sqliteMemory(path: string, options: MemoryOptions = {}): Memory {
  const db = openDatabase(path);
  try {
    migrate(db, "memory", MIGRATIONS);
    db.exec("PRAGMA foreign_keys = ON; PRAGMA cache_size = -65536");
  } catch (error) {
    db.close();
    throw error;
  }
  const run = <Result>(script: Script<Result>): Result => {
    let step = script.next();
    while (!step.done) step = script.next(db.all(step.value.pieces.join("?"), step.value.values));
    return step.value;
  };
  return memoryOn(
    {
      dialect,
      read: async (script) => run(script()),
      write: async (script) => db.transaction(() => run(script())),
      scrub: () => db.scrub(),
      purge(): void {
        db.transaction(() => db.noteDeletion());
        db.rewrite();
      },
      close: async () => db.close(),
    },
    options,
  );
}
