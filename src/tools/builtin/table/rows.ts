import Papa from "papaparse";
import { ToolError } from "../../../core/index.ts";
import { readNumber } from "./amount.ts";

export interface Row {
  /** From 1, blank rows included, as a spreadsheet numbers them. */
  readonly number: number;
  /** Trimmed, and without the empty ones at the end. */
  readonly cells: readonly string[];
  /** How many cells it was written with, empty ones included. */
  readonly width: number;
}

const MAX_ROW_CHARS = 1_000_000;
const SEPARATOR_LINE = /^"?sep=(.)"?[^\n\w]*\n/i;
/** A comma is last because the others are rarer inside cells, so they win a tie. */
const DELIMITERS = ["\t", ";", "|", "，", ","];
/** Left around a table that was pasted from a chat or a Markdown page. */
const CODE_FENCE = /^```\w*$/;
const NO_DELIMITER = "\x1f";

function parse(text: string, delimiter: string, more: boolean): Papa.ParseResult<string[]> & { rest: string } {
  // The parser sees a quote only at the very start of a cell, and people type a space before it.
  const tight = text.replace(/(?<![^\n,;\t|]) +(?="[^"\n,;])/g, "");
  const result = new Papa.Parser({ delimiter, newline: "\n" }).parse(tight, 0, more);
  return { ...result, rest: tight.slice(result.meta.cursor) };
}

export function commonest(values: readonly number[]): { value: number; times: number } {
  const tally = new Map<number, number>();
  for (const value of values) tally.set(value, (tally.get(value) ?? 0) + 1);
  const [value, times] = [...tally].sort(([a, m], [b, n]) => n - m || b - a)[0] ?? [0, 0];
  return { value, times };
}

/** The delimiter that the file declares, or else the one that makes the best table of its first rows. */
export function findDelimiter(start: string): string {
  const declared = SEPARATOR_LINE.exec(start)?.[1];
  if (declared) return declared;
  const lines = start.split("\n", 200).filter((line) => line.trim() && !CODE_FENCE.test(line));
  const [first = "", ...others] = lines;
  // One column of numbers such as 1,5 is not two columns.
  if (!/[,;\t|]/.test(first) && others.every((line) => readNumber(line.trim()))) return NO_DELIMITER;
  const scores = DELIMITERS.map((delimiter) => {
    const rows = parse(lines.join("\n"), delimiter, false).data;
    const split = rows.filter((cells) => cells.length > 1 && !isProse(cells)).map((cells) => cells.length);
    // A full-width comma is far more often punctuation.
    const regularity = (split.length + commonest(split).times) / (delimiter === "，" ? 2 : 1);
    return { delimiter, rows: rowsUnderHeadings(rows), regularity };
  });
  const [best] = scores.sort((a, b) => b.rows - a.rows || b.regularity - a.regularity);
  return best && best.rows + best.regularity > 0 ? best.delimiter : ",";
}

/** How many rows hold a number and stand below a row of words that is as wide. A notice above a table has none. */
function rowsUnderHeadings(rows: readonly (readonly string[])[]): number {
  const headed = new Set<number>();
  return rows.filter((cells) => {
    const hasNumber = cells.some((cell) => readNumber(cell.trim()));
    if (!hasNumber && cells.length > 1) headed.add(cells.length);
    return hasNumber && headed.has(cells.length);
  }).length;
}

/** A sentence or a numbered point that happens to hold the delimiter. */
export function isProse(cells: readonly string[]): boolean {
  return (
    /^\d{1,2}[.、)] ?[^\d\s]/.test(cells[0] ?? "") ||
    /[。！；]$|(\s\S+)[a-z]{3}[.!]$/.test(cells.at(-1)?.slice(-40) ?? "")
  );
}

/** The rows that hold anything, in batches. */
export async function* readRows(pieces: AsyncIterable<string>, delimiter: string): AsyncGenerator<Row[]> {
  let [pending, count, started] = ["", 0, false];
  const take = (more: boolean): Row[] => {
    const { data, errors, rest } = parse(pending, delimiter, more);
    // A fault in the unfinished last row may only be where the piece was cut.
    const fault = errors.find(({ row = 0 }) => row < data.length);
    if (fault || rest.length > MAX_ROW_CHARS) {
      const problem = fault ? "has a stray or unclosed quote" : `is longer than ${MAX_ROW_CHARS} characters`;
      throw new ToolError(`Row ${count + (fault?.row ?? data.length) + 1} ${problem}.`, {
        hint: 'A quoted cell must end with a quote, and a quote inside it is written twice ("").',
      });
    }
    pending = rest;
    return data
      .map((cells) => ({ number: ++count, cells: tidy(cells), width: cells.length }))
      .filter(({ cells }) => cells.length > 0);
  };
  for await (const piece of pieces) {
    pending += started ? piece : piece.replace(SEPARATOR_LINE, "");
    started = true;
    yield take(true);
  }
  pending = pending.trimEnd();
  yield take(false);
}

function tidy(raw: readonly string[]): string[] {
  const cells = raw.map((cell) => cell.trim());
  while (cells.at(-1) === "") cells.pop();
  return cells.length === 1 && CODE_FENCE.test(cells[0] as string) ? [] : cells;
}
