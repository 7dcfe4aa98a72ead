import { ignore, lazily } from "../../stores/postgres/database.ts";
import type { AnyAgent, Dispatcher, DispatcherOptions, DispatcherStats } from "../dispatcher.ts";
import type { Admission } from "../lanes.ts";
import { Feeds } from "../relay/feeds.ts";
import { requireConnections } from "./backend.ts";
import { RunQueue } from "./run-queue.ts";

/** Counting reads the whole queue, so requests share a count for this long. */
const COUNT_KEPT_MS = 250;

interface Count {
  readonly stats: Promise<DispatcherStats>;
  readonly at: number;
  /** Runs that this process has queued since. */
  added: number;
}

/** Puts a server's runs on a queue in the agent's Postgres, for workers to drive. It drives none itself. */
export function queueDispatcher(agent: AnyAgent, { maxRuns, maxQueued, onError }: DispatcherOptions): Dispatcher {
  const feeds = new Feeds(requireConnections(agent.store).notifications);
  const admissions = new Set<Admission>();
  let opened: RunQueue | undefined;
  const queue = lazily(async () => {
    opened = await RunQueue.open(agent);
    return opened;
  });
  const stats = async (): Promise<DispatcherStats> => (await queue()).counts();
  let count: Count | undefined;
  let drained = false;

  return {
    stats,
    async start(): Promise<void> {
      await (await queue()).adoptOrphans();
    },
    overspent: async () => undefined,
    async admit(): Promise<Admission | undefined> {
      if (!count || performance.now() - count.at > COUNT_KEPT_MS)
        count = { stats: stats(), at: performance.now(), added: 0 };
      const latest = count;
      const { running, queued } = await latest.stats;
      // The workers' places are not known here. `maxRuns` stands for them, so that a burst at an idle cluster gets in.
      const room = maxQueued + Math.max(0, maxRuns - running);
      if (queued + latest.added + admissions.size >= room) return undefined;
      const admission: Admission = { release: () => void admissions.delete(admission) };
      admissions.add(admission);
      return admission;
    },
    async drive(run): Promise<void> {
      // The run is in the journal, so it is accepted whatever happens here: a worker's sweep will find it.
      if (drained) return;
      await queue()
        .then((jobs) => jobs.add(run))
        .catch((error) => onError(error, run));
      if (count) count.added++;
    },
    async withdraw(runId): Promise<void> {
      // A job that stays does no harm.
      await opened?.withdraw(runId).catch(ignore);
    },
    watch: (runId, watcher) => feeds.watch(runId, watcher),
    async drain(): Promise<void> {
      drained = true;
      feeds.close();
      await opened?.close();
    },
  };
}
