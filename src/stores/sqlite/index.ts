import { messageOf, type Store } from "../../core/index.ts";
import { SqlLedger } from "../ledger/sql.ts";
import { withLinkedMemories } from "../linked-memories.ts";
import { noticesIn } from "../notices.ts";
import { type Execute, keyOf, type Tables } from "../queries.ts";
import { tailOf } from "../snapshots.ts";
import { tombstonesIn } from "../tombstones.ts";
import { WriteCheck } from "../write-check.ts";
import { addCharges, claim, type Parts } from "./claims.ts";
import { findDamage, salvageThreads } from "./damage.ts";
import { deleteThread, deleteUser } from "./deleting.ts";
import { Erasure } from "./erasure.ts";
import { GroupCommit } from "./group-commit.ts";
import { Holders } from "./holders.ts";
import { Mail } from "./mail.ts";
import { type OpenOptions, openDatabase } from "./open.ts";
import { findThread, getRun, listRuns, loadTail, readRun, readSecrets, readThread } from "./reads.ts";
import { MIGRATIONS } from "./schema.ts";
import { SearchIndex } from "./search-index.ts";

/**
 * A journal in one SQLite file, which the processes of one machine may share. Creates the file and its folder.
 * Throws a `StoreError` if the file is not a glassloop database, or is a newer release's.
 */
export function sqliteStore(path: string, options: OpenOptions = {}): Store {
  const db = openDatabase(path, { name: "journal", migrations: MIGRATIONS }, options);
  const commits = new GroupCommit(db);
  const holders = new Holders(db.path);
  const mail = new Mail(db);
  const writeCheck = new WriteCheck((bytes) =>
    commits.submit(() => db.run("INSERT OR REPLACE INTO write_check VALUES (1, randomblob(8 + ?))", [bytes])),
  );
  const erasure = new Erasure(db);
  const parts: Parts = {
    db,
    commits,
    holders,
    mail,
    searchIndex: new SearchIndex(db),
    writeCheck,
    writing: new Set(),
    unreleased: new Map(),
  };
  const tables: Tables = {
    prefix: "",
    read: (sql, values) => db.read(sql, values),
    write: (sql, values) => commits.submit(() => db.all(sql, values)),
  };
  const readHeavily: Execute = async (sql, values) => (await db.heavy<never>([{ sql, values }])).flat();
  const ledger = new SqlLedger({ ...tables, read: readHeavily }, (charges) =>
    commits.submit(() => addCharges(db, charges)),
  );

  const store: Store = {
    claim: (threadId, options) => claim(parts, threadId, options?.takeOver ?? false),
    readThread: async (threadId, range) => readThread(db, threadId, range),
    readRun: async (runId, range) => readRun(db, runId, range),
    readTail: (threadId) => loadTail(db, threadId).then(tailOf),
    getRun: async (runId) => getRun(db, runId),
    listRuns: async (query) => listRuns(parts, query),
    usage: (query = {}) => ledger.usage(query),
    readSecrets: async (threadId) => readSecrets(db, findThread(db, threadId) ?? 0),
    notices: noticesIn(tables),
    check: () => writeCheck.run(),
    findDamage: async () => findDamage(db),
    salvage: (onUnreadable) => salvageThreads(db, onUnreadable),
    async send(threadId, message) {
      const values = [keyOf(threadId), JSON.stringify(message)];
      await commits.submit(() => db.run("INSERT INTO inbox (thread_name, message) VALUES (?, ?)", values));
      mail.announce(keyOf(threadId));
    },
    // `withLinkedMemories` erases, once all of a deletion is done.
    async deleteThread(threadId) {
      await Promise.all([ledger.beforeDeleting(), commits.flush()]);
      await deleteThread(db, erasure, threadId);
    },
    async deleteUser(userId) {
      await Promise.all([ledger.beforeDeleting(), commits.flush()]);
      await deleteUser(db, erasure, ledger, userId);
    },
    async erase(options) {
      // A full disk must not fail the prune that makes room on it.
      const warn = (error: unknown): void =>
        process.emitWarning(`The file keeps its free space for now. ${messageOf(error)}`);
      if (options?.rebuild) await erasure.makeShrinkable().catch(warn);
      await erasure.erase();
    },
    async close() {
      await Promise.allSettled([commits.flush(), ...parts.writing]);
      await erasure.close();
      mail.stop();
      db.close();
      holders.leave();
    },
  };
  return withLinkedMemories(store, tombstonesIn(tables));
}
