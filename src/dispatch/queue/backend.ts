import { setTimeout as sleep } from "node:timers/promises";
import type * as BullMQ from "bullmq";
import { type Store, UsageError } from "../../core/index.ts";
import { ignore, type Pool } from "../../stores/postgres/database.ts";
import { type Connections, connectionsOf } from "../../stores/postgres/index.ts";
import { loadPeer } from "../../tools/peer.ts";
import { gatheringCompletions } from "./completions.ts";

/** BullMQ's own default, and the only one that it takes with a pool. */
export const QUEUE_SCHEMA = "bullmq";
/** BullMQ asks again at once after most errors. */
const AFTER_ERROR_MS = 250;
/** The queue's statements are short, and each connection has to compile and plan all of BullMQ's functions for itself. */
const CONNECTIONS = 3;

export interface Backend {
  readonly bullmq: typeof BullMQ;
  /** For a `Queue` or `Worker`, which leaves it open. */
  readonly connection: BullMQ.PgPool;
}

export function requireConnections(store: Store): Connections {
  const connections = connectionsOf(store);
  if (connections) return connections;
  throw new UsageError("A cluster needs its journal in Postgres. Pass --db postgres://…, or use postgresStore(url).");
}

/** BullMQ in the journal's database, with its tables up to date. */
export async function openBackend(store: Store): Promise<Backend> {
  const pool = requireConnections(store).pool.inSchema(QUEUE_SCHEMA, CONNECTIONS);
  const bullmq = await loadPeer(import("bullmq"), "A cluster", "bullmq@6 pg");
  // The journal first: it words a wrong URL best, and the sweep reads its tables.
  await store.listRuns({ limit: 1 });
  await pool.retry(() => migrate(bullmq, pool));
  return { bullmq, connection: asPgPool(pool) };
}

async function migrate(bullmq: typeof BullMQ, pool: Pool): Promise<void> {
  const client = await connect(pool);
  try {
    // Migrating takes a table's lock and the right to create, even when there is nothing to do.
    const version = await bullmq.assertSchemaCompatibility(client, QUEUE_SCHEMA).catch((error) => {
      if (error instanceof bullmq.SchemaMigrationRequiredError) return 0;
      throw error;
    });
    if (version >= bullmq.LATEST_SCHEMA_VERSION) return;
    // This frees the lock if the process is paused while it holds it.
    await client.query("SET idle_in_transaction_session_timeout = '30s'");
    await bullmq.runMigrations(client, QUEUE_SCHEMA);
  } finally {
    client.release();
  }
}

/**
 * Our pool in the shape of `pg`'s, so that the queue rides out a restart as the journal does. Left to itself, BullMQ
 * fails a job whose completion meets a broken connection. Repeating is safe: a job that is fetched twice stalls once.
 */
function asPgPool(pool: Pool): BullMQ.PgPool {
  const run = gatheringCompletions(pool);
  const adapter: BullMQ.PgPool = {
    async query<Row>(sql: string, values?: readonly unknown[]): Promise<{ rows: Row[] }> {
      try {
        return { rows: (await run(sql, values)) as Row[] };
      } catch (error) {
        const { cause } = error as { cause?: { code?: string } };
        // BullMQ's functions report a lost lock and the like with this code.
        if (cause?.code === "BM001") throw cause;
        await sleep(AFTER_ERROR_MS);
        throw error;
      }
    },
    connect: () => pool.retry(() => connect(pool)),
    end: () => pool.close(),
    on: () => adapter,
    removeAllListeners: () => adapter,
  };
  return adapter;
}

const brokenConnections = new WeakSet<Error>();

/** Whether this only says that the connection on which a worker hears of jobs has broken. BullMQ opens another. */
export function isBrokenConnection(error: Error): boolean {
  return brokenConnections.has(error);
}

async function connect(pool: Pool): Promise<BullMQ.PgPoolClient> {
  const client = (await pool.connect()).on("error", (error) => brokenConnections.add(error));
  // BullMQ removes every listener before it lets go.
  const release = (): void => void client.on("error", ignore).end().catch(ignore);
  return Object.assign(client, { release }) as unknown as BullMQ.PgPoolClient;
}
