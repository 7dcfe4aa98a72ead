import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import { messageOf, StoreError, UsageError } from "../../core/index.ts";
import { newerFormat, storeClosed } from "../errors.ts";
import { BACKEND_PID, isPooled, keepSessions, SHARED_SESSIONS } from "./pooler.ts";
import { placeOf } from "./url.ts";
import { watched } from "./watchdog.ts";

/** How long a server that has answered before is waited for. One that never has is more likely a wrong URL. */
const OUTAGE_MS = 60_000;
const FIRST_CONTACT_MS = 3000;
const SILENCE_MS = 5000;
const LONGEST_PAUSE_MS = 500;
const MIGRATION_LOCK = 0x676c6f70;

/** Connection faults, shutdown and start-up, too many connections, a serialisation failure, a deadlock. */
const PASSING_FAULT = /^(08...|57P0[1235]|53300|40001|40P01)$/;

export type Query = <Row>(sql: string, values?: readonly unknown[]) => Promise<Row[]>;

export interface PoolOptions {
  /** How long a statement may go unanswered before the server is asked about it. */
  readonly silenceMs?: number;
  /** Where statements find their tables. */
  readonly schema?: string;
  /** The most that are open at once. The default is 10. */
  readonly connections?: number;
}

/** Connections that open on first use, ride out a restart, throw only `StoreError` and let an idle process exit. */
export class Pool {
  /** Host and database, without the password. */
  readonly name: string;
  readonly #url: string;
  readonly #config: pg.PoolConfig;
  readonly #silenceMs: number;
  readonly #schema: string | undefined;
  /** The server's process behind each connection that is ready for use. */
  readonly #backends = new WeakMap<pg.ClientBase, number>();
  #pool: Promise<pg.Pool> | undefined;
  readonly #inFlight = new Set<Promise<unknown>>();
  readonly #persisting = new Set<object>();
  #hasAnswered = false;
  #closed = false;

  constructor(url: string, { silenceMs = SILENCE_MS, schema, connections }: PoolOptions = {}) {
    this.name = `Postgres at ${placeOf(url)}`;
    this.#schema = schema;
    this.#url = url;
    this.#silenceMs = silenceMs;
    this.#config = {
      connectionString: url,
      max: connections,
      fallback_application_name: "glassloop",
      connectionTimeoutMillis: 10_000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
    };
  }

  get isOpen(): boolean {
    return !this.#closed;
  }

  /** The statement must be safe to repeat: its first try may have committed before the connection broke. */
  query<Row>(sql: string, values?: readonly unknown[]): Promise<Row[]> {
    return this.retry(() => this.#withConnection((query) => query<Row>(sql, values)));
  }

  /** For a statement that is better lost than repeated. */
  queryOnce<Row>(sql: string, values?: readonly unknown[]): Promise<Row[]> {
    return this.#withConnection((query) => query<Row>(sql, values)).catch((error) => {
      throw this.#explain(error);
    });
  }

  /** `work` must be safe to repeat too. */
  transaction<Result>(work: (query: Query) => Promise<Result>): Promise<Result> {
    return this.retry(() =>
      this.#withConnection(async (query) => {
        await query("BEGIN ISOLATION LEVEL READ COMMITTED");
        const result = await work(query);
        await query("COMMIT");
        return result;
      }),
    );
  }

  /** A connection of its own, which the caller ends. */
  async connect(): Promise<pg.Client> {
    const client = await this.#newClient();
    try {
      await client.connect();
      await this.#prepare(client);
      return client;
    } catch (error) {
      client.end().catch(ignore);
      throw error;
    }
  }

  /** A statement on a connection that the caller holds. It rejects if the connection falls silent. */
  queryOn<Row>(client: pg.ClientBase, sql: string, values?: readonly unknown[]): Promise<Row[]> {
    const watchdog = {
      silenceMs: this.#silenceMs,
      backendPid: this.#backends.get(client),
      newClient: () => this.#newClient(),
    };
    return watched(watchdog, client, sql, values);
  }

  /** Another pool on the same database, whose statements find their tables in `schema`. The caller closes it. */
  inSchema(schema: string, connections?: number): Pool {
    return new Pool(this.#url, { silenceMs: this.#silenceMs, schema, connections });
  }

  /** Rejects behind a pooler that lends its sessions out by the transaction. A direct connection costs nothing more. */
  async requireSessions(): Promise<void> {
    const keptApart = await this.retry(() =>
      this.#withConnection(async (_, first) => {
        if (!isPooled(first, this.#backends.get(first) ?? 0)) return true;
        return this.#withConnection((_, second) => keepSessions((turn) => this.#backendPid(turn ? second : first)));
      }),
    );
    if (!keptApart) throw new StoreError("unavailable", `Cannot use ${this.name}: ${SHARED_SESSIONS}`);
  }

  /** Statements wait for the server however long it is away, until the returned function is called. */
  persist(): () => void {
    const token = {};
    this.#persisting.add(token);
    return () => void this.#persisting.delete(token);
  }

  async retry<Result>(attempt: () => Promise<Result>): Promise<Result> {
    let deadline: number | undefined;
    for (let pause = 20; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      if (this.#closed) throw storeClosed();
      try {
        return await attempt();
      } catch (error) {
        deadline ??= Date.now() + (this.#hasAnswered ? OUTAGE_MS : FIRST_CONTACT_MS);
        if (!mayPass(error) || (Date.now() > deadline && this.#persisting.size === 0)) throw this.#explain(error);
      }
      await sleep(pause * (0.5 + Math.random() / 2));
    }
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    // Once it is ending, pg's pool never serves those who still wait for a connection.
    await Promise.allSettled(this.#inFlight);
    await (await this.#pool?.catch(() => undefined))?.end();
  }

  async #withConnection<Result>(work: (query: Query, client: pg.ClientBase) => Promise<Result>): Promise<Result> {
    if (this.#closed) throw storeClosed();
    const result = this.#borrow(work);
    this.#inFlight.add(result);
    return result.finally(() => this.#inFlight.delete(result));
  }

  async #borrow<Result>(work: (query: Query, client: pg.ClientBase) => Promise<Result>): Promise<Result> {
    this.#pool ??= loadPg().then(({ Pool: PgPool }) =>
      // A broken connection is reported to the query that uses it; unheard, the event would end the process.
      new PgPool({ ...this.#config, allowExitOnIdle: true })
        .on("error", ignore)
        .on("connect", (client) => client.on("error", ignore)),
    );
    const client = await (await this.#pool).connect();
    try {
      if (!this.#backends.has(client)) await this.#prepare(client);
      this.#hasAnswered = true;
      const result = await work((sql, values) => this.queryOn(client, sql, values), client);
      client.release();
      return result;
    } catch (error) {
      // Ending the connection also rolls back.
      client.release(true);
      throw error;
    }
  }

  async #newClient(): Promise<pg.Client> {
    return new (await loadPg()).Client(this.#config).on("error", ignore);
  }

  /** By statements, because poolers refuse settings in the start-up message. */
  async #prepare(client: pg.ClientBase): Promise<void> {
    if (this.#schema) await this.queryOn(client, "SELECT set_config('search_path', $1, false)", [this.#schema]);
    this.#backends.set(client, await this.#backendPid(client));
  }

  async #backendPid(client: pg.ClientBase): Promise<number> {
    const [row] = await this.queryOn<{ pid: number }>(client, BACKEND_PID);
    return row?.pid ?? 0;
  }

  #explain(cause: unknown): Error {
    if (cause instanceof StoreError || cause instanceof UsageError) return cause;
    const problem = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    const advice = /certificate/iu.test(problem) ? ". Name its CA's file with sslrootcert=FILE in the URL." : "";
    return new StoreError("unavailable", `Cannot use ${this.name}: ${problem}${advice}`, { cause });
  }
}

/** Brings a component's tables up to date. Its format is the number of its migrations, so only ever add to them. */
export function migrate(pool: Pool, component: string, migrations: readonly string[]): Promise<void> {
  return pool.transaction(async (query) => {
    // The time-out frees the lock if this process is paused while it holds it.
    await query(
      `SET LOCAL idle_in_transaction_session_timeout = '30s'; SELECT pg_advisory_xact_lock(${MIGRATION_LOCK})`,
    );
    // Not IF NOT EXISTS, which needs the right to create even when there is nothing to do.
    const existing = await query("SELECT 1 WHERE to_regclass('glassloop_formats') IS NOT NULL");
    if (existing.length === 0) {
      await query("CREATE TABLE glassloop_formats (component text PRIMARY KEY, format integer NOT NULL)");
    }
    const [row] = await query<{ format: number }>("SELECT format FROM glassloop_formats WHERE component = $1", [
      component,
    ]);
    const format = row?.format ?? 0;
    if (format > migrations.length) throw newerFormat(`The ${component} in ${pool.name}`, format, migrations.length);
    if (format === migrations.length) return;
    for (const migration of migrations.slice(format)) await query(migration);
    await query("INSERT INTO glassloop_formats VALUES ($1, $2) ON CONFLICT (component) DO UPDATE SET format = $2", [
      component,
      migrations.length,
    ]);
  });
}

/** Runs `task` on first use and shares its result. After a failure the next use tries again. */
export function lazily<Result>(task: () => Promise<Result>): () => Promise<Result> {
  let result: Promise<Result> | undefined;
  return () => {
    result ??= task().catch((error) => {
      result = undefined;
      throw error;
    });
    return result;
  };
}

/** True for the network's errors, and for those of the server's that a later try may not meet. */
export function mayPass(error: unknown): boolean {
  if (!(error instanceof Error) || error instanceof StoreError || error instanceof UsageError) return false;
  if (error instanceof TypeError || error instanceof RangeError) return false;
  return !("severity" in error) || PASSING_FAULT.test((error as pg.DatabaseError).code ?? "");
}

export function ignore(): void {}

async function loadPg(): Promise<typeof pg> {
  try {
    return (await import("pg")).default;
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw cause;
    throw new StoreError("unavailable", 'Postgres needs the package "pg". Install it with: npm install pg', { cause });
  }
}
