import type { Job, JobsOptions, PgPool, PostgresQueueBackend, Queue } from "bullmq";
import type { RunSummary } from "../../core/index.ts";
import { Batches, isRefusal } from "../../stores/postgres/batches.ts";
import { ignore } from "../../stores/postgres/database.ts";
import { UNHELD } from "../../stores/postgres/listing.ts";
import { keyOf } from "../../stores/queries.ts";
import type { AnyAgent, RunRef } from "../dispatcher.ts";
import { isBackground, type Lane, type LaneLoad, type Load, laneOf } from "../lanes.ts";
import { type Backend, openBackend, QUEUE_SCHEMA, requireConnections } from "./backend.ts";
import { LOAD, PLACED, ROUNDS, UNPARK } from "./lane-queries.ts";

const PREFIX = "glassloop-";
/** BullMQ serves the lowest priority first, and takes 2 ** 21 of them. The upper half is for background runs. */
const PRIORITIES = 2 ** 20;

/** Running, with no job in any agent's queue and no live process on its thread. */
const ORPHANS = `SELECT summary FROM glassloop_runs r WHERE status = 'running' AND ${UNHELD}
  AND NOT EXISTS (
    SELECT FROM ${QUEUE_SCHEMA}.job j
    WHERE j.dedup_id = r.run_id AND starts_with(j.queue, '${PREFIX}') AND j.state NOT IN ('completed', 'failed'))
  ORDER BY started_at, id`;

type Jobs = Queue<RunRef, void, string, RunRef, void, string, PostgresQueueBackend, PgPool>;

type Applied = RunRef & { readonly lane: Lane };

/** One agent's queue. A job only says "look at this run": the journal alone says what the run needs. */
export class RunQueue {
  readonly name: string;
  readonly backend: Backend;
  readonly #agent: AnyAgent;
  readonly #jobs: Jobs;
  readonly #adding = new Batches<Applied, void>((runs) => this.#addAll(runs), isRefusal);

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

  /**
   * A run has one job at most. Added while that one is active, another follows it, so no decision is overlooked.
   * A lane has one job in each round, which is how lanes take turns.
   */
  async add(run: RunRef | RunSummary): Promise<Lane> {
    const { runId, threadId } = run;
    const lane = laneOf("status" in run ? run : await this.#agent.store.getRun(runId));
    await this.#adding.add({ runId, threadId, lane });
    return lane;
  }

  /**
   * Queues the runs that this agent's servers accepted, and whose job was never added or is gone.
   * `graceMs` leaves a run that has only just been journalled to the server that is about to queue it.
   */
  async adoptOrphans(graceMs = 0): Promise<number> {
    const isSettled = ({ updatedAt }: RunSummary): boolean => Math.abs(Date.now() - updatedAt) >= graceMs;
    const rows = await this.#query<{ summary: string }>(ORPHANS);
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
    const job = await this.#jobs.getJob(jobId);
    await job?.changePriority({ priority: frontOf(job.name), lifo: true });
  }

  /** For a job that gives way: it goes behind the round that is being served. */
  async moveToNextRound(job: Job<RunRef>): Promise<void> {
    for (const { current } of await this.#rounds([job.name])) await job.changePriority({ priority: current + 1 });
  }

  /** `delayed` says whether jobs that cannot start yet count as queued. */
  async load({ delayed }: { readonly delayed: boolean }): Promise<Load> {
    const rows = await this.#query<LaneLoad & { lane: Lane; delayed: number }>(LOAD, this.name);
    return new Map(rows.map((row) => [row.lane, { ...row, queued: row.queued - (delayed ? 0 : row.delayed) }]));
  }

  async placed(lane: Lane): Promise<number> {
    return (await this.#query<{ placed: number }>(PLACED, this.name, lane))[0]?.placed ?? 0;
  }

  /** Puts parked jobs back in line, as far as their lanes have places. */
  async unpark(placesPerLane: number): Promise<void> {
    await this.#query(UNPARK, this.name, placesPerLane);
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

  async #addAll(runs: readonly Applied[]): Promise<never[]> {
    const rounds = await this.#rounds([...new Set(runs.map(({ lane }) => lane))]);
    const jobs = rounds.flatMap(({ lane, current, own }) =>
      runs
        .filter((run) => run.lane === lane)
        .map(({ runId, threadId }, place) => {
          const opts: JobsOptions = {
            priority: Math.min(Math.max(current, own + 1) + place, endOf(lane)),
            deduplication: { id: keyOf(runId), keepLastIfActive: true },
            removeOnComplete: true,
            removeOnFail: true,
          };
          return { name: lane, data: { runId, threadId }, opts };
        }),
    );
    await this.#jobs.addBulk(jobs);
    return [];
  }

  /** For each lane, the priority that is being served among those of its kind, and the last that it has a job at. */
  async #rounds(lanes: readonly Lane[]): Promise<{ lane: Lane; current: number; own: number }[]> {
    type Row = { lane: Lane; current: number | null; own: number | null };
    const rows = await this.#query<Row>(ROUNDS, this.name, lanes, lanes.map(frontOf), lanes.map(endOf));
    return rows.map(({ lane, current, own }) => ({
      lane,
      // Should the priorities run out in a queue that is never empty, a newcomer still goes ahead.
      current: Math.min(current ?? frontOf(lane) + 1, endOf(lane) - 1),
      own: own ?? 0,
    }));
  }

  #query<Row>(sql: string, ...values: unknown[]): Promise<Row[]> {
    return requireConnections(this.#agent.store).pool.query<Row>(sql, values);
  }
}

function frontOf(lane: Lane): number {
  return isBackground(lane) ? PRIORITIES : 0;
}

function endOf(lane: Lane): number {
  return frontOf(lane) + PRIORITIES - 1;
}
