import { AsyncResource } from "node:async_hooks";
import type { RunEvent, RunSummary } from "../../core/index.ts";
import { isBusy } from "../../runtime/journal.ts";
import { attempt, fruitlessTurns, isProgress, setAside } from "../attempt.ts";
import type { AnyAgent, Dispatcher, DispatcherOptions, DispatcherStats, RunRef } from "../dispatcher.ts";
import { type Admission, Admissions, isBackground, type Lane, laneOf, laneOwedAPlace, mayQueue } from "../lanes.ts";
import { every, PassedOver, wakeDueRuns } from "../sweep.ts";
import { Allowance } from "../user-limits.ts";
import { Line } from "./line.ts";
import { LiveRuns } from "./live-runs.ts";

const FIRST_RETRY_MS = 25;
const LONGEST_RETRY_MS = 5000;
/** How often the store is asked for runs that no process drives. */
const SWEEP_MS = 2000;
/** A run that has been taken up this often without getting further is a suspect, and then is set aside. */
const SUSPECT_TURNS = 2;
const MOST_FRUITLESS_TURNS = 3;
/** A frozen process keeps its connection. One that is only busy answers well within this. */
const SILENCE_MS = 5000;
const ASK_HOLDER_AFTER_MS = 400;

interface Job extends RunRef {
  readonly lane: Lane;
  readonly retryMs: number;
  readonly locals?: object;
  /** Set on a run that another process left: how often it has been taken up since it last got further. */
  readonly fruitless?: number;
}

function jobOf(run: RunRef | RunSummary, locals?: object): Job {
  const { runId, threadId } = run;
  return { runId, threadId, lane: laneOf("status" in run ? run : {}), retryMs: FIRST_RETRY_MS, locals };
}

/** For a process that its platform may cut off or freeze between requests. */
export interface ShortLived {
  /** Takes up no run unasked, whether it was left or is due. */
  readonly onRequestOnly?: boolean;
  /** Takes a run that it was asked to drive from a holder on Postgres that does not answer. */
  readonly evictsSilent?: boolean;
}

/** Drives runs in this process. The journal is what makes its queue survive a restart. */
export function localDispatcher(agent: AnyAgent, options: DispatcherOptions, shortLived: ShortLived = {}): Dispatcher {
  const { maxRuns, maxQueued, onError } = options;
  const allowance = new Allowance(agent, options.perUser);
  const live = new LiveRuns();
  const draining = new AbortController();
  const line = new Line<Job>(maxRuns, allowance.runs);
  const running = new Map<string, { readonly pause: AbortController; readonly done: Promise<void> }>();
  const retrying = new Map<string, { readonly job: Job; readonly timer: NodeJS.Timeout }>();
  const admissions = new Admissions();
  /** Runs that another process left, and that have yet to get further here. Any of them may have killed it. */
  const unproven = new Set<string>();
  const passedOver = new PassedOver();
  let sweeps: Promise<void>[] = [];

  const withdraw = (runId: string): void => {
    line.remove(runId);
    clearTimeout(retrying.get(runId)?.timer);
    retrying.delete(runId);
  };

  const enqueue = (job: Job): void => {
    const earlier = line.get(job.runId) ?? retrying.get(job.runId)?.job;
    if (retrying.has(job.runId)) withdraw(job.runId);
    if (draining.signal.aborted) return;
    line.add({ ...job, locals: earlier?.locals ?? job.locals });
    fillPlaces();
  };

  // Suspects go one at a time, so that the run that kills the process takes no other down with it.
  const isReady = ({ runId, fruitless = 0 }: Job): boolean =>
    !running.has(runId) && (fruitless < SUSPECT_TURNS || unproven.size === 0);

  const fillPlaces = (): void => {
    for (let job = line.take(isReady); job; job = line.take(isReady)) {
      if (job.fruitless !== undefined) unproven.add(job.runId);
      const pause = new AbortController();
      running.set(job.runId, { pause, done: work(job, pause) });
    }
  };

  // Bound, or a queued run would inherit the active span of whichever request or run made room for it.
  const work = AsyncResource.bind(async (job: Job, pause: AbortController): Promise<void> => {
    const { runId, threadId, lane, locals, fruitless = 0 } = job;
    const onEvent = (event: RunEvent): void => {
      live.publish(event);
      if (isProgress(event) && unproven.delete(runId)) fillPlaces();
    };
    const betweenSteps = (): void => {
      if (!line.hasPlace(isBackground(lane)) && laneOwedAPlace(lane, line.load, allowance.runs)) pause.abort();
    };
    const driving = { pause: pause.signal, onEvent, locals };
    const turn =
      fruitless < MOST_FRUITLESS_TURNS
        ? attempt(agent, job, driving, { allowance, betweenSteps })
        : setAside(agent, job, driving);
    const result = await turn.catch(async (error) => {
      if (isBusy(error)) await evictIfSilent(job).catch((failure) => onError(failure, { runId, threadId }));
      return retry(job, error);
    });
    if (result?.nextRunId) await drive({ runId: result.nextRunId, threadId }, locals);
    else if (result?.reason?.code === "paused" && !draining.signal.aborted) {
      line.add({ ...job, fruitless: undefined }, { begun: true });
    }
    live.forget(runId);
    unproven.delete(runId);
    running.delete(runId);
    line.leave(job);
    fillPlaces();
  });

  const evictIfSilent = async (job: Job): Promise<void> => {
    if (!shortLived.evictsSilent || job.retryMs < ASK_HOLDER_AFTER_MS) return;
    const { connectionsOf } = await import("../../stores/postgres/index.ts");
    await connectionsOf(agent.store)?.holders.evictIfSilent(job, SILENCE_MS);
  };

  const retry = (job: Job, error: unknown): undefined => {
    // The process that holds it is alive after all. If that changes, a sweep finds the run again.
    if (isBusy(error) && job.fruitless !== undefined) return;
    if (!isBusy(error)) onError(error, { runId: job.runId, threadId: job.threadId });
    if (draining.signal.aborted) return;
    const next = { ...job, retryMs: Math.min(job.retryMs * 2, LONGEST_RETRY_MS) };
    if (line.get(job.runId)) line.add(next);
    else retrying.set(job.runId, { job: next, timer: setTimeout(enqueue, job.retryMs, next) });
  };

  const drive = async (run: RunRef, locals?: object): Promise<void> => {
    // If the store is away the run is still owed a driver, whose attempt reports that.
    const summary = await agent.store.getRun(run.runId).catch(() => undefined);
    enqueue(jobOf(summary ?? run, locals));
  };

  const isKnown = ({ runId }: RunRef): boolean => !!line.get(runId) || running.has(runId) || retrying.has(runId);

  /** `graceMs` leaves a run that has only just been journalled to the server that is about to drive it. */
  const adoptOrphans = async (graceMs: number): Promise<void> => {
    const jobs: (Job & { fruitless: number })[] = [];
    const { store } = agent;
    const unheld = await store.listRuns({ status: "running", unheld: true, limit: Number.MAX_SAFE_INTEGER });
    passedOver.beginSweep();
    for (const run of unheld.reverse()) {
      if (isKnown(run) || Math.abs(Date.now() - run.updatedAt) < graceMs) continue;
      try {
        if (!(await passedOver.accepts(run, () => agent.serves(run)))) continue;
        jobs.push({ ...jobOf(run), fruitless: await fruitlessTurns(store, await store.readRun(run.runId)) });
      } catch (error) {
        // One run that cannot be read must not keep the others from their drivers.
        onError(error, run);
      }
    }
    for (const job of jobs.sort((left, right) => left.fruitless - right.fruitless)) if (!isKnown(job)) enqueue(job);
  };

  return {
    drive,
    async start(): Promise<void> {
      await allowance.requirePrices();
      if (shortLived.onRequestOnly) return;
      await adoptOrphans(0);
      const sweeper = { signal: draining.signal, onError };
      sweeps = [
        every(SWEEP_MS, sweeper, () => adoptOrphans(SWEEP_MS / 2)),
        wakeDueRuns(agent, async (run) => enqueue(jobOf(run)), sweeper),
      ];
    },
    async admit(applicant): Promise<Admission | undefined> {
      const lane = laneOf(applicant);
      const free = maxRuns + maxQueued - running.size - line.size - retrying.size - admissions.total;
      const own = (line.load.get(lane)?.queued ?? 0) + admissions.of(lane);
      return mayQueue(free, own, maxQueued) ? admissions.add(lane) : undefined;
    },
    overspent: (userId) => allowance.overspent(userId),
    withdraw: async (runId): Promise<void> => line.remove(runId),
    watch: async (runId, watcher): Promise<() => void> => live.watch(runId, watcher),
    drives: (runId) => running.has(runId),
    stats: async (): Promise<DispatcherStats> => ({ running: running.size, queued: line.size + retrying.size }),
    async drain(): Promise<void> {
      draining.abort();
      line.clear();
      for (const runId of retrying.keys()) withdraw(runId);
      for (const { pause } of running.values()) pause.abort();
      await Promise.all([...[...running.values()].map(({ done }) => done), ...sweeps]);
    },
  };
}
