import { toArray } from "./chain.ts";
import { sameJson } from "./json.ts";
import type { RunState, StepState } from "./state.ts";

const LONGEST_CYCLE = 4;

export interface Loop {
  /** How many steps one turn of the cycle takes. */
  readonly period: number;
  /** How many of the latest steps each repeat the step one period earlier. */
  readonly repeats: number;
  readonly tools: readonly string[];
}

/** The cycle that the run's latest steps go round, if any. A poll whose result changes is not one. */
export function findLoop(run: RunState): Loop | undefined {
  const fresh = (run.steps?.length ?? 0) - run.freshFrom;
  const steps = toArray(run.steps, Math.min(fresh, LONGEST_CYCLE * 3)).reverse();
  for (let period = 1; period <= LONGEST_CYCLE; period++) {
    let repeats = 0;
    while (sameStep(steps[repeats], steps[repeats + period])) repeats++;
    // One call made twice may be a deliberate second look.
    if (repeats < Math.max(period, 2)) continue;
    const tools = steps.slice(0, period).flatMap(({ calls }) => calls.map(({ tool }) => tool));
    return { period, repeats, tools: [...new Set(tools.reverse())] };
  }
  return undefined;
}

function sameStep(step: StepState | undefined, earlier: StepState | undefined): boolean {
  if (!step?.calls.length || step.calls.length !== earlier?.calls.length) return false;
  return step.calls.every(({ call, result }) =>
    earlier.calls.some(
      (other) =>
        call.tool === other.call.tool &&
        sameJson(call.input, other.call.input) &&
        sameJson(result?.observation, other.result?.observation),
    ),
  );
}
