import type { Ambiguity, Choice } from "./ambiguity.ts";
import { readMoment } from "./date-time.ts";
import { type Entry, isUncalculated } from "./entries.ts";
import { cited, countRow, type Occurrence, type OddRows } from "./occurrence.ts";
import { OpeningTotals } from "./opening-totals.ts";
import { type Agreement, LONGEST_SECTION, Sums } from "./sums.ts";

const TOTAL =
  /^(?:(?:grand |sub-? ?)totals?|totals|summe|gesamt(?:summe)?|итого|[合总總小共累]\s*[计計]|总和|汇总|平均值)\s*[:：]?$/i;
/** Labels that prove nothing alone: Total is also a brand, and Average a grade. */
const TOTAL_OR_NAME = /^(?:totaa?le?|sum|average|mean|平均)\s*[:：]?$/i;
const AVERAGE = /^(average|mean|平均)/i;
/** Could as well be an item's name: "Total Q1", "North Total". */
const TOTAL_IN_PHRASE = /\b(?:sub)?totals?\b|[合总總小][计計]|汇总/i;
/** Never enough alone, but with a figure that adds up, these make a total the likelier reading. */
const HINTS_AT_TOTAL = /\b(due|payable|balance|net|gross|all|overall|sum)\b|[总總共]|[应实][付收缴发]|全[部年]/i;
/** How far from the table's end a total may stand, above a footer. */
const FOOTER_ROWS = 5;

/** A row whose label or figures suggest a total, though it may be an entry. */
interface Suspect {
  readonly occurrence: Occurrence;
  /** Among the rows that have amounts. */
  readonly place: number;
  /** Undefined if only its label suggests it. */
  readonly agreement?: Agreement;
  readonly isNamed: boolean;
  readonly isDated: boolean;
  /** By its words or its gaps. */
  readonly standsOut: boolean;
}

/** Tells a table's own totals from its entries: for certain where label and arithmetic agree, and otherwise as an ambiguity. */
export class Totals {
  readonly #indexes: readonly number[];
  readonly #odd: OddRows;
  readonly #certain = new Set<number>();
  readonly #opening: OpeningTotals;
  /** Rows that add up those above them, and rows with only a label. */
  #closing: Suspect[] = [];
  readonly #labelled: Suspect[] = [];
  /** Sums from the top and from the last total, first taking suspects as entries and then as totals. */
  readonly #all: Sums;
  #allSinceTotal: Sums;
  #plain: Sums;
  #plainSinceTotal: Sums;
  /** Columns with a cell that holds no number, where a total need not add up. */
  readonly #incomplete = new Set<number>();
  #places = 0;
  #usualCells = 0;

  /** `indexes` are the columns that may hold amounts. */
  constructor(indexes: readonly number[], odd: OddRows) {
    this.#indexes = indexes;
    this.#odd = odd;
    this.#opening = new OpeningTotals(indexes);
    this.#all = new Sums(indexes);
    this.#allSinceTotal = new Sums(indexes);
    this.#plain = new Sums(indexes);
    this.#plainSinceTotal = new Sums(indexes);
  }

  add(given: Entry): void {
    // A formula with no value is neither a label nor a figure.
    const entry = given.cells.some(isUncalculated)
      ? { ...given, cells: given.cells.map((cell) => (isUncalculated(cell) ? "" : cell)) }
      : given;
    const label = labelOf(entry);
    for (const index of this.#indexes) if (!entry.numbers[index]) this.#incomplete.add(index);
    if (!this.#indexes.some((index) => entry.numbers[index])) {
      if (isNamed(label) && filledCells(entry) === 1) this.#leaveOut(entry, "");
      return;
    }
    const place = ++this.#places;
    const isLabelled = isNamed(label) || TOTAL_IN_PHRASE.test(label);
    const agreement = this.#agreementWith(entry, isLabelled || place === 2 ? 1 : 2);
    if (this.#isCertain(entry, agreement)) {
      this.#leaveOut(entry, agreement?.exact || AVERAGE.test(label) ? "" : " that is not the sum of the rows above it");
      return;
    }
    const isSuspect = agreement !== undefined && this.#isPlausible(entry, agreement);
    if (isSuspect) this.#closing.push(this.#suspect(entry, place, agreement));
    else if (isLabelled || this.#mayCoverMissing(entry)) this.#labelled.push(this.#suspect(entry, place));
    // A figure often repeats or nearly fits by chance, so that alone does not end a section.
    const endsSection = isSuspect && agreement.addends > 1 && (agreement.exact || agreement.telling);
    this.#opening.add(entry, endsSection);
    this.#all.add(entry);
    this.#allSinceTotal.add(entry);
    if (endsSection) {
      this.#plainSinceTotal = new Sums(this.#indexes);
      return;
    }
    this.#plain.add(entry);
    this.#plainSinceTotal.add(entry);
    this.#usualCells = filledCells(entry);
  }

  /** Call it once, after the last row. */
  ambiguity(): Ambiguity {
    const found = [...this.#labelled, ...this.#closingSuspects(), ...this.#openingSuspects()];
    const suspects = [...new Map(found.map((each) => [each.occurrence.row, each])).values()]
      .filter(({ occurrence }) => !this.#certain.has(occurrence.row))
      .sort((a, b) => a.occurrence.row - b.occurrence.row);
    // Several rows seldom add up by chance.
    const adding = new Set(suspects.filter(({ agreement }) => agreement?.exact && agreement.addends > 1));
    const likely = suspects.filter((each) => this.#isLikely(each) || (adding.size > 1 && adding.has(each)));
    const others = [suspects, []].filter((some) => some.length !== likely.length);
    return [likely, ...others].map((some) => this.#leaving(some));
  }

  #leaving(suspects: readonly Suspect[]): Choice {
    const [first] = suspects;
    const verb = suspects.length > 1 ? "are totals" : "is a total";
    const rows = first && cited({ ...first.occurrence, times: suspects.length });
    return {
      condition: rows ? `${rows}, ${verb} of other rows` : "every row is an entry",
      apply: ({ totals }) => totals.push(this.#certain, new Set(suspects.map(({ occurrence }) => occurrence.row))),
    };
  }

  #agreementWith(entry: Entry, fewestAddends: number): Agreement | undefined {
    const fits = [this.#plain, this.#plainSinceTotal, this.#all, this.#allSinceTotal].map((sums) => {
      const fit = sums.agreementWith(entry);
      return fit && fit.addends >= fewestAddends ? fit : undefined;
    });
    const best = fits.find((fit) => fit?.exact) ?? fits.find(Boolean);
    // If it adds up the suspects too, then they were entries.
    if (best && fits.indexOf(best) >= 2) {
      this.#closing = [];
      this.#plain = this.#all.copy();
    }
    return best;
  }

  /** The further from the end, the more it takes to tell a total from chance. */
  #closingSuspects(): Suspect[] {
    const last = this.#places;
    const endsOnTotal = this.#closing.some(({ place, agreement }) => place === last && agreement?.exact);
    return this.#closing.filter(({ place, agreement, standsOut }) => {
      const { addends, exact, throughout, telling } = agreement as Agreement;
      if (addends < 2) return place === last && (standsOut || telling);
      if (place === last) return true;
      if (place >= last - FOOTER_ROWS) return standsOut || telling || (exact && endsOnTotal);
      return exact && throughout && (standsOut || endsOnTotal || (telling && addends <= LONGEST_SECTION));
    });
  }

  #openingSuspects(): Suspect[] {
    return this.#opening
      .found((entry) => this.#standsOut(entry))
      .flatMap(({ entry, agreement }) => {
        if (!isNamed(labelOf(entry))) return [this.#suspect(entry, 1, agreement)];
        this.#leaveOut(entry, "");
        return [];
      });
  }

  #suspect(entry: Entry, place: number, agreement?: Agreement): Suspect {
    return {
      // A copy, since a slice would keep its whole piece of the file in memory.
      occurrence: structuredClone(countRow(undefined, entry)),
      place,
      agreement,
      isNamed: isNamed(labelOf(entry)),
      isDated: entry.cells.some((cell, at) => !entry.numbers[at] && readMoment(cell, "dmy")),
      standsOut: this.#standsOut(entry),
    };
  }

  #isCertain(entry: Entry, agreement: Agreement | undefined): boolean {
    const label = labelOf(entry);
    if (!agreement && !isNamed(label)) return false;
    const words = entry.cells.filter((cell, at) => cell.length > 1 && !entry.numbers[at]);
    const hasGaps = filledCells(entry) < this.#usualCells;
    const isBare = hasGaps || words.length === 1;
    if (!agreement) {
      if (TOTAL.test(label)) return isBare;
      return (hasGaps && words.length === 1) || (AVERAGE.test(label) && this.#all.hasMeansIn(entry));
    }
    if (isNamed(label)) return isBare || agreement.addends > 1;
    if (TOTAL_IN_PHRASE.test(label)) return isBare;
    return !label && !entry.cells[0] && hasGaps && agreement.exact && agreement.addends > 1;
  }

  #mayCoverMissing(entry: Entry): boolean {
    return this.#all.isExceededBy(entry, this.#incomplete) && this.#standsOut(entry);
  }

  /** One column in several agrees by chance too often, unless its figure is long. */
  #isPlausible(entry: Entry, { throughout, telling }: Agreement): boolean {
    return throughout || telling || this.#standsOut(entry);
  }

  #isLikely({ agreement, place, isNamed, isDated, standsOut }: Suspect): boolean {
    if (!agreement) return isNamed && (place === 1 || place === this.#places);
    return standsOut || (agreement.telling && agreement.addends > 1 && !isDated);
  }

  #standsOut(entry: Entry): boolean {
    const isWorded = entry.cells.some((cell) => TOTAL_IN_PHRASE.test(cell) || HINTS_AT_TOTAL.test(cell));
    return isWorded || filledCells(entry) < this.#usualCells;
  }

  #leaveOut(entry: Entry, remark: string): void {
    this.#certain.add(entry.number);
    this.#odd.add(`Left out a totals row${remark}`, entry);
    this.#allSinceTotal = new Sums(this.#indexes);
    this.#plainSinceTotal = new Sums(this.#indexes);
  }
}

function isNamed(label: string): boolean {
  return TOTAL.test(label) || TOTAL_OR_NAME.test(label);
}

function labelOf({ cells, numbers }: Entry): string {
  return cells.find((cell, at) => cell && !numbers[at]) ?? "";
}

function filledCells({ cells }: Entry): number {
  return cells.reduce((count, cell) => count + Number(cell !== "" && !"-–—".includes(cell)), 0);
}
