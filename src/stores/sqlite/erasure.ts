import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { StoreError } from "../../core/index.ts";
import { Database, LONGEST_PAUSE_MS } from "./database.ts";
import { explain, isBusy, lockedOut } from "./errors.ts";
import { canZeroGaps, zeroGaps } from "./gaps.ts";
import { renewSeparators } from "./separators.ts";
import type { Statement } from "./workers.ts";

/** How long to keep the write lock before other writers get a turn. */
const SLICE_MS = 25;
/** Writers wait through a rebuild, which for a file of this size takes a moment. */
const QUICKLY_REBUILT_BYTES = 4 * 2 ** 20;
const MOST_PAGES_MOVED = 2000;
/** After the last deletion that was not erased. */
const OWED_FOR_MS = 10_000;

interface FileState {
  /** Changes with each deletion, and is 0 once they have all been erased. */
  readonly note: number;
  readonly pages: number;
  readonly freePages: number;
  /** 0 in a file that the first release made. */
  readonly canShrink: number;
}

const STATE = `SELECT user_version AS note, page_count AS pages, freelist_count AS freePages, auto_vacuum AS canShrink
  FROM pragma_user_version, pragma_page_count, pragma_freelist_count, pragma_auto_vacuum`;

const newNote = (): string => `PRAGMA user_version = ${randomInt(1, 2 ** 31)}`;

/**
 * Deletes so that nothing stays readable, in steps that hold up neither the event loop nor other writers for long.
 * `secure_delete` zeroes a row where it lies. `erase` does the rest: its copies in the log, in the gaps of pages and in the search index.
 * Each deletion notes in the file that this is owed, so that it still is after a crash.
 */
export class Erasure {
  readonly #db: Database;
  /** A connection whose commit makes all the others drop their cached pages, and the gaps in them. */
  #lock?: Database;
  #lastStep: Promise<unknown> = Promise.resolve();
  #lastErase: Promise<unknown> = Promise.resolve();
  /** One that has not started, which so serves every deletion before it. */
  #nextErase?: Promise<void>;
  /** Set while this process has deleted something that no erasure has begun on. */
  #owed?: NodeJS.Timeout;
  #isClosing = false;
  #heldMs = 0;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Runs the statement in another thread. */
  async delete(statement: Statement): Promise<void> {
    await this.#step(() => this.#noted(statement));
  }

  /** Repeats the statement until it returns no rows. Its last parameter is left for a limit, of at most `most`. */
  deleteInSlices({ sql, values = [] }: Statement, most: number): Promise<void> {
    return this.#inSlices(most, (limit) => this.#noted({ sql, values: [...values, limit] }));
  }

  /** For a short deletion that needs this thread. `work` says whether it deleted anything. */
  async deleteHere(work: () => boolean): Promise<boolean> {
    const noted = (): boolean => {
      if (!work()) return false;
      this.#db.exec(newNote());
      this.#owe();
      return true;
    };
    return (await this.#step(() => this.#db.write(noted))).result;
  }

  /** Removes what is left of all that has been deleted, and gives its space back. Reads the whole file. */
  erase(): Promise<void> {
    this.#nextErase ??= this.#lastErase.then(() => {
      this.#nextErase = undefined;
      clearTimeout(this.#owed);
      this.#owed = undefined;
      return this.#erase().catch((error) => {
        if (isBusy(error) && !this.#isClosing) this.#owe();
        throw this.#explain(error);
      });
    });
    this.#lastErase = this.#nextErase.catch(() => {});
    return this.#nextErase;
  }

  /** Rebuilds a file that has free space and cannot shrink, after which it can. Writers wait meanwhile. */
  async makeShrinkable(): Promise<void> {
    const { canShrink, freePages } = this.#state();
    if (!canShrink && freePages > 0) await this.#rebuild();
  }

  /** Waits for what is under way, and erases what was left for later. */
  async close(): Promise<void> {
    this.#isClosing = true;
    for (let step: unknown, erase: unknown; step !== this.#lastStep || erase !== this.#lastErase; ) {
      [step, erase] = [this.#lastStep, this.#lastErase];
      await Promise.all([step, erase]);
      // If it fails the note stays, and the next deletion tries again.
      if (this.#owed) this.erase().catch(() => {});
    }
    this.#lock?.close();
  }

  #owe(): void {
    clearTimeout(this.#owed);
    this.#owed = setTimeout(() => this.erase().catch(() => {}), OWED_FOR_MS).unref();
  }

  async #erase(): Promise<void> {
    const db = this.#db;
    if (this.#state().note !== 0) {
      // A full disk must not fail the deletion that makes room on it.
      await this.#shrink().catch(() => {});
      const { note, pages, canShrink } = this.#state();
      await renewSeparators(db, (work) => this.#step(() => db.write(work)));
      await db.emptyLog();
      if (!canZeroGaps(pages, canShrink !== 0)) await this.#rebuild();
      else if (db.path !== ":memory:") await zeroGaps(db.path, (work) => this.#whileStill(work));
      await db.write(() => this.#state().note === note && db.exec("PRAGMA user_version = 0"));
    }
    await db.emptyLog();
  }

  /** A page that is moved takes its gap along, so this is noted as a deletion is, and comes before the zeroing. */
  async #shrink(): Promise<void> {
    if (this.#db.size().used <= QUICKLY_REBUILT_BYTES) await this.makeShrinkable();
    const { canShrink, freePages } = this.#state();
    let left = freePages;
    if (!canShrink || left === 0) return;
    await this.#inSlices(MOST_PAGES_MOVED, async (pages) => {
      await this.#db.heavy(transactionOf({ sql: `PRAGMA incremental_vacuum(${pages})` }));
      left -= pages;
      return left > 0;
    });
  }

  async #rebuild(): Promise<void> {
    await this.#step(() => this.#db.heavy([{ sql: "PRAGMA auto_vacuum = INCREMENTAL" }, { sql: "VACUUM" }]));
  }

  /** With the write lock held and all of the log copied, not even a checkpoint has anything to write to the file. */
  async #whileStill(work: () => void): Promise<void> {
    const db = this.#db;
    this.#lock ??= new Database(db.path);
    const lock = this.#lock;
    const workIfCopied = (): void => {
      if (!db.copyLog()) throw lockedOut(db.path, { sqliteCodeName: "SQLITE_BUSY" });
      work();
      lock.exec(`PRAGMA user_version = ${this.#state().note}`);
    };
    await db.trimLog();
    await this.#step(() => lock.write(workIfCopied));
  }

  /** True if the statement returned rows. */
  async #noted(statement: Statement): Promise<boolean> {
    const [, rows = []] = await this.#db.heavy(transactionOf(statement));
    this.#owe();
    return rows.length > 0;
  }

  /** `slice` says whether there is more to do. */
  async #inSlices(most: number, slice: (size: number) => Promise<boolean>): Promise<void> {
    for (let size = Math.ceil(most / 32); ; ) {
      const { result: isMore, tookMs } = await this.#step(() => slice(size));
      if (!isMore) return;
      size = Math.min(most, 2 * size, Math.ceil((size * SLICE_MS) / tookMs));
    }
  }

  #step<Result>(work: () => Promise<Result>): Promise<{ result: Result; tookMs: number }> {
    const resume = this.#db.pauseCheckpoints();
    const step = this.#lastStep.then(async () => {
      const startedAt = performance.now();
      const result = await work();
      const tookMs = performance.now() - startedAt;
      this.#heldMs += tookMs;
      if (this.#heldMs >= SLICE_MS) {
        this.#heldMs = 0;
        await this.#db.trimLog();
        await sleep(LONGEST_PAUSE_MS);
      }
      return { result, tookMs };
    });
    this.#lastStep = step.catch(() => {}).then(resume);
    return step;
  }

  #state(): FileState {
    return this.#db.get(STATE) as FileState;
  }

  #explain(error: unknown): StoreError {
    const { path } = this.#db;
    if (!isBusy(error)) return explain(error, path);
    const advice =
      "It is erased once another program stops reading the file. If this process ends first, delete again.";
    return new StoreError("unavailable", `The data is deleted, but is still in the log of ${path}. ${advice}`);
  }
}

function transactionOf(statement: Statement): Statement[] {
  return [{ sql: "BEGIN IMMEDIATE" }, statement, { sql: newNote() }, { sql: "COMMIT" }];
}
