import { hashJson } from "../json.ts";
import { type RunState, type StepDigest, type StepState, stepsTaken } from "../state.ts";

const LONGEST_CYCLE = 4;
const STEPS_KEPT = LONGEST_CYCLE * 3;

export interface Loop {
  /** How many steps one turn of the cycle takes. */
  readonly period: number;
  /** How many of the latest steps each repeat the step one period earlier. */
  readonly repeats: number;
  readonly tools: readonly string[];
}

/** The recent steps, with one more whose calls have all finished. */
export function withDigest(recent: readonly StepDigest[], { calls, fault }: StepState): readonly StepDigest[] {
  const hashes = calls.map(({ call, result }) => hashJson([call.tool, call.input, result?.observation]));
  const digest = {
    tools: calls.map(({ tool }) => tool),
    fingerprint: hashJson(hashes.sort()),
    unreadable: fault !== undefined || (calls.length > 0 && calls.every(({ problem }) => problem)),
  };
  return [...recent.slice(1 - STEPS_KEPT), digest];
}

/** The recent steps that no resume has dealt with, oldest first. */
export function freshSteps(run: RunState): StepDigest[] {
  return run.recent.slice(Math.max(0, run.recent.length - (stepsTaken(run) - run.freshFrom)));
}

/** The cycle that the run's latest steps go round, if any. A poll whose result changes is not one. */
export function findLoop(run: RunState): Loop | undefined {
  const steps = freshSteps(run).reverse();
  for (let period = 1; period <= LONGEST_CYCLE; period++) {
    let repeats = 0;
    while (sameStep(steps[repeats], steps[repeats + period])) repeats++;
    // One call made twice may be a deliberate second look.
    if (repeats < Math.max(period, 2)) continue;
    const tools = steps.slice(0, period).flatMap(({ tools }) => tools);
    return { period, repeats, tools: [...new Set(tools.reverse())] };
  }
  return undefined;
}

function sameStep(step: StepDigest | undefined, earlier: StepDigest | undefined): boolean {
  return !!step?.tools.length && step.fingerprint === earlier?.fingerprint;
}
