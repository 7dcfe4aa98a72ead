import { setImmediate } from "node:timers";
import { setImmediate as nextTurn } from "node:timers/promises";
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import { StoreError } from "../../core/index.ts";
import { storeClosed } from "../errors.ts";
import { BUSY_MS, explain, isBusy, lockedOut } from "./errors.ts";

export type SqlValue = string | number | Uint8Array | null;

const TURN_MS = 20;
/** Rebuilding holds up every writer, so a larger file is rebuilt only when a whole user is deleted. */
const LARGEST_REBUILT_BYTES = 128 * 1024 * 1024;
/** Rebuilds take a fiftieth of the time at most, once they have used up a head start. */
const REBUILD_REST = 50;
const REBUILD_HEAD_START_MS = 10_000;

/** A connection that prepares each statement once and throws only `StoreError`. */
export class Database {
  /** With links resolved, so that every process has the same name for the file. */
  readonly path: string;
  /** It was opened for reading, and has the tables of an earlier format. */
  isOutdated = false;
  readonly #connection: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();
  #isOurs = false;
  /** When this turn of the event loop first called `read`. */
  #readingSince?: number;
  #restedAt = 0;
  #rebuild?: NodeJS.Timeout;

  /** `location` is the path with SQLite's own parameters, where it needs any. */
  constructor(path: string, location: string | URL = path) {
    this.path = path;
    this.#connection = new DatabaseSync(location, { timeout: BUSY_MS, readOnly: location !== path, defensive: false });
  }

  get isOpen(): boolean {
    return this.#connection.isOpen;
  }

  /** Runs any number of statements that take no parameters. */
  exec(sql: string): void {
    this.#attempt(() => this.#connection.exec(sql));
  }

  /** Returns how many rows changed. */
  run(sql: string, values: readonly SqlValue[] = []): number {
    return this.#attempt(() => Number(this.#prepared(sql).run(...values).changes));
  }

  get<Row>(sql: string, values: readonly SqlValue[] = []): Row | undefined {
    return this.#attempt(() => this.#prepared(sql).get(...values) as Row | undefined);
  }

  all<Row>(sql: string, values: readonly SqlValue[] = []): Row[] {
    return this.#attempt(() => this.#prepared(sql).all(...values) as Row[]);
  }

  /** Like `all`, but lets the event loop turn now and then. Awaiting alone never does, however many reads follow each other. */
  async read<Row>(sql: string, values: readonly SqlValue[] = []): Promise<Row[]> {
    while (performance.now() - (this.#readingSince ?? Infinity) > TURN_MS) await nextTurn();
    if (this.#readingSince === undefined) {
      this.#readingSince = performance.now();
      setImmediate(() => {
        this.#readingSince = undefined;
      });
    }
    return this.all(sql, values);
  }

  /** Lets statements call a pure function. */
  define(name: string, pure: (...values: never[]) => SqlValue): void {
    this.#connection.function(name, { deterministic: true, directOnly: true }, pure as () => SqlValue);
  }

  /** Holds the file's write lock while `work` runs. With `sync`, the commit is on the disk when this returns. */
  transaction<Result>(work: () => Result, { sync = false } = {}): Result {
    if (sync) this.exec("PRAGMA synchronous = FULL");
    try {
      this.run("BEGIN IMMEDIATE");
      const result = work();
      this.run("COMMIT");
      return result;
    } catch (error) {
      // SQLite has already rolled back after some errors, a full disk among them.
      if (this.isOpen && this.#connection.isTransaction) this.exec("ROLLBACK");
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

  /** For frequent deletions: empties the log now, and rebuilds the file now or, after many, within moments. */
  rewriteSoon(): void {
    this.scrub();
    if (this.#deletions() === 0) return;
    const waitMs = this.#restedAt - Date.now() - REBUILD_HEAD_START_MS;
    if (waitMs <= 0) this.#rewriteIfSmall();
    else this.#rebuild ??= setTimeout(() => this.#rewriteIfSmall(), waitMs).unref();
  }

  #rewriteIfSmall(): void {
    clearTimeout(this.#rebuild);
    this.#rebuild = undefined;
    const startedAt = Date.now();
    try {
      const size =
        "SELECT (page_count - freelist_count) * page_size AS bytes FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
      if ((this.get<{ bytes: number }>(size)?.bytes ?? 0) <= LARGEST_REBUILT_BYTES) this.rewrite();
    } catch {
      // A full disk must not fail the deletion that frees it. The note stays, so the next one tries again.
    }
    this.#restedAt = Math.max(this.#restedAt, startedAt) + (Date.now() - startedAt) * REBUILD_REST;
  }

  close(): void {
    if (!this.isOpen) return;
    if (this.#rebuild) this.#rewriteIfSmall();
    try {
      // The driver really closes only when its statements are collected. Until then a copy of the file would lack the log.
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
    if (!adopted) throw lockedOut(this.path);
    this.#isOurs = true;
  }

  #deletions(): number {
    return this.get<{ count: number }>("SELECT user_version AS count FROM pragma_user_version")?.count ?? 0;
  }

  #prepared(sql: string): StatementSyncInstance {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#connection.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #attempt<Result>(call: () => Result): Result {
    if (!this.isOpen) throw storeClosed();
    try {
      return call();
    } catch (error) {
      throw explain(error, this.path);
    }
  }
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
