import { ToolError } from "../../../core/index.ts";
import type { FindHidden } from "../files/redact-excerpt.ts";
import { type Ambiguity, type Reading, readingOf, weigh } from "./ambiguity.ts";
import type { DecimalMark } from "./amount.ts";
import { Column } from "./column.ts";
import { markAmbiguities } from "./decimal-marks.ts";
import { type Entry, entryOf, type Layout } from "./entries.ts";
import { Filter } from "./filter.ts";
import { columnIndex, findHeader, type Header } from "./header.ts";
import { OddRows } from "./occurrence.ts";
import { type Paging, report, type Section, sectionOf } from "./report.ts";
import { findDelimiter, type Row, readRows } from "./rows.ts";
import { type Plan, Tally } from "./tally.ts";
import { Totals } from "./totals.ts";
import { type Condition, parseWhere } from "./where.ts";

export interface Query extends Paging {
  readonly columns?: readonly string[];
  readonly where?: string | readonly Condition[];
  readonly group_by?: string;
  readonly decimal?: DecimalMark;
  readonly header_row?: number;
}

interface Table extends Layout {
  /** Its first rows. */
  readonly sample: readonly Row[];
  /** The columns that redaction knows only by their heading, and the kind of value in each. */
  readonly hidden: ReadonlyMap<number, string>;
  scan(marks: readonly DecimalMark[], onEntry: (entry: Entry) => void, odd?: OddRows): Promise<void>;
}

interface Survey {
  readonly plan: Plan;
  readonly marks: readonly Ambiguity[];
  readonly others: readonly Ambiguity[];
  readonly notes: readonly string[];
}

const SAMPLE_ROWS = 200;
const JUDGED_ROWS = 20;
/** A column of card numbers may still be used, since people total a statement by card. */
const CARD = "bank_card";

/**
 * Reads the file once to learn what its columns and rows are, and once more for each way to take it.
 * `read` gives its text from the start each time that it is called.
 */
export async function analyze(
  read: () => AsyncIterable<string>,
  query: Query,
  findHidden: FindHidden = () => [],
): Promise<{ text: string; hint?: string }> {
  const table = await openTable(read, query.header_row, findHidden);
  const given = table.header.names.map(() => query.decimal ?? ".");
  let found = await survey(table, query, given);
  const { marks: markQuestions } = found;
  const marksOf = ({ marks }: Reading): DecimalMark[] => given.map((mark, at) => marks[at] ?? mark);
  const likeliest = marksOf(readingOf(markQuestions.flatMap((ambiguity) => ambiguity.slice(0, 1))));
  // What 1.234 means may be proved only by the file's last row, and totals must then be looked for again.
  if (likeliest.some((mark, at) => mark !== given[at])) found = await survey(table, query, likeliest);
  const { plan, others, notes } = found;
  const work = async (reading: Reading): Promise<Section> => {
    const tally = new Tally(plan, reading);
    await table.scan(marksOf(reading), (entry) => tally.add(entry));
    tally.end();
    return sectionOf(tally, plan, query, table.hidden.has(plan.groupBy?.index ?? -1));
  };
  const keyOf = ({ tally, figures, groups }: Section): string => [tally.all.rows, ...figures, ...groups].join("\n");
  const readings = await weigh([...markQuestions, ...others], work, keyOf);
  const unsummed = plan.summed.length === 0 && plan.columns.some(({ numbers }) => numbers > 0);
  const hint = unsummed ? 'If one of them does hold amounts, pass "columns": [its name].' : undefined;
  return { text: report(plan, readings, notes), hint: readings[0]?.result.hint ?? hint };
}

async function openTable(
  read: () => AsyncIterable<string>,
  headerRow: number | undefined,
  find: FindHidden,
): Promise<Table> {
  let delimiter = ",";
  for await (const start of read()) {
    delimiter = findDelimiter(start);
    break;
  }
  const sample: Row[] = [];
  for await (const rows of readRows(read(), delimiter)) {
    if (sample.push(...rows.slice(0, SAMPLE_ROWS - sample.length)) === SAMPLE_ROWS) break;
  }
  const layout = { header: findHeader(sample, headerRow), delimiter };
  const hidden = hiddenColumns(layout.header, sample, find);
  const secret = [...hidden].flatMap(([at, kind]) => (kind === CARD ? [] : at));
  const withoutSecrets = (row: Row): Row =>
    secret.length === 0
      ? row
      : {
          ...row,
          cells: row.cells.map((cell, at) => (secret.includes(at) && cell !== layout.header.cells[at] ? "" : cell)),
        };
  return {
    ...layout,
    sample: sample.map(withoutSecrets),
    hidden,
    scan: async (marks, onEntry, odd) => {
      for await (const rows of readRows(read(), delimiter)) {
        for (const row of rows) {
          const entry = entryOf(withoutSecrets(row), layout, marks, odd);
          if (entry) onEntry(entry);
        }
      }
    },
  };
}

function hiddenColumns(
  { cells: headings, row }: Header,
  sample: readonly Row[],
  find: FindHidden,
): Map<number, string> {
  const rows = sample.filter(({ number }) => number > row).slice(0, JUDGED_ROWS);
  const kinds = new Map<number, string>();
  for (const [at, heading] of headings.entries()) {
    const cells = rows.map(({ cells }) => cells[at] ?? "").filter((cell) => find(cell).length === 0);
    const [found] = find([heading, ...cells].map((cell, line) => `r${line},${JSON.stringify(cell)}\n`).join(""));
    if (found) kinds.set(at, found.kind);
  }
  return kinds;
}

async function survey(table: Table, query: Query, marks: readonly DecimalMark[]): Promise<Survey> {
  const { header, delimiter, sample } = table;
  const newColumns = (): Column[] => header.names.map((name, index) => new Column(name, index));
  const addTo = (columns: readonly Column[], { number, cells, numbers }: Entry): void => {
    for (const column of columns) column.add(number, cells[column.index] ?? "", numbers[column.index]);
  };
  const [columns, sampled] = [newColumns(), newColumns()];
  const named = (name: string): Column => {
    const at = columnIndex(header, name);
    if ((table.hidden.get(at) ?? CARD) === CARD) return columns[at] as Column;
    throw new ToolError(`The column "${name}" holds secrets, so it cannot be summed, filtered or grouped by.`);
  };
  const asked = query.columns?.length ? query.columns.map(named) : undefined;
  const groupBy = query.group_by ? named(query.group_by) : undefined;
  const { where = [] } = query;
  const conditions = typeof where === "string" ? parseWhere(where, header.names) : [where.map((each) => [each])];
  const filters = conditions.map((clauses) =>
    clauses.map((clause) => clause.map((condition) => new Filter(condition, named(condition.column)))),
  );
  const allFilters = filters.flat(2);

  for (const row of sample) {
    const entry = entryOf(row, table, marks);
    if (entry) addTo(sampled, entry);
  }
  const mayAddUp = sampled.filter(({ kind, words }) => kind.startsWith("amounts") || (kind === "text" && words === 0));
  const odd = new OddRows();
  const totals = new Totals([...new Set([...mayAddUp, ...(asked ?? [])].map(({ index }) => index))], odd);
  const onEntry = (entry: Entry): void => {
    addTo(columns, entry);
    totals.add(entry);
    for (const filter of allFilters) filter.see(entry);
  };
  await table.scan(marks, onEntry, odd);

  const ofKind = (kind: Column["kind"]): Column[] => columns.filter((each) => each.kind === kind && each !== groupBy);
  const summed = asked ?? [...ofKind("amounts"), ...ofKind("amounts or dates")];
  const compared = allFilters.map(({ column }) => column).filter(({ kind }) => kind === "amounts");
  const others = [totals.ambiguity(), ...allFilters.flatMap((filter) => filter.ambiguities())];
  return {
    plan: { columns, summed, groupBy, filters },
    marks: query.decimal ? [] : markAmbiguities([...new Set([...summed, ...compared])], columns, delimiter),
    others,
    notes: [...header.notes, ...odd.notes()],
  };
}
