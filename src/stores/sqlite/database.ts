import { mkdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import Libsql from "libsql";
import { StoreError } from "../../core/index.ts";
import { newerFormat, storeClosed } from "../errors.ts";
import { BUSY_MS, codeOf, explain, isBusy, notADatabase } from "./errors.ts";

/** "glop" in ASCII. */
const APPLICATION_ID = 0x676c6f70;
const SMALLEST_DATABASE_BYTES = 512;

export type SqlValue = string | number | Buffer | null;

/**
 * A connection that prepares each statement once and throws only `StoreError`. Use it rather than libsql's own, which
 * leaks memory on each `prepare` and keeps a failed statement's old parameters.
 */
export class Database {
  /** With links resolved, so that every process has the same name for the file. */
  readonly path: string;
  readonly #connection: Libsql.Database;
  readonly #statements = new Map<string, Libsql.Statement>();
  #isOurs = false;

  constructor(path: string) {
    this.path = path;
    this.#connection = new Libsql(path, { timeout: BUSY_MS });
  }

  get isOpen(): boolean {
    return this.#connection.open;
  }

  /** Runs any number of statements that take no parameters. */
  exec(sql: string): void {
    this.#attempt(sql, () => this.#connection.exec(sql));
  }

  /** Returns how many rows changed. */
  run(sql: string, values: readonly SqlValue[] = []): number {
    return this.#attempt(sql, () => this.#prepared(sql).run(values).changes);
  }

  get<Row>(sql: string, values: readonly SqlValue[] = []): Row | undefined {
    return this.#attempt(sql, () => this.#prepared(sql).get(values) as Row | undefined);
  }

  all<Row>(sql: string, values: readonly SqlValue[] = []): Row[] {
    return this.#attempt(sql, () => this.#prepared(sql).all(values) as Row[]);
  }

  /** Holds the file's write lock while `work` runs. With `sync`, the commit is on the disk when this returns. */
  transaction<Result>(work: () => Result, { sync = false } = {}): Result {
    if (sync) this.exec("PRAGMA synchronous = FULL");
    try {
      this.exec("BEGIN IMMEDIATE");
      const result = work();
      this.exec("COMMIT");
      return result;
    } catch (error) {
      // SQLite has already rolled back after some errors, a full disk among them.
      if (this.isOpen && this.#connection.inTransaction) this.exec("ROLLBACK");
      throw error;
    } finally {
      if (sync) this.exec("PRAGMA synchronous = NORMAL");
    }
  }

  /** Empties the write-ahead log, which still holds what was deleted. */
  scrub(): void {
    if (!waitUntil(() => this.get<{ busy: number }>("PRAGMA wal_checkpoint(TRUNCATE)")?.busy === 0)) {
      const advice = "Another program is reading it; delete again when that has ended.";
      throw new StoreError("unavailable", `The data is deleted, but is still in the log of ${this.path}. ${advice}`);
    }
  }

  /** Call in the transaction that deletes, so that `rewrite` knows there is work to do, even after a crash. */
  noteDeletion(): void {
    this.exec(`PRAGMA user_version = ${this.#deletions() + 1}`);
  }

  /**
   * Rebuilds the file if a deletion was noted since the last time. `secure_delete` zeroes a row where it lies, but not
   * the copies that it left behind when it moved between pages. Takes time in proportion to the file.
   */
  rewrite(): void {
    const deletions = this.#deletions();
    if (deletions > 0) {
      this.exec("VACUUM");
      this.transaction(() => this.#deletions() === deletions && this.exec("PRAGMA user_version = 0"));
    }
    this.scrub();
  }

  close(): void {
    if (!this.isOpen) return;
    try {
      // libsql really closes only when its statements are collected. Until then a copy of the file would lack the log.
      if (this.#isOurs) this.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
    } catch {
      // On a full disk the log stays, and the next process reads it.
    }
    this.#statements.clear();
    this.#connection.close();
  }

  /** Called once the format is known to be one that this release may write. */
  adopt(): void {
    const adopted = waitUntil(() => {
      try {
        this.exec("PRAGMA journal_mode = WAL");
        return true;
      } catch (error) {
        if (isBusy(error)) return false;
        throw error;
      }
    });
    if (!adopted) throw explain({ code: "SQLITE_BUSY" }, this.path);
    this.#isOurs = true;
  }

  #deletions(): number {
    return this.get<{ count: number }>("SELECT user_version AS count FROM pragma_user_version")?.count ?? 0;
  }

  #prepared(sql: string): Libsql.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#connection.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #attempt<Result>(sql: string, call: () => Result): Result {
    if (!this.isOpen) throw storeClosed();
    try {
      return call();
    } catch (error) {
      this.#statements.delete(sql);
      throw explain(error, this.path);
    }
  }
}

/** Opens the file, creating it and its folder for this user alone. Call `migrate` next. */
export function openDatabase(path: string): Database {
  let db: Database | undefined;
  try {
    db = new Database(path === ":memory:" ? path : ensureFile(path));
    const found = db.get<{ id: number; tables: number }>(
      "SELECT application_id AS id, (SELECT count(*) FROM sqlite_schema) AS tables FROM pragma_application_id",
    );
    if (found?.id !== APPLICATION_ID && (found?.id || found?.tables)) {
      throw new StoreError("format", `${path} is another program's database. Choose another file.`);
    }
    db.exec("PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON");
    db.exec("PRAGMA wal_autocheckpoint = 4000; PRAGMA temp_store = FILE");
    return db;
  } catch (error) {
    db?.close();
    throw explain(error, path);
  }
}

/** Brings a component's tables up to date. Its format is the number of its migrations, so only ever add to them. */
export function migrate(db: Database, component: string, migrations: readonly string[]): void {
  const currentFormat = (): number => {
    const format = db.get("SELECT 1 FROM sqlite_schema WHERE name = 'formats'")
      ? (db.get<{ format: number }>("SELECT format FROM formats WHERE component = ?", [component])?.format ?? 0)
      : 0;
    if (format > migrations.length) throw newerFormat(`The ${component} in ${db.path}`, format, migrations.length);
    return format;
  };
  const found = currentFormat();
  db.adopt();
  if (found === migrations.length) return;
  db.transaction(() => {
    db.exec(`PRAGMA application_id = ${APPLICATION_ID};
      CREATE TABLE IF NOT EXISTS formats (component TEXT PRIMARY KEY, format INTEGER NOT NULL) WITHOUT ROWID`);
    // Read again: another process may have migrated while this one waited for the lock.
    for (const migration of migrations.slice(currentFormat())) db.exec(migration);
    db.run("INSERT OR REPLACE INTO formats VALUES (?, ?)", [component, migrations.length]);
  });
}

/** For the two locks that SQLite does not wait for by itself: a change of journal mode's, and a checkpoint's. */
function waitUntil(attempt: () => boolean): boolean {
  const deadline = Date.now() + BUSY_MS;
  while (!attempt()) {
    if (Date.now() > deadline) return false;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1 + Math.random() * 10);
  }
  return true;
}

function ensureFile(path: string): string {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    // "wx" never opens a file that exists: closing one would drop every lock that this process holds on it.
    writeFileSync(path, "", { flag: "wx", mode: 0o600 });
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
  const stats = statSync(path);
  if (!stats.isFile() || (stats.size > 0 && stats.size < SMALLEST_DATABASE_BYTES)) throw notADatabase(path);
  return realpathSync(path);
}
