import { counted, ToolError } from "../../../core/index.ts";
import { toolResult, type WrappedResult } from "../../tool.ts";
import { PROGRAM_CHARS } from "../files/paging.ts";
import type { FindHidden } from "../files/redact-excerpt.ts";
import { type Choice, readingOf } from "./ambiguity.ts";
import { type Entry, refuseShifted } from "./entries.ts";
import type { Source } from "./source.ts";
import { likeliestSurvey, openTable, type Survey, type Table } from "./survey.ts";

export interface RecordsRequest {
  readonly header_row?: number;
  /** Which rows are totals, in place of the guess. */
  readonly total_rows?: readonly number[];
}

interface Collected {
  readonly rows: { readonly number: number; readonly record: Record<string, string> }[];
  /** Rows with cells past the last heading. */
  readonly long: Entry[];
  /** A row with a number that JavaScript would misread, such as "1,200". */
  styled?: number;
}

const ROWS_NAMED = 20;

/** Every entry of a table, with its cells as they are written. The hint is trusted, so it quotes nothing of the file. */
export async function recordsOf(
  source: Source,
  request: RecordsRequest,
  find: FindHidden = () => [],
): Promise<WrappedResult> {
  const table = await openTable(source, request.header_row, find);
  const { header, secret } = table;
  let collected: Collected = { rows: [], long: [] };
  // The survey reads every row anyway.
  const scan: Table["scan"] = (marks, onEntry, odd) => {
    collected = { rows: [], long: [] };
    const collect = collector(table, collected);
    const both = (entry: Entry): void => {
      collect(entry);
      onEntry(entry);
    };
    return table.scan(marks, both, odd);
  };
  const survey = await likeliestSurvey({ ...table, scan }, { decimal: source.decimal }, { needsFigures: false });
  for (const entry of collected.long) refuseShifted(entry, survey.plan.summed);
  const { totals, doubtful } = request.total_rows
    ? { totals: new Set(request.total_rows), doubtful: [] }
    : totalsIn(survey);
  const hints = [
    header.cells.length === 0 &&
      `Found no header, so the keys are "column 1" and so on. If there is one, pass "header_row".`,
    header.cells.length > 0 &&
      header.row > 1 &&
      `Rows up to ${header.row} were read as the title and header. If that is wrong, pass "header_row".`,
    ...survey.odd.summaries().filter((summary) => !(request.total_rows && summary.includes("totals row"))),
    doubtful.length > 0 && `Kept ${rowsNamed(doubtful)}, which may be a total. To leave it out, pass "total_rows".`,
    secret.length > 0 && `Left out column ${secret.map((at) => at + 1).join(", ")}, which holds secrets.`,
    collected.styled &&
      `Cells are as written, and Number() misreads some, as in row ${collected.styled}: they have signs, units or separators.`,
  ];
  const records = collected.rows.filter(({ number }) => !totals.has(number)).map(({ record }) => record);
  return toolResult(records, { hint: hints.filter(Boolean).join(" ") || undefined });
}

function collector({ header, secret }: Table, into: Collected): (entry: Entry) => void {
  const columns = [...header.names.entries()].filter(([at]) => !secret.includes(at));
  // Copied for each row. It gives them all one shape, and a heading such as __proto__ a key of its own.
  const blank = Object.fromEntries(columns.map(([, name]) => [name, ""]));
  const frameChars = JSON.stringify(blank).length + 1;
  let chars = 0;
  return (entry) => {
    const { number, cells, numbers } = entry;
    const record = { ...blank };
    chars += frameChars;
    for (const [at, name] of columns) {
      const cell = cells[at] ?? "";
      record[name] = cell;
      chars += cell.length;
      if (numbers[at] && Number.isNaN(Number(cell))) into.styled ??= number;
    }
    if (chars > PROGRAM_CHARS) {
      throw new ToolError(
        `The table is too large: by row ${number} it passes ${counted(PROGRAM_CHARS, "character")}.`,
        {
          hint: "analyze_table can filter, group and sum a table of any size.",
        },
      );
    }
    if (cells.length > numbers.length) into.long.push(entry);
    into.rows.push({ number, record });
  };
}

/** A program cannot be given both readings. So a row that is probably a total, but not surely, is put to the model. */
function totalsIn({ totals: choices }: Survey): { totals: ReadonlySet<number>; doubtful: number[] } {
  const rowsOf = (choice: Choice): ReadonlySet<number>[] => readingOf([choice]).totals;
  const [likeliest] = choices as [Choice];
  const [certain = new Set<number>(), likely = new Set<number>()] = rowsOf(likeliest);
  if (likely.size === 0)
    return { totals: certain, doubtful: choices.flatMap((choice) => [...(rowsOf(choice)[1] ?? [])]) };
  const list = (...rows: number[]): string => `"total_rows": [${rows.sort((a, b) => a - b)}]`;
  throw new ToolError(`It is not clear whether ${likeliest.condition}.`, {
    hint: `If so, pass ${list(...certain, ...likely)}. If not, pass ${list(...certain)}.`,
  });
}

function rowsNamed(rows: readonly number[]): string {
  return `row ${rows.slice(0, ROWS_NAMED).join(", ")}${rows.length > ROWS_NAMED ? " and more" : ""}`;
}
