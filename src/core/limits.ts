import type { Reason } from "./model.ts";
import type { RunState } from "./state.ts";
import { addUsage, totalTokens, type Usage } from "./usage.ts";

export interface Limits {
  readonly steps: number;
  readonly callsPerStep: number;
  readonly tokens?: number;
  readonly costUsd?: number;
  /** Time spent working. Time spent waiting for a person does not count. */
  readonly seconds?: number;
}

/** A timer that is set for longer than this fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const DEFAULT_LIMITS: Limits = { steps: 20, callsPerStep: 32 };

/** A run's own steps and its sub-agents'. */
export function stepsSpent(run: RunState): number {
  return Object.values(run.delegated).reduce((sum, spent) => sum + spent.steps, run.steps?.length ?? 0);
}

export function usageOf(run: RunState): Usage {
  return Object.values(run.delegated).reduce((sum, spent) => addUsage(sum, spent.usage), run.usage);
}

/** The limit that forbids another step, if one does. */
export function limitReached(run: RunState): Reason | undefined {
  const { steps, tokens, costUsd, seconds } = run.limits;
  const usage = usageOf(run);
  if (stepsSpent(run) >= steps) return limitReason("steps", steps);
  if (tokens !== undefined && totalTokens(usage) >= tokens) return limitReason("tokens", tokens);
  if (costUsd !== undefined && (usage.costUsd ?? 0) >= costUsd) return limitReason("costUsd", costUsd);
  if (seconds !== undefined && run.activeMs >= seconds * 1000) return limitReason("seconds", seconds);
  return undefined;
}

/** The code is the limit's own name. */
export function limitReason(limit: keyof Limits, value: number | undefined): Reason {
  return { code: limit, message: `Reached the limit ${limit} = ${value}. Resume with a higher one to carry on.` };
}
