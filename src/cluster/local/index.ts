import { AsyncResource } from "node:async_hooks";
import type { RunSummary } from "../../core/index.ts";
import { isBusy } from "../../runtime/inbox.ts";
import type { Admission, AnyAgent, Dispatcher, DispatcherOptions, DispatcherStats, RunRef } from "../dispatcher.ts";
import { attempt } from "./attempt.ts";
import { LiveRuns } from "./live-runs.ts";

const FIRST_RETRY_MS = 25;
const LONGEST_RETRY_MS = 5000;

interface Job extends RunRef {
  readonly retryMs: number;
}

/** Drives runs in this process, first come first served. The journal is what makes its queue survive a restart. */
export function localDispatcher(agent: AnyAgent, { maxRuns, maxQueued, onError }: DispatcherOptions): Dispatcher {
  const live = new LiveRuns();
  const pause = new AbortController();
  const queued = new Map<string, Job>();
  const running = new Map<string, Promise<void>>();
  const retrying = new Map<string, NodeJS.Timeout>();
  const admissions = new Set<Admission>();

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
      queued.delete(job.runId);
      running.set(job.runId, work(job));
    }
  };

  // Bound, or a queued run would inherit the active span of whichever request or run made room for it.
  const work = AsyncResource.bind(async (job: Job): Promise<void> => {
    await attempt(agent, job, { pause: pause.signal, onEvent: (event) => live.publish(event) }).catch((error) => {
      if (!isBusy(error)) onError(error, job);
      if (pause.signal.aborted || queued.has(job.runId)) return;
      const next = { ...job, retryMs: Math.min(job.retryMs * 2, LONGEST_RETRY_MS) };
      retrying.set(job.runId, setTimeout(enqueue, job.retryMs, next));
    });
    live.forget(job.runId);
    running.delete(job.runId);
    fillPlaces();
  });

  const drive = async ({ runId, threadId }: RunRef): Promise<void> =>
    enqueue({ runId, threadId, retryMs: FIRST_RETRY_MS });

  return {
    drive,
    async start(): Promise<void> {
      const unfinished = await agent.store.listRuns({ status: "running", limit: Number.MAX_SAFE_INTEGER });
      // Other agents may share the database, and a sub-agent's run is driven by its parent's.
      const isOurs = (run: RunSummary): boolean => run.agent === agent.name && !run.parentRunId;
      for (const run of unfinished.filter(isOurs).reverse()) await drive(run);
    },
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
      await Promise.all(running.values());
    },
  };
}
