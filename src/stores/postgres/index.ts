import { randomUUID } from "node:crypto";
import type { Store } from "../../core/index.ts";
import { Watchers } from "../inbox.ts";
import { SqlLedger } from "../ledger/sql.ts";
import { withLinkedMemories } from "../linked-memories.ts";
import { noticesIn } from "../notices.ts";
import { type Execute, keyOf, type Tables } from "../queries.ts";
import { tailOf } from "../snapshots.ts";
import { tombstonesIn } from "../tombstones.ts";
import { WriteCheck } from "../write-check.ts";
import { claim } from "./claims.ts";
import { lazily, migrate, Pool, type Query } from "./database.ts";
import { Holders } from "./holders.ts";
import { listRuns } from "./listing.ts";
import { Lookups } from "./lookups.ts";
import { Notifications } from "./notifications.ts";
import { loadTail, numbered, readRun, readSecrets, readThread } from "./reads.ts";
import { INBOX_CHANNEL, MIGRATIONS } from "./schema.ts";
import { SearchIndex } from "./search-index.ts";
import { Session } from "./session.ts";
import { Writes } from "./writes.ts";

/** The ticket keeps a repeated statement from leaving the message twice. */
const SEND = `WITH sent AS (INSERT INTO glassloop_inbox (thread_name, ticket, message) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING)
  SELECT pg_notify('${INBOX_CHANNEL}', $1)`;

const DELETE_USER = `SELECT glassloop_delete(ARRAY(
  SELECT name FROM glassloop_threads WHERE id IN (SELECT thread FROM glassloop_runs WHERE user_id = $1)))`;

const ADD_CHARGES = `INSERT INTO glassloop_usage
  SELECT * FROM jsonb_populate_recordset(NULL::glassloop_usage, $1) ON CONFLICT DO NOTHING`;

const WRITE_CHECK = `INSERT INTO glassloop_write_check VALUES (1, repeat('x', $1))
  ON CONFLICT (id) DO UPDATE SET filler = excluded.filler`;

/**
 * What a cluster shares with its store. They close with the store.
 * @internal Kept out of the published types, which must compile without those of `pg`.
 */
export interface Connections {
  readonly pool: Pool;
  readonly notifications: Notifications;
  readonly holders: Holders;
  /** The advisory lock that this store keeps for as long as it is connected. */
  readonly holder: string;
}

/** A shared symbol, because an agent file may have made its store with another copy of this package. */
const CONNECTIONS = Symbol.for("glassloop.postgres.connections");

/** @internal Undefined unless `postgresStore` made the store. */
export function connectionsOf(store: Store): Connections | undefined {
  return (store as { [CONNECTIONS]?: Connections })[CONNECTIONS];
}

/** A journal in Postgres, which many machines may share. It connects, and creates its tables, on first use. */
export function postgresStore(url: string): Store {
  const pool = new Pool(url);
  const session = new Session(pool);
  const notifications = new Notifications(pool, session);
  const holders = new Holders(pool, notifications);
  const writes = new Writes(pool, session.holder);
  const mail = new Watchers();

  const migrated = lazily(() => pool.requireSessions().then(() => migrate(pool, "journal", MIGRATIONS)));
  const readyToClaim = lazily(async () => {
    await migrated();
    await holders.answerAs(session.holder);
    await session.listen(INBOX_CHANNEL, (threadName) => {
      for (const name of threadName === undefined ? mail.keys() : [threadName]) mail.tell(name);
    });
  });
  const query: Query = async (sql, values) => {
    await migrated();
    return pool.query(sql, values);
  };

  const lookups = new Lookups(query);
  const searchIndex = new SearchIndex(query);
  const execute: Execute = (sql, values) => query(numbered(sql), values);
  const tables: Tables = { prefix: "glassloop_", read: execute, write: execute };
  const ledger = new SqlLedger(tables, (charges) => query(ADD_CHARGES, [JSON.stringify(charges)]));
  // Not retried, so that an outage is told at once.
  const writeCheck = new WriteCheck((bytes) => readyToClaim().then(() => pool.queryOnce(WRITE_CHECK, [bytes])));

  const store: Store = {
    async claim(threadId, options) {
      await readyToClaim();
      searchIndex.noteClaim();
      return claim({ pool, session, writes, mail, writeCheck }, threadId, options?.takeOver ?? false);
    },
    readThread: (threadId, range) => readThread(query, threadId, range),
    readRun: (runId, range) => readRun(query, runId, range),
    readTail: (threadId) => loadTail(query, threadId).then(tailOf),
    getRun: (runId) => lookups.getRun(runId),
    listRuns: (wanted) => lookups.listRuns(wanted) ?? listRuns(query, searchIndex, wanted),
    usage: (wanted = {}) => ledger.usage(wanted),
    readSecrets: (threadId) => readSecrets(query, threadId),
    notices: noticesIn(tables),
    check: () => writeCheck.run(),
    async send(threadId, message) {
      await query(SEND, [keyOf(threadId), randomUUID(), JSON.stringify(message)]);
    },
    async deleteThread(threadId) {
      await ledger.beforeDeleting();
      await query("SELECT glassloop_delete($1)", [[keyOf(threadId)]]);
    },
    async deleteUser(userId) {
      await ledger.beforeDeleting();
      await query(DELETE_USER, [keyOf(userId)]);
      for (const { sql, values } of await ledger.forgetting(userId)) await execute(sql, values);
    },
    async close() {
      await Promise.all([writes.settled(), notifications.settled()]);
      await pool.close();
      await session.close();
    },
  };
  // Enumerable, so that a store that is wrapped by spreading keeps it.
  return Object.assign(withLinkedMemories(store, tombstonesIn(tables)), {
    [CONNECTIONS]: { pool, notifications, holders, holder: session.holder } satisfies Connections,
  });
}
