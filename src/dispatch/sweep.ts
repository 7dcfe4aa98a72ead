import { setTimeout as sleep } from "node:timers/promises";
import type { RunSummary } from "../core/index.ts";
import type { AnyAgent, DispatcherOptions } from "./dispatcher.ts";
import { wouldChangeProvider } from "./provider.ts";

const TIMERS_MS = 500;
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

/** Wakes the agent's waiting runs when their time has come, whoever started them, until the signal aborts. */
export function wakeDueRuns(
  agent: AnyAgent,
  drive: (run: RunSummary) => Promise<void>,
  sweeper: Sweeper,
): Promise<void> {
  const passedOver = new PassedOver();
  const isOurs = async (run: RunSummary): Promise<boolean> =>
    (await agent.serves({ ...run, queued: true })) && !(await wouldChangeProvider(agent, run));
  const wake = async (run: RunSummary): Promise<boolean> => {
    const woken = (await passedOver.accepts(run, () => isOurs(run))) && (await agent.wake(run));
    if (woken) await drive(run);
    return woken;
  };
  return every(TIMERS_MS, sweeper, async () => {
    passedOver.beginSweep();
    const query = { agent: agent.name, dueBy: Date.now(), limit: PAGE };
    for (let before: string | undefined; !sweeper.signal.aborted; ) {
      const due = await agent.store.listRuns({ ...query, before });
      const woken = await Promise.all(due.map((run) => wake(run).catch((error) => sweeper.onError(error, run))));
      if (due.length < PAGE) return;
      // A woken run has left the list, so only one that stays can mark a place in it.
      before = due.findLast((_, at) => !woken[at])?.runId ?? before;
    }
  });
}
