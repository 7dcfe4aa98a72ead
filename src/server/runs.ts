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
import { newId } from "../runtime/input.ts";
import { isBusy } from "../runtime/journal.ts";
import type { StartOptions } from "../runtime/options.ts";
import { readThrough } from "../stores/snapshots.ts";
import { type Caller, mayReach, requireOperator } from "./auth.ts";
import { type GivenDecisions, sortDecisions, withRealInputs } from "./decisions.ts";
import { digest } from "./digest.ts";
import { HttpError } from "./errors.ts";
import { readableInput } from "./files.ts";
import { Followers, type Position } from "./follow.ts";
import { giveByName, type NamedInput } from "./inputs.ts";
import { type Asker, Intake } from "./intake.ts";
import { checkMessage, type MessagePosition, positionOfMessage, readForMessage } from "./messages.ts";
import type { HandlerOptions } from "./options.ts";
import { requireOwnAgent, requireOwnProvider } from "./ownership.ts";
import { findRun, latestRun } from "./records.ts";
import { contextFor } from "./run-values.ts";
import type * as schemas from "./schemas.ts";
import type { Task } from "./schemas.ts";

const BUSY_POLL_MS = 20;
const BUSY_PATIENCE_MS = 10_000;

/** What callers may do to runs. Every protocol goes through here, so all have the same rights and limits. */
export class Runs {
  readonly followers: Followers;
  readonly intake: Intake;
  readonly #agent: AnyAgent;
  readonly #dispatcher: Dispatcher;
  readonly #options: HandlerOptions;
  readonly #turns = new Map<string, Promise<unknown>>();

  constructor(agent: AnyAgent, dispatcher: Dispatcher, options: HandlerOptions) {
    this.#agent = agent;
    this.#dispatcher = dispatcher;
    this.#options = options;
    this.intake = new Intake(agent.store, dispatcher, options);
    this.followers = new Followers(agent.store, dispatcher);
  }

  get limits(): Limits {
    const own = Object.entries(this.#agent.options.limits ?? {}).filter(([, value]) => value !== undefined);
    return { ...DEFAULT_LIMITS, ...Object.fromEntries(own) };
  }

  get limitsSpending(): boolean {
    const { tokens, cost } = this.#options.perUser ?? {};
    return tokens !== undefined || cost !== undefined;
  }

  /**
   * A run with the given `runId` is started once, however often it is asked for. On a thread whose run is waiting,
   * the input is a message to that run, because a new run would cancel what it waits for. Only `replaces` does that.
   */
  async start(
    asker: Asker,
    task: Task & Pick<StartOptions, "history" | "replaces" | "client">,
    givenRunId?: string,
  ): Promise<MessagePosition> {
    const { caller, traceparent } = asker;
    const { input: sent, userId: named, context: given, ...options } = task;
    if (named !== undefined && !mayReach(caller, named)) requireOperator(caller, "start a run as someone else");
    if (given !== undefined) requireOperator(caller, "set a run's context");
    if (task.autoApprove !== undefined) requireOperator(caller, "approve calls by rule");
    this.#checkLimits(caller, task.limits);
    const { background: _background, ...asked } = task;
    const runId = givenRunId ?? (await this.#idOfKey(asker, asked));
    return this.#once(asker, runId, async () => {
      for (let waitedMs = 0; ; waitedMs += BUSY_POLL_MS) {
        const previous = await this.#previousRun(caller, task.threadId);
        if (task.replaces !== undefined) {
          if (previous?.status === "running") await this.cancel(previous.runId);
        } else if (previous && (previous.status === "waiting" || (await this.#hasMessage(previous, runId)))) {
          return this.steer(asker, previous.runId, task, runId);
        } else if (previous?.status === "running") {
          const advice = `Wait for it, cancel it, or send the words to /runs/${previous.runId}/messages.`;
          throw new HttpError("conflict", `The run ${previous.runId} on this thread is running. ${advice}`);
        }
        const userId = named ?? previous?.userId ?? caller.userId;
        const work = { userId, background: task.background, spends: true, onBehalf: named !== undefined };
        // Only an operator reaches a thread that has no user, and may take it for their own.
        const handOver = previous && previous.userId === undefined && named === undefined;
        try {
          return await this.intake.admit(asker, work, async (locals) => {
            // After admission, so that a full server parses nothing.
            const input = await readableInput(sent, asker.request.signal);
            const context = given ?? (await contextFor(this.#options, { ...asker, ...work }));
            const start = { ...options, runId, userId, context, locals, traceparent, handOver };
            return { after: 0, ...(await this.#agent.enqueue(input, start)) };
          });
        } catch (error) {
          // A driver holds the thread for a moment after its run has ended.
          if (!isBusy(error) || waitedMs >= BUSY_PATIENCE_MS) throw error;
        }
        await sleep(BUSY_POLL_MS);
      }
    });
  }

  /** Adds words to the run's thread. Those with the given `id` are added once. */
  async steer(asker: Asker, runId: string, message: Task, givenId?: string): Promise<MessagePosition> {
    const { caller, idempotencyKey } = asker;
    const { timeZone } = message;
    const { store } = this.#agent;
    const { threadId } = await this.#ownRun(caller, runId);
    const key = givenId === undefined && idempotencyKey && digest(16, "message", caller.userId, idempotencyKey);
    const id = givenId ?? (key ? key + digest(8, message.input) : newId());
    return this.inTurn(`thread ${threadId}`, async () => {
      const tail = await readForMessage(store, threadId, givenId ?? (key || undefined));
      const thread = tail.events;
      // The thread may have passed to another user since that run.
      await latestRun(store, caller, threadId);
      const earlier = positionOfMessage(thread, id);
      if (earlier) return this.intake.ensureDriven(asker, earlier);
      if (key && thread.some((event) => event.type === "message.received" && event.id.startsWith(key)))
        throw keyReused();
      const { userId, ending } = checkMessage(caller, tail, message);
      const spends = ending !== undefined && ending.status !== "waiting";
      const journal = async (): Promise<MessagePosition> => {
        const input = await readableInput(message.input, asker.request.signal);
        const steered = await this.#agent.steer(runId, input, { id, by: caller.userId, timeZone, queued: true });
        this.followers.nudge(runId);
        const after = thread.at(-1)?.seq ?? 0;
        const now = [...thread, ...(await store.readThread(threadId, { after }))];
        // A driver that is stuck has yet to take the words from its inbox.
        return positionOfMessage(now, id) ?? { runId: steered.runId, threadId, after };
      };
      if (spends) return this.intake.admit(asker, { userId, spends }, journal);
      // A run that is under way or waiting takes no further place, so a full server still takes its words.
      this.intake.requireOpen();
      return this.intake.ensureDriven(asker, await journal());
    });
  }

  async fork(asker: Asker, from: string, options: z.infer<typeof schemas.fork>): Promise<Position> {
    const { userId } = asker.caller;
    await this.#ownRun(asker.caller, from, options.model !== undefined);
    const runId = await this.#idOfKey(asker, { from, ...options });
    const journal = async (): Promise<Position> => {
      return { ...(await fork(this.#agent, from, { ...options, runId, userId, queued: true })), after: 0 };
    };
    return this.#once(asker, runId, () => this.intake.admit(asker, { userId, spends: true }, journal));
  }

  async decide(asker: Asker, runId: string, given: GivenDecisions): Promise<Position> {
    const { caller, idempotencyKey } = asker;
    const { threadId, userId, background } = await this.#ownRun(caller, runId);
    // In turn, so that a double click is seen as the repeat that it is.
    return this.inTurn(`thread ${threadId}`, async () => {
      const { store } = this.#agent;
      const { events, from } = await readThrough(store, { threadId, runId });
      const thread = { from, events: await withRealInputs(store, events) };
      const { fresh, after, requests } = sortDecisions(caller, runId, thread, given, idempotencyKey !== undefined);
      const position = { runId, threadId, after };
      if (Object.keys(fresh).length === 0) return this.intake.ensureDriven(asker, position);
      return this.intake.admit(asker, { userId, background }, async () => {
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

  async resume(asker: Asker, runId: string, limits: Partial<Limits> | undefined): Promise<Position> {
    const { caller } = asker;
    const { threadId, userId, background } = await this.#ownRun(caller, runId);
    this.#checkLimits(caller, limits);
    return this.inTurn(`thread ${threadId}`, async () => {
      const events = await this.#agent.store.readRun(runId);
      const { run, seq } = foldAll(events);
      if (!run || isOver(run)) {
        return { runId, threadId, after: (events.findLast(({ type }) => type === "run.finished")?.seq ?? 1) - 1 };
      }
      const position = { runId, threadId, after: seq };
      if (run.ending) {
        const work = { userId, background, spends: true };
        return this.intake.admit(asker, work, () => this.#agent.settle(runId, { limits }).then(() => position));
      }
      if (Object.entries(limits ?? {}).some(([name, value]) => run.limits[name as keyof Limits] !== value)) {
        throw new HttpError("conflict", `The run ${runId} is running. Its limits can change once it has stopped.`);
      }
      return this.intake.ensureDriven(asker, position);
    });
  }

  /** Has a run of this agent's driven, if it is running or its sleep is over. */
  async carryOn(asker: Asker, run: RunSummary): Promise<void> {
    const isDue = run.status === "waiting" && (run.wakeAt ?? Infinity) <= Date.now();
    if (run.status !== "running" && !isDue) return;
    const whole = await this.#agent.store.getRun(run.runId);
    if (!whole || !(await this.#agent.serves(whole))) return;
    if (isDue) await this.#agent.wake(whole);
    await this.intake.ensureDriven(asker, { runId: run.runId, threadId: run.threadId, after: 0 });
  }

  /** Whether anyone in this process is waiting for the run's reply, or reading it. */
  isFollowed(runId: string): boolean {
    return this.followers.has(runId);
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
    await requireOwnAgent(this.#agent, previous);
    await requireOwnProvider(this.#agent, previous);
    return previous;
  }

  async #hasMessage({ threadId }: RunRef, id: string | undefined): Promise<boolean> {
    if (id === undefined) return false;
    return positionOfMessage((await readForMessage(this.#agent.store, threadId, id)).events, id) !== undefined;
  }

  #checkLimits(caller: Caller, wanted: Partial<Limits> | undefined): void {
    if (!wanted) return;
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
    throw keyReused();
  }

  async #once(asker: Asker, runId: string | undefined, begin: () => Promise<Position>): Promise<Position> {
    if (runId === undefined) return begin();
    const { store } = this.#agent;
    const rejoin = async (): Promise<Position> =>
      this.intake.ensureDriven(asker, {
        runId,
        threadId: (await this.#ownRun(asker.caller, runId)).threadId,
        after: 0,
      });
    return this.inTurn(`run ${runId}`, async () => {
      if (await store.getRun(runId)) return rejoin();
      // Another server may have got the same request.
      return begin().catch(async (error) => ((await store.getRun(runId)) ? rejoin() : Promise.reject(error)));
    });
  }

  /** Work with the same key is done one piece at a time, in this process. */
  async inTurn<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const turn = (this.#turns.get(key) ?? Promise.resolve()).then(work, work);
    this.#turns.set(key, turn);
    try {
      return await turn;
    } finally {
      if (this.#turns.get(key) === turn) this.#turns.delete(key);
    }
  }
}

function keyReused(): HttpError {
  return new HttpError("key_reused", "This Idempotency-Key was used for a different request.");
}
