import { AsyncResource } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import type { RunEvent } from "../../core/index.ts";
import { isBusy } from "../../runtime/journal.ts";
import { attempt, fruitlessTurns, isProgress, setAside } from "../attempt.ts";
import type { AnyAgent, Dispatcher, DispatcherOptions, DispatcherStats, RunRef } from "../dispatcher.ts";
import type { Admission } from "../lanes.ts";
import { LiveRuns } from "./live-runs.ts";

const FIRST_RETRY_MS = 25;
const LONGEST_RETRY_MS = 5000;
/** How often the store is asked for runs that no process drives. */
const SWEEP_MS = 2000;
/** A run that has been taken up this often without getting further is a suspect, and then is set aside. */
const SUSPECT_TURNS = 2;
const MOST_FRUITLESS_TURNS = 3;

interface Job extends RunRef {
  readonly retryMs: number;
  /** Set on a run that another process left: how often it has been taken up since it last got further. */
  readonly fruitless?: number;
}

/** Drives runs in this process, first come first served. The journal is what makes its queue survive a restart. */
export function localDispatcher(agent: AnyAgent, { maxRuns, maxQueued, onError }: DispatcherOptions): Dispatcher {
  const live = new LiveRuns();
  const pause = new AbortController();
  const queued = new Map<string, Job>();
  const running = new Map<string, Promise<void>>();
  const retrying = new Map<string, NodeJS.Timeout>();
  const admissions = new Set<Admission>();
  /** Runs that another process left, and that have yet to get further here. Any of them may have killed it. */
  const unproven = new Set<string>();
  /** Runs that are not ours to take up, each with its `updatedAt` when that was found. */
  let foreign = new Map<string, number>();
  let sweeping: Promise<void> | undefined;

  const enqueue = (job: Job): void => {
    clearTimeout(retrying.get(job.runId));
    retrying.delete(job.runId);
    if (pause.signal.aborted) return;
    queued.set(job.runId, job);
    fillPlaces();
  };

  const fillPlaces = (): void => {
    for (const job of queued.values()) {
      if (running.size >= maxRuns) return;
      if (running.has(job.runId)) continue;
      // Suspects go one at a time, so that the run that kills the process takes no other down with it.
      if ((job.fruitless ?? 0) >= SUSPECT_TURNS && unproven.size > 0) continue;
      if (job.fruitless !== undefined) unproven.add(job.runId);
      queued.delete(job.runId);
      running.set(job.runId, work(job));
    }
  };

  // Bound, or a queued run would inherit the active span of whichever request or run made room for it.
  const work = AsyncResource.bind(async (job: Job): Promise<void> => {
    const onEvent = (event: RunEvent): void => {
      live.publish(event);
      if (isProgress(event) && unproven.delete(job.runId)) fillPlaces();
    };
    const { fruitless = 0 } = job;
    const options = { pause: pause.signal, onEvent };
    const turn = fruitless < MOST_FRUITLESS_TURNS ? attempt(agent, job, options) : setAside(agent, job, options);
    await turn.catch((error) => {
      // The process that holds it is alive after all. If that changes, a sweep finds the run again.
      if (isBusy(error) && job.fruitless !== undefined) return;
      if (!isBusy(error)) onError(error, job);
      if (pause.signal.aborted || queued.has(job.runId)) return;
      const next = { ...job, retryMs: Math.min(job.retryMs * 2, LONGEST_RETRY_MS) };
      retrying.set(job.runId, setTimeout(enqueue, job.retryMs, next));
    });
    live.forget(job.runId);
    unproven.delete(job.runId);
    running.delete(job.runId);
    fillPlaces();
  });

  const drive = async ({ runId, threadId }: RunRef): Promise<void> =>
    enqueue({ runId, threadId, retryMs: FIRST_RETRY_MS });

  const isKnown = ({ runId }: RunRef): boolean => queued.has(runId) || running.has(runId) || retrying.has(runId);

  /** `graceMs` leaves a run that has only just been journalled to the server that is about to drive it. */
  const adoptOrphans = async (graceMs: number): Promise<void> => {
    const jobs: Required<Job>[] = [];
    const unheld = await agent.store.listRuns({ status: "running", unheld: true, limit: Number.MAX_SAFE_INTEGER });
    const passedOver = foreign;
    foreign = new Map();
    for (const run of unheld.reverse()) {
      if (isKnown(run) || Math.abs(Date.now() - run.updatedAt) < graceMs) continue;
      const { runId, threadId, updatedAt } = run;
      try {
        if (passedOver.get(runId) !== updatedAt && (await agent.serves(run))) {
          const fruitless = fruitlessTurns(await agent.store.readRun(runId));
          jobs.push({ runId, threadId, retryMs: FIRST_RETRY_MS, fruitless });
        } else foreign.set(runId, updatedAt);
      } catch (error) {
        // One run that cannot be read must not keep the others from their drivers.
        onError(error, run);
      }
    }
    for (const job of jobs.sort((left, right) => left.fruitless - right.fruitless)) if (!isKnown(job)) enqueue(job);
  };

  const sweep = async (): Promise<void> => {
    while (await sleep(SWEEP_MS, true, { signal: pause.signal, ref: false }).catch(() => false)) {
      await adoptOrphans(SWEEP_MS / 2).catch((error) => onError(error));
    }
  };

  return {
    drive,
    async start(): Promise<void> {
      await adoptOrphans(0);
      sweeping = sweep();
    },
    overspent: async () => undefined,
    async admit(): Promise<Admission | undefined> {
      if (running.size + queued.size + retrying.size + admissions.size >= maxRuns + maxQueued) return undefined;
      const admission: Admission = { release: () => void admissions.delete(admission) };
      admissions.add(admission);
      return admission;
    },
    withdraw: async (runId): Promise<void> => void queued.delete(runId),
    watch: async (runId, watcher): Promise<() => void> => live.watch(runId, watcher),
    stats: async (): Promise<DispatcherStats> => ({ running: running.size, queued: queued.size + retrying.size }),
    async drain(): Promise<void> {
      pause.abort();
      queued.clear();
      for (const timer of retrying.values()) clearTimeout(timer);
      retrying.clear();
      await Promise.all([...running.values(), sweeping]);
    },
  };
}
