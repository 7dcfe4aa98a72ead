import { addUsage, NO_USAGE, type Usage, UsageError } from "../core/index.ts";
import { type Estimate, pairedDifference, passRate } from "./intervals.ts";
import type { Trial } from "./results.ts";

export interface Score {
  readonly cases: number;
  readonly trials: number;
  readonly passed: number;
  /** Each case weighs the same. */
  readonly rate: Estimate;
  /** Cases that passed some of their repeats and failed others. */
  readonly flaky: number;
  readonly medianMs: number;
  readonly usage: Usage;
}

export interface Change {
  readonly cases: number;
  readonly before: Estimate;
  readonly after: Estimate;
  readonly difference: Estimate;
  /** Ids of cases. */
  readonly better: readonly string[];
  readonly worse: readonly string[];
}

export interface ByTag<Figures> {
  readonly all: Figures;
  readonly tags: readonly (Figures & { readonly tag: string })[];
}

export interface Comparison extends ByTag<Change> {
  /** Cases that only one side has, or that were edited in between. */
  readonly unpaired: readonly string[];
}

interface Scored {
  readonly id: string;
  readonly digest: string;
  readonly tags: readonly string[];
  readonly trials: readonly Trial[];
  readonly score: number;
}

export function summarise(trials: readonly Trial[]): ByTag<Score> {
  if (trials.length === 0) throw new UsageError("There is no trial to summarise.");
  return byTag(casesOf(trials), (cases) => {
    const own = cases.flatMap((each) => each.trials);
    const times = own.map(({ ms }) => ms).sort((left, right) => left - right);
    return {
      cases: cases.length,
      trials: own.length,
      passed: own.filter(({ passed }) => passed).length,
      rate: passRate(cases.map(({ score }) => score)),
      flaky: cases.filter(({ score }) => score > 0 && score < 1).length,
      medianMs: times[times.length >> 1] ?? 0,
      usage: own.reduce((total, { usage }) => addUsage(total, usage), NO_USAGE),
    };
  });
}

/** Case by case, on the cases that both have. */
export function compare(before: readonly Trial[], after: readonly Trial[]): Comparison {
  const earlier = new Map(casesOf(before).map((each) => [each.id, each]));
  const later = casesOf(after);
  const pairs = later.flatMap((each) => {
    const twin = earlier.get(each.id);
    return twin?.digest === each.digest ? [{ ...each, was: twin.score }] : [];
  });
  if (pairs.length === 0) throw new UsageError("The two results have no unchanged case in common.");
  const paired = new Set(pairs.map(({ id }) => id));
  const changes = byTag(pairs, (cases): Change => {
    const [from, to] = [cases.map(({ was }) => was), cases.map(({ score }) => score)];
    return {
      cases: cases.length,
      before: passRate(from),
      after: passRate(to),
      difference: pairedDifference(from, to),
      better: cases.filter(({ was, score }) => score > was).map(({ id }) => id),
      worse: cases.filter(({ was, score }) => score < was).map(({ id }) => id),
    };
  });
  const ids = new Set([...earlier.keys(), ...later.map(({ id }) => id)]);
  return { ...changes, unpaired: [...ids].filter((id) => !paired.has(id)) };
}

function casesOf(trials: readonly Trial[]): Scored[] {
  return groupBy(trials, (trial) => [trial.case]).map(([id, own]) => {
    const [{ digest, tags }] = own;
    return { id, digest, tags, trials: own, score: own.filter(({ passed }) => passed).length / own.length };
  });
}

function byTag<Item extends Scored, Figures>(
  cases: readonly Item[],
  figures: (cases: readonly Item[]) => Figures,
): ByTag<Figures> {
  const tagged = groupBy(cases, ({ tags }) => tags).sort(([left], [right]) => left.localeCompare(right, "en"));
  return { all: figures(cases), tags: tagged.map(([tag, own]) => ({ tag, ...figures(own) })) };
}

function groupBy<Item>(
  items: readonly Item[],
  keysOf: (item: Item) => readonly string[],
): [string, [Item, ...Item[]]][] {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) {
    for (const key of new Set(keysOf(item))) if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups];
}
