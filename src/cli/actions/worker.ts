import { setTimeout as sleep } from "node:timers/promises";
import { jsonLog } from "../../dispatch/log.ts";
import { requireConnections } from "../../dispatch/queue/backend.ts";
import { startWorker } from "../../dispatch/queue/worker.ts";
import { openStore } from "../database.ts";
import { EXIT } from "../exit.ts";
import type { AgentFlags } from "../flags.ts";
import { loadAgent } from "../load-agent.ts";
import { type DrivingFlags, userLimitsOf, webhookOf } from "../serving.ts";
import { untilSignalled } from "../signals.ts";

interface WorkerFlags extends AgentFlags, Omit<DrivingFlags, "maxRuns"> {
  readonly concurrency?: number;
  readonly clusterConcurrency?: number;
  readonly lockSeconds?: number;
}

export async function worker(flags: WorkerFlags): Promise<number> {
  const { concurrency, clusterConcurrency, lockSeconds, drainSeconds = 25 } = flags;
  const store = await openStore(flags);
  // Before the agent loads, which may download a model.
  requireConnections(store);
  const { agent, close } = await loadAgent(flags, { allowFallback: false, serving: true, store });
  const log = jsonLog();
  const signalled = untilSignalled();
  const running = await startWorker(agent, {
    concurrency,
    clusterConcurrency,
    lockSeconds,
    log,
    webhook: webhookOf(flags),
    perUser: userLimitsOf(flags),
  });
  log.info({ signal: await signalled }, "draining");
  const drain = async (): Promise<number> => {
    await running.close();
    await close();
    await store.close();
    return EXIT.completed;
  };
  // Exiting frees the claims of what is still running, and other workers carry it on.
  const giveUp = async (): Promise<number> => {
    await sleep(drainSeconds * 1000);
    log.warn({ drainSeconds }, "steps still running");
    return EXIT.failed;
  };
  return Promise.race([drain(), giveUp()]);
}
