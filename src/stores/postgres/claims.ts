import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Claim, FOLD_VERSION } from "../../core/index.ts";
import { claimOf } from "../claim.ts";
import { load } from "../entries.ts";
import { claimLost, threadBusy } from "../errors.ts";
import type { Inbox, Watchers } from "../inbox.ts";
import { keyOf } from "../queries.ts";
import type { WriteCheck } from "../write-check.ts";
import type { Pool, Query } from "./database.ts";
import { prepared } from "./prepared.ts";
import { loadTail, partsIn, readSecrets } from "./reads.ts";
import type { Session } from "./session.ts";
import type { Claimed, Thread, Writes } from "./writes.ts";

const RETRY_MS = 250;
/** An answer that takes longer than this may have waited in the socket of a paused process. */
const FRESH_MS = 500;
const HELD = "SELECT id FROM glassloop_threads WHERE id = $1 AND epoch = $2";
const CLAIM = prepared(`SELECT outcome, thread_id AS id, thread_epoch AS epoch, to_json(entries) AS entries
  FROM glassloop_claim($1, $2, $3, $4, ${FOLD_VERSION})`);
const RELEASE = "UPDATE glassloop_threads SET holder = NULL WHERE name = $1 AND ticket = $2";
const LETTER = prepared(`SELECT id, message FROM glassloop_inbox
  WHERE thread_name = $3 AND EXISTS (${HELD}) ORDER BY id LIMIT 1`);

export interface Parts {
  readonly pool: Pool;
  readonly session: Session;
  readonly writes: Writes;
  readonly writeCheck: WriteCheck;
  /** By thread name. */
  readonly mail: Watchers;
}

export async function claim(parts: Parts, threadId: string, takeOver: boolean): Promise<Claim> {
  const { pool, session, writes, writeCheck, mail } = parts;
  const query: Query = (sql, values) => pool.query(sql, values);
  const name = keyOf(threadId);
  const ticket = randomUUID();
  let wasMailed = false;
  // From before the claim looks in the inbox, so that no message falls between the two.
  const unwatch = mail.add(name, () => {
    wasMailed = true;
  });

  /** A thread must not stay held by a live store that has let go of it, however long the server is away. */
  function releaseLater(): void {
    if (pool.isOpen) setTimeout(() => query(RELEASE, [name, ticket]).catch(releaseLater), RETRY_MS).unref();
  }

  async function contest(): Promise<Claimed | undefined> {
    await session.ready();
    const values = [name, session.holder, ticket, takeOver];
    const [answer] = await query<Claimed & { outcome: "claimed" | "busy" | "unsure" }>(CLAIM, values);
    if (answer?.outcome === "unsure") return sleep(RETRY_MS).then(contest);
    return answer?.outcome === "claimed" ? answer : undefined;
  }

  let answer: Claimed | undefined;
  try {
    await session.ready();
    answer = (await writes.claimIfFree(name, ticket)) ?? (await contest());
  } catch (error) {
    releaseLater();
    throw error;
  } finally {
    if (!answer) unwatch();
  }
  if (!answer) throw threadBusy(threadId);
  const { id, epoch, entries, hasNoMail } = answer;
  let { hasNoSecrets } = answer;
  const thread: Thread = { id, epoch };

  return claimOf(threadId, {
    epoch,
    readTail: () => (entries ? load(async () => entries, partsIn(query)) : loadTail(query, threadId)),
    inbox: inboxOf(parts, name, thread, () => hasNoMail === true && !wasMailed),
    async write(append) {
      const sentAt = Date.now();
      if (!(await writeCheck.watch(append, writes.append(thread, append)))) throw claimLost(threadId);
      // A tool starts on the strength of this answer, so a stale one will not do.
      const startsTool = append.events.some(({ type }) => type === "tool.started");
      if (startsTool && !(await isStillHeld(pool, thread, sentAt))) throw claimLost(threadId);
    },
    readSecrets: async () => (hasNoSecrets ? {} : readSecrets(query, threadId)),
    async addSecrets(secrets) {
      hasNoSecrets = false;
      if (!(await addSecrets(pool, thread, secrets))) throw claimLost(threadId);
    },
    async release() {
      unwatch();
      await writes.release(thread).catch(releaseLater);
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

function inboxOf({ pool, mail }: Parts, name: string, { id, epoch }: Thread, isKnownEmpty: () => boolean): Inbox {
  return {
    async peek() {
      const [row] = isKnownEmpty() ? [] : await pool.query<{ id: string; message: string }>(LETTER, [id, epoch, name]);
      return row && { id: Number(row.id), message: JSON.parse(row.message) };
    },
    async remove(id) {
      await pool.query("DELETE FROM glassloop_inbox WHERE id = $1", [id]);
    },
    watch: (wake) => mail.add(name, wake),
  };
}
