import { createHash } from "node:crypto";
import { UsageError } from "../../core/index.ts";
import { keyOf } from "../queries.ts";
import { Batches } from "./batches.ts";
import type { Pool } from "./database.ts";
import { prepared } from "./prepared.ts";
import type { Session } from "./session.ts";

/** Postgres takes just under 8,000 bytes, and a few go to the prefix. */
export const LARGEST_NOTIFICATION_BYTES = 7900;

const NOTIFY = prepared(
  "SELECT pg_notify(channel, text) FROM unnest((SELECT $1::text[]), (SELECT $2::text[])) AS n (channel, text)",
);

/** Small messages between the processes that share a database. Nothing is stored, so one can be missed. */
export class Notifications {
  readonly #session: Session;
  readonly #batches: Batches<{ channel: string; text: string }, void>;

  constructor(pool: Pool, session: Session) {
    this.#session = session;
    this.#batches = new Batches(
      async (batch) => {
        await pool.queryOnce(NOTIFY, [
          batch.map(({ channel }) => channel),
          // Postgres folds a transaction's equal notifications into one.
          batch.map(({ text }, index) => `${index}:${text}`),
        ]);
        return [];
      },
      () => false,
    );
  }

  /** Subscribers get it at most once, in the order of these calls. Rejects, without retrying, if the server is away. */
  async publish(topic: string, text: string): Promise<void> {
    if (Buffer.byteLength(text) > LARGEST_NOTIFICATION_BYTES || text.includes("\0")) {
      throw new UsageError(`A notification holds at most ${LARGEST_NOTIFICATION_BYTES} bytes, and no NUL.`);
    }
    await this.#batches.add({ channel: channelOf(topic), text });
  }

  /**
   * Resolves, once nothing more will be missed, to the function that unsubscribes. `onGap` is called after a
   * reconnection. Neither callback may throw. A subscription does not keep the process alive.
   */
  subscribe(topic: string, listener: (text: string) => void, onGap?: () => void): Promise<() => void> {
    return this.#session.listen(channelOf(topic), (payload) => {
      if (payload === undefined) onGap?.();
      else listener(payload.slice(payload.indexOf(":") + 1));
    });
  }

  settled(): Promise<void> {
    return this.#batches.settled();
  }
}

/** A channel's name is an identifier of at most 63 bytes, and a topic is any text. */
function channelOf(topic: string): string {
  return `glassloop_${createHash("sha256").update(keyOf(topic)).digest("hex").slice(0, 40)}`;
}
