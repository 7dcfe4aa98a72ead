import { type Json, messageOf, type RunResult } from "../core/index.ts";
import type { AnyCase } from "./case.ts";
import type { MadeCall } from "./check-run.ts";

/** A turn's outcome. For a case's own `expect`, `calls` are those of all its turns. */
export interface Scored {
  readonly task: string;
  readonly answer?: Json;
  readonly calls: readonly MadeCall[];
  readonly result: RunResult<unknown>;
  readonly case: AnyCase;
  /** The trial's own folder, if it has one. It is removed afterwards. */
  readonly folder?: string;
}

/** From 0 to 1, where true is 1. */
export type Score = boolean | number | { readonly score: boolean | number; readonly reason?: string };

export type Scorer = (scored: Scored) => Score | Promise<Score>;

export interface Scores {
  readonly scores: Readonly<Record<string, number>>;
  readonly faults: readonly string[];
  readonly outage?: string;
}

/** `wanted` has the lowest score that passes, by name. A scorer that breaks says nothing of the agent. */
export async function runScorers(
  wanted: Readonly<Record<string, number>>,
  scorers: Readonly<Record<string, Scorer>>,
  scored: Scored,
): Promise<Scores> {
  const [scores, faults]: [Record<string, number>, string[]] = [{}, []];
  for (const [name, least] of Object.entries(wanted)) {
    try {
      const given = await scorers[name]?.(scored);
      const { score, reason } = typeof given === "object" && given ? given : { score: given, reason: undefined };
      const value = typeof score === "boolean" ? Number(score) : score;
      if (typeof value !== "number" || !(value >= 0 && value <= 1))
        throw new Error(`it gave ${String(score)}, and a score is true, false or a number from 0 to 1`);
      scores[name] = value;
      if (value < least) faults.push(`${name} scored ${value}, below ${least}${reason ? `: ${reason}` : ""}`);
    } catch (error) {
      return { scores, faults, outage: `the scorer ${name} failed: ${messageOf(error)}` };
    }
  }
  return { scores, faults };
}
