import { ToolError } from "../../../core/index.ts";
import type { Reading } from "./ambiguity.ts";
import { type Amount, compare, type NumberCell, plus } from "./amount.ts";
import type { Column } from "./column.ts";
import { type Entry, isUncalculated, refuseShifted } from "./entries.ts";
import type { Filter, Test } from "./filter.ts";
import { countOccurrence, type Occurrence, OddRows } from "./occurrence.ts";
import { type UnitOf, unitsIn } from "./units.ts";

export interface Plan {
  readonly columns: readonly Column[];
  readonly summed: readonly Column[];
  readonly groupBy?: Column;
  /** Shaped like a `Where`. */
  readonly filters: readonly (readonly (readonly Filter[])[])[];
}

export interface Figures {
  count: number;
  sum: Amount;
  min: Amount;
  max: Amount;
}

export interface Group {
  rows: number;
  /** By the number of a series. */
  readonly figures: (Figures | undefined)[];
}

/** What a summed column holds in the rows that pass the filter. */
export interface Summed {
  readonly column: Column;
  readonly unitOf: UnitOf;
  /** Each unit is a series of its own, since amounts in different ones cannot be added. */
  readonly series: Map<string, number>;
  empty: number;
  /** Cells with no digits, such as "n/a", and cells that stand for a number that cannot be read, such as "3 or 4". */
  words?: Occurrence;
  unreadable?: Occurrence;
}

interface Check {
  readonly filter: Filter;
  readonly test: Test;
  compared: boolean;
  example?: string;
}

const MAX_GROUP_CELLS = 500_000;

/** The figures of one reading of a table, in memory that grows only with its columns and groups. */
export class Tally {
  readonly all: Group = { rows: 0, figures: [] };
  readonly groups = new Map<string, Group>();
  readonly odd = new OddRows();
  readonly summed: readonly Summed[];
  rowsBeforeFilter = 0;
  readonly #plan: Plan;
  readonly #reading: Reading;
  readonly #checks: readonly (readonly (readonly Check[])[])[];
  #series = 0;

  constructor(plan: Plan, reading: Reading) {
    this.#plan = plan;
    this.#reading = reading;
    const unitsOf = unitsIn(plan.columns);
    this.summed = plan.summed.map((column) => ({
      column,
      unitOf: unitsOf(column),
      series: new Map(),
      empty: 0,
    }));
    const checkOf = (filter: Filter): Check => ({ filter, test: filter.test(reading), compared: false });
    this.#checks = plan.filters.map((clauses) => clauses.map((clause) => clause.map(checkOf)));
  }

  add(entry: Entry): void {
    if (this.#reading.totals.some((rows) => rows.has(entry.number))) return;
    this.rowsBeforeFilter++;
    refuseShifted(entry, this.#plan.summed);
    if (!this.#passes(entry)) return;
    const groups = this.#groupsOf(entry);
    for (const group of groups) group.rows++;
    for (const summed of this.summed) {
      const [cell, number] = [entry.cells[summed.column.index], entry.numbers[summed.column.index]];
      if (number) {
        const unit = summed.unitOf(entry);
        if (!summed.series.has(unit)) summed.series.set(unit, this.#series++);
        const series = summed.series.get(unit) as number;
        for (const { figures } of groups) figures[series] = including(figures[series], number);
      } else if (!cell) summed.empty++;
      else if (/\d/.test(cell) || isUncalculated(cell))
        summed.unreadable = countOccurrence(summed.unreadable, entry.number, cell);
      else summed.words = countOccurrence(summed.words, entry.number, cell);
    }
  }

  end(): void {
    const useless = this.#checks.flat(2).find(({ compared, example }) => !compared && example);
    if (useless) throw useless.filter.mismatch(useless.example?.slice(0, 40).toWellFormed() ?? "");
  }

  #passes(entry: Entry): boolean {
    let undecided = false;
    const holds = (check: Check): boolean | undefined => {
      const verdict = check.test(entry);
      const cell = entry.cells[check.filter.column.index];
      if (verdict === undefined) undecided = true;
      if (verdict === undefined) check.example ||= cell;
      else if (cell) check.compared = true;
      return verdict;
    };
    const passes = this.#checks.some((clauses) => clauses.every((clause) => clause.some(holds)));
    if (!passes && undecided) this.odd.add("Left out a row that the filter could not compare", entry);
    return passes;
  }

  #groupsOf({ cells }: Entry): Group[] {
    const { groupBy, columns } = this.#plan;
    if (!groupBy) return [this.all];
    const key = cells[groupBy.index] ?? "";
    let group = this.groups.get(key);
    if (!group) {
      if (this.groups.size * columns.length >= MAX_GROUP_CELLS) {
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
}

function including(figures: Figures | undefined, number: NumberCell): Figures {
  if (!figures) return { count: 1, sum: number, min: number, max: number };
  figures.count++;
  figures.sum = plus(figures.sum, number);
  if (compare(number, figures.min) < 0) figures.min = number;
  if (compare(number, figures.max) > 0) figures.max = number;
  return figures;
}
