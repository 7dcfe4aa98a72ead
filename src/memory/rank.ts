import type { Period } from "./periods.ts";
import type { MemoryRow } from "./rows.ts";

export interface Candidate extends Pick<MemoryRow, "seq" | "source" | "place" | "at" | "text"> {
  readonly keywords: number;
  /** Null when it has no vector that can be compared with the query's. */
  readonly similarity: number | null;
}

/** What a query's candidates are measured against. */
export interface Scale {
  /** A best keyword score below this is not stretched to 1, or one chance word would outweigh the meaning. */
  readonly goodScore: number;
  /** The baseline similarity of unrelated texts: it differs widely between embedders. */
  readonly background: number;
  readonly periods: readonly Period[];
}

/** How many places either way a memory's neighbours reach. */
export const REACH = 2;
/** What a memory draws from the match of each neighbour, of a question just before it, and of its source's best. */
const NEIGHBOUR = 0.15;
const QUESTION = 0.25;
const SOURCE = 0.6;
/** What it gains by being said in a period that the query names: as much as the best keyword match. */
const IN_PERIOD = 1;

/** A period also counts for this long after its end, since people mention events after they happen. */
const TOLD_WITHIN_MS = 7 * 86_400_000;

/**
 * Best first. A memory's match is its keyword score plus its similarity, each scaled so that the best has 1; its
 * score adds the matches around it, since a reply seldom repeats the words of what it answers.
 */
export function rank<Each extends Candidate>(
  candidates: readonly Each[],
  { goodScore, background, periods }: Scale,
): (Each & { score: number })[] {
  const byKeywords = scaled(
    candidates.map(({ keywords }) => keywords),
    goodScore,
  );
  const byMeaning = scaled(
    candidates.map(({ similarity }) => (similarity ?? background) - background),
    0,
  );
  const matches = candidates.map((_, index) => (byKeywords[index] ?? 0) + (byMeaning[index] ?? 0));

  const sources = new Map<string, { best: number; places: Map<number, { match: number; asks: boolean }> }>();
  candidates.forEach(({ source, place, text }, index) => {
    if (source === null) return;
    const match = matches[index] ?? 0;
    const { best, places } = sources.get(source) ?? { best: 0, places: new Map() };
    places.set(place, { match, asks: /[?？]/u.test(text) });
    sources.set(source, { best: Math.max(best, match), places });
  });

  const scoreOf = ({ source, place, at }: Candidate, match: number): number => {
    const { best = match, places } = (source !== null && sources.get(source)) || {};
    const neighbours = [-REACH, -1, 1, REACH].flatMap((step) => places?.get(place + step)?.match ?? []);
    // A memory with no neighbours must not rank below a conversation just for that.
    const around = neighbours.length > 0 ? neighbours.reduce((sum, each) => sum + each) : 2 * match;
    const before = places?.get(place - 1);
    const question = before?.asks ? before.match : 0;
    const timely = Math.max(0, ...periods.map((period) => timeliness(at, period)));
    return match + NEIGHBOUR * around + QUESTION * question + SOURCE * best + IN_PERIOD * timely;
  };
  return candidates
    .map((candidate, index) => ({ ...candidate, score: scoreOf(candidate, matches[index] ?? 0) }))
    .sort((left, right) => right.score - left.score || right.at - left.at || right.seq - left.seq);
}

/** 1 in the period, then fading to 0. */
function timeliness(at: number, { start, end }: Period): number {
  return at < start ? 0 : Math.min(1, 1 - (at - end) / TOLD_WITHIN_MS);
}

function scaled(values: readonly number[], leastBest: number): number[] {
  const best = values.reduce((largest, value) => Math.max(largest, value), leastBest);
  return values.map((value) => (value > 0 ? value / best : 0));
}
