import { distance } from "fastest-levenshtein";
import { counted, ToolError } from "../../../core/index.ts";
import { readNumber } from "./amount.ts";
import { commonest, isProse, type Row } from "./rows.ts";

export interface Header {
  /** Distinct and never empty. */
  readonly names: readonly string[];
  readonly cells: readonly string[];
  /** Data starts after this row. */
  readonly row: number;
  readonly notes: readonly string[];
}

const MAX_COLUMNS = 2000;
const MISSING = /^(n\/?a|nan|null|none|unknown|tbd|无|[-–—?]+|#.+[!?A])$/i;
const YEAR = /^(19|20)\d\d$/;
const DATE = /^\d{1,4}[-/.年]\d{1,2}[-/.月]\d/;

const UNIT = /^([(（[].*[)）\]]|[\p{Sc}%元–—-]?)$/u;

function filled({ cells }: Row): number {
  return cells.filter(Boolean).length;
}

function isWords({ cells }: Row): boolean {
  return !cells.some((cell) => readNumber(cell) || DATE.test(cell));
}

/** Words, or words and then periods: "region, 2023, 2024". */
function couldBeHeader(row: Row, below: Row | undefined): boolean {
  if (/^#\s|[:：]$/.test(row.cells[0] ?? "") || (isProse(row.cells) && below && isWords(below))) return false;
  const isPeriod = (cell = ""): boolean => YEAR.test(cell) || DATE.test(cell);
  const periods = row.cells.filter((cell, at) => isPeriod(cell) && !isPeriod(below?.cells[at]));
  const others = row.cells.filter((cell) => !periods.includes(cell));
  return isWords({
    ...row,
    cells: periods.length > 1 ? others : row.cells.filter((cell) => !YEAR.test(cell) || !periods.includes(cell)),
  });
}

/**
 * The last of several rows of words that fit the table, if those above it are a notice. Otherwise the first is the
 * header, and the others are entries with words, such as "absent", in place of their numbers.
 */
function belowNotice(fitting: readonly Row[], above: readonly Row[], data: Row | undefined): Row | undefined {
  const [first, last] = [fitting[0], fitting.at(-1)];
  if (!first || !last || !data || last !== above.at(-1) || new Set(last.cells).size < last.cells.length)
    return undefined;
  const lines = above.filter(({ number }) => number >= first.number && number < last.number);
  const numberAt = data.cells.findIndex((cell) => readNumber(cell));
  const neverRepeats =
    fitting.length > 2 && new Set(fitting.map(({ cells }) => cells[numberAt])).size === fitting.length;
  const isRagged = lines.some(({ cells }) => cells.length > last.cells.length || isProse(cells));
  const headsDates = data.cells.some((cell, at) => DATE.test(cell) && !UNIT.test(last.cells[at] ?? ""));
  return neverRepeats || isRagged || headsDates ? last : undefined;
}

/** Titles are narrower than the table, or stand apart from it. */
function guessHeader(rows: readonly Row[]): { row: number; found: boolean } {
  const wide = rows.filter((row) => filled(row) > 1);
  const body = wide.length > 1 || wide[0] === rows.at(-1) ? wide : rows;
  // A notice may have more lines than the table has rows.
  const start = body.findIndex((row) => !isWords(row));
  const shaped = start > 0 && start < body.length - 1 ? body.slice(start - 1) : body;
  const width = commonest(shaped.map(filled)).value;
  const isData = (row: Row, at: number): boolean =>
    filled(row) >= width && !couldBeHeader(row, body[at + 1]) && !(isWords(row) && isProse(row.cells));
  const firstData = body.findIndex(isData);
  const above = firstData < 0 ? body : body.slice(0, firstData);
  const candidates = above.filter((row, at) => couldBeHeader(row, body[at + 1]) && row.cells.length * 2 > width);
  const span = commonest(shaped.map((row) => row.cells.length)).value;
  const widest = Math.min(Math.max(...candidates.map(filled)), span);
  // A title with commas in it can be wider than the table, so a row that fits exactly is preferred.
  const fitting = candidates.filter((row) => filled(row) === span && !row.cells.some((cell) => MISSING.test(cell)));
  const full = firstData >= 0 && fitting.length > 0 ? fitting : candidates.filter((row) => filled(row) >= widest);
  const joined = full.find((row) => rows.some(({ number }) => number === row.number + 1));
  // With no numbers below, or in a file with a blank line after every row, the first is the best guess.
  const header = (firstData < 0 ? undefined : (belowNotice(fitting, above, body[firstData]) ?? joined)) ?? full[0];
  if (header) return { row: header.number, found: true };
  // Facts such as "Exported,2024-01-31" may stand above a header, as wide as it is.
  const later = body.slice(0, 10).find((row, at) => {
    const next = body[at + 1];
    const apart = row.number > (body[at - 1]?.number ?? 0) + 1 || /[:：]$/.test(body[at - 1]?.cells[0] ?? "");
    return apart && next && filled(row) >= width && isWords(row) && !isWords(next);
  });
  return later ? { row: later.number, found: true } : { row: (body[0]?.number ?? 1) - 1, found: false };
}

/** Finds the header among a table's first rows, unless `given` names its row (0 for none). */
export function findHeader(rows: readonly Row[], given: number | undefined): Header {
  if (rows.length === 0) throw new ToolError("The file is empty.");
  const { row, found } = given === undefined ? guessHeader(rows) : { row: given, found: given > 0 };
  const cells = found ? rows.find(({ number }) => number === row)?.cells : [];
  if (!cells) throw new ToolError(`Row ${row} is empty or too far down to be the header.`);
  const below = rows.filter(({ number }) => number > row).map((each) => each.cells.length);
  const width = found ? cells.length : Math.max(...below);
  if (width > MAX_COLUMNS) throw new ToolError(`The table has ${width} columns; the limit is ${MAX_COLUMNS}.`);

  const notes: string[] = [];
  if (given === undefined && !found) {
    notes.push(`Found no header, so row ${row + 1} is read as data. If there is one, pass "header_row".`);
  }
  const titles = rows.filter(({ number }) => number < row || (!found && number === row));
  if (given === undefined && titles.length > 0) {
    const first = JSON.stringify(titles[0]?.cells.join(" ").slice(0, 40).toWellFormed());
    const skipped = `Skipped ${counted(titles.length, "row")} above row ${found ? row : row + 1} as a title`;
    notes.push(`${skipped}, from ${first}. If that is wrong, pass "header_row".`);
  }
  const names = new Set<string>();
  for (let at = 0; at < width; at++) {
    const written = cells[at]?.replace(/\s+/g, " ") || `column ${at + 1}`;
    const name = names.has(written) ? `${written} (column ${at + 1})` : written;
    if (name !== written) notes.push(`"${written}" heads more than one column; the later is called "${name}".`);
    names.add(name);
  }
  const [next, ...later] = rows.filter(({ number }) => number > row);
  if (!found || !next || !isWords(next) || later.filter(isWords).length * 2 >= later.length)
    return { names: [...names], cells, row, notes };
  const isUnits = next.cells.every(
    (cell, at) => UNIT.test(cell) || (at > 0 && !next.cells[0] && /^\p{L}{1,3}$/u.test(cell)),
  );
  if (isUnits) notes.push(`Skipped the units in row ${next.number}: ${next.cells.filter(Boolean).join(", ")}.`);
  else if (given === undefined && filled(next) === width && !next.cells.some((cell) => MISSING.test(cell))) {
    notes.push(`Row ${next.number} has no numbers but was read as data. If it is the header, pass "header_row".`);
  }
  return { names: [...names], cells, row: isUnits ? next.number : row, notes };
}

export function folded(text: string): string {
  return text.normalize("NFKC").trim().toLowerCase();
}

export function columnIndex({ names }: Header, name: string): number {
  const index = names.includes(name) ? names.indexOf(name) : names.map(folded).indexOf(folded(name));
  if (index >= 0) return index;
  const nearest = names.toSorted((a, b) => distance(a, name) - distance(b, name)).slice(0, 30);
  throw new ToolError(`There is no column "${name}". The columns are: ${nearest.join(", ")}.`);
}
