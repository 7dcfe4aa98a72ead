import { setImmediate } from "node:timers";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import { storeClosed } from "../errors.ts";
import { BUSY_MS, explain, isBusy, lockedOut } from "./errors.ts";
import { type Statement, Workers } from "./workers.ts";

export type SqlValue = string | number | Uint8Array | null;

/** For every connection that writes. */
export const SETTINGS =
  "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = FILE";
export const CHECKPOINT_PAGES = 4000;
const TURN_MS = 20;
/** Anything that is done to a file of this size takes about as long as starting a thread. */
const SMALL_BYTES = 4 * 2 ** 20;
/** Whoever holds the lock may be rebuilding the file, at no less than this speed. */
const REBUILT_BYTES_A_MS = 10_000;
/** Between a writer's tries for the lock. */
export const LONGEST_PAUSE_MS = 16;
const COPY_LOG = "PRAGMA wal_checkpoint(PASSIVE)";

/** What a checkpoint reports: whether it was kept from its work, the log's pages, and how many the file now has too. */
type Checkpoint = { readonly busy: number; readonly log: number; readonly checkpointed: number };

/** By path, how many tasks of this process want commits to leave the log alone. */
const checkpointPauses = new Map<string, number>();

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
  #checkpointPages = CHECKPOINT_PAGES;
  #workers?: Workers;
  /** How long a statement waits for a lock. It is set only when it must change, which from one commit to the next it need not. */
  #waitMs = BUSY_MS;
  #wantedWaitMs = BUSY_MS;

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

  /** A transaction that waits for another process's without holding up the event loop. `work` may run more than once. */
  write<Result>(work: () => Result, { sync = false } = {}): Promise<Result> {
    return this.#patiently(() => {
      const pages = checkpointPauses.has(this.path) ? 0 : CHECKPOINT_PAGES;
      if (pages !== this.#checkpointPages) this.exec(`PRAGMA wal_autocheckpoint = ${pages}`);
      this.#checkpointPages = pages;
      return this.#withoutWaiting(() => this.transaction(work, { sync }));
    });
  }

  /**
   * Runs statements that may take long, in another thread unless the file is small. Gives the rows of each.
   * After writing, call `trimLog`.
   */
  heavy<Row>(statements: readonly Statement[]): Promise<Row[][]> {
    return this.#patiently(() => this.#tryHeavy<Row>(statements));
  }

  emptyLog(): Promise<void> {
    return this.#patiently(async () => {
      // Writers wait only for the second, which has little left to copy.
      await this.#checkpoint(COPY_LOG);
      const { busy } = await this.#checkpoint("PRAGMA wal_checkpoint(TRUNCATE)");
      if (busy) throw lockedOut(this.path, { sqliteCodeName: "SQLITE_BUSY" });
    });
  }

  /** Copies the log into the file, and starts a long one over, as far as others allow just now. Never rejects. */
  async trimLog(): Promise<void> {
    try {
      const { log } = await this.#checkpoint(COPY_LOG);
      if (log >= CHECKPOINT_PAGES) await this.#checkpoint("PRAGMA wal_checkpoint(RESTART)");
    } catch {
      // A later commit does it, or reports the fault.
    }
  }

  /** On this thread. True if the file now has all that the log does. */
  copyLog(): boolean {
    const { busy, log, checkpointed } = this.#attempt(() => this.#connection.prepare(COPY_LOG).get() as Checkpoint);
    return busy === 0 && log === checkpointed;
  }

  /** A commit copies a long log into the file, on the event loop. Until the result is called, none in this process does. */
  pauseCheckpoints(): () => void {
    const count = (by: number): void => {
      const pauses = (checkpointPauses.get(this.path) ?? 0) + by;
      if (pauses > 0) checkpointPauses.set(this.path, pauses);
      else checkpointPauses.delete(this.path);
    };
    count(1);
    return () => count(-1);
  }

  /** In bytes. `used` leaves out free pages. */
  size(): { whole: number; used: number } {
    const sql = `SELECT page_count * page_size AS whole, (page_count - freelist_count) * page_size AS used
      FROM pragma_page_count, pragma_freelist_count, pragma_page_size`;
    return this.get(sql) ?? { whole: 0, used: 0 };
  }

  async #checkpoint(sql: string): Promise<Checkpoint> {
    return (await this.#tryHeavy<Checkpoint>([{ sql }])).flat()[0] as Checkpoint;
  }

  async #tryHeavy<Row>(statements: readonly Statement[]): Promise<Row[][]> {
    if (!this.#workers && this.#isOurs && this.path !== ":memory:" && this.size().whole > SMALL_BYTES) {
      this.#workers = new Workers(this.path, `${SETTINGS}; PRAGMA wal_autocheckpoint = 0`);
    }
    if (this.#workers) {
      return this.#workers.run(statements).catch((error) => Promise.reject(explain(error, this.path))) as Promise<
        Row[][]
      >;
    }
    // Not kept, since a pragma does its work as it is prepared.
    const run = ({ sql, values = [] }: Statement): Row[] => this.#connection.prepare(sql).all(...values) as Row[];
    return this.#withoutWaiting(() => {
      try {
        return this.#attempt(() => statements.map(run));
      } finally {
        if (this.#connection.isTransaction) this.exec("ROLLBACK");
      }
    });
  }

  #withoutWaiting<Result>(work: () => Result): Result {
    this.#wantedWaitMs = 0;
    try {
      return work();
    } finally {
      this.#wantedWaitMs = BUSY_MS;
    }
  }

  async #patiently<Result>(attempt: () => Result | Promise<Result>): Promise<Result> {
    let deadline: number | undefined;
    for (let pauseMs = 1; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
      try {
        return await attempt();
      } catch (error) {
        if (!isBusy(error)) throw error;
        deadline ??= performance.now() + BUSY_MS + this.size().whole / REBUILT_BYTES_A_MS;
        if (performance.now() > deadline) throw error;
      }
      await sleep(pauseMs * Math.random());
    }
  }

  close(): void {
    if (!this.isOpen) return;
    this.#workers?.close();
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
        // Lets the file shrink a few pages at a time. It must precede the first page, which the next statement syncs.
        if (this.size().whole === 0) this.exec("PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL");
        this.exec("PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL");
        return true;
      } catch (error) {
        if (isBusy(error)) return false;
        throw error;
      }
    });
    if (!adopted) throw lockedOut(this.path);
    this.#isOurs = true;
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
      if (this.#waitMs !== this.#wantedWaitMs) this.#connection.exec(`PRAGMA busy_timeout = ${this.#wantedWaitMs}`);
      this.#waitMs = this.#wantedWaitMs;
      return call();
    } catch (error) {
      throw explain(error, this.path);
    }
  }
}

/** For the lock of a change of journal mode, which SQLite does not wait for by itself. */
function waitUntil(attempt: () => boolean): boolean {
  const deadline = Date.now() + BUSY_MS;
  while (!attempt()) {
    if (Date.now() > deadline) return false;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1 + Math.random() * 10);
  }
  return true;
}
