import type { JobsOptions, PgPool, PostgresQueueBackend, Queue } from "bullmq";
import type { RunSummary } from "../../core/index.ts";
import { ignore } from "../../stores/postgres/database.ts";
import { UNHELD } from "../../stores/postgres/reads.ts";
import { keyOf } from "../../stores/queries.ts";
import type { AnyAgent, DispatcherStats, RunRef } from "../dispatcher.ts";
import { type Backend, openBackend, QUEUE_SCHEMA, requireConnections } from "./backend.ts";

const PREFIX = "glassloop-";

/** Running, with no job in any agent's queue and no live process on its thread. */
const ORPHANS = `SELECT summary FROM glassloop_runs r WHERE status = 'running' AND ${UNHELD}
  AND NOT EXISTS (
    SELECT FROM ${QUEUE_SCHEMA}.job j
    WHERE j.dedup_id = r.run_id AND starts_with(j.queue, '${PREFIX}') AND j.state NOT IN ('completed', 'failed'))
  ORDER BY started_at, id`;

type Jobs = Queue<RunRef, void, string, RunRef, void, string, PostgresQueueBackend, PgPool>;

/** One agent's queue. A job only says "look at this run": the journal alone says what the run needs. */
export class RunQueue {
  readonly name: string;
  readonly backend: Backend;
  readonly #agent: AnyAgent;
  readonly #jobs: Jobs;

  static async open(agent: AnyAgent): Promise<RunQueue> {
    const queue = new RunQueue(agent, await openBackend(agent.store));
    await queue.#jobs.waitUntilReady();
    return queue;
  }

  private constructor(agent: AnyAgent, backend: Backend) {
    const { bullmq, connection } = backend;
    this.name = PREFIX + encodeURIComponent(agent.name.toWellFormed());
    this.backend = backend;
    this.#agent = agent;
    this.#jobs = new bullmq.Queue(this.name, { connection }, bullmq.createPostgresBackend as never);
    // Whatever goes wrong also rejects the call that met it.
    this.#jobs.on("error", ignore);
  }

  /** A run has one job at most. Added while that one is active, another follows it, so no decision is overlooked. */
  async add({ runId, threadId }: RunRef): Promise<void> {
    const options: JobsOptions = {
      deduplication: { id: keyOf(runId), keepLastIfActive: true },
      removeOnComplete: true,
      removeOnFail: true,
    };
    await this.#jobs.add("run", { runId, threadId }, options);
  }

  /**
   * Queues the runs that this agent's servers accepted, and whose job was never added or is gone.
   * `graceMs` leaves a run that has only just been journalled to the server that is about to queue it.
   */
  async adoptOrphans(graceMs = 0): Promise<number> {
    const isSettled = ({ updatedAt }: RunSummary): boolean => Math.abs(Date.now() - updatedAt) >= graceMs;
    const rows = await requireConnections(this.#agent.store).pool.query<{ summary: string }>(ORPHANS);
    let adopted = 0;
    for (const run of rows.map(({ summary }): RunSummary => JSON.parse(summary))) {
      if (!isSettled(run) || !(await this.#agent.serves(run))) continue;
      await this.add(run);
      adopted++;
    }
    return adopted;
  }

  /** Removes a cancelled run's job, unless a worker has it. */
  async withdraw(runId: string): Promise<void> {
    // A cancel that is still in the inbox of a silent driver needs the job to get it read.
    if ((await this.#agent.store.getRun(runId))?.status !== "cancelled") return;
    const jobId = await this.#jobs.getDeduplicationJobId(keyOf(runId));
    if (jobId) await this.#jobs.remove(jobId);
  }

  /** A job that stalls or is put back goes to the end, though its run is under way and somebody may be watching it. */
  async moveToFront(jobId: string): Promise<void> {
    await (await this.#jobs.getJob(jobId))?.changePriority({ lifo: true });
  }

  async counts(): Promise<DispatcherStats> {
    const { active = 0, waiting = 0, delayed = 0 } = await this.#jobs.getJobCounts("active", "waiting", "delayed");
    return { running: active, queued: waiting + delayed };
  }

  /** Sets the cap on runs at once across the cluster, unless `wanted` is undefined, and gives the cap in force. */
  async cap(wanted: number | undefined): Promise<number> {
    if (wanted === Number.POSITIVE_INFINITY) await this.#jobs.removeGlobalConcurrency();
    else if (wanted !== undefined) await this.#jobs.setGlobalConcurrency(wanted);
    return (await this.#jobs.getGlobalConcurrency()) ?? Number.POSITIVE_INFINITY;
  }

  /** The pool is all that a queue holds. Closing BullMQ's object too would leave later calls pending for ever. */
  close(): Promise<void> {
    return this.backend.connection.end();
  }
}
