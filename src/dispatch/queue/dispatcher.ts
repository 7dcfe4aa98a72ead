import { UsageError } from "../../core/index.ts";
import { ignore, lazily } from "../../stores/postgres/database.ts";
import type { AnyAgent, Dispatcher, DispatcherOptions, DispatcherStats } from "../dispatcher.ts";
import { type Admission, Admissions, type Load, laneOf, mayQueue } from "../lanes.ts";
import { Feeds } from "../relay/feeds.ts";
import { Allowance } from "../user-limits.ts";
import { requireConnections } from "./backend.ts";
import { RunQueue } from "./run-queue.ts";

/** Counting reads the whole queue, so requests share a count for this long. */
const COUNT_KEPT_MS = 250;

const LOCALS_STAY = "A server's `locals` cannot reach a cluster's workers.";

interface Count {
  readonly load: Promise<Load>;
  readonly at: number;
  /** Runs that this process has queued since. */
  readonly added: Admissions;
}

function totalsOf(load: Load): DispatcherStats {
  const totals = { running: 0, queued: 0 };
  for (const { running, queued } of load.values()) {
    totals.running += running;
    totals.queued += queued;
  }
  return totals;
}

/** Puts a server's runs on a queue in the agent's Postgres, for workers to drive. It drives none itself. */
export function queueDispatcher(agent: AnyAgent, options: DispatcherOptions): Dispatcher {
  const { maxRuns, maxQueued, hasLocals, log, onError } = options;
  const feeds = new Feeds(requireConnections(agent.store).notifications);
  if (hasLocals && !agent.options.locals) {
    throw new UsageError(`${LOCALS_STAY} Give the Agent a \`locals\` function, which any worker can call.`);
  }
  if (hasLocals) log?.warn({}, `${LOCALS_STAY} The Agent's are used.`);
  const allowance = new Allowance(agent, options.perUser);
  const admissions = new Admissions();
  let opened: RunQueue | undefined;
  const queue = lazily(async () => {
    opened = await RunQueue.open(agent);
    return opened;
  });
  const load = async (): Promise<Load> => (await queue()).load({ delayed: true });
  let count: Count | undefined;
  let drained = false;

  return {
    stats: async () => totalsOf(await load()),
    async start(): Promise<void> {
      await (await queue()).adoptOrphans();
    },
    overspent: (userId) => allowance.overspent(userId),
    async admit(applicant): Promise<Admission | undefined> {
      if (!count || performance.now() - count.at > COUNT_KEPT_MS)
        count = { load: load(), at: performance.now(), added: new Admissions() };
      const { added } = count;
      const lanes = await count.load;
      const { running, queued } = totalsOf(lanes);
      const lane = laneOf(applicant);
      // The workers' places are not known here. `maxRuns` stands for them, so that a burst at an idle cluster gets in.
      const free = maxQueued + Math.max(0, maxRuns - running) - queued - added.total - admissions.total;
      const own = (lanes.get(lane)?.queued ?? 0) + added.of(lane) + admissions.of(lane);
      return mayQueue(free, own, maxQueued) ? admissions.add(lane) : undefined;
    },
    async drive(run): Promise<void> {
      // The run is in the journal, so it is accepted whatever happens here: a worker's sweep will find it.
      if (drained) return;
      const lane = await queue()
        .then((jobs) => jobs.add(run))
        .catch((error) => onError(error, run));
      if (lane) count?.added.add(lane);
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
