import { setTimeout as sleep } from "node:timers/promises";
import { keyOf } from "../queries.ts";
import { ignore, type Pool } from "./database.ts";
import type { Notifications } from "./notifications.ts";

const ASK_EVERY_MS = 100;

/** One that is not connected needs no asking: its claims are free. */
const LIVE_HOLDER = `SELECT holder FROM glassloop_threads JOIN pg_locks ON (classid::bigint << 32 | objid::bigint) = holder
  WHERE name = $1 AND locktype = 'advisory' AND objsubid = 1`;

/** A sub-agent's thread is named after its parent's run, and goes with it. */
const EVICT = `UPDATE glassloop_threads SET holder = NULL, ticket = NULL, epoch = epoch + 1
  WHERE holder = $1 AND (name = $2 OR (name > ($3 || '-') AND name < ($3 || '.')))`;

/** A paused process keeps its connection, and so its claims. Only asking it tells it from a healthy one. */
export class Holders {
  readonly #pool: Pool;
  readonly #notifications: Notifications;

  constructor(pool: Pool, notifications: Notifications) {
    this.#pool = pool;
    this.#notifications = notifications;
  }

  /** From now on this process says that it is awake whenever it is asked. */
  async answerAs(holder: string): Promise<void> {
    await this.#notifications.subscribe(`ask ${holder}`, () => {
      this.#notifications.publish(`awake ${holder}`, "").catch(ignore);
    });
  }

  /** Ends the claims on a run's threads, unless their holder answers within `patienceMs`. True if it stayed silent. */
  async evictIfSilent(
    run: { readonly runId: string; readonly threadId: string },
    patienceMs: number,
  ): Promise<boolean> {
    const name = keyOf(run.threadId);
    const [held] = await this.#pool.query<{ holder: string }>(LIVE_HOLDER, [name]);
    if (!held || !(await this.#isSilent(held.holder, patienceMs))) return false;
    await this.#pool.query(EVICT, [held.holder, name, keyOf(run.runId)]);
    return true;
  }

  /** Counts questions, not time, so that neither an outage nor a pause of this process looks like the holder's silence. */
  async #isSilent(holder: string, patienceMs: number): Promise<boolean> {
    let inDoubt = false;
    const doubt = (): void => {
      inDoubt = true;
    };
    const unsubscribe = await this.#notifications.subscribe(`awake ${holder}`, doubt, doubt);
    for (let asked = 0; asked < patienceMs / ASK_EVERY_MS && !inDoubt; asked++) {
      await this.#notifications.publish(`ask ${holder}`, "").catch(doubt);
      await sleep(ASK_EVERY_MS);
    }
    unsubscribe();
    return !inDoubt;
  }
}
