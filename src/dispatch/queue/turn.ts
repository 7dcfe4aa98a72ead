import { setTimeout as sleep } from "node:timers/promises";
import {
  type Claim,
  foldAll,
  isJournalled,
  type JournalEvent,
  type RunEvent,
  type RunResult,
  type RunSummary,
  type Store,
} from "../../core/index.ts";
import { isBusy } from "../../runtime/journal.ts";
import { attempt, fruitlessTurns, type Sharing, setAside } from "../attempt.ts";
import type { AnyAgent, RunRef } from "../dispatcher.ts";
import type { Log } from "../log.ts";
import type { Broadcasts } from "../relay/broadcasts.ts";
import { requireConnections } from "./backend.ts";

const FIRST_RETRY_MS = 20;
const LONGEST_RETRY_MS = 500;
/** A server holds a thread for moments. Whoever holds it longer is driving it, and the sweep takes it from there. */
const VISIT_MS = 2000;
const MOST_FRUITLESS_TURNS = 5;

export interface Turn extends RunRef, Sharing {
  /** How often a worker has lost its lock on this job. */
  readonly stalls: number;
  readonly pause: AbortSignal;
}

/** Takes a worker's turn at a run: gets hold of its thread, and drives it if the journal still asks for that. */
export class Turns {
  readonly #store: Store;
  readonly #agent: AnyAgent;
  readonly #broadcasts: Broadcasts;
  readonly #lockMs: number;
  readonly #log: Log;
  /** By thread. The driver is handed the claim under which the run was looked at, so nothing can come in between. */
  readonly #claims = new Map<string, Claim>();
  /** By run, until the driver has the claim. The driver looks only at what the claim has confirmed, or never changes. */
  readonly #summaries = new Map<string, RunSummary>();
  /** By run, for as long as its turn lasts. */
  readonly #events = new Map<string, JournalEvent[]>();

  constructor(agent: AnyAgent, broadcasts: Broadcasts, lockMs: number, log: Log) {
    const { store } = agent;
    const claim: Store["claim"] = async (threadId, options) => {
      const held = this.#claims.get(threadId);
      this.#claims.delete(threadId);
      return held ?? store.claim(threadId, options);
    };
    const getRun: Store["getRun"] = async (runId) => {
      const known = this.#summaries.get(runId);
      return known && this.#claims.has(known.threadId) ? known : store.getRun(runId);
    };
    this.#store = store;
    this.#agent = agent.with({ store: { ...store, claim, getRun } });
    this.#broadcasts = broadcasts;
    this.#lockMs = lockMs;
    this.#log = log;
  }

  /** Rejects with a `StoreError` when the run is still owed a driver. */
  async take(turn: Turn): Promise<RunResult<unknown> | undefined> {
    // Runs that keep dying together are spread out, so that only the one that kills its worker makes no progress.
    if (turn.stalls > 1) await sleep(Math.random() * this.#lockMs, undefined, { signal: turn.pause }).catch(() => {});
    const taken = await this.#claim(turn);
    if (!taken) return;
    const { claim, summary } = taken;
    const broadcast = this.#broadcasts.begin(claim.epoch);
    const events = claim.events.filter(({ runId }) => runId === turn.runId);
    const onEvent = (event: RunEvent): void => {
      if (isJournalled(event) && event.runId === turn.runId) events.push(event);
      broadcast.publish(event);
    };
    try {
      const { run } = foldAll(claim.events, claim.from);
      if (run?.runId !== turn.runId || run.ending || run.delegatedTask) return;
      this.#claims.set(turn.threadId, claim);
      this.#summaries.set(turn.runId, summary);
      this.#events.set(turn.runId, events);
      const options = { pause: turn.pause, onEvent };
      const isDeadly =
        turn.stalls >= MOST_FRUITLESS_TURNS &&
        (await fruitlessTurns(this.#store, claim.events)) >= MOST_FRUITLESS_TURNS;
      return await (isDeadly ? setAside(this.#agent, turn, options) : attempt(this.#agent, turn, options, turn));
    } finally {
      if (this.#claims.get(turn.threadId) === claim) this.#claims.delete(turn.threadId);
      if (this.#summaries.get(turn.runId) === summary) this.#summaries.delete(turn.runId);
      if (this.#events.get(turn.runId) === events) this.#events.delete(turn.runId);
      broadcast.end();
      await claim.release();
    }
  }

  /** All that is stored of a run that is having its turn here. */
  eventsOf(runId: string): readonly JournalEvent[] | undefined {
    return this.#events.get(runId);
  }

  /**
   * A dead worker's claim is free. A live one is ended only when its lock on the job has lapsed and it does not answer
   * either: locks also lapse while Postgres is away, and ending a healthy claim would lose the outcome of its write.
   */
  async #claim(turn: Turn): Promise<{ claim: Claim; summary: RunSummary } | undefined> {
    const { runId, threadId, stalls, pause } = turn;
    const since = Date.now();
    for (let retryMs = FIRST_RETRY_MS; !pause.aborted; retryMs = Math.min(retryMs * 2, LONGEST_RETRY_MS)) {
      const summary = await this.#store.getRun(runId);
      if (summary?.status !== "running") {
        // A driver that was paused just after the run's end would keep the thread from its next run or decision.
        if (stalls > 0) await this.evictIfSilent(turn);
        break;
      }
      try {
        return { claim: await this.#store.claim(threadId), summary };
      } catch (error) {
        if (!isBusy(error)) throw error;
      }
      if (stalls === 0 && Date.now() - since > VISIT_MS) break;
      if (stalls === 0 || !(await this.evictIfSilent(turn))) await sleep(retryMs);
    }
    return undefined;
  }

  /** Takes the run's thread from a holder that does not answer for half a lock time. */
  async evictIfSilent(run: RunRef): Promise<boolean> {
    const { runId, threadId } = run;
    // The holder of a later run has a lock of its own.
    const [latest] = await this.#store.listRuns({ threadId, limit: 1 });
    const { holders } = requireConnections(this.#store);
    const evicted = latest?.runId === runId && (await holders.evictIfSilent(run, this.#lockMs / 2));
    if (evicted) this.#log.warn({ runId, threadId }, "run taken from a silent driver");
    return evicted;
  }
}
