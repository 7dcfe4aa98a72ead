import { join } from "node:path";
import { addUsage, type CallContext, NO_USAGE, type RunningThread } from "../core/index.ts";
import { diagnose } from "../inspect/diagnosis/diagnose.ts";
import type { Reviewer } from "../inspect/reviewer.ts";
import type { Agent } from "../runtime/agent.ts";
import { type AnyCase, type Expectation, turnsOf } from "./case.ts";
import { type Attempt, faultsOf } from "./check-run.ts";
import { faultsOfFile, faultsOfState } from "./check-state.ts";
import type { Conversation, Outcome } from "./conversation.ts";
import { judgeAnswer } from "./judge.ts";
import { runScorers, type Scorer } from "./scorers.ts";

interface Setting extends Pick<CallContext, "userId" | "context" | "locals" | "signal"> {
  readonly agent: Agent<unknown>;
  readonly evalCase: AnyCase;
  readonly conversation: Conversation;
  readonly folder?: string;
  readonly judge?: Reviewer;
  readonly scorers?: Readonly<Record<string, Scorer>>;
}

/** Holds one trial to its expectations, and keeps what scorers and the judge said. */
export class Grader {
  verdicts: Pick<Attempt, "scores" | "judgements" | "judgeUsage" | "outage"> = {};
  readonly #setting: Setting;

  constructor(setting: Setting) {
    this.#setting = setting;
  }

  get outage(): string | undefined {
    return this.verdicts.outage;
  }

  /** `turn` is the index of the last turn that was taken. The judge costs money, so it is asked only if all else holds. */
  async faultsOf(expect: Expectation, outcome: Outcome, turn: number): Promise<string[]> {
    const tasks = turnsOf(this.#setting.evalCase)
      .slice(0, turn + 1)
      .map(({ task }) => task);
    const faults = faultsOf({ task: tasks.join("\n"), expect }, outcome);
    if (outcome.status !== (expect.status ?? "completed")) return faults;
    faults.push(...(await this.#endState(expect, outcome)), ...(await this.#findings(expect, outcome)));
    faults.push(...(await this.#scores(expect, outcome, tasks.at(-1) ?? "")));
    return faults.length > 0 || this.outage ? faults : this.#judged(expect, outcome);
  }

  async #endState(
    { files = {}, state = [] }: Expectation,
    { result: { runId, threadId } }: Outcome,
  ): Promise<string[]> {
    const { agent, folder = "", conversation, userId, context, locals, signal } = this.#setting;
    const { transcript } = conversation;
    const runtime = {
      thread: transcript.thread as RunningThread,
      transcript: async () => transcript,
      observed: async (ref: number) => transcript.observations.get(ref),
    };
    const faults: string[] = [];
    for (const [path, check] of Object.entries(files)) {
      faults.push(...(await faultsOfFile(join(folder, path), check)).map((fault) => `${path} ${fault}`));
    }
    for (const [index, check] of state.entries()) {
      const callId = `state.${index + 1}`;
      const ids = { runId, threadId, userId, callId, idempotencyKey: `${runId}:${callId}` };
      const found = await faultsOfState(agent, check, { ...ids, context, locals, runtime, signal });
      faults.push(...found.map((fault) => `afterwards, ${check.tool} ${fault}`));
    }
    return faults;
  }

  async #findings({ neverFinds }: Expectation, { runIds }: Outcome): Promise<string[]> {
    if (!neverFinds) return [];
    const diagnoses = await Promise.all(runIds.map((runId) => diagnose(this.#setting.agent.store, runId)));
    return diagnoses
      .flatMap(({ findings }) => findings)
      .filter(({ code, severity }) => severity !== "note" && neverFinds.includes(code))
      .map(({ code, message }) => `${code}: ${message}`);
  }

  async #scores(
    { scorers: wanted }: Expectation,
    { answer, calls, result }: Outcome,
    task: string,
  ): Promise<readonly string[]> {
    if (!wanted) return [];
    const { scorers = {}, evalCase, folder } = this.#setting;
    const { scores, faults, outage } = await runScorers(wanted, scorers, {
      task,
      answer,
      calls,
      result,
      case: evalCase,
      folder,
    });
    this.verdicts = { ...this.verdicts, scores: { ...this.verdicts.scores, ...scores }, outage };
    return faults;
  }

  async #judged({ judge: rubric = [] }: Expectation, { answer }: Outcome): Promise<string[]> {
    if (rubric.length === 0) return [];
    const { judge, conversation, signal } = this.#setting;
    const evidence = { conversation: conversation.passages, answer };
    const { judgements, usage, outage } = await judgeAnswer(judge as Reviewer, rubric, evidence, signal);
    const { judgements: earlier = [], judgeUsage = NO_USAGE } = this.verdicts;
    this.verdicts = {
      ...this.verdicts,
      judgements: [...earlier, ...judgements],
      judgeUsage: addUsage(judgeUsage, usage),
      outage,
    };
    return judgements.flatMap(({ criterion, passed, reason }) => (passed ? [] : `not met: ${criterion} (${reason})`));
  }
}
