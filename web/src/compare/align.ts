import { type CallState, sameJson } from "../core.ts";
import type { Chapter } from "../run/trace.ts";

export interface Pair {
  readonly number: number;
  readonly left?: Chapter;
  readonly right?: Chapter;
}

/** Steps in a row that are all the same in both runs, or all different. */
export interface Stretch {
  readonly same: boolean;
  readonly pairs: readonly Pair[];
}

/** What was said, done and seen. Time, tokens and ids differ between any two runs. */
function substanceOf(chapter: Chapter | undefined): unknown {
  const deed = ({ tool, input, result }: CallState): unknown => [tool, input, result?.observation];
  return chapter?.step && [chapter.step.text, chapter.step.reasoning, chapter.step.fault, chapter.step.calls.map(deed)];
}

export function align(lefts: readonly Chapter[], rights: readonly Chapter[]): Stretch[] {
  const stretches: { same: boolean; pairs: Pair[] }[] = [];
  for (let index = 0; index < Math.max(lefts.length, rights.length); index++) {
    const pair = { number: index + 1, left: lefts[index], right: rights[index] };
    const same = pair.left?.step !== undefined && sameJson(substanceOf(pair.left), substanceOf(pair.right));
    const last = stretches.at(-1);
    if (last?.same === same) last.pairs.push(pair);
    else stretches.push({ same, pairs: [pair] });
  }
  return stretches;
}
