import { setTimeout as sleep } from "node:timers/promises";
import type { RunSummary } from "../core/index.ts";
import type { AnyAgent, DispatcherOptions } from "./dispatcher.ts";
import { wouldChangeProvider } from "./provider.ts";

const TIMERS_MS = 500;
const OVERDUE_MS = 1000;
const PAGE = 100;

export interface Sweeper {
  readonly signal: AbortSignal;
  readonly onError: DispatcherOptions["onError"];
}

/** Does `work` after every `ms` until the signal aborts. It keeps no process alive. */
export async function every(ms: number, { signal, onError }: Sweeper, work: () => Promise<unknown>): Promise<void> {
  while (await sleep(ms, true, { signal, ref: false }).catch(() => false))
    await work().catch((error) => onError(error));
}

/** Judging a run may read its whole thread, so one that was passed over is not judged again until it changes. */
export class PassedOver {
  #earlier = new Map<string, number>();
  #now = new Map<string, number>();

  /** Forgets those that the last sweep did not meet. */
  beginSweep(): void {
    this.#earlier = this.#now;
    this.#now = new Map();
  }

  async accepts(run: RunSummary, judge: () => Promise<boolean>): Promise<boolean> {
    if (this.#earlier.get(run.runId) !== run.updatedAt && (await judge())) return true;
    this.#now.set(run.runId, run.updatedAt);
    return false;
  }
}

/**
 * Wakes the agent's waiting runs when their time has come, whoever started them, until the signal aborts.
 * `onHeld` is given a run that is well overdue, and whose thread another process still holds.
 */
export async function wakeDueRuns(
  agent: AnyAgent,
  drive: (run: RunSummary) => Promise<void>,
  sweeper: Sweeper,
  onHeld?: (run: RunSummary) => Promise<unknown>,
): Promise<void> {
  const passedOver = new PassedOver();
  const waking = new Map<string, Promise<unknown>>();
  const isOurs = async (run: RunSummary): Promise<boolean> =>
    (await agent.serves({ ...run, queued: true })) && !(await wouldChangeProvider(agent, run));
  const wake = async (run: RunSummary): Promise<boolean> => {
    if (!(await passedOver.accepts(run, () => isOurs(run)))) return false;
    const woken = await agent.wake(run);
    if (woken) await drive(run);
    else if (Date.now() - (run.wakeAt ?? 0) > OVERDUE_MS && (await isUnchanged(run))) await onHeld?.(run);
    return woken;
  };
  const isUnchanged = async ({ runId, updatedAt }: RunSummary): Promise<boolean> =>
    (await agent.store.getRun(runId))?.updatedAt === updatedAt;
  const begin = (run: RunSummary): Promise<unknown> | undefined => {
    if (waking.has(run.runId)) return undefined;
    const done = wake(run)
      .catch((error) => sweeper.onError(error, run))
      .finally(() => waking.delete(run.runId));
    waking.set(run.runId, done);
    return done;
  };
  await every(TIMERS_MS, sweeper, async () => {
    passedOver.beginSweep();
    const query = { agent: agent.name, dueBy: Date.now(), limit: PAGE };
    for (let before: string | undefined; !sweeper.signal.aborted; ) {
      const due = await agent.store.listRuns({ ...query, before });
      // One claim may take seconds, as when its holder is in doubt, and must not keep the other timers waiting.
      const patience = sleep(TIMERS_MS, false, { ref: false });
      const woken = await Promise.all(due.map((run) => Promise.race([begin(run), patience])));
      if (due.length < PAGE) return;
      // A woken run has left the list, so only one that stays can mark a place in it.
      before = due.findLast((_, at) => !woken[at])?.runId ?? before;
    }
  });
  await Promise.all(waking.values());
}
