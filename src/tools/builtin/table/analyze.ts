import { ToolError } from "../../../core/index.ts";
import type { DecimalMark } from "./amount.ts";
import { columnIndex, findHeader } from "./header.ts";
import { cited, report } from "./report.ts";
import { findDelimiter, type Row, readRows } from "./rows.ts";
import { type Column, type Query, Tally } from "./tally.ts";
import { parseWhere } from "./where.ts";

const SAMPLE_ROWS = 200;
const MARKS: readonly DecimalMark[] = [".", ","];

export interface Request extends Omit<Query, "where"> {
  readonly where?: string | Query["where"];
}

/** `read` gives the file's text from the start each time that it is called. */
export async function analyze(read: () => AsyncIterable<string>, request: Request): Promise<string> {
  let delimiter = ",";
  for await (const start of read()) {
    delimiter = findDelimiter(start);
    break;
  }
  const sample: Row[] = [];
  for await (const rows of readRows(read(), delimiter)) {
    if (sample.push(...rows.slice(0, SAMPLE_ROWS - sample.length)) === SAMPLE_ROWS) break;
  }
  const header = findHeader(sample, request.header_row);
  const { where } = request;
  const query = { ...request, where: typeof where === "string" ? parseWhere(where, header.names) : where };
  const asked = query.columns?.length ? query.columns.map((name) => columnIndex(header, name)) : undefined;
  const pass = async (marks: readonly DecimalMark[]): Promise<Tally> => {
    const tally = new Tally(header, delimiter, query, marks);
    for await (const rows of readRows(read(), delimiter)) for (const row of rows) tally.add(row);
    tally.end();
    return tally;
  };
  const shownIn = ({ columns, groupColumn }: Tally): Column[] =>
    asked?.map((index) => columns[index] as Column) ??
    columns.filter(({ index, numbers, words }) => numbers > 0 && numbers >= words && index !== groupColumn);

  const marks = header.names.map(() => query.decimal ?? ".");
  let tally = await pass(marks);
  const notes = [...header.notes];
  if (!query.decimal) {
    const filtered = (query.where ?? []).map(({ column }) => tally.columns[columnIndex(header, column)] as Column);
    for (const column of new Set([...shownIn(tally), ...filtered])) {
      marks[column.index] = settleMark(column, tally.columns, delimiter, notes);
    }
    // What 1.234 means may be proved only by the file's last row, so such a file is read twice.
    if (marks.includes(",")) tally = await pass(marks);
  }
  return report(tally, shownIn(tally), notes);
}

/** How to read a column's cells like 1,234: as its other cells prove, else as the file suggests, else not at all. */
function settleMark(column: Column, columns: readonly Column[], delimiter: string, notes: string[]): DecimalMark {
  const { either } = column.marks;
  if (!either) return ".";
  const provenBy = (witnesses: readonly Column[]): DecimalMark[] =>
    MARKS.filter((mark) => witnesses.some(({ marks }) => marks[mark]));
  const own = provenBy([column]);
  if (own.length === 1) return own[0] as DecimalMark;
  const inFile = provenBy(columns.filter(({ numbers, words }) => numbers >= words));
  const suggested = inFile.length === 0 && delimiter === "," ? "." : inFile.length === 1 ? inFile[0] : undefined;
  if (!suggested || own.length > 1) {
    throw new ToolError(`In column "${column.name}" (${cited(either)}), the mark could be for decimals or thousands.`, {
      hint: 'Pass "decimal": "." or ",", whichever marks decimals in this file. Ask the user if you cannot tell.',
    });
  }
  notes.push(`${column.name}: took "${suggested}" as the decimal mark (${cited(either)}). If not, pass "decimal".`);
  return suggested;
}
