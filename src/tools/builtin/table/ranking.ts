import { ToolError } from "../../../core/index.ts";
import { compare } from "./amount.ts";
import type { Column } from "./column.ts";
import { folded } from "./header.ts";
import type { Figures, Group, Tally } from "./tally.ts";

type Named = readonly [name: string, group: Group];
type Order = (a: Named, b: Named) => number;

const SORT_BY = /^(?:(sum|mean|avg|average|min|max)\b[ (]*(?:of )?)?(.*?)\)?(?: (asc|desc)(?:ending)?)?$/s;
const BY_COUNT: Order = ([, a], [, b]) => a.rows - b.rows;
export const RANKINGS = '"sort_by": "count", "name", "mean COLUMN" or "sum COLUMN asc"';

/** The groups in order, and that order in words. The default is by the first summed column, largest first. */
export function ranked(tally: Tally, groupBy: Column, sortBy = ""): { groups: Named[]; rule: string } {
  const asked = folded(sortBy);
  const isNamed = (name: string): boolean => tally.summed.some(({ column }) => folded(column.name) === name);
  const undirected = asked.replace(/ (asc|desc)(ending)?$/, "");
  const [, statistic, rest = "", direction] = SORT_BY.exec(asked) ?? [];
  const [figure = "sum", name] = isNamed(undirected) ? [undefined, undirected] : [statistic, rest];
  const sorted = (order: Order, rule: string, ascending = direction === "asc"): { groups: Named[]; rule: string } => ({
    groups: [...tally.groups].sort((a, b) => (ascending ? 1 : -1) * order(a, b) || BY_COUNT(b, a)),
    rule: `${rule}, ${ascending ? "lowest" : "highest"} first`,
  });
  const summed = tally.summed.find(({ column }) => !name || folded(column.name) === name);
  if (!summed && ["name", folded(groupBy.name)].includes(name)) {
    const { compare: byName } = new Intl.Collator("en", { numeric: true });
    return sorted(([a], [b]) => byName(a, b), "name", direction !== "desc");
  }
  const [series, ...others] = summed?.series.values() ?? [];
  if (/^(count|rows)$/.test(undirected) || (!asked && (series === undefined || others.length > 0))) {
    return sorted(BY_COUNT, "count of rows");
  }
  if (!summed) throw new ToolError(`The groups cannot be ranked by "${sortBy}".`, { hint: `Pass ${RANKINGS}.` });
  if (others.length > 0) {
    throw new ToolError(`${summed.column.name} is in several units, so the groups cannot be ranked by it.`, {
      hint: 'Keep to one with "where".',
    });
  }
  const byFigure: Order = ([, { figures: a }], [, { figures: b }]) => {
    const [left, right] = [a[series ?? -1], b[series ?? -1]];
    if (left && right) return compareFigures(figure, left, right);
    // A group with no numbers comes last either way.
    return (Number(!right) - Number(!left)) * (direction === "asc" ? -1 : 1);
  };
  return sorted(byFigure, `${figure} of ${summed.column.name}`);
}

function compareFigures(figure: string, a: Figures, b: Figures): number {
  if (figure === "sum" || figure === "min" || figure === "max") return compare(a[figure], b[figure]);
  return compare(
    { ...a.sum, units: a.sum.units * BigInt(b.count) },
    { ...b.sum, units: b.sum.units * BigInt(a.count) },
  );
}
