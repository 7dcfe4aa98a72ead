import { accessSync, constants, existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { StoreError } from "../../core/index.ts";
import { newerFormat } from "../errors.ts";
import { CHECKPOINT_PAGES, Database, SETTINGS } from "./database.ts";
import { codeOf, explain, notADatabase, unlessDamaged } from "./errors.ts";

/** "glop" in ASCII. */
const APPLICATION_ID = 0x676c6f70;
const SMALLEST_DATABASE_BYTES = 512;
const IN_MEMORY = ":memory:";

export interface OpenOptions {
  /** Nothing is created, migrated or written. A file that cannot be written is always opened so. */
  readonly readOnly?: boolean;
}

/** One of the sets of tables that share a file. Its format is the number of its migrations, so only ever add to them. */
export interface Component {
  readonly name: string;
  readonly migrations: readonly string[];
}

/** Opens the file, creating it and its folder for this user alone, and brings the component's tables up to date. */
export function openDatabase(given: string, component: Component, options: OpenOptions = {}): Database {
  let db: Database | undefined;
  try {
    const path = given === IN_MEMORY ? given : findFile(given, !options.readOnly);
    const canWrite = path === IN_MEMORY || (isWritable(path) && isWritable(dirname(path)));
    db = canWrite ? new Database(path) : openUnwritable(path);
    if (options.readOnly || !canWrite) return forReading(db, component);
    checkIsOurs(db);
    db.exec(`${SETTINGS}; PRAGMA wal_autocheckpoint = ${CHECKPOINT_PAGES}`);
    migrate(db, component);
    return db;
  } catch (error) {
    db?.close();
    throw explain(error, given);
  }
}

export function migrate(db: Database, component: Component): void {
  const { name, migrations } = component;
  const found = formatOf(db, component);
  db.adopt();
  if (found === migrations.length) return;
  db.transaction(() => {
    db.exec(`PRAGMA application_id = ${APPLICATION_ID};
      CREATE TABLE IF NOT EXISTS formats (component TEXT PRIMARY KEY, format INTEGER NOT NULL) WITHOUT ROWID`);
    // Read again: another process may have migrated while this one waited for the lock.
    for (const migration of migrations.slice(formatOf(db, component))) db.exec(migration);
    db.run("INSERT OR REPLACE INTO formats VALUES (?, ?)", [name, migrations.length]);
  });
}

/** An older format is read as it is, so what an export reads must be there in every format. */
function forReading(file: Database, component: Component): Database {
  // Without this, SQLite refuses the whole of a file that was cut short.
  file.exec("PRAGMA writable_schema = ON");
  checkIsOurs(file);
  let db = file;
  const format = unlessDamaged(() => formatOf(file, component));
  file.isOutdated = format !== component.migrations.length;
  if (format === 0) {
    file.close();
    db = openDatabase(IN_MEMORY, component);
  }
  db.exec("PRAGMA query_only = ON");
  return db;
}

/**
 * To read a write-ahead log, SQLite makes an index file beside it. Here it cannot, or would leave one behind that is
 * read-only for good. Without that file nobody has the database open, so it is read with no locks.
 */
function openUnwritable(path: string): Database {
  const location = pathToFileURL(path);
  const needsIndex = existsSync(`${path}-wal`) && !existsSync(`${path}-shm`);
  if (needsIndex) location.search = `vfs=${process.platform === "win32" ? "win32" : "unix"}-none`;
  else if (!existsSync(`${path}-wal`)) location.search = "immutable=1";
  const db = new Database(path, location);
  if (needsIndex) db.exec("PRAGMA locking_mode = EXCLUSIVE");
  return db;
}

function checkIsOurs(db: Database): void {
  const found = db.get<{ id: number; tables: number }>(
    "SELECT application_id AS id, (SELECT count(*) FROM sqlite_schema) AS tables FROM pragma_application_id",
  );
  if (found?.id === APPLICATION_ID || !(found?.id || found?.tables)) return;
  throw new StoreError("format", `${db.path} is another program's database. Choose another file.`);
}

function formatOf(db: Database, { name, migrations }: Component): number {
  const format = db.get("SELECT 1 FROM sqlite_schema WHERE name = 'formats'")
    ? (db.get<{ format: number }>("SELECT format FROM formats WHERE component = ?", [name])?.format ?? 0)
    : 0;
  if (format > migrations.length) throw newerFormat(`The ${name} in ${db.path}`, format, migrations.length);
  return format;
}

function findFile(path: string, create: boolean): string {
  if (create && !existsSync(path)) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    try {
      // "wx" never opens a file that exists: closing one would drop every lock that this process holds on it.
      writeFileSync(path, "", { flag: "wx", mode: 0o600 });
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
  }
  const stats = statSync(path);
  if (!stats.isFile() || (stats.size > 0 && stats.size < SMALLEST_DATABASE_BYTES)) throw notADatabase(path);
  return realpathSync(path);
}

function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
