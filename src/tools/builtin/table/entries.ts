import { ToolError } from "../../../core/index.ts";
import { type DecimalMark, type NumberCell, readNumber } from "./amount.ts";
import type { Column } from "./column.ts";
import type { Header } from "./header.ts";
import type { OddRows } from "./occurrence.ts";
import type { Row } from "./rows.ts";

/** A row of the table's body, with the number in each cell that has one. */
export interface Entry extends Row {
  readonly numbers: readonly (NumberCell | undefined)[];
}

export interface Layout {
  readonly header: Header;
  readonly delimiter: string;
}

/** Reads as a footnote, not as the name of an item whose other cells are empty. */
const REMARK = /^[#*]|[:：。]|(\s\S+){4}/;
const CAPTIONED = /^\D+[:：]/;

/** As the Excel parser writes a formula that was saved with no value. */
export function isUncalculated(cell: string): boolean {
  return cell.startsWith("[not calculated");
}

/** Undefined for a row that is not part of the body. */
export function entryOf(row: Row, layout: Layout, marks: readonly DecimalMark[], odd?: OddRows): Entry | undefined {
  const { header, delimiter } = layout;
  const { cells } = row;
  const [first = ""] = cells;
  const width = header.names.length;
  if (row.number <= header.row) return undefined;
  if (cells.length === header.cells.length && cells.every((cell, at) => cell === header.cells[at])) {
    odd?.add("Skipped a repeat of the header", row);
    return undefined;
  }
  if (odd && cells.some(isUncalculated)) {
    odd.add(
      "Formulas have no value until the file is opened and saved in Excel, so figures that need them are incomplete",
      row,
    );
  }
  const numbers = header.names.map((_, at) => readNumber(cells[at] ?? "", marks[at]));
  const isText =
    cells.length === 1 ? row.width === 1 || REMARK.test(first) : row.width * 2 <= width && CAPTIONED.test(first);
  if (isText && width > 1 && !numbers[0]) {
    odd?.add("Skipped a line of text with no other cells", row);
    return undefined;
  }
  if (cells.length > width) {
    if (delimiter === ",") refuseSplitNumber(row);
    odd?.add("Ignored cells past the last heading", row);
  }
  return { number: row.number, cells, width: row.width, numbers };
}

export function refuseShifted({ number, cells, numbers }: Entry, amounts: readonly Column[]): void {
  const extra = cells.length - numbers.length;
  if (extra <= 0) return;
  const lost = amounts.find(({ index }) => !numbers[index] && readNumber(cells[index + extra] ?? ""));
  if (!lost) return;
  throw new ToolError(`Row ${number} has more cells than the header, and its "${lost.name}" is out of place.`, {
    hint: "In the file, a cell that holds the separator needs quotes around it.",
  });
}

function refuseSplitNumber({ number, cells }: Row): void {
  const cut = cells.findIndex(
    (cell, at) => /^\D{0,3}[\d.]+$/.test(cell) && /^\d+(\.\d+)?\D{0,2}$/.test(cells[at + 1] ?? ""),
  );
  if (cut < 0) return;
  const pair = cells.slice(cut, cut + 2).join(",");
  throw new ToolError(`Row ${number} has more cells than the header, so ${pair} may be one number or two.`, {
    hint: "In the file, a cell that holds a comma needs quotes around it, and every column needs a heading.",
  });
}
