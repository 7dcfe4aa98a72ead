import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";
import { isBusy } from "./errors.ts";

const HOLDER_NAME = /^[0-9a-f-]{36}$/;

/** A lock lasts only as long as its connection, so none may be collected while its store is open. */
const locks = new Set<DatabaseSyncInstance>();

/**
 * Tells live stores from dead ones. Each keeps an empty file locked, and the operating system drops that lock when the
 * process ends, however it ends. Unlike a pid, a lock means the same in every container and is never reused.
 *
 * Call `enter` only under the database's write lock, and `isAlive` only for a holder that the database names, so that
 * nobody sees a file before it is locked.
 */
export class Holders {
  readonly self: string = randomUUID();
  readonly #folder: string | undefined;
  #lock: DatabaseSyncInstance | undefined;

  constructor(databasePath: string) {
    this.#folder = databasePath === ":memory:" ? undefined : `${databasePath}-holders`;
  }

  enter(): void {
    if (this.#lock || !this.#folder) return;
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    for (const holder of readdirSync(this.#folder)) {
      if (HOLDER_NAME.test(holder) && !this.isAlive(holder)) rmSync(join(this.#folder, holder), { force: true });
    }
    const lock = new DatabaseSync(join(this.#folder, this.self));
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    locks.add(lock);
    this.#lock = lock;
  }

  isAlive(holder: string): boolean {
    if (holder === this.self && (this.#lock || !this.#folder)) return true;
    if (!this.#folder || !HOLDER_NAME.test(holder)) return false;
    const path = join(this.#folder, holder);
    if (!statSync(path, { throwIfNoEntry: false })) return false;
    const probe = new DatabaseSync(path);
    try {
      probe.exec("PRAGMA schema_version");
      return false;
    } catch (error) {
      if (isBusy(error)) return true;
      throw error;
    } finally {
      probe.close();
    }
  }

  leave(): void {
    if (!this.#lock || !this.#folder) return;
    locks.delete(this.#lock);
    this.#lock.close();
    this.#lock = undefined;
    try {
      rmSync(join(this.#folder, this.self), { force: true });
    } catch {
      // Windows refuses while another process probes the file. The next store to enter removes it.
    }
  }
}
