import { randomBytes } from "node:crypto";
import type pg from "pg";
import { storeClosed } from "../errors.ts";
import { Watchers } from "../inbox.ts";
import { ignore, lazily, type Pool } from "./database.ts";

const RECONNECT_MS = 200;

/** The server drops the connection, and with it the lock, about 25 seconds after this machine falls silent. */
const SETTINGS = `SET idle_session_timeout = 0;
  SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3`;

/** `pg` has these two, though its types do not. */
type Client = pg.Client & { ref(): void; unref(): void };

/** A store's one lasting connection. It keeps the lock that shows the store to be alive, and hears notifications. */
export class Session {
  readonly holder: string = String(randomBytes(8).readBigUInt64BE() >> 1n);
  readonly #pool: Pool;
  /** They get `undefined` after a reconnection, when notifications may have been missed. */
  readonly #channels = new Watchers<string | undefined>();
  #client: Client | undefined;
  #connected = lazily(() => this.#connect());
  #commands: Promise<unknown> = Promise.resolve();

  constructor(pool: Pool) {
    this.#pool = pool;
  }

  /** Resolves once the lock is held. */
  async ready(): Promise<void> {
    if (!this.#client) await this.#pool.retry(() => this.#connected());
  }

  /** Resolves, once the server is listening, to the function that ends the subscription. */
  async listen(channel: string, listener: (payload: string | undefined) => void): Promise<() => void> {
    const remove = this.#channels.add(channel, listener);
    const stop = (): void => {
      remove();
      if (this.#client && !this.#channels.has(channel)) this.#command(`UNLISTEN "${channel}"`).catch(ignore);
    };
    try {
      await this.#pool.retry(() => this.#command(`LISTEN "${channel}"`));
    } catch (error) {
      stop();
      throw error;
    }
    return stop;
  }

  /** Close the pool first, or the session connects again. */
  async close(): Promise<void> {
    await this.#commands;
    this.#client?.ref();
    await this.#client?.end();
  }

  /** One at a time and in order. The process stays alive for the answer, and no longer. */
  #command(sql: string): Promise<void> {
    const done = this.#commands.then(async () => {
      const client = await this.#connected();
      client.ref();
      await this.#pool.queryOn(client, sql).finally(() => client.unref());
    });
    this.#commands = done.catch(ignore);
    return done;
  }

  async #connect(): Promise<Client> {
    if (!this.#pool.isOpen) throw storeClosed();
    const client = (await this.#pool.connect()) as Client;
    client.on("notification", ({ channel, payload }) => this.#channels.tell(channel, payload ?? ""));
    try {
      // Shared, because the server may not have noticed yet that the last connection is dead.
      const lock = `SELECT pg_advisory_lock_shared(${this.holder})`;
      const listens = this.#channels.keys().map((channel) => `LISTEN "${channel}"`);
      await this.#pool.queryOn(client, [SETTINGS, lock, ...listens].join(";"));
      if (!this.#pool.isOpen) throw storeClosed();
    } catch (error) {
      client.end().catch(ignore);
      throw error;
    }
    client.once("end", () => {
      this.#client = undefined;
      this.#connected = lazily(() => this.#connect());
      this.#reconnect();
    });
    client.unref();
    this.#client = client;
    return client;
  }

  #reconnect(): void {
    if (!this.#pool.isOpen) return;
    this.#connected().then(
      () => {
        for (const channel of this.#channels.keys()) this.#channels.tell(channel, undefined);
      },
      () => setTimeout(() => this.#reconnect(), RECONNECT_MS).unref(),
    );
  }
}
