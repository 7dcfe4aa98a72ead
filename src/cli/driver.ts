import type { RunEvent, RunResult, RunState } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import type { DriveOptions, Steered } from "../runtime/options.ts";
import type { OutputFlags } from "./flags.ts";
import { printOutcome } from "./outcome.ts";
import { reportError } from "./process.ts";
import { untilInterrupted, wasTerminated } from "./signals.ts";
import type { Typing } from "./terminal/typing.ts";
import { type LiveOptions, LiveTrace } from "./trace/live.ts";
import { storedEvents } from "./trace/stored-events.ts";

type Result = RunResult<unknown>;

export interface DriverOptions extends OutputFlags, LiveOptions {
  /** Set in a chat on a terminal, where what is typed during a run steers it. */
  readonly typing?: Typing;
}

/** A chat's commands wait for its prompt, and are nothing to send to a model. */
const COMMAND = /^\/[a-z]+$/;

/** Drives a run under its trace and Ctrl-C, and then any run that the user's late words have started. */
export class Driver {
  readonly #agent: Agent<unknown>;
  readonly #options: DriverOptions;
  readonly #trace: LiveTrace;
  #steering: Promise<unknown> = Promise.resolve();
  /** The run that words started, when they came after the end of the one that they were sent to. */
  #startedRunId?: string;

  constructor(agent: Agent<unknown>, options: DriverOptions) {
    this.#agent = agent;
    this.#options = options;
    this.#trace = new LiveTrace(options, agent.models);
  }

  /** The latest run, as its stored events have left it. */
  get run(): RunState | undefined {
    return this.#trace.run;
  }

  async catchUp(runId: string): Promise<void> {
    this.#trace.catchUp(await storedEvents(this.#agent.store, runId));
  }

  /** Gives the result of the last run, having printed the answers of any before it. */
  async drive(work: (options: DriveOptions) => Promise<Result>): Promise<Result> {
    let result = await this.#watching(work);
    for (;;) {
      const next = result.nextRunId ?? this.#startedRunId;
      if (next === undefined || next === result.runId) return result;
      const earlier = result;
      printOutcome(earlier, this.#options, []);
      const followed = await this.follow({ runId: next, threadId: result.threadId });
      if (!followed) return { ...earlier, output: undefined };
      result = followed;
    }
  }

  /** Waits for a run that goes on by itself. Undefined if it does so in another process. */
  follow({ runId, threadId }: Pick<Steered, "runId" | "threadId">): Promise<Result | undefined> {
    if (this.#startedRunId === runId) this.#startedRunId = undefined;
    return this.#watching(async ({ signal }) => {
      const cancel = (): void => void this.#agent.cancel(this.run?.runId ?? runId).catch(reportError);
      signal?.addEventListener("abort", cancel);
      if (wasTerminated()) cancel();
      await this.#agent.idle(threadId);
      return this.#agent.result(runId);
    });
  }

  /** If the words start a run, the trace hears it. */
  async steer(runId: string, words: string): Promise<Steered> {
    const onEvent = (event: RunEvent): void => {
      this.#trace.hear(event);
      this.#agent.options.onEvent?.(event);
    };
    const steered = await this.#agent.with({ onEvent }).steer(runId, words);
    if (!steered.joined) this.#startedRunId = steered.runId;
    return steered;
  }

  async #watching<Value>(work: (options: DriveOptions) => Promise<Value>): Promise<Value> {
    const stopListening = this.#options.typing?.listen(this.#send, () => this.#trace.draw());
    const watched = (signal: AbortSignal): Promise<Value> => this.#trace.during((onEvent) => work({ signal, onEvent }));
    try {
      return await untilInterrupted(watched);
    } finally {
      stopListening?.();
      await this.#steering;
    }
  }

  readonly #send = (words: string): boolean => {
    const { run } = this;
    if (!run || COMMAND.test(words)) return false;
    const unsent = (error: unknown): number => reportError(error, `Not sent: "${words}"`);
    this.#steering = this.#steering.then(() => this.steer(run.runId, words)).catch(unsent);
    return true;
  };
}
