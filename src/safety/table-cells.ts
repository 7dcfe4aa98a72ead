import { matchAt } from "./finder.ts";

export interface Cell {
  readonly heading: string;
  readonly start: number;
  readonly end: number;
}

const LINE_BEFORE = /(?<=(?:^|[\r\n])([^\r\n]{0,500}))/y;
const REST_OF_LINE = /([^\r\n]{0,500})(?:\r\n?|\n)/y;
const LINE_ABOVE = /(?<=([^\r\n]{0,500})(?:\r\n?|\n))/y;
const MARKDOWN_RULE = /\|? ?:?-{2}/y;

/** The cells of the CSV or Markdown table in whose heading a name ends at `at`, if that line is a table's heading. */
export function tableUnder(text: string, at: number): Cell[] {
  const before = matchAt(LINE_BEFORE, text, at)?.[1];
  const after = typeof before === "string" ? matchAt(REST_OF_LINE, text, at)?.[1] : undefined;
  if (typeof before !== "string" || after === undefined) return [];
  const [line, firstRow] = [before + after, REST_OF_LINE.lastIndex];
  const delimiter = /[,\t|;]/.exec(line)?.[0];
  // A list of names in code is indented or bracketed, or goes on in the next line.
  if (!delimiter || /^[ \t]|[:=(){}[\]]|, .*,$/.test(line)) return [];
  const namesIn = (row: string): string[] => row.split(delimiter).map((name) => name.replaceAll('"', "").trim());
  const headings = namesIn(line);
  const above = namesIn(matchAt(LINE_ABOVE, text, at - before.length)?.[1] ?? "");
  const isUnderRow = above.length === headings.length && above.every(Boolean) && new Set(above).size === above.length;
  const isHeading = delimiter === "|" && line.startsWith("|") ? matchAt(MARKDOWN_RULE, text, firstRow) : !isUnderRow;
  if (!isHeading || headings.some((name) => /\s\S+\s\S+\s/.test(name))) return [];
  return cellsFrom(text, firstRow, delimiter, headings);
}

/** Up to the second line running that has another number of cells. */
function cellsFrom(text: string, start: number, delimiter: string, headings: readonly string[]): Cell[] {
  const plain = `[^${delimiter}\\r\\n]*`;
  const cell = new RegExp(
    String.raw`( *"?)((?<=")(?:[^"]|""){0,4096}|${plain})${plain}([${delimiter}]|\r\n?|\n|$)`,
    "y",
  );
  const cells: Cell[] = [];
  let row: Cell[] = [];
  for (let at = start, strays = 0; strays < 2 && (at < text.length || row.length > 0); at = cell.lastIndex) {
    const [, opening = "", written = "", closing] = matchAt(cell, text, at) ?? [];
    const from = at + opening.length;
    row.push({ heading: headings[row.length] ?? "", start: from, end: from + written.trimEnd().length });
    if (closing === delimiter) continue;
    if (row.length === headings.length) cells.push(...row);
    if (row.length > 1 || written) strays = row.length === headings.length ? 0 : strays + 1;
    row = [];
  }
  return cells;
}
