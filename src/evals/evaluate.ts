import { type Embedder, type Locals, UsageError } from "../core/index.ts";
import { listed } from "../core/text.ts";
import { type Reviewer, reviewingAgent } from "../inspect/reviewer.ts";
import type { Agent } from "../runtime/agent.ts";
import { usesMemory } from "../runtime/agent-tree.ts";
import { attemptCase } from "./attempt.ts";
import { type AnyCase, expectationsOf, problemsOf, readCase } from "./case.ts";
import { toolsOf } from "./check-state.ts";
import type { Trial } from "./results.ts";
import type { Scorer } from "./scorers.ts";
import { runTrials, type TrialOptions } from "./trials.ts";

export interface EvaluateOptions extends TrialOptions {
  readonly userId?: string;
  /** For every trial, in place of those that the agent makes. */
  readonly locals?: Locals;
  /** For each trial's own memory. The default is the agent's, and without one a search goes by keywords. */
  readonly embedder?: Embedder;
  /** The agent for a trial that has a folder, when tools of your own must be made for that folder. */
  readonly agentIn?: (folder: string) => Agent<unknown>;
  /** The model that grades by `expect.judge`, as in `{ model: "deepseek/deepseek-flash" }`. */
  readonly judge?: Reviewer;
  /** By the names that `expect.scorers` uses. */
  readonly scorers?: Readonly<Record<string, Scorer>>;
}

/** Runs each case on a thread of its own, and judges it. */
export async function evaluate(
  agent: Agent<unknown>,
  cases: readonly AnyCase[],
  options: EvaluateOptions = {},
): Promise<Trial[]> {
  checkCases(agent, cases, options);
  // Parsed, so that a caller without types may use the short forms of a case file.
  const parsed = cases.map((each) => ({ ...readCase(each), ...(each.id && { id: each.id }) }));
  const agentIn = (folder: string | undefined): Agent<unknown> => (folder && options.agentIn?.(folder)) || agent;
  return runTrials(parsed, (each) => attemptCase(agentIn, each, options), options);
}

/** Refuses, before anything is spent, what would pass or fail for ever: a misspelt check or tool. */
export function checkCases(
  agent: Agent<unknown>,
  cases: readonly AnyCase[],
  { judge, scorers = {} }: EvaluateOptions = {},
): void {
  // Its models are made on first use, and a missing key should not wait for that.
  if (judge) void reviewingAgent(judge).models;
  const specs = new Map(toolsOf(agent).map(({ spec }) => [spec.name, spec]));
  const ids = new Set<string>();
  for (const each of cases) {
    const { id } = each;
    const problems = problemsOf(each);
    if (problems.length > 0) throw new UsageError(`The case "${id}" is not valid. ${problems.join("; ")}`);
    if (ids.size === ids.add(id).size) throw new UsageError(`Two cases have the id "${id}".`);
    const read = readCase(each);
    const { tools = [], approve = [], memories, recorded, live = [] } = read;
    const expectations = expectationsOf(read);
    if (!judge?.model && expectations.some((expect) => expect.judge?.length))
      throw new UsageError(`The case "${id}" has a rubric, so it needs a \`judge\`. Pass --judge MODEL.`);
    const scorer = expectations
      .flatMap((expect) => Object.keys(expect.scorers ?? {}))
      .find((name) => !Object.hasOwn(scorers, name) || typeof scorers[name] !== "function");
    if (scorer)
      throw new UsageError(
        `The case "${id}" names the scorer ${scorer}, which is not among the \`scorers\` (--scorers FILE).`,
      );
    if (!recorded && live.length > 0)
      throw new UsageError(`The case "${id}" has \`live\`, which goes with \`recorded\`.`);
    if (memories && !usesMemory(agent.options)) {
      throw new UsageError(`The case "${id}" has memories, but the agent has no memory. Give it one, or pass --user.`);
    }
    const state = expectations.flatMap((expect) => expect.state ?? []);
    const checked = [...state, ...expectations.flatMap((expect) => expect.calls ?? [])].map(({ tool }) => tool);
    const named = [
      ...tools,
      ...approve,
      ...live,
      ...checked,
      ...expectations.flatMap((expect) => expect.neverCalls ?? []),
    ];
    const recordedState = recorded && state.find(({ tool }) => !live.includes(tool));
    if (recordedState)
      throw new UsageError(`The case "${id}" checks its end state with ${recordedState.tool}, which is not \`live\`.`);
    const unknown = named.find((name) => !specs.has(name));
    if (unknown) {
      throw new UsageError(
        `The case "${id}" names the tool ${unknown}, but the agent has ${listed([...specs.keys()], 30)}.`,
      );
    }
    const unsafe = state.find(({ tool }) => specs.get(tool)?.effect !== "read");
    if (unsafe)
      throw new UsageError(`The case "${id}" checks its end state with ${unsafe.tool}, which is not a read tool.`);
  }
}
