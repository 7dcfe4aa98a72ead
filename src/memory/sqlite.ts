import type { Memory } from "../core/index.ts";
import { readableRows } from "../stores/sqlite/damage.ts";
import type { Database } from "../stores/sqlite/database.ts";
import { Erasure } from "../stores/sqlite/erasure.ts";
import { unlessDamaged } from "../stores/sqlite/errors.ts";
import { type OpenOptions, openDatabase } from "../stores/sqlite/open.ts";
import type { Dialect } from "./dialect.ts";
import { type MemoryOptions, memoryOn } from "./memory.ts";
import { NOTE_OLD_EXCHANGES } from "./old-exchanges.ts";
import { cosineDistance, packVector, unpackVector } from "./packed-vectors.ts";
import { type MemoryRow, memoryOf } from "./rows.ts";
import { sqliteSketches } from "./sketches/sqlite.ts";
import { type Script, sql } from "./sql.ts";
import type { ExportedMemory } from "./transfer.ts";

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

  `ALTER TABLE glassloop_memories ADD derived_from TEXT;
  CREATE TABLE glassloop_memory_origins (
    seq INTEGER REFERENCES glassloop_memories ON DELETE CASCADE, origin TEXT, owner INTEGER NOT NULL,
    PRIMARY KEY (seq, origin)) WITHOUT ROWID;
  CREATE INDEX glassloop_memory_by_origin ON glassloop_memory_origins (owner, origin);
  ${NOTE_OLD_EXCHANGES}`,
];

/** A name that is a blob is nobody's. Blobs sort after all text. */
const DISOWNED = "SELECT owner FROM glassloop_memory_users WHERE name >= x''";
/** The tables that hold a user's rows, each with its key and the most rows to delete at once. */
const OWNED = [
  ["glassloop_memory_postings", "owner, term, seq", 20_000],
  ["glassloop_memory_terms", "owner, term", 20_000],
  ["glassloop_memories", "seq", 1000],
  ["glassloop_memory_sketches", "rowid", 200],
  ["glassloop_memory_centres", "rowid", 200],
] as const;

const dialect: Dialect = {
  each: (items) => sql`json_each(${JSON.stringify(items)})`,
  vector: (json) => sql`pack_vector(${json})`,
  json: (vector) => sql`unpack_vector(${vector})`,
  cosineDistance: (left, right) => sql`cosine_distance(${left}, ${right})`,
  sketches: sqliteSketches,
};

/** Long-term memory in a SQLite file, which may be the journal's and may be shared by several processes. */
export function sqliteMemory(path: string, options: MemoryOptions & OpenOptions = {}): Memory {
  const db = openDatabase(path, { name: "memory", migrations: MIGRATIONS }, options);
  db.exec("PRAGMA foreign_keys = ON; PRAGMA cache_size = -65536");
  db.define("pack_vector", (json: string) => packVector(JSON.parse(json)));
  db.define("unpack_vector", (packed: Uint8Array) => JSON.stringify(unpackVector(packed)));
  db.define("cosine_distance", cosineDistance);
  const run = <Result>(script: Script<Result>): Result => {
    let step = script.next();
    while (!step.done) step = script.next(db.all(step.value.pieces.join("?"), step.value.values));
    return step.value;
  };
  const erasure = new Erasure(db);
  return memoryOn(
    {
      dialect,
      read: async (script) => run(script()),
      write: (script) => db.write(() => run(script())),
      salvage: (onUnreadable) => salvageMemories(db, onUnreadable),
      delete: (script) => erasure.deleteHere(() => run(script())),
      deleteUser: (userId) => deleteUser(erasure, userId),
      erase: () => erasure.erase(),
      close: () => erasure.close().then(() => db.close()),
    },
    options,
  );
}

/** Takes the memories from their user at once, and then deletes them in slices, with any that a crash left. */
async function deleteUser(erasure: Erasure, userId: string): Promise<void> {
  const disown = "UPDATE glassloop_memory_users SET name = CAST(owner AS BLOB), memories = 0 WHERE name = ?";
  await erasure.delete({ sql: disown, values: [userId] });
  for (const [table, key, most] of OWNED) {
    const some = `SELECT ${key} FROM ${table} WHERE owner IN (${DISOWNED}) LIMIT ?`;
    await erasure.deleteInSlices({ sql: `DELETE FROM ${table} WHERE (${key}) IN (${some}) RETURNING 1` }, most);
  }
  // Another deletion may have begun meanwhile, and must still find its rows.
  const emptied = OWNED.map(([table]) => `AND NOT EXISTS (SELECT 1 FROM ${table} t WHERE t.owner = u.owner)`);
  await erasure.delete({ sql: `DELETE FROM glassloop_memory_users AS u WHERE name >= x'' ${emptied.join(" ")}` });
}

function* salvageMemories(db: Database, onUnreadable: (what: string) => void): Generator<ExportedMemory> {
  const users = new Map<number, string>();
  const names = readableRows<{ name: string }>(db, "glassloop_memory_users", "name");
  for (const { row, name } of names) users.set(row, name);
  let last = "the first";
  const nameless = new Set<number>();
  const onGap = (): void => onUnreadable(`some memories, from ${last} on`);
  for (const row of readableRows<MemoryRow & { owner: number }>(db, "glassloop_memories", "*", onGap)) {
    const userId = users.get(row.owner) ?? nameByIndex(db, row.owner);
    if (userId === undefined) nameless.add(row.owner);
    else if (typeof userId === "string") yield { userId, ...memoryOf(row) };
    last = `the one after ${row.id}`;
  }
  for (const owner of nameless) onUnreadable(`the memories of the user numbered ${owner}`);
}

/** The index of names holds a second copy of each. */
function nameByIndex(db: Database, owner: number): string | undefined {
  const statement = "SELECT name FROM glassloop_memory_users WHERE owner + 0 = ? ORDER BY name";
  return unlessDamaged(() => db.get<{ name: string }>(statement, [owner]))?.name;
}
