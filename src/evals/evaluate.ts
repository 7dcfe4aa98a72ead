import { type Embedder, type Locals, UsageError } from "../core/index.ts";
import { listed } from "../core/text.ts";
import type { Agent } from "../runtime/agent.ts";
import { usesMemory } from "../runtime/agent-tree.ts";
import { attemptCase, toolsOf } from "./attempt.ts";
import { caseSchema, type EvalCase, problemsOf } from "./case.ts";
import type { Trial } from "./results.ts";
import { runTrials, type TrialOptions } from "./trials.ts";

export interface EvaluateOptions extends TrialOptions {
  readonly userId?: string;
  /** For every trial, in place of those that the agent makes. */
  readonly locals?: Locals;
  /** For each trial's own memory. The default is the agent's, and without one a search goes by keywords. */
  readonly embedder?: Embedder;
  /** The agent for a trial that has a folder, when tools of your own must be made for that folder. */
  readonly agentIn?: (folder: string) => Agent<unknown>;
}

/** Runs each case on a thread of its own, and judges it. */
export async function evaluate(
  agent: Agent<unknown>,
  cases: readonly EvalCase[],
  options: EvaluateOptions = {},
): Promise<Trial[]> {
  checkCases(agent, cases);
  // Parsed, so that a caller without types may use the short forms of a case file.
  const parsed = cases.map((each) => ({ id: each.id, ...caseSchema.parse(each) }));
  const agentIn = (folder: string | undefined): Agent<unknown> => (folder && options.agentIn?.(folder)) || agent;
  return runTrials(parsed, (each) => attemptCase(agentIn, each, options), options);
}

/** Refuses, before anything is spent, what would pass or fail for ever: a misspelt check or tool. */
export function checkCases(agent: Agent<unknown>, cases: readonly EvalCase[]): void {
  const specs = new Map(toolsOf(agent).map(({ spec }) => [spec.name, spec]));
  const ids = new Set<string>();
  for (const each of cases) {
    const { id } = each;
    const problems = problemsOf(each);
    if (problems.length > 0) throw new UsageError(`The case "${id}" is not valid. ${problems.join("; ")}`);
    if (ids.size === ids.add(id).size) throw new UsageError(`Two cases have the id "${id}".`);
    const { tools = [], approve = [], memories, expect } = caseSchema.parse(each);
    if (memories && !usesMemory(agent.options)) {
      throw new UsageError(`The case "${id}" has memories, but the agent has no memory. Give it one, or pass --user.`);
    }
    const { calls = [], neverCalls = [], state = [] } = expect;
    const named = [...tools, ...approve, ...neverCalls, ...[...calls, ...state].map(({ tool }) => tool)];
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
