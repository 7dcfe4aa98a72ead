import { ToolError } from "../../../core/index.ts";
import type { DecimalMark } from "./amount.ts";
import type { DateOrder } from "./date-time.ts";
import type { Condition } from "./where.ts";

/** One interpretation of a table: a choice for each of its ambiguities. */
export interface Reading {
  readonly marks: DecimalMark[];
  /** The numbers of the rows that are totals, not entries. */
  readonly totals: ReadonlySet<number>[];
  /** Conditions that compare a number as it is written, not by its value. */
  readonly asWritten: Set<Condition>;
  /** By column. */
  readonly orders: Map<number, DateOrder>;
}

export interface Choice {
  /** Completes "If …". */
  readonly condition: string;
  apply(reading: Reading): void;
}

/** The choices on one question, likeliest first. With only one, it is settled. */
export type Ambiguity = readonly Choice[];

const MAX_READINGS = 12;

export function readingOf(choices: readonly Choice[]): Reading {
  const reading: Reading = { marks: [], totals: [], asWritten: new Set(), orders: new Map() };
  for (const choice of choices) choice.apply(reading);
  return reading;
}

/**
 * Works out every reading of a table, and gives each distinct result with the conditions under which it holds.
 * A question that makes no difference to `keyOf` is not mentioned.
 */
export async function weigh<Result>(
  ambiguities: readonly Ambiguity[],
  work: (reading: Reading) => Promise<Result>,
  keyOf: (result: Result) => string,
): Promise<{ conditions: string[]; result: Result }[]> {
  let combinations: Choice[][] = [[]];
  for (const ambiguity of ambiguities) {
    combinations = combinations.flatMap((earlier) => ambiguity.map((choice) => [...earlier, choice]));
    if (combinations.length <= MAX_READINGS) continue;
    const open = ambiguities.filter((each) => each.length > 1).map((each) => each[0]?.condition);
    throw new ToolError(`The table can be read in too many ways. It is not clear whether ${open.join("; whether ")}.`, {
      hint: 'Pass "decimal", fewer "columns" or fewer conditions.',
    });
  }
  const outcomes: { choices: Choice[]; result: Result; key: string }[] = [];
  for (const choices of combinations) {
    const result = await work(readingOf(choices));
    outcomes.push({ choices, result, key: combinations.length > 1 ? keyOf(result) : "" });
  }
  const matters = ambiguities.map((_, at) =>
    outcomes.some((a) =>
      outcomes.some((b) => a.key !== b.key && a.choices.every((choice, n) => n === at || choice === b.choices[n])),
    ),
  );
  return outcomes
    .filter(({ choices }) => choices.every((choice, at) => matters[at] || choice === ambiguities[at]?.[0]))
    .map(({ choices, result }) => ({
      conditions: choices.filter((_, at) => matters[at]).map(({ condition }) => condition),
      result,
    }));
}
