import { sameJson } from "../core.ts";
import type { Chapter } from "../run/trace.ts";

export interface Pair {
  readonly number: number;
  readonly left?: Chapter;
  readonly right?: Chapter;
  /** "reasoning", and cells such as "action 2.1" and "observation 2.1". */
  readonly differing: ReadonlySet<string>;
}

/** Steps in a row that are all the same in both runs, or all different. */
export interface Stretch {
  readonly same: boolean;
  readonly pairs: readonly Pair[];
}

/** What was said, done and seen. Time, tokens and ids differ between any two runs. */
function cellsOf(chapter: Chapter | undefined): Record<string, unknown> {
  if (!chapter?.step) return {};
  const { text, reasoning, fault, calls } = chapter.step;
  const cells: Record<string, unknown> = { reasoning: [text, reasoning, fault] };
  for (const { call, tool, input, result } of calls) {
    cells[`action ${call.id}`] = [tool, input];
    cells[`observation ${call.id}`] = result?.observation;
  }
  return cells;
}

function pairOf(number: number, left: Chapter | undefined, right: Chapter | undefined): Pair {
  const [ours, theirs] = [cellsOf(left), cellsOf(right)];
  const differing = Object.keys({ ...ours, ...theirs }).filter((cell) => !sameJson(ours[cell], theirs[cell]));
  return { number, left, right, differing: new Set(differing) };
}

export function align(lefts: readonly Chapter[], rights: readonly Chapter[]): Stretch[] {
  const stretches: { same: boolean; pairs: Pair[] }[] = [];
  for (let index = 0; index < Math.max(lefts.length, rights.length); index++) {
    const pair = pairOf(index + 1, lefts[index], rights[index]);
    const same = pair.left?.step !== undefined && pair.differing.size === 0;
    const last = stretches.at(-1);
    if (last?.same === same) last.pairs.push(pair);
    else stretches.push({ same, pairs: [pair] });
  }
  return stretches;
}
