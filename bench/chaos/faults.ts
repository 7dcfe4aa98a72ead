// The faults, each set off when a share of the writes has been made, so that it meets the cluster at work.
import { setTimeout as sleep } from "node:timers/promises";
import type { Store } from "glassloop";
import type { Member } from "../../scripts/cluster.ts";
import { type Cluster, LOCK_SECONDS } from "./cluster.ts";
import type { Database } from "./database.ts";
import type { World } from "./world.ts";

export interface Stage {
  readonly cluster: Cluster;
  readonly world: World;
  readonly database: Database;
  readonly store: Store;
  readonly signal: AbortSignal;
}

export interface Fault {
  readonly name: string;
  /** The runs whose write this fault may leave unknown: those that were in flight on a worker that it took out. */
  readonly inFlight: readonly string[];
  /** For a worker that was paused until all its runs had moved. */
  readonly woken?: { readonly pid?: number; readonly at: number };
  /** For a worker that was killed: how long it took until others had all its runs. */
  readonly movedMs?: number;
}

/** It resolves once the next fault may come; `over` once this one has run its course. */
type Injection = (stage: Stage) => Promise<{ over: Promise<Fault> }>;

const SCHEDULES: Record<string, readonly (readonly [share: number, inject: Injection])[]> = {
  kill: [[0.3, killWorker]],
  chaos: [
    [0.05, killWorker],
    [0.12, killServer],
    [0.2, pauseWorker],
    [0.3, restartPostgres("cleanly")],
    [0.4, killWorker],
    [0.5, pauseBriefly],
    [0.6, restartPostgres("by a crash")],
    [0.7, killWorker],
    [0.8, pauseWorker],
  ],
};

export async function injectFaults(stage: Stage, runs: number, kind: string): Promise<(Fault & { at: number })[]> {
  const faults: Promise<Fault & { at: number }>[] = [];
  for (const [share, inject] of SCHEDULES[kind] ?? []) {
    await until(stage, () => stage.world.writes.length >= share * runs);
    const at = Date.now();
    const over = (await inject(stage)).over.then((fault) => ({ ...fault, at }));
    over.catch(() => {});
    faults.push(over);
  }
  return Promise.all(faults);
}

export async function until<Value>(
  { signal }: Pick<Stage, "signal">,
  look: () => Value | undefined | false | Promise<Value | undefined | false>,
  everyMs = 5,
): Promise<Value> {
  for (;;) {
    signal.throwIfAborted();
    const value = await look();
    if (value) return value;
    await sleep(everyMs);
  }
}

/** Stops a worker in the middle of a write, so that what it had in flight can be read off exactly. */
async function freeze(stage: Stage) {
  const { cluster, world, database, store } = stage;
  const isWriting = ({ child }: Member): boolean => [...world.unanswered].some(({ pid }) => pid === child.pid);
  const worker = await until(stage, () => [...cluster.workers].find(isWriting));
  worker.child.kill("SIGSTOP");
  cluster.workers.delete(worker);
  const held = await database.runsHeldBy(worker.name);
  const inFlight: string[] = [];
  for (const { runId } of held) {
    const last = (await store.readRun(runId)).findLast(
      ({ type }) => type === "tool.started" || type === "tool.finished",
    );
    if (last?.type === "tool.started" && !last.repeatable) inFlight.push(runId);
  }
  const wake = (): void => {
    worker.child.kill("SIGCONT");
    cluster.workers.add(worker);
  };
  const sql = "SELECT FROM glassloop_threads JOIN unnest($1::bigint[], $2::int[]) held (id, epoch) USING (id, epoch)";
  const claims = [held.map(({ thread }) => thread), held.map(({ epoch }) => epoch)];
  const moved = (): Promise<true> => until(stage, async () => (await database.rows(sql, claims)).length === 0, 100);
  return { worker, inFlight, wake, moved };
}

async function killWorker(stage: Stage): ReturnType<Injection> {
  const { worker, inFlight, moved } = await freeze(stage);
  const killedAt = Date.now();
  await stage.cluster.kill(worker);
  const over = Promise.all([moved().then(() => Date.now() - killedAt), stage.cluster.addWorker()]);
  return { over: over.then(([movedMs]) => ({ name: "worker killed", inFlight, movedMs })) };
}

async function pauseWorker(stage: Stage): ReturnType<Injection> {
  const { worker, inFlight, wake, moved } = await freeze(stage);
  const wakeOnceMoved = async (): Promise<Fault> => {
    await moved();
    const woken = { pid: worker.child.pid, at: Date.now() };
    wake();
    return { name: "worker paused until its runs had moved", inFlight, woken };
  };
  return { over: wakeOnceMoved() };
}

/** Shorter than its locks, so it may cost nothing. */
async function pauseBriefly(stage: Stage): ReturnType<Injection> {
  const { wake } = await freeze(stage);
  await sleep(LOCK_SECONDS * 200);
  wake();
  return { over: Promise.resolve({ name: "worker paused briefly", inFlight: [] }) };
}

async function killServer({ cluster }: Stage): ReturnType<Injection> {
  const [server] = cluster.servers.keys();
  if (server) await cluster.kill(server);
  return { over: cluster.addServer().then(() => ({ name: "server killed", inFlight: [] })) };
}

/** The workers live on and still know how their writes ended, so this may cost nothing either. */
function restartPostgres(how: "cleanly" | "by a crash"): Injection {
  return async (stage) => {
    await until(stage, () => stage.world.unanswered.size > 0);
    await stage.cluster.postgres.restart({ crash: how === "by a crash" });
    return { over: Promise.resolve({ name: `Postgres restarted ${how}`, inFlight: [] }) };
  };
}
