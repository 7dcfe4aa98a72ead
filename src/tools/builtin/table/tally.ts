import { ToolError } from "../../../core/index.ts";
import { type Amount, compare, type DecimalMark, type NumberCell, plus, readNumber } from "./amount.ts";
import { type Condition, type Test, testFor } from "./filter.ts";
import { columnIndex, type Header } from "./header.ts";
import type { Row } from "./rows.ts";
import { type ReadRow, TotalsSieve } from "./totals.ts";

export interface Query {
  readonly columns?: readonly string[];
  readonly where?: readonly Condition[];
  readonly sort_by?: string;
  readonly offset?: number;
  readonly group_by?: string;
  readonly decimal?: DecimalMark;
  readonly header_row?: number;
  readonly encoding?: string;
}

export interface Figures {
  count: number;
  sum: Amount;
  min: Amount;
  max: Amount;
}

export interface Group {
  rows: number;
  readonly figures: (Figures | undefined)[];
}

/** How often something was met, and the first case of it. */
export interface Sighting {
  times: number;
  readonly row: number;
  readonly text: string;
}

export interface Column {
  readonly index: number;
  readonly name: string;
  /** Over all rows, whatever the filter. */
  numbers: number;
  words: number;
  readonly marks: Partial<Record<DecimalMark | "either", Sighting>>;
  /** Over the rows that pass the filter. */
  notNumbers?: Sighting;
  readonly units: Set<string>;
}

/** Reads as a footnote, not as the name of an item whose other cells are empty. */
const REMARK = /^[#*]|[:：。]|(\s\S+){4}/;
const MAX_GROUP_CELLS = 500_000;

function sighted(earlier: Sighting | undefined, row: number, text: string): Sighting {
  if (!earlier) return { times: 1, row, text: text.length > 40 ? `${text.slice(0, 40).toWellFormed()}…` : text };
  earlier.times++;
  return earlier;
}

/** One pass over a table's rows, in memory that grows only with its columns and groups. */
export class Tally {
  readonly columns: readonly Column[];
  readonly all: Group = { rows: 0, figures: [] };
  readonly groups = new Map<string, Group>();
  readonly oddRows = new Map<string, Sighting>();
  readonly groupColumn: number | undefined;
  rowsBeforeFilter = 0;
  readonly #header: Header;
  readonly #delimiter: string;
  readonly #marks: readonly DecimalMark[];
  readonly #tests: readonly (readonly [number, Test])[];
  readonly #sieve: TotalsSieve;

  constructor(header: Header, delimiter: string, query: Query, marks: readonly DecimalMark[]) {
    this.#header = header;
    this.#delimiter = delimiter;
    this.#marks = marks;
    this.columns = header.names.map((name, index) => ({
      index,
      name,
      numbers: 0,
      words: 0,
      marks: {},
      units: new Set(),
    }));
    this.groupColumn = query.group_by ? columnIndex(header, query.group_by) : undefined;
    this.#tests = (query.where ?? []).map((condition) => [columnIndex(header, condition.column), testFor(condition)]);
    this.#sieve = new TotalsSieve(
      header.names.length,
      (row) => this.#count(row),
      (kind, row) => this.#note(kind, row),
    );
  }

  add(row: Row): void {
    const { cells } = row;
    const width = this.columns.length;
    if (row.number <= this.#header.row) return;
    if (cells.length === this.#header.cells.length && cells.every((cell, at) => cell === this.#header.cells[at])) {
      this.#note("Skipped a repeat of the header", row);
      return;
    }
    const numbers = this.columns.map(({ index }) => readNumber(cells[index] ?? "", this.#marks[index]));
    if (cells.length === 1 && width > 1 && !numbers[0] && (row.bare || REMARK.test(cells[0] ?? ""))) {
      this.#note("Skipped a line of text with no other cells", row);
      return;
    }
    if (cells.length > width) this.#checkOverflow(row);
    this.#sieve.add({ number: row.number, cells, bare: row.bare, numbers });
  }

  end(): void {
    this.#sieve.end();
  }

  #checkOverflow(row: Row): void {
    const cut = row.cells.findIndex(
      (cell, at) => /^\D{0,3}[\d.]+$/.test(cell) && /^\d+(\.\d+)?\D{0,2}$/.test(row.cells[at + 1] ?? ""),
    );
    if (this.#delimiter === "," && cut >= 0) {
      const number = row.cells.slice(cut, cut + 2).join(",");
      throw new ToolError(`Row ${row.number} has more cells than the header, so ${number} may be one number or two.`, {
        hint: "In the file, a cell that holds a comma needs quotes around it, and every column needs a heading.",
      });
    }
    this.#note("Ignored cells past the last heading; the others may be shifted", row);
  }

  #count(row: ReadRow): void {
    this.rowsBeforeFilter++;
    const groups = this.#passes(row) ? this.#groupsOf(row) : [];
    for (const group of groups) group.rows++;
    for (const column of this.columns) {
      const [cell, number] = [row.cells[column.index], row.numbers[column.index]];
      if (number) {
        column.numbers++;
        if (number.mark) column.marks[number.mark] = sighted(column.marks[number.mark], row.number, cell ?? "");
        if (number.unit && groups.length > 0) column.units.add(number.unit);
        for (const { figures } of groups) figures[column.index] = including(figures[column.index], number);
      } else if (cell) {
        column.words++;
        if (groups.length > 0) column.notNumbers = sighted(column.notNumbers, row.number, cell);
      }
    }
  }

  #passes(row: ReadRow): boolean {
    return this.#tests.every(([index, test]) => {
      const verdict = test(row.cells[index] ?? "", row.numbers[index]);
      if (verdict === undefined) this.#note("Left out a row that the filter could not compare", row);
      return verdict;
    });
  }

  #groupsOf({ cells }: Row): Group[] {
    if (this.groupColumn === undefined) return [this.all];
    const key = cells[this.groupColumn] ?? "";
    let group = this.groups.get(key);
    if (!group) {
      if (this.groups.size * this.columns.length >= MAX_GROUP_CELLS) {
        throw new ToolError(`There are more than ${this.groups.size} groups.`, {
          hint: 'Group by a column with fewer values, or narrow the rows with "where".',
        });
      }
      group = { rows: 0, figures: [] };
      // A copy, since a slice would keep its whole piece of the file in memory.
      this.groups.set(structuredClone(key), group);
    }
    return [this.all, group];
  }

  #note(kind: string, { number, cells }: Row): void {
    this.oddRows.set(kind, sighted(this.oddRows.get(kind), number, cells.filter(Boolean).join(", ")));
  }
}

function including(figures: Figures | undefined, number: NumberCell): Figures {
  if (!figures) return { count: 1, sum: number, min: number, max: number };
  figures.count++;
  figures.sum = plus(figures.sum, number);
  if (compare(number, figures.min) < 0) figures.min = number;
  if (compare(number, figures.max) > 0) figures.max = number;
  return figures;
}
