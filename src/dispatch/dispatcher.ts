import type { Reason, RunEvent } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import type { Admission, Applicant } from "./lanes.ts";
import type { Log } from "./log.ts";
import type { UserLimits } from "./user-limits.ts";

// biome-ignore lint/suspicious/noExplicitAny: an agent is served whatever its output and context
export type AnyAgent = Agent<any, any>;

/**
 * Stands between the routes and whatever drives runs. The routes journal first (`enqueue`, `settle`, `fork`) and
 * dispatch second, so a run that the store has as `running` is owed a driver even if `drive` was never reached.
 */
export interface Dispatcher {
  /** From now on, finds a driver for the agent's runs that are due, or that a process has left. Called once, before anything else. */
  start(): Promise<void>;
  /** Holds a place for one more run. Undefined when the drivers and this user's share of the queue are full. */
  admit(applicant?: Applicant): Promise<Admission | undefined>;
  /** Why this user may spend no more just now, if that is so. Their runs stop by themselves before the next step. */
  overspent(userId: string | undefined): Promise<Reason | undefined>;
  /**
   * Has a journalled run driven, and resolves once it is queued. It never refuses for capacity, and may be repeated.
   * When its turn comes, a run that the store no longer has as `running` is left alone. One that is being driven is
   * looked at again afterwards, since a decision may have been journalled just as its driver let go.
   * `locals` are kept in memory until the run ends or waits. They cannot reach a cluster's workers.
   */
  drive(run: RunRef, locals?: object): Promise<void>;
  /** The run was cancelled, so its place in the queue may be freed before its turn. */
  withdraw?(runId: string): Promise<void>;
  /** Resolves, once the watcher is in place, with the function that removes it. */
  watch(runId: string, watcher: Watcher): Promise<() => void>;
  /** Whether this process drives the run just now, so that its watchers hear all that happens to it. */
  drives?(runId: string): boolean;
  stats(): Promise<DispatcherStats>;
  /** Starts nothing more here, and resolves when this process drives no run. Unfinished runs stay `running`. */
  drain(): Promise<void>;
}

export interface RunRef {
  readonly runId: string;
  readonly threadId: string;
}

/** Events may come late, twice or never. The store is the truth for journalled ones: a gap in `seq` is read from it. */
export interface Watcher {
  /** A watcher that joins in the middle of a step may first be given its text so far, and each call's latest progress. */
  event(event: RunEvent): void;
  /** Events may have been missed, or were too large to pass on. */
  gap(): void;
}

export interface DispatcherStats {
  readonly running: number;
  readonly queued: number;
}

export interface DispatcherOptions {
  /** How many runs one process drives at once. */
  readonly maxRuns: number;
  /** How many more may wait for a driver. */
  readonly maxQueued: number;
  readonly perUser?: UserLimits;
  /** The server makes `locals` from requests. */
  readonly hasLocals?: boolean;
  readonly log?: Log;
  /** Trouble that is no run's result, such as a store that is down. */
  readonly onError: (error: unknown, run?: RunRef) => void;
}

/** Logs and the webhook hang on the agent's own `onEvent`, so they work in whichever process writes the event. */
export type DispatcherFactory = (agent: AnyAgent, options: DispatcherOptions) => Dispatcher;
