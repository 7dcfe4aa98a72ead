import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Claim, FOLD_VERSION } from "../../core/index.ts";
import { claimOf } from "../claim.ts";
import { load } from "../entries.ts";
import { claimLost, threadBusy } from "../errors.ts";
import type { Inbox, Watchers } from "../inbox.ts";
import { keyOf } from "../queries.ts";
import type { WriteCheck } from "../write-check.ts";
import { encodeAppend, type Thread } from "./appends.ts";
import type { Batches } from "./batches.ts";
import type { Pool } from "./database.ts";
import type { Gathered } from "./gathered.ts";
import { prepared } from "./prepared.ts";
import { partsIn, readSecrets } from "./reads.ts";
import type { Session } from "./session.ts";

const RETRY_MS = 250;
/** An answer that takes longer than this may have waited in the socket of a paused process. */
const FRESH_MS = 500;
const HELD = "SELECT id FROM glassloop_threads WHERE id = $1 AND epoch = $2";

export interface Parts {
  readonly pool: Pool;
  readonly session: Session;
  readonly appends: Batches<string, boolean>;
  readonly gathered: Gathered;
  readonly writeCheck: WriteCheck;
  /** By thread name. */
  readonly mail: Watchers;
}

type Answer =
  | { readonly outcome: "busy" | "unsure" }
  | {
      readonly outcome: "claimed";
      readonly thread_id: string;
      readonly thread_epoch: number;
      readonly entries: string[];
    };

export async function claim(parts: Parts, threadId: string, takeOver: boolean): Promise<Claim> {
  const { pool, session, appends, gathered, writeCheck } = parts;
  const name = keyOf(threadId);
  const ticket = randomUUID();

  /** A thread must not stay held by a live store that has let go of it, however long the server is away. */
  function releaseLater(): void {
    if (pool.isOpen) setTimeout(() => gathered.release(name, ticket).catch(releaseLater), RETRY_MS).unref();
  }

  async function ask(): Promise<Answer | undefined> {
    await session.ready();
    const sql =
      "SELECT outcome, thread_id, thread_epoch, to_json(entries) AS entries FROM glassloop_claim($1, $2, $3, $4, $5)";
    try {
      const [answer] = await pool.query<Answer>(prepared(sql), [name, session.holder, ticket, takeOver, FOLD_VERSION]);
      return answer?.outcome === "unsure" ? sleep(RETRY_MS).then(ask) : answer;
    } catch (error) {
      releaseLater();
      throw error;
    }
  }

  const answer = await ask();
  if (answer?.outcome !== "claimed") throw threadBusy(threadId);
  const thread: Thread = { id: answer.thread_id, epoch: answer.thread_epoch };

  return claimOf(threadId, {
    epoch: thread.epoch,
    readTail: () =>
      load(
        async () => answer.entries,
        partsIn((sql, values) => pool.query(sql, values)),
      ),
    inbox: inboxOf(parts, name, thread),
    async write(append) {
      const sentAt = Date.now();
      if (!(await writeCheck.watch(append, appends.add(encodeAppend(thread, append))))) throw claimLost(threadId);
      // A tool starts on the strength of this answer, so a stale one will not do.
      const startsTool = append.events.some(({ type }) => type === "tool.started");
      if (startsTool && !(await isStillHeld(pool, thread, sentAt))) throw claimLost(threadId);
    },
    readSecrets: () => readSecrets((sql, values) => pool.query(sql, values), threadId),
    async addSecrets(secrets) {
      if (!(await addSecrets(pool, thread, secrets))) throw claimLost(threadId);
    },
    async release() {
      await gathered.release(name, ticket).catch(releaseLater);
    },
  });
}

/** The claim was good at `knownAt`. A slow server gets a few tries, and then its last word stands. */
async function isStillHeld(pool: Pool, thread: Thread, knownAt: number): Promise<boolean> {
  for (let askedAt = knownAt, tries = 0; Date.now() - askedAt > FRESH_MS && tries < 3; tries++) {
    askedAt = Date.now();
    if ((await pool.query(HELD, [thread.id, thread.epoch])).length === 0) return false;
  }
  return true;
}

async function addSecrets(pool: Pool, thread: Thread, secrets: Readonly<Record<string, string>>): Promise<boolean> {
  const columns = [Object.keys(secrets), Object.values(secrets)].map((texts) =>
    texts.map((text) => JSON.stringify(text)),
  );
  const added = await pool.query(
    `INSERT INTO glassloop_secrets SELECT held.id, sent.* FROM (${HELD} FOR UPDATE) held, unnest($3::text[], $4::text[]) sent
     ON CONFLICT (thread, placeholder) DO UPDATE SET secret = excluded.secret RETURNING thread`,
    [thread.id, thread.epoch, ...columns],
  );
  return added.length > 0;
}

function inboxOf({ pool, mail, gathered }: Parts, name: string, thread: Thread): Inbox {
  return {
    peek: () => gathered.peek(name, thread),
    async remove(id) {
      await pool.query("DELETE FROM glassloop_inbox WHERE id = $1", [id]);
    },
    watch: (wake) => mail.add(name, wake),
  };
}
