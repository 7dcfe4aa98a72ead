import {
  addUsage,
  costOf,
  type EndStatus,
  type Limits,
  messageOf,
  NO_USAGE,
  type Reason,
  type RunEvent,
  type RunSummary,
  type Usage,
} from "../../core/index.ts";
import type { Agent } from "../../runtime/agent.ts";
import type { StartOptions } from "../../runtime/options.ts";
import { scrubbed } from "../process.ts";
import { storedEvents } from "../trace/stored-events.ts";
import { readTranscript } from "../transcript.ts";
import type { Outcome, Output } from "./output.ts";
import type { BatchState } from "./state.ts";
import { hashOf, type Task } from "./tasks.ts";

export interface RunnerOptions {
  readonly start: StartOptions;
  readonly concurrency: number;
  /** For the whole batch, over all its starts. */
  readonly maxCost?: number;
  /** Called whenever the counts or the usage change, and with the task if one has ended. */
  onChange(ended?: { readonly task: Task; readonly outcome: Outcome }): void;
}

/** Why no more work is begun. */
export type Halt = "interrupted" | "cost" | "failing";

/** So many new tasks failing in a row means a wrong key or a dead server, which would fail all the rest. */
export const FAILURES_IN_A_ROW = 10;

const HALTS: Readonly<Record<Halt, string>> = {
  interrupted: "The batch was interrupted.",
  cost: "The batch reached its --max-cost.",
  failing: `The batch stopped because ${FAILURES_IN_A_ROW} tasks in a row had failed.`,
};

/** Drives a batch's open tasks, a few at a time, and writes a line for each. */
export class Runner {
  readonly counts: Record<EndStatus, number>;
  readonly total: number;
  usage: Usage;
  halted?: Reason & { readonly code: Halt };
  readonly #agent: Agent<unknown>;
  readonly #state: BatchState;
  readonly #output: Output;
  readonly #options: RunnerOptions;
  readonly #limits: Partial<Limits>;
  readonly #pause = new AbortController();
  #failures = 0;

  constructor(agent: Agent<unknown>, state: BatchState, output: Output, options: RunnerOptions) {
    this.#agent = agent;
    this.#state = state;
    this.#output = output;
    this.#options = options;
    const { limits = {} } = agent.options;
    // With a limit of its own, a run refuses a model or a sub-agent whose cost could not be counted.
    const cost = options.maxCost && { cost: Math.min(options.maxCost, limits.cost ?? Infinity) };
    this.#limits = { ...limits, ...cost };
    this.counts = {
      completed: state.count("completed"),
      cancelled: state.count("cancelled"),
      waiting: 0,
      stopped: 0,
      failed: 0,
    };
    this.total = this.done + state.count();
    this.usage = output.usage;
  }

  get done(): number {
    return Object.values(this.counts).reduce((sum, count) => sum + count);
  }

  /** Lets the requests and tools that are under way end, and leaves their runs to be resumed. */
  halt(code: Halt): void {
    if (!this.halted || code === "interrupted") this.halted = { code, message: HALTS[code] };
    this.#pause.abort();
  }

  async run(): Promise<void> {
    for (const { runId } of this.#state.openRuns()) {
      for (const event of await storedEvents(this.#agent.store, runId)) this.#spend(usageIn(event));
    }
    this.#spend(NO_USAGE);
    const tasks = this.#state.openTasks();
    const work = async (): Promise<void> => {
      try {
        for (const task of tasks) await this.#take(task);
      } catch (error) {
        this.#pause.abort();
        throw error;
      }
    };
    const workers = Array.from({ length: Math.min(this.#options.concurrency, this.total) }, work);
    for (const ended of await Promise.allSettled(workers)) if (ended.status === "rejected") throw ended.reason;
  }

  async #take(task: Task): Promise<void> {
    const begun = this.#state.begun(task.id);
    if (this.halted && !begun) return;
    const runId = begun?.runId ?? hashOf([this.#output.batchId, String(task.id)]);
    const earlier = await this.#agent.store.getRun(runId);
    const outcome = await this.#outcomeOf(task, runId, earlier).catch(
      (error): Outcome => ({
        status: "failed",
        reason: { code: "error", message: scrubbed(messageOf(error)) },
        usage: earlier?.usage ?? NO_USAGE,
        runId: this.#state.begun(task.id)?.runId,
      }),
    );
    this.#output.add(task, outcome);
    this.counts[outcome.status]++;
    // Or tasks that can never succeed would halt every later start at the same place.
    if (!begun) this.#failures = outcome.status === "failed" ? this.#failures + 1 : 0;
    if (this.#failures >= FAILURES_IN_A_ROW) this.halt("failing");
    this.#options.onChange({ task, outcome });
  }

  async #outcomeOf(task: Task, runId: string, earlier: RunSummary | undefined): Promise<Outcome> {
    const { id, input, inputHash, context = this.#options.start.context } = task;
    if (!earlier && this.#state.begun(id)) {
      const advice = "Pass the --db that the batch was started with, or give the task a new id.";
      throw new Error(`Its run is not in this database, and a new one could repeat its writes. ${advice}`);
    }
    const onEvent = (event: RunEvent): void => {
      if (event.type === "run.started") this.#state.setBegun(id, { runId, inputHash });
      this.#spend(usageIn(event));
    };
    const driving = { limits: this.#limits, pause: this.#pause.signal, onEvent };
    if (earlier) this.#state.setBegun(id, { runId, inputHash });
    const result = !earlier
      ? await this.#agent.run(input, { ...this.#options.start, ...driving, runId, context })
      : !this.halted && canGoOn(earlier, this.#limits)
        ? await this.#agent.resume(runId, driving)
        : ((await readTranscript(this.#agent.store, earlier)).result as Outcome);
    return result.reason?.code === "paused" ? { ...result, reason: this.halted } : result;
  }

  #spend(usage: Usage | undefined): void {
    if (!usage) return;
    this.usage = addUsage(this.usage, usage);
    if (costOf(this.usage) >= (this.#options.maxCost ?? Infinity)) this.halt("cost");
    this.#options.onChange();
  }
}

/** A run that would only stop again is left alone, and so keeps its best answer. */
function canGoOn({ status, reason, wakeAt }: RunSummary, limits: Partial<Limits>): boolean {
  if (status === "waiting") return (wakeAt ?? Infinity) <= Date.now();
  if (status === "stopped") return (limits[reason?.code as keyof Limits] ?? 0) > Number(reason?.facts?.value);
  return status === "running" || status === "failed";
}

/** A sub-agent's too, at any depth. */
function usageIn(event: RunEvent): Usage | undefined {
  if (event.type === "subagent.relayed") return usageIn(event.event);
  return "usage" in event ? event.usage : undefined;
}
