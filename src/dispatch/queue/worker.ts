import type { Job } from "bullmq";
import { type KeysOf, refuseUnknown, UsageError } from "../../core/index.ts";
import { isBusy } from "../../runtime/journal.ts";
import type { AnyAgent, RunRef } from "../dispatcher.ts";
import { isBackground, type Lane } from "../lanes.ts";
import { type Log, loggable, logOf } from "../log.ts";
import { Broadcasts } from "../relay/broadcasts.ts";
import { every, wakeDueRuns } from "../sweep.ts";
import { Allowance, type UserLimits } from "../user-limits.ts";
import { reporting } from "../webhook/reporting.ts";
import type { WebhookOptions } from "../webhook/send.ts";
import { isBrokenConnection, requireConnections } from "./backend.ts";
import { DeadWorkers, LOOK_MS, MOST_STALLS } from "./dead-workers.ts";
import { PARKED_UNTIL } from "./lane-queries.ts";
import { Places } from "./places.ts";
import { RunQueue } from "./run-queue.ts";
import { Turns } from "./turn.ts";

const RETRY_MS = 1000;
/** For parked jobs that no ending job has freed, as when its worker died. */
const UNPARK_MS = 500;
const FIRST_PASS_MS = 20;
const LONGEST_PASS_MS = 30_000;
const LONGEST_LOCK_SECONDS = 3600;

export interface WorkerOptions {
  /** How many runs this worker drives at once. The default is 50. */
  readonly concurrency?: number;
  /** The cap on this agent's runs at once across all workers. It stays until it is set again; `Infinity` lifts it. */
  readonly clusterConcurrency?: number;
  /** How long a worker may be silent before its runs move. The default is 20. */
  readonly lockSeconds?: number;
  /** Limits on each user, across the cluster. Give servers and workers the same. */
  readonly perUser?: UserLimits;
  readonly webhook?: WebhookOptions;
  /** The default writes JSON lines to standard output. */
  readonly log?: Log | false;
}

const OPTIONS: KeysOf<WorkerOptions> = {
  perUser: 1,
  concurrency: 1,
  clusterConcurrency: 1,
  lockSeconds: 1,
  webhook: 1,
  log: 1,
};

export interface Worker {
  /** Lets the model calls and tools under way finish, and puts unfinished runs back. The store stays open. */
  close(): Promise<void>;
}

/** Drives the runs that servers with the same agent and Postgres put on the queue. */
export async function startWorker(base: AnyAgent, options: WorkerOptions = {}): Promise<Worker> {
  refuseUnknown(options, OPTIONS, "startWorker()");
  const { concurrency = 50, clusterConcurrency, lockSeconds = 20, webhook } = options;
  checkWhole("concurrency", concurrency);
  checkWhole("lockSeconds", lockSeconds, LONGEST_LOCK_SECONDS);
  if (clusterConcurrency !== Number.POSITIVE_INFINITY) checkWhole("clusterConcurrency", clusterConcurrency ?? 1);
  const lockMs = lockSeconds * 1000;
  const log = logOf(options.log);
  const drive = async (run: RunRef): Promise<void> => void (await queue.add(run));
  const reports = reporting(base, { log, webhook, carryOn: drive, eventsOf: (runId) => turns.eventsOf(runId) });
  const { agent } = reports;
  // Throws now, rather than in every run, when a model has no key.
  void agent.models;
  const allowance = new Allowance(agent, options.perUser);
  await allowance.requirePrices();
  const { pool, notifications, holder } = requireConnections(agent.store);
  const broadcasts = new Broadcasts(notifications);
  const turns: Turns = new Turns(agent, broadcasts, lockMs, log);
  const queue: RunQueue = await RunQueue.open(agent);
  const cap = await queue.cap(clusterConcurrency);
  const places = new Places(queue, allowance.runs);
  await broadcasts.start();

  const { bullmq, connection } = queue.backend;
  const closing = new AbortController();
  const complain = (error: unknown, run?: RunRef): void =>
    log.error({ runId: run?.runId, threadId: run?.threadId, error: loggable(error) }, "worker error");

  /** Each is aborted when the worker closes, or finds that its lock on the job has lapsed. */
  const pauses = new Map<Job<RunRef>, AbortController>();

  const work = async (job: Job<RunRef>, token = ""): Promise<void> => {
    const pause = new AbortController();
    pauses.set(job, pause);
    if (closing.signal.aborted) pause.abort();
    try {
      if (await isAnotherAgents(agent, job.data)) await passOn(job, token);
      else if (!(await places.claim(job, token))) await job.moveToDelayed(PARKED_UNTIL, token);
      else if (await takeTurn(job, token, pause)) return;
    } catch (error) {
      if (isBusy(error)) log.warn(job.data, "run lost to another driver");
      else complain(error, job.data);
      await putBack(job, job.moveToDelayed(Date.now() + RETRY_MS, token));
    } finally {
      pauses.delete(job);
    }
    throw new bullmq.WaitingError();
  };

  /** False when the job was put back. */
  const takeTurn = async (job: Job<RunRef>, token: string, pause: AbortController): Promise<boolean> => {
    let givenTo: Lane | undefined;
    const betweenSteps = async (): Promise<void> => {
      const hasRoom = pauses.size < concurrency && !Number.isFinite(cap);
      // A run goes on if the queue cannot be read.
      givenTo = hasRoom ? undefined : await places.laneOwedAPlace(job.name).catch(() => undefined);
      if (givenTo) pause.abort();
    };
    const turn = { ...job.data, stalls: job.stalledCounter, pause: pause.signal, allowance, betweenSteps };
    const result = await turns.take(turn);
    // Should this fail, the sweep for runs without a job finds it.
    if (result?.nextRunId) await drive({ ...job.data, runId: result.nextRunId }).catch(complain);
    if (!pause.signal.aborted) return true;
    // At the front, it would take its place straight back from a lane of its own kind.
    if (givenTo && isBackground(givenTo) === isBackground(job.name))
      await queue.moveToNextRound(job).then(() => job.moveToWait(token));
    else await putBack(job, job.moveToWait(token));
    return false;
  };

  /** Soon at first, for its own agent's worker to take, and then seldom, in case there is none. */
  const passOn = (job: Job<RunRef>, token?: string): Promise<void> => {
    log.warn(job.data, "run of another agent put back");
    const delayMs = Math.min(FIRST_PASS_MS * job.attemptsStarted ** 2, LONGEST_PASS_MS);
    return putBack(job, job.moveToDelayed(Date.now() + delayMs, token));
  };

  /** The move is refused when the lock has lapsed, and then the job comes back by itself. */
  const putBack = (job: Job<RunRef>, move: Promise<unknown>): Promise<void> =>
    move.then(() => queue.moveToFront(job.id ?? "")).catch(() => {});

  const settings = {
    connection,
    name: holder,
    concurrency,
    autorun: false,
    lockDuration: lockMs,
    lockRenewTime: lockMs / 3,
    stalledInterval: lockMs / 4,
    maxStalledCount: MOST_STALLS,
    // Nothing announces a place that a closing worker frees under the cap.
    drainDelay: 1,
    runRetryDelay: RETRY_MS,
  };
  const jobs = new bullmq.Worker(queue.name, work, settings, bullmq.createPostgresBackend);
  jobs.on("error", (error) => {
    // A numbered error is a refusal to finish a job that has gone to another worker.
    if (typeof (error as { code?: unknown }).code === "number") log.warn({ error: loggable(error) }, "lock lapsed");
    else if (isBrokenConnection(error)) log.warn({ error: loggable(error) }, "queue connection lost");
    // BullMQ also says this of a job that ended while its lock was being renewed.
    else if (!error.message.startsWith("could not renew lock")) complain(error);
  });
  if (Number.isFinite(allowance.runs)) jobs.on("completed", () => void queue.unpark(allowance.runs).catch(() => {}));
  const onStalled = (jobId: string): void => {
    log.warn({ jobId }, "job stalled");
    queue.moveToFront(jobId).catch(() => {});
  };
  jobs.on("stalled", onStalled);
  jobs.on("lockRenewalFailed", (jobIds) => {
    for (const [job, pause] of pauses) {
      if (pause.signal.aborted || !jobIds.includes(job.id ?? "")) continue;
      log.warn(job.data, "lock lapsed");
      pause.abort();
    }
  });

  await jobs.waitUntilReady();
  await reports.start();
  // Giving up on an outage would throw away the results of writes, and a worker has nothing better to do than wait.
  const stopPersisting = pool.persist();
  jobs.run().catch((error) => complain(error));

  const adoptOrphans = async (graceMs: number): Promise<void> => {
    const runs = await queue.adoptOrphans(graceMs);
    if (runs) log.warn({ runs }, "runs without a job queued");
  };
  const sweeper = { signal: closing.signal, onError: complain };
  const deadWorkers = new DeadWorkers(pool, queue.name);
  const sweeps = [
    adoptOrphans(0).catch(complain),
    every(lockMs / 2, sweeper, () => adoptOrphans(lockMs / 2)),
    every(UNPARK_MS, sweeper, () => queue.unpark(allowance.runs)),
    every(LOOK_MS, sweeper, async () => (await deadWorkers.freeJobs()).forEach(onStalled)),
    wakeDueRuns(agent, drive, sweeper, (run) => turns.evictIfSilent(run)),
  ];

  log.info({ agent: agent.name, concurrency, clusterConcurrency: Number.isFinite(cap) ? cap : null }, "worker started");

  let closed: Promise<void> | undefined;
  const close = async (): Promise<void> => {
    closing.abort();
    stopPersisting();
    for (const pause of pauses.values()) pause.abort();
    await Promise.all([jobs.close(), ...sweeps]);
    broadcasts.close();
    await Promise.all([reports.flush(), queue.close()]);
    log.info({}, "worker stopped");
  };
  return { close: () => (closed ??= close()) };
}

/** A queue goes by name, so unnamed agents share one, as do those of one name with different ids. */
async function isAnotherAgents(agent: AnyAgent, { runId }: RunRef): Promise<boolean> {
  const run = agent.id === agent.name ? undefined : await agent.store.getRun(runId);
  if (run?.status !== "running" || run.parentRunId) return false;
  // Its job shows that the run was queued, whoever started it.
  return !(await agent.serves({ ...run, queued: true }));
}

function checkWhole(name: string, value: number, most: number = 1_000_000): void {
  if (Number.isInteger(value) && value >= 1 && value <= most) return;
  throw new UsageError(`${name} must be a whole number from 1 to ${most}, not ${value}.`);
}
