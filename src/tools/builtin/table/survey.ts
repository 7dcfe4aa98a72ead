import { ToolError } from "../../../core/index.ts";
import type { FindHidden } from "../files/redact-excerpt.ts";
import { type Ambiguity, type Reading, readingOf } from "./ambiguity.ts";
import type { DecimalMark } from "./amount.ts";
import { Column } from "./column.ts";
import { markAmbiguities } from "./decimal-marks.ts";
import { type Entry, entryOf, type Layout } from "./entries.ts";
import { Filter } from "./filter.ts";
import { columnIndex, findHeader, type Header } from "./header.ts";
import { OddRows } from "./occurrence.ts";
import type { Paging } from "./report.ts";
import { findDelimiter, type Row, readRows } from "./rows.ts";
import type { Source } from "./source.ts";
import type { Plan } from "./tally.ts";
import { Totals } from "./totals.ts";
import { type Condition, parseWhere } from "./where.ts";

export interface Query extends Paging {
  readonly columns?: readonly string[];
  readonly where?: string | readonly Condition[];
  readonly group_by?: string;
  readonly decimal?: DecimalMark;
  readonly header_row?: number;
}

export interface Table extends Layout {
  /** Its first rows. */
  readonly sample: readonly Row[];
  /** The columns that redaction knows only by their heading, and the kind of value in each. */
  readonly hidden: ReadonlyMap<number, string>;
  /** Those of them whose cells are emptied. */
  readonly secret: readonly number[];
  scan(marks: readonly DecimalMark[], onEntry: (entry: Entry) => void, odd?: OddRows): Promise<void>;
}

export interface Survey {
  readonly plan: Plan;
  readonly marks: readonly Ambiguity[];
  readonly totals: Ambiguity;
  readonly others: readonly Ambiguity[];
  readonly odd: OddRows;
}

const SAMPLE_ROWS = 200;
const JUDGED_ROWS = 20;
/** A column of card numbers may still be used, since people total a statement by card. */
const CARD = "bank_card";

export async function openTable(
  { read, delimiter: known }: Source,
  headerRow: number | undefined,
  find: FindHidden,
): Promise<Table> {
  let delimiter = known ?? ",";
  for await (const start of known ? [] : read()) {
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
    secret,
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

export function marksOf({ header }: Table, { decimal = "." }: Query, { marks }: Reading): DecimalMark[] {
  return header.names.map((_, at) => marks[at] ?? decimal);
}

/** `needsFigures` is false when cells are passed on as they are written, so that doubt about 1.234 need refuse nothing. */
export async function likeliestSurvey(table: Table, query: Query, { needsFigures = true } = {}): Promise<Survey> {
  const mayDoubt = !needsFigures || table.delimiter === ",";
  const given = marksOf(table, query, readingOf([]));
  const first = await survey(table, query, given, mayDoubt);
  const likeliest = marksOf(table, query, readingOf(first.marks.flatMap((ambiguity) => ambiguity.slice(0, 1))));
  if (likeliest.every((mark, at) => mark === given[at])) return first;
  // What 1.234 means may be proved only by the file's last row, and totals must then be looked for again.
  return { ...(await survey(table, query, likeliest, mayDoubt)), marks: first.marks };
}

async function survey(table: Table, query: Query, marks: readonly DecimalMark[], mayDoubt: boolean): Promise<Survey> {
  const { header, sample } = table;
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
  return {
    plan: { columns, summed, groupBy, filters },
    marks: query.decimal ? [] : markAmbiguities([...new Set([...summed, ...compared])], columns, mayDoubt),
    totals: totals.ambiguity(),
    others: allFilters.flatMap((filter) => filter.ambiguities()),
    odd,
  };
}
