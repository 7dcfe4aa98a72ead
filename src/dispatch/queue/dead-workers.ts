import type { Pool } from "../../stores/postgres/database.ts";
import { prepared } from "../../stores/postgres/prepared.ts";
import { QUEUE_SCHEMA } from "./backend.ts";

/** How often to call `freeJobs`. */
export const LOOK_MS = 500;
/** A live worker whose connection broke has it back well within this many looks. */
const LOOKS = 5;
/** A stall is rarely the run's fault. Its journal shows when it is. */
export const MOST_STALLS: number = 2 ** 31 - 1;

/**
 * A worker signs its jobs with the advisory lock that its store keeps while it is connected. A restart drops every
 * lock, so live workers get the same time to take theirs again as they do for their claims.
 */
const ABSENT = `queue = $1 AND state = 'active' AND processed_by IS NOT NULL
  AND now() > pg_postmaster_start_time() + interval '5 seconds'
  AND processed_by NOT IN (
    SELECT (classid::bigint << 32 | objid::bigint)::text FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1)`;

const ABSENT_WORKERS = prepared(`SELECT DISTINCT processed_by AS worker FROM ${QUEUE_SCHEMA}.job WHERE ${ABSENT}`);

const END_LOCKS = `UPDATE ${QUEUE_SCHEMA}.job SET locked_until_ms = 0, stalled_marked = true WHERE queue = $1 AND id IN (
  SELECT id FROM ${QUEUE_SCHEMA}.job WHERE ${ABSENT} AND processed_by = ANY ($2) FOR UPDATE SKIP LOCKED) RETURNING id`;

/** BullMQ's own check for stalled jobs. The last argument is the time that must have passed since the one before. */
const MOVE_STALLED = `SELECT ${QUEUE_SCHEMA}.move_stalled_jobs_to_wait($1, ${MOST_STALLS}, $2, -60000) AS id`;

/**
 * Spares the runs of a worker whose connection has closed the wait for their locks to lapse. A mistake repeats
 * nothing: it moves only the job, and the claim on the thread still decides who may drive.
 */
export class DeadWorkers {
  readonly #pool: Pick<Pool, "query">;
  readonly #queue: string;
  /** Counts looks, not time, so that neither an outage nor a pause of this process looks like a worker's absence. */
  #absences = new Map<string, number>();

  constructor(pool: Pick<Pool, "query">, queue: string) {
    this.#pool = pool;
    this.#queue = queue;
  }

  /** Gives the ids of the jobs that it put back in line. */
  async freeJobs(): Promise<string[]> {
    const absent = await this.#pool.query<{ worker: string }>(ABSENT_WORKERS, [this.#queue]);
    this.#absences = new Map(absent.map(({ worker }) => [worker, (this.#absences.get(worker) ?? 0) + 1]));
    const dead = [...this.#absences].filter(([, looks]) => looks >= LOOKS).map(([worker]) => worker);
    if (dead.length === 0 || (await this.#pool.query(END_LOCKS, [this.#queue, dead])).length === 0) return [];
    return (await this.#pool.query<{ id: string }>(MOVE_STALLED, [this.#queue, Date.now()])).map(({ id }) => id);
  }
}
