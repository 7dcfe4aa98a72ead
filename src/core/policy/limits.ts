import type { Limits } from "../events.ts";
import type { Reason } from "../model.ts";
import { type RunState, stepsTaken } from "../state.ts";
import { addUsage, costOf, totalTokens, type Usage } from "../usage.ts";

/** A timer that is set for longer than this fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A sleep of up to this long passes in the process that drives the run. */
export const SHORT_SLEEP_MS = 5000;

export const DEFAULT_LIMITS: Limits = { steps: 20, callsPerStep: 32 };

export function childCallLimit({ childCalls = 1000 }: Limits): number {
  return childCalls;
}

/** A run's own usage and its sub-agents'. */
export function usageOf({ usage, delegated }: RunState): Usage {
  return addUsage(usage, delegated);
}

/** The limit that forbids another step, if one does. */
export function limitReached(run: RunState): Reason | undefined {
  const { steps, seconds } = run.limits;
  if (stepsTaken(run) >= steps) return limitReason("steps", steps);
  const isLate = seconds !== undefined && run.activeMs >= seconds * 1000;
  return budgetSpent(run.limits, usageOf(run)) ?? (isLate ? limitReason("seconds", seconds) : undefined);
}

/** The limit on tokens or cost that this much usage has reached, if any. */
export function budgetSpent({ tokens, cost, costUsd }: Limits, usage: Usage): Reason | undefined {
  if (tokens !== undefined && totalTokens(usage) >= tokens) return limitReason("tokens", tokens);
  if (cost !== undefined && costOf(usage) >= cost) return limitReason("cost", cost);
  if (costUsd !== undefined && (usage.costUsd ?? 0) >= costUsd) return limitReason("costUsd", costUsd);
  return undefined;
}

/** The code is the limit's own name. */
export function limitReason(limit: keyof Limits, value: number | undefined): Reason {
  const message = `Reached the limit ${limit} = ${value}. Resume with a higher one to carry on.`;
  return { code: limit, message, facts: { value } };
}
