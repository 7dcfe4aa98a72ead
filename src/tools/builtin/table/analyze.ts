import { howManyFit, type PagingContext } from "../files/paging.ts";
import { type Reading, weigh } from "./ambiguity.ts";
import { PAGE_GROUPS, report, type Section, sectionOf } from "./report.ts";
import type { Source } from "./source.ts";
import { likeliestSurvey, marksOf, openTable, type Query } from "./survey.ts";
import { Tally } from "./tally.ts";

/** Reads the file once to learn what its columns and rows are, and once more for each way to take it. */
export async function analyze(
  source: Source,
  asked: Query,
  context: PagingContext = {},
): Promise<{ text: string; hint?: string }> {
  const query = { ...asked, decimal: asked.decimal ?? source.decimal };
  const table = await openTable(source, query.header_row, context.findHidden ?? (() => []));
  const { plan, marks, totals, others, odd } = await likeliestSurvey(table, query);
  const section = (tally: Tally, groups: number): Section =>
    sectionOf(tally, plan, query, table.hidden.has(plan.groupBy?.index ?? -1), groups);
  const work = async (reading: Reading): Promise<Section> => {
    const tally = new Tally(plan, reading);
    await table.scan(marksOf(table, query, reading), (entry) => tally.add(entry));
    tally.end();
    return section(tally, PAGE_GROUPS);
  };
  const keyOf = ({ tally, figures, groups }: Section): string => [tally.all.rows, ...figures, ...groups].join("\n");
  const readings = await weigh([...marks, totals, ...others], work, keyOf);
  const unsummed = plan.summed.length === 0 && plan.columns.some(({ numbers }) => numbers > 0);
  const hint = unsummed ? 'If one of them does hold amounts, pass "columns": [its name].' : undefined;
  const pageOf = (groups: number): { text: string; hint?: string } => {
    const cut = readings.map((each) =>
      groups < PAGE_GROUPS ? { ...each, result: section(each.result.tally, groups) } : each,
    );
    return { text: report(plan, cut, [...table.header.notes, ...odd.notes()]), hint: cut[0]?.result.hint ?? hint };
  };
  const most = Math.min(PAGE_GROUPS, Math.max(...readings.map(({ result }) => result.tally.groups.size)));
  return pageOf(await howManyFit(most, (groups) => Object.values(pageOf(groups)).join("\n"), context));
}
