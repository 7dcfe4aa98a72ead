import type { RunSummary } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import { newId } from "../runtime/input.ts";
import { isBusy } from "../runtime/journal.ts";
import type { StartOptions } from "../runtime/options.ts";
import { driveRun, type Job, requestsOf } from "./drive.ts";
import type { DriverOptions } from "./driver.ts";
import { EXIT } from "./exit.ts";
import type { AgentFlags } from "./flags.ts";
import { notice } from "./terminal/output.ts";

/** A chat's thread. What is said gives the exit status of its turn. */
export class Conversation {
  threadId: string;
  readonly #agent: Agent<unknown>;
  readonly #start: StartOptions;
  readonly #flags: AgentFlags & DriverOptions;

  constructor(agent: Agent<unknown>, start: StartOptions, flags: AgentFlags & DriverOptions) {
    this.threadId = start.threadId ?? newId();
    this.#agent = agent;
    this.#start = start;
    this.#flags = flags;
  }

  async latest(): Promise<RunSummary | undefined> {
    return (await this.#agent.store.listRuns({ threadId: this.threadId, limit: 1 }))[0];
  }

  /** A new run would cancel one that has not ended, and with it whatever waits for approval. So that one gets the words. */
  async say(words: string): Promise<number> {
    const latest = await this.latest();
    const { handOver } = this.#start;
    const isOpen = latest?.status === "waiting" || latest?.status === "running";
    if (!isOpen || (handOver && latest.agent !== this.#agent.name)) {
      return this.#drive({ ...this.#start, input: words, threadId: this.threadId });
    }
    const { pending = [] } = (await this.#agent.result(latest.runId)) ?? {};
    const [only] = pending;
    if (only?.type === "question" && pending.length === 1) {
      const decisions = { [only.id]: { type: "answer", text: words } } as const;
      return this.#drive({ resume: latest.runId, decisions, requests: requestsOf(pending) });
    }
    const { runId } = await this.#agent.steer(latest.runId, words);
    notice(`The model will read that at its next step.${pending.length > 0 ? " Words settle nothing." : ""}`);
    return this.#drive({ resume: runId }).catch((error) => {
      if (!isBusy(error)) throw error;
      notice(`Another process drives the run ${runId}, and has the answer.`);
      return EXIT.completed;
    });
  }

  async resume(): Promise<void> {
    const run = await this.#unfinished();
    if (run) await this.#drive({ resume: run.runId, handOver: this.#start.handOver });
  }

  async cancel(): Promise<void> {
    const run = await this.#unfinished();
    if (run) await this.#agent.cancel(run.runId).then(() => notice(`Cancelled ${run.runId}.`));
  }

  async #unfinished(): Promise<RunSummary | undefined> {
    const latest = await this.latest();
    return latest && latest.status !== "completed" && latest.status !== "cancelled"
      ? latest
      : void notice("Nothing waits.");
  }

  async #drive(job: Job): Promise<number> {
    return (await driveRun(this.#agent, job, this.#flags)).exitStatus;
  }
}
