import { setTimeout as sleep } from "node:timers/promises";
import type { z } from "zod";
import {
  childCallLimit,
  DEFAULT_LIMITS,
  foldAll,
  isOver,
  type Limits,
  type Pending,
  type RunSummary,
} from "../core/index.ts";
import type { AnyAgent, Dispatcher, RunRef } from "../dispatch/dispatcher.ts";
import { fork } from "../inspect/fork/fork.ts";
import { isSubagentId } from "../inspect/history.ts";
import { isBusy } from "../runtime/journal.ts";
import { type Caller, mayReach, requireOperator } from "./auth.ts";
import { callerIdOf } from "./customers.ts";
import { type GivenDecisions, sortDecisions, withRealInputs } from "./decisions.ts";
import { digest } from "./digest.ts";
import { HttpError } from "./errors.ts";
import { Followers, type Position } from "./follow.ts";
import { giveByName, type NamedInput } from "./inputs.ts";
import type { HandlerOptions } from "./options.ts";
import { requireOwnAgent, requireOwnProvider } from "./ownership.ts";
import { findRun, latestRun } from "./records.ts";
import type * as schemas from "./schemas.ts";

const BUSY_POLL_MS = 20;
const BUSY_PATIENCE_MS = 10_000;

/** Who asks, and in which request. */
export interface Asker {
  readonly caller: Caller;
  /** Only one that the caller sent. */
  readonly traceparent?: string;
  readonly idempotencyKey?: string;
}

export type Task = z.infer<typeof schemas.chat>;

/** What callers may do to runs. Every protocol goes through here, so all have the same rights and limits. */
export class Runs {
  readonly followers: Followers;
  draining = false;
  readonly #agent: AnyAgent;
  readonly #dispatcher: Dispatcher;
  readonly #context: HandlerOptions["context"];
  readonly #turns = new Map<string, Promise<unknown>>();

  constructor(agent: AnyAgent, dispatcher: Dispatcher, context: HandlerOptions["context"]) {
    this.#agent = agent;
    this.#dispatcher = dispatcher;
    this.#context = context;
    this.followers = new Followers(agent.store, dispatcher);
  }

  get limits(): Limits {
    const own = Object.entries(this.#agent.options.limits ?? {}).filter(([, value]) => value !== undefined);
    return { ...DEFAULT_LIMITS, ...Object.fromEntries(own) };
  }

  /** A run with the given `runId` is started once, however often it is asked for. */
  async start(asker: Asker, task: Task, givenRunId?: string): Promise<Position> {
    const { caller, traceparent } = asker;
    const { input, userId: named, context: given, ...options } = task;
    if (named !== undefined && !mayReach(caller, named)) requireOperator(caller, "start a run as someone else");
    if (given !== undefined) requireOperator(caller, "set a run's context");
    this.#checkLimits(caller, task.limits);
    const runId = givenRunId ?? (await this.#idOfKey(asker, task));
    return this.#once(caller, runId, async () => {
      for (let waitedMs = 0; ; waitedMs += BUSY_POLL_MS) {
        const previous = await this.#previousRun(caller, task.threadId);
        const userId = named ?? previous?.userId ?? caller.userId;
        const context = given ?? (await this.#context?.({ role: caller.role, userId: callerIdOf(userId) }));
        // Only an operator reaches a thread that has no user, and may take it for their own.
        const handOver = previous && previous.userId === undefined && named === undefined;
        try {
          return await this.#agent.enqueue(input, { ...options, runId, userId, context, traceparent, handOver });
        } catch (error) {
          // A driver holds the thread for a moment after its run has ended.
          if (!isBusy(error) || waitedMs >= BUSY_PATIENCE_MS) throw error;
        }
        await sleep(BUSY_POLL_MS);
      }
    });
  }

  async fork(asker: Asker, from: string, options: z.infer<typeof schemas.fork>): Promise<Position> {
    await this.#ownRun(asker.caller, from, options.model !== undefined);
    const runId = await this.#idOfKey(asker, { from, ...options });
    return this.#once(asker.caller, runId, () => fork(this.#agent, from, { ...options, runId, queued: true }));
  }

  async decide({ caller, idempotencyKey }: Asker, runId: string, given: GivenDecisions): Promise<Position> {
    const { threadId } = await this.#ownRun(caller, runId);
    // In turn, so that a double click is seen as the repeat that it is.
    return this.#inTurn(threadId, async () => {
      const { store } = this.#agent;
      const thread = await withRealInputs(store, await store.readThread(threadId));
      const { fresh, after, requests } = sortDecisions(caller, runId, thread, given, idempotencyKey !== undefined);
      const position = { runId, threadId, after };
      if (Object.keys(fresh).length === 0) return this.#driven(position);
      return this.#admitted(async () => {
        await this.#agent.settle(runId, { decisions: fresh, requests, by: caller.userId });
        return position;
      });
    });
  }

  async giveInput(asker: Asker, runId: string, input: NamedInput): Promise<RunRef & { readonly repeated: boolean }> {
    const { threadId } = await this.#ownRun(asker.caller, runId);
    const give = ({ id, request }: Pending): Promise<Position> =>
      this.decide(asker, runId, { [id]: { type: "input", data: input.data, request } });
    const services = { caller: asker.caller, store: this.#agent.store, followers: this.followers, give };
    return { runId, threadId, repeated: await giveByName(services, { runId, threadId }, input) };
  }

  async resume({ caller }: Asker, runId: string, limits: Partial<Limits> | undefined): Promise<Position> {
    const { threadId } = await this.#ownRun(caller, runId);
    this.#checkLimits(caller, limits);
    return this.#inTurn(threadId, async () => {
      const events = await this.#agent.store.readRun(runId);
      const { run, seq } = foldAll(events);
      if (!run || isOver(run)) {
        return { runId, threadId, after: (events.findLast(({ type }) => type === "run.finished")?.seq ?? 1) - 1 };
      }
      const position = { runId, threadId, after: seq };
      if (run.ending) return this.#admitted(() => this.#agent.settle(runId, { limits }).then(() => position));
      if (Object.entries(limits ?? {}).some(([name, value]) => run.limits[name as keyof Limits] !== value)) {
        throw new HttpError("conflict", `The run ${runId} is running. Its limits can change once it has stopped.`);
      }
      return this.#driven(position);
    });
  }

  async cancel(runId: string): Promise<void> {
    await this.#agent.cancel(runId);
    this.followers.nudge(runId);
    await this.#dispatcher.withdraw?.(runId);
  }

  /** A run that this server's agent can carry on. */
  async #ownRun(caller: Caller, runId: string, namesModel = false): Promise<RunSummary> {
    const run = await findRun(this.#agent.store, caller, runId);
    if (run.parentRunId) throw new HttpError("invalid", `${runId} is a sub-agent's run. Act on ${run.parentRunId}.`);
    await requireOwnAgent(this.#agent, run);
    if (!namesModel) await requireOwnProvider(this.#agent, run);
    return run;
  }

  async #previousRun(caller: Caller, threadId: string | undefined): Promise<RunSummary | undefined> {
    if (threadId === undefined) return undefined;
    if (isSubagentId(threadId)) throw new HttpError("invalid", "Ids that end like -1.1 are for sub-agents.");
    const previous = await latestRun(this.#agent.store, caller, threadId);
    if (!previous) return undefined;
    if (previous.status === "running") {
      throw new HttpError(
        "conflict",
        `The run ${previous.runId} on this thread is running. Wait for it, or cancel it.`,
      );
    }
    await requireOwnAgent(this.#agent, previous);
    await requireOwnProvider(this.#agent, previous);
    return previous;
  }

  #checkLimits(caller: Caller, wanted: Partial<Limits> = {}): void {
    for (const [name, most] of Object.entries({ ...this.limits, childCalls: childCallLimit(this.limits) })) {
      if ((wanted[name as keyof Limits] ?? 0) > most) requireOperator(caller, `raise the limit ${name} above ${most}`);
    }
  }

  /** The key gives the start of the id and the request the rest, so the journal alone tells a retry from a reuse. */
  async #idOfKey({ caller, idempotencyKey }: Asker, request: object): Promise<string | undefined> {
    if (idempotencyKey === undefined) return undefined;
    const idPrefix = digest(16, "key", caller.userId, idempotencyKey);
    const runId = idPrefix + digest(8, request);
    const [earlier] = await this.#agent.store.listRuns({ idPrefix, limit: 1 });
    if (!earlier || earlier.runId.startsWith(runId)) return runId;
    throw new HttpError("key_reused", "This Idempotency-Key was used for a different request.");
  }

  async #once(caller: Caller, runId: string | undefined, journal: () => Promise<RunRef>): Promise<Position> {
    const begin = (): Promise<Position> => this.#admitted(async () => ({ ...(await journal()), after: 0 }));
    if (runId === undefined) return begin();
    const { store } = this.#agent;
    const rejoin = async (): Promise<Position> =>
      this.#driven({ runId, threadId: (await this.#ownRun(caller, runId)).threadId, after: 0 });
    return this.#inTurn(runId, async () => {
      if (await store.getRun(runId)) return rejoin();
      // Another server may have got the same request.
      return begin().catch(async (error) => ((await store.getRun(runId)) ? rejoin() : Promise.reject(error)));
    });
  }

  /** Nothing is journalled unless there is room to drive it. */
  async #admitted(journal: () => Promise<Position>): Promise<Position> {
    if (this.draining) throw new HttpError("draining", "The server is shutting down. Try again shortly.");
    const admission = await this.#dispatcher.admit();
    if (!admission) throw new HttpError("overloaded", "Too many runs are under way. Try again shortly.");
    try {
      const position = await journal();
      await this.#dispatcher.drive(position);
      return position;
    } finally {
      admission.release();
    }
  }

  /** For a retry: the first request may have died between the journal and the queue. */
  async #driven(position: Position): Promise<Position> {
    const run = await this.#agent.store.getRun(position.runId);
    if (run?.status === "running") await this.#dispatcher.drive(position);
    return position;
  }

  async #inTurn<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const turn = (this.#turns.get(key) ?? Promise.resolve()).then(work, work);
    this.#turns.set(key, turn);
    try {
      return await turn;
    } finally {
      if (this.#turns.get(key) === turn) this.#turns.delete(key);
    }
  }
}
