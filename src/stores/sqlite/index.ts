import type { Store } from "../../core/index.ts";
import { SqlLedger } from "../ledger/sql.ts";
import { withLinkedMemories } from "../linked-memories.ts";
import { noticesIn } from "../notices.ts";
import { keyOf, type Tables } from "../queries.ts";
import { tailOf } from "../snapshots.ts";
import { tombstonesIn } from "../tombstones.ts";
import { WriteCheck } from "../write-check.ts";
import { addCharges, claim, type Parts } from "./claims.ts";
import { findDamage, salvageThreads } from "./damage.ts";
import type { Database } from "./database.ts";
import { GroupCommit } from "./group-commit.ts";
import { Holders } from "./holders.ts";
import { Mail } from "./mail.ts";
import { type OpenOptions, openDatabase } from "./open.ts";
import { findThread, getRun, listRuns, loadTail, readRun, readSecrets, readThread } from "./reads.ts";
import { MIGRATIONS } from "./schema.ts";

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
  const parts: Parts = { db, commits, holders, mail, writeCheck, unreleased: new Map() };
  const tables: Tables = {
    prefix: "",
    read: async (sql, values) => db.all(sql, values),
    write: (sql, values) => commits.submit(() => db.all(sql, values)),
  };
  const ledger = new SqlLedger(tables, (charges) => commits.submit(() => addCharges(db, charges)));

  const store: Store = {
    claim: (threadId, options) => claim(parts, threadId, options?.takeOver ?? false),
    readThread: async (threadId, range) => readThread(db, threadId, range),
    readRun: async (runId, range) => readRun(db, runId, range),
    readTail: (threadId) => loadTail(db, threadId).then(tailOf),
    getRun: async (runId) => getRun(db, runId),
    listRuns: async (query) => listRuns(db, holders, query),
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
    async deleteThread(threadId) {
      await ledger.beforeDeleting();
      await commits.submit(() => deleteThread(db, keyOf(threadId)));
      db.rewriteSoon();
    },
    async deleteUser(userId) {
      await ledger.beforeDeleting();
      await commits.submit(() => {
        for (const name of threadsOfUser(db, userId)) deleteThread(db, name);
      });
      // Only now can no run of theirs add a charge.
      const statements = await ledger.forgetting(userId);
      await commits.submit(() => {
        for (const { sql, values } of statements) db.run(sql, values);
        if (statements.length > 0) db.noteDeletion();
      });
      db.rewrite();
    },
    async close() {
      commits.flush();
      // Lets the callers of that last commit finish with the database.
      await Promise.resolve();
      mail.stop();
      db.close();
      holders.leave();
    },
  };
  return withLinkedMemories(store, tombstonesIn(tables));
}

function threadsOfUser(db: Database, userId: string): string[] {
  const sql = "SELECT name FROM threads WHERE id IN (SELECT thread FROM runs WHERE user_id = ?)";
  return db.all<{ name: string }>(sql, [keyOf(userId)]).map((row) => row.name);
}

function deleteThread(db: Database, name: string): void {
  db.run("DELETE FROM inbox WHERE thread_name = ?", [name]);
  if (db.run("DELETE FROM threads WHERE name = ?", [name]) > 0) db.noteDeletion();
}
