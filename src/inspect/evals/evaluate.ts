import { UsageError } from "../../core/index.ts";
import type { Agent } from "../../runtime/agent.ts";
import { listed } from "../text.ts";
import { attemptCase } from "./attempt.ts";
import type { EvalCase } from "./case.ts";
import type { Trial } from "./results.ts";
import { runTrials, type TrialOptions } from "./trials.ts";

export interface EvaluateOptions extends TrialOptions {
  readonly userId?: string;
  /** The agent for a trial that has a folder, when its tools must be made for that folder. */
  readonly agentIn?: (folder: string) => Agent<unknown>;
}

/** Runs each case on a thread of its own, and judges it. */
export async function evaluate(
  agent: Agent<unknown>,
  cases: readonly EvalCase[],
  options: EvaluateOptions = {},
): Promise<Trial[]> {
  const agentIn = (folder: string | undefined): Agent<unknown> => (folder && options.agentIn?.(folder)) || agent;
  return runTrials(cases, (each) => attemptCase(agentIn, each, options), options);
}

/** A misspelt tool would make its check pass or fail for ever, so it is refused before anything is spent. */
export function checkToolsExist(agent: Agent<unknown>, cases: readonly EvalCase[]): void {
  const specs = new Map(agent.tools.map(({ spec }) => [spec.name, spec]));
  for (const { id, tools = [], approve = [], expect } of cases) {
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
