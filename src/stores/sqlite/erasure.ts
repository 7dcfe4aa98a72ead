import { randomInt } from "node:crypto";
import { StoreError } from "../../core/index.ts";
import type { Database } from "./database.ts";
import { isBusy } from "./errors.ts";
import type { Statement } from "./workers.ts";

/** Writers wait for a rebuild, so a larger file is rebuilt only when that is asked for. */
const LARGEST_REBUILT_BYTES = 128 * 1024 * 1024;
/** Rebuilds take a fiftieth of the time at most, once they have used up a head start. */
const REBUILD_REST = 50;
const REBUILD_HEAD_START_MS = 10_000;

/**
 * Deletes so that nothing stays readable, one step at a time and off the event loop. `secure_delete` zeroes a row where
 * it lies, but not what the log holds of it, nor the copies that it left behind when it moved between pages.
 */
export class Erasure {
  readonly #db: Database;
  #last: Promise<unknown> = Promise.resolve();
  /** One that has not started, which so serves every deletion before it. */
  #nextScrub?: Promise<void>;
  #restedAt = 0;
  #timer?: NodeJS.Timeout;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Runs the statements in one transaction, which notes that a rebuild is owed, so that it is even after a crash. */
  async delete(statements: readonly Statement[] = []): Promise<void> {
    const note = { sql: `PRAGMA user_version = ${randomInt(1, 2 ** 31)}` };
    await this.#inTurn(() => this.#db.heavy([{ sql: "BEGIN IMMEDIATE" }, ...statements, note, { sql: "COMMIT" }]));
  }

  /** Rebuilds the file if that is owed, which also gives its free space back. Takes time in proportion to the file. */
  rebuild(): Promise<void> {
    return this.#inTurn(() => this.#rebuild());
  }

  /** For frequent deletions: empties the log now, and rebuilds a small file now or, after many, within moments. */
  scrub(): Promise<void> {
    this.#nextScrub ??= this.#inTurn(async () => {
      this.#nextScrub = undefined;
      await this.#emptyLog();
      if (this.#owed() === 0) return;
      const waitMs = this.#restedAt - Date.now() - REBUILD_HEAD_START_MS;
      if (waitMs <= 0) await this.#rebuildIfSmall();
      else this.#timer ??= setTimeout(() => this.#inTurn(() => this.#rebuildIfSmall()), waitMs).unref();
    });
    return this.#nextScrub;
  }

  /** Does all that was asked for or put off. */
  async finish(): Promise<void> {
    for (let last: unknown; last !== this.#last; ) {
      last = this.#last;
      await last;
      if (this.#timer) await this.#inTurn(() => this.#rebuildIfSmall());
    }
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const resume = this.#db.pauseCheckpoints();
    const turn = this.#last.then(work).finally(resume);
    this.#last = turn.catch(() => {});
    return turn;
  }

  async #rebuild(): Promise<void> {
    const db = this.#db;
    const owed = this.#owed();
    if (owed !== 0) {
      await db.heavy([{ sql: "VACUUM" }]);
      await db.write(() => this.#owed() === owed && db.exec("PRAGMA user_version = 0"));
    }
    await this.#emptyLog();
  }

  async #rebuildIfSmall(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const startedAt = Date.now();
    try {
      if (this.#db.size().used <= LARGEST_REBUILT_BYTES) await this.#rebuild();
    } catch {
      // A full disk must not fail the deletion that frees it. The note stays, so the next one tries again.
    }
    this.#restedAt = Math.max(this.#restedAt, startedAt) + (Date.now() - startedAt) * REBUILD_REST;
  }

  async #emptyLog(): Promise<void> {
    await this.#db.emptyLog().catch((error) => {
      if (!isBusy(error)) throw error;
      const advice = "Another program is reading it; delete again when that has ended.";
      throw new StoreError(
        "unavailable",
        `The data is deleted, but is still in the log of ${this.#db.path}. ${advice}`,
      );
    });
  }

  /** The latest deletion's note, or 0. */
  #owed(): number {
    return this.#db.get<{ note: number }>("SELECT user_version AS note FROM pragma_user_version")?.note ?? 0;
  }
}
