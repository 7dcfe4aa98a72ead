import { addUsage, allCalls, type Json, NO_USAGE, type RunResult, Transcript, usageSince } from "../core/index.ts";
import { type Passage, passagesOf } from "../inspect/narrative.ts";
import type { Agent } from "../runtime/agent.ts";
import type { RunOptions } from "../runtime/options.ts";
import type { Attempt, MadeCall } from "./check-run.ts";

/** A stretch of a trial: one turn, or all of them. */
export interface Outcome extends Attempt {
  readonly result: RunResult<unknown>;
  readonly runIds: readonly string[];
}

/** Takes the user's side of a trial's thread. */
export class Conversation {
  readonly transcript = new Transcript();
  readonly #agent: Agent<unknown>;
  readonly #options: RunOptions;
  readonly #approves: (tool: string) => boolean;
  readonly #runs = new Map<string, { outcome: Outcome; passages: Passage[] }>();
  #latest?: Outcome;

  constructor(agent: Agent<unknown>, options: RunOptions, approves: (tool: string) => boolean) {
    this.#agent = agent;
    this.#options = options;
    this.#approves = approves;
  }

  /** Starts the thread's next run or, if the agent has asked a question, answers that. Gives what this turn added. */
  async say(text: string): Promise<Outcome> {
    const { locals, signal } = this.#options;
    const last = this.#latest;
    const question = last?.result.pending.find(({ type }) => type === "question");
    const resuming = { by: "eval", locals, signal };
    let result =
      last && question
        ? await this.#agent.resume(last.result.runId, {
            ...resuming,
            decisions: { [question.id]: { type: "answer", text } },
          })
        : await this.#agent.run(text, { ...this.#options, threadId: last?.result.threadId });
    for (let asked = this.#approvable(result); asked.length > 0; asked = this.#approvable(result)) {
      const decisions = Object.fromEntries(asked.map((id) => [id, { type: "approve" } as const]));
      result = await this.#agent.resume(result.runId, { ...resuming, decisions });
    }
    const now = await this.#read(result);
    this.#latest = now;
    if (!last || !question) return now;
    const steps = (now.steps ?? 0) - (last.steps ?? 0);
    return { ...now, steps, calls: now.calls.slice(last.calls.length), usage: usageSince(last.usage, result.usage) };
  }

  /** The last answer, with the calls, steps and usage of every turn. Call it after `say`. */
  get whole(): Outcome {
    const runs = Array.from(this.#runs.values(), ({ outcome }) => outcome);
    return {
      ...(this.#latest as Outcome),
      runIds: [...this.#runs.keys()],
      calls: runs.flatMap(({ calls }) => calls),
      steps: runs.reduce((sum, { steps = 0 }) => sum + steps, 0),
      usage: runs.reduce((sum, { usage }) => addUsage(sum, usage), NO_USAGE),
    };
  }

  get passages(): Passage[] {
    return [...this.#runs.values()].flatMap(({ passages }) => passages);
  }

  async #read(result: RunResult<unknown>): Promise<Outcome> {
    const { runId, threadId, status, reason, output, usage } = result;
    const { transcript } = this;
    const { store } = this.#agent;
    for (const event of await store.readThread(threadId, { after: transcript.thread.seq })) transcript.add(event);
    const calls = transcript.steps
      .flatMap((step) => allCalls(step.calls))
      .filter(({ kind }) => !kind)
      .map(({ tool, input, result, parentId }): MadeCall => ({ tool, input, ok: result?.observation.ok, parentId }));
    const outcome: Outcome = {
      ...{ runId, runIds: [runId], result, calls, usage, steps: transcript.steps.length },
      status: this.#options.signal?.aborted ? "cancelled" : status,
      reason: reason && { ...reason, message: reason.message + notWaitedFor(result) },
      answer: output as Json,
    };
    this.#runs.set(runId, { outcome, passages: passagesOf(await store.readRun(runId), transcript.steps) });
    return outcome;
  }

  #approvable({ status, pending }: RunResult<unknown>): string[] {
    const approvals = pending.filter(({ type, tool }) => type === "approval" && this.#approves(tool));
    return status === "waiting" ? approvals.map(({ id }) => id) : [];
  }
}

function notWaitedFor({ status, pending }: RunResult<unknown>): string {
  if (status !== "waiting") return "";
  if (pending.length === 0) return " An evaluation does not wait for that, so the case ends here.";
  if (pending.some(({ type }) => type === "approval")) return " The case's `approve` does not list it.";
  return " An evaluation cannot settle that, so the case ends here.";
}
