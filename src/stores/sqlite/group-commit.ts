import { setImmediate } from "node:timers";
import type { Database } from "./database.ts";
import { explain, isBusy } from "./errors.ts";

interface Job {
  readonly work: () => unknown;
  readonly sync: boolean;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Commits all the writes of one turn of the event loop in one transaction. */
export class GroupCommit {
  readonly #db: Database;
  readonly #waiting: Job[] = [];
  #last: Promise<void> = Promise.resolve();

  constructor(db: Database) {
    this.#db = db;
  }

  /** `work` may run twice, so it changes nothing but the database. It returns a refusal rather than throwing one. */
  submit<Result>(work: () => Result, sync = false): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#waiting.push({ work, sync, resolve, reject }) === 1) setImmediate(() => this.flush());
    });
  }

  /** Resolves when all that was submitted has been committed or refused. */
  flush(): Promise<void> {
    this.#last = this.#last.then(() => this.#commit(this.#waiting.splice(0)));
    return this.#last;
  }

  async #commit(jobs: readonly Job[]): Promise<void> {
    if (jobs.length === 0) return;
    try {
      const sync = jobs.some((job) => job.sync);
      const results = await this.#db.write(() => jobs.map((job) => job.work()), { sync });
      for (const [index, job] of jobs.entries()) job.resolve(results[index]);
    } catch (error) {
      // One job may be at fault, such as the only one too large for the space that is left.
      if (jobs.length > 1 && !isBusy(error)) for (const job of jobs) await this.#commit([job]);
      else for (const job of jobs) job.reject(explain(error, this.#db.path));
    }
  }
}
