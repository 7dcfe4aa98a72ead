import {
  type Model,
  type RegisteredContext,
  type RunResult,
  type RunSummary,
  refuseUnknown,
  type Store,
  type Tool,
  Transcript,
  UsageError,
} from "../core/index.ts";
import { memoryStore } from "../stores/memory.ts";
import { readThrough } from "../stores/snapshots.ts";
import { originOf } from "./agent-id.ts";
import { type AsToolOptions, subagentTool } from "./call/subagent.ts";
import { cancelRun } from "./cancel.ts";
import { ResolvedAgent } from "./config.ts";
import { type AsHandoffOptions, handoffTool } from "./handoff.ts";
import { RESUME, RUN, SETTLE, START, STEER } from "./known-options.ts";
import type {
  AgentOptions,
  Input,
  ResumeOptions,
  RunOptions,
  SettleOptions,
  StartOptions,
  Steered,
  SteerOptions,
} from "./options.ts";
import { ownsRun, servesRun } from "./ownership.ts";
import { afterUnattended, driveToResult, findOwnRun, resumeRun, startRun } from "./run.ts";
import { settleRun, wakeRun } from "./settle.ts";
import { steerRun } from "./steer.ts";
import { type RunStream, streamOf } from "./stream.ts";
import type { AnyTools, ResultOf } from "./typed.ts";

/** A model, its instructions and its tools. It keeps no state of its own: runs live in its store. Misuse throws. */
export class Agent<Output = string, Context = RegisteredContext, const Tools extends readonly Tool[] = AnyTools> {
  readonly options: AgentOptions<Output, Context>;
  readonly #resolved: ResolvedAgent;
  #store: Store;
  #choseStore: boolean;

  constructor(options: AgentOptions<Output, Context, Tools> = {}) {
    this.options = options as unknown as AgentOptions<Output, Context>;
    this.#resolved = new ResolvedAgent(this.options as AgentOptions<unknown>, originOf(new.target));
    this.#store = options.store ?? memoryStore();
    this.#choseStore = options.store !== undefined;
    this.#linkMemory();
  }

  get store(): Store {
    return this.#store;
  }

  get name(): string {
    return this.#resolved.name;
  }

  /** Its name or, if it has none, the module that made it. */
  get id(): string {
    return this.#resolved.id;
  }

  /** In the order in which they are tried. Throws when one cannot be used, as when its key is missing. */
  get models(): readonly Model[] {
    return this.#resolved.models;
  }

  /** All that can run: the given tools, their fallbacks, and the runtime's own. */
  get tools(): readonly Tool[] {
    return [...this.#resolved.toolbox.values()];
  }

  /** Runs a task until it ends or needs a person. An unfinished run on the same thread is cancelled first. */
  async run(input: Input, options: RunOptions<Context, Tools> = {}): Promise<ResultOf<Output, Tools>> {
    refuseUnknown(options, RUN, "run()");
    const starting = { ...(options as RunOptions), queued: false };
    return this.#typed(
      await startRun(this.#resolved, this.store, input, starting, (run) => driveToResult(run, starting)),
    );
  }

  stream(input: Input, options: RunOptions<Context, Tools> = {}): RunStream<Output, Tools> {
    return streamOf(options, (watching) => this.run(input, { ...options, ...watching }));
  }

  /** Carries on a run that waits, stopped, failed or lost its process. A run that is over just gives its result. */
  async resume(runId: string, options: ResumeOptions<Tools> = {}): Promise<ResultOf<Output, Tools>> {
    refuseUnknown(options, RESUME, "resume()");
    return this.#typed(await resumeRun(this.#resolved, this.store, runId, options as unknown as ResumeOptions));
  }

  resumeStream(runId: string, options: ResumeOptions<Tools> = {}): RunStream<Output, Tools> {
    return streamOf(options, (watching) => this.resume(runId, { ...options, ...watching }));
  }

  /** Journals a run without driving it, for a queue: any process may `resume` it. Refused while the thread has a running run. */
  async enqueue(input: Input, options: StartOptions<Context> = {}): Promise<{ runId: string; threadId: string }> {
    refuseUnknown(options, START, "enqueue()");
    return startRun(this.#resolved, this.store, input, { ...options, queued: true }, async ({ journal }) => {
      await journal.flush();
      return { runId: journal.thread.run.runId, threadId: journal.threadId };
    });
  }

  /** The first half of `resume`, for a queue: journals decisions and limits, and leaves the run ready to be driven. */
  async settle(runId: string, options: SettleOptions = {}): Promise<void> {
    refuseUnknown(options, SETTLE, "settle()");
    return settleRun(this.#resolved, this.store, runId, options);
  }

  /** Adds the user's words to a run that is under way or waiting, in any process. They join at its next step. */
  async steer(runId: string, input: Input, options: SteerOptions = {}): Promise<Steered> {
    refuseUnknown(options, STEER, "steer()");
    return steerRun(this.#resolved, this.store, runId, input, options);
  }

  /** Gives up the request that a run is waiting on, or its wait before a retry, and asks the model again at once. */
  async retry(runId: string): Promise<void> {
    // A sub-agent's run has an inbox of its own, and its model can hang too.
    const { threadId, status } = (await this.store.getRun(runId)) ?? (await findOwnRun(this.store, runId));
    if (status !== "running") throw new UsageError(`The run ${runId} is ${status}, and waits on no model.`, "conflict");
    await this.store.send(threadId, { type: "retry", runId });
  }

  /** Cancels a run, whichever process drives it. */
  async cancel(runId: string): Promise<void> {
    await cancelRun(this.store, await findOwnRun(this.store, runId), this.options.onEvent);
  }

  /** A run's result as its journal has it now; undefined when there is no such run, or while it is running. */
  async result(runId: string): Promise<ResultOf<Output, Tools> | undefined> {
    const summary = await this.store.getRun(runId);
    if (!summary) return undefined;
    const { events, from } = await readThrough(this.store, summary);
    const { thread, result } = new Transcript(events, from);
    return thread.run?.ending && result && this.#typed(result);
  }

  /** An agent like this one, on the same store, with some options changed. */
  with<const Others extends readonly Tool[] = Tools>(
    changes: Partial<AgentOptions<Output, Context, Others>>,
  ): Agent<Output, Context, Others> {
    const copy = new Agent({ ...this.options, ...changes } as AgentOptions<Output, Context, Others>);
    copy.#store = changes.store ?? this.#store;
    copy.#choseStore ||= this.#choseStore;
    copy.#linkMemory();
    copy.#resolved.origin = this.#resolved.origin;
    return copy;
  }

  /** This agent as another's tool. It works in a thread of its own, within its parent's limits, policy and taint. */
  asTool(options: AsToolOptions = {}): Tool {
    return subagentTool(this.#resolved, options);
  }

  /** A tool that passes the thread to this agent, for the rest of the run and for later ones. */
  asHandoff(options: AsHandoffOptions = {}): Tool {
    return handoffTool(this.#resolved.options, options);
  }

  /** @internal Queues a waiting run whose `wakeAt` has come. Of all the processes that try, one gets true. */
  wake(run: RunSummary): Promise<boolean> {
    return wakeRun(this.#resolved, this.store, run);
  }

  /** @internal Resolves when no run goes on by itself on this thread, in this process. */
  idle(threadId: string): Promise<void> {
    return afterUnattended(this.store, threadId);
  }

  /** @internal Whether the run is this agent's, and not that of another on the same store. */
  owns(run: RunSummary): Promise<boolean> {
    return ownsRun(this.#resolved, this.store, run);
  }

  /** @internal Whether it is this agent's and was queued, so that a server may take it up unasked. */
  serves(run: RunSummary): Promise<boolean> {
    return servesRun(this.#resolved, this.store, run);
  }

  /** @internal For a server, which gives an agent that chose no store a lasting one. */
  async adoptStore(open: () => Promise<Store>): Promise<void> {
    if (this.#choseStore) return;
    this.#store = await open();
    this.#choseStore = true;
    this.#linkMemory();
  }

  /** So that deleting a thread also deletes what was remembered from it. */
  #linkMemory(): void {
    if (this.options.memory) this.#store.linkMemory?.(this.options.memory);
  }

  async #typed(result: RunResult<unknown>): Promise<ResultOf<Output, Tools>> {
    const checked =
      result.fallback || result.output === undefined ? undefined : await this.#resolved.validateOutput?.(result.output);
    const output = result.fallback ? this.options.fallback : checked?.ok ? checked.value : undefined;
    return (result.fallback || checked?.ok ? { ...result, output } : result) as unknown as ResultOf<Output, Tools>;
  }
}
