import type { Choice, Doubt } from "./doubt.ts";
import type { Entry } from "./entries.ts";
import { readMoment } from "./moment.ts";
import { cited, type OddRows, type Sighting, sightedRow } from "./sighting.ts";
import { type Agreement, Sums } from "./sums.ts";

const TOTAL =
  /^(?:(?:grand |sub-? ?)?totals?|sum|summe|gesamt(?:summe)?|totaa?le?|итого|average|mean|[合总總小共累]\s*[计計]|总和|汇总|平均值?)\s*[:：]?$/i;
const AVERAGE = /^(average|mean|平均)/i;
/** Could as well be an item's name: "Total Q1", "North Total". */
const TOTAL_IN_PHRASE = /\b(?:sub)?totals?\b|[合总總小][计計]|汇总/i;
/** Never enough alone, but with a figure that adds up, these make a total the likelier reading. */
const HINTS_AT_TOTAL = /\b(due|payable|balance|net|gross|all|overall|sum)\b|[总總共]|[应实][付收缴发]|全[部年]/i;
/** How far from the table's end a total may stand, above a footer. */
const FOOTER_ROWS = 5;
/** In a longer run of rows with both signs, some row equals the running sum by chance. */
const LONGEST_SECTION = 50;
const MAX_SUSPECTS = 10_000;

/** A row whose label or figures suggest a total, though it may be an entry. */
interface Suspect {
  readonly entry: Entry;
  /** Among the rows that have amounts. */
  readonly place: number;
  /** Undefined if only its label suggests it. */
  readonly agreement?: Agreement;
  /** How many rows it adds up. */
  readonly span: number;
}

/** Tells a table's own totals from its entries: for certain where label and arithmetic agree, and otherwise as a doubt. */
export class Totals {
  readonly #indexes: readonly number[];
  readonly #odd: OddRows;
  readonly #certain = new Set<number>();
  /** Rows that add up those above them, rows that add up those below them, and rows with only a label. */
  #closing: Suspect[] = [];
  readonly #opening: Suspect[] = [];
  readonly #labelled: Suspect[] = [];
  /** Rows that repeat a first row which adds up the rows between them. */
  readonly #echoes: Suspect[] = [];
  /** Of all entries; of those that are not suspects; and of those since the last total or suspect. */
  readonly #all: Sums;
  #plain: Sums;
  #section: Sums;
  /** The first row, and the latest that may head a section, each with the rows below it. */
  #first: { readonly entry: Entry; readonly below: Sums } | undefined;
  #head: { readonly entry: Entry; readonly below: Sums; readonly place: number } | undefined;
  #places = 0;
  #usualCells = 0;

  /** `indexes` are the columns that may hold amounts. */
  constructor(indexes: readonly number[], odd: OddRows) {
    this.#indexes = indexes;
    this.#odd = odd;
    this.#all = new Sums(indexes);
    this.#plain = new Sums(indexes);
    this.#section = new Sums(indexes);
  }

  add(entry: Entry): void {
    const label = labelOf(entry);
    if (!this.#indexes.some((index) => entry.numbers[index])) {
      if (TOTAL.test(label) && filledCells(entry) === 1) this.#leaveOut(entry, "");
      return;
    }
    const place = ++this.#places;
    const isLabelled = TOTAL.test(label) || TOTAL_IN_PHRASE.test(label);
    const [ofAll, ofPlain] = [this.#all.agreementWith(entry), this.#plain.agreementWith(entry)];
    const ofSection = this.#section.rows < this.#plain.rows ? this.#section.agreementWith(entry) : undefined;
    const fits = [ofPlain, ofSection, ofAll].filter((fit) => fit && (isLabelled || fit.addends > 1 || place === 2));
    const agreement = fits.find((fit) => fit?.exact) ?? fits[0];
    // If it adds up every row, then those that looked like totals were entries.
    if (agreement && agreement === ofAll) {
      this.#closing = [];
      this.#plain = this.#all.copy();
    }
    if (this.#isCertain(entry, agreement)) {
      this.#leaveOut(entry, agreement?.exact || AVERAGE.test(label) ? "" : " that is not the sum of the rows above it");
      return;
    }
    const span = agreement === ofSection ? this.#section.rows : this.#plain.rows;
    const isSuspect = agreement && this.#closing.length < MAX_SUSPECTS && this.#isPlausible(entry, agreement);
    this.#all.add(entry);
    this.#followHeads(entry, place, isSuspect === true && agreement.addends > 1);
    if (isSuspect) this.#closing.push({ entry, place, agreement, span });
    else if (isLabelled && this.#labelled.length < MAX_SUSPECTS) this.#labelled.push({ entry, place, span });
    // A figure that only repeats or nearly fits is too common a chance to end a section.
    if (isSuspect && agreement.addends > 1 && (agreement.exact || agreement.telling)) {
      this.#section = new Sums(this.#indexes);
      return;
    }
    this.#plain.add(entry);
    this.#section.add(entry);
    this.#usualCells = filledCells(entry);
  }

  /** Call it once, after the last row. */
  doubt(): Doubt {
    const suspects = this.#suspects();
    const leaving = (some: readonly Suspect[]): Choice => {
      const rows = some.reduce<Sighting | undefined>((earlier, { entry }) => sightedRow(earlier, entry), undefined);
      const verb = some.length > 1 ? "are totals" : "is a total";
      return {
        condition: rows ? `${cited(rows)}, ${verb} of other rows` : "every row is an entry",
        apply: ({ totals }) => totals.push(this.#certain, new Set(some.map(({ entry }) => entry.number))),
      };
    };
    // Chance seldom makes several rows add up.
    const adding = new Set(suspects.filter(({ agreement }) => agreement?.exact && agreement.addends > 1));
    const likely = suspects.filter((each) => this.#isLikely(each) || (adding.size > 1 && adding.has(each)));
    const others = [suspects, []].filter((some) => some.length !== likely.length);
    return [likely, ...others].map(leaving);
  }

  #suspects(): Suspect[] {
    const last = this.#places;
    const endsOnTotal = this.#closing.some(({ place, agreement }) => place === last && agreement?.exact);
    const closing = this.#closing.filter(({ entry, place, agreement, span }) => {
      const { addends, exact, throughout, telling } = agreement as Agreement;
      const standsOut = this.#standsOut(entry);
      if (addends < 2) return place === last && (standsOut || telling);
      if (place === last) return true;
      if (place >= last - FOOTER_ROWS) return standsOut || (exact && (telling || endsOnTotal));
      return exact && throughout && (standsOut || endsOnTotal || (telling && span <= LONGEST_SECTION));
    });
    const opening = this.#openingSuspects().filter(({ entry }) => {
      if (!TOTAL.test(labelOf(entry))) return true;
      this.#leaveOut(entry, "");
      return false;
    });
    const byRow = new Map([...this.#labelled, ...closing, ...opening].map((each) => [each.entry.number, each]));
    return [...byRow.values()]
      .filter(({ entry }) => !this.#certain.has(entry.number))
      .sort((a, b) => a.place - b.place);
  }

  /** The first row if it adds up all the others, or else rows that head sections which cover the whole table. */
  #openingSuspects(): Suspect[] {
    if (!this.#first) return [];
    const { entry, below } = this.#first;
    const agreement = below.agreementWith(entry);
    if (agreement && agreement.addends > 1 && this.#isPlausible(entry, agreement)) {
      return [{ entry, place: 1, agreement, span: below.rows }, ...this.#echoes];
    }
    const [{ agreement: own } = {}] = this.#opening;
    return !this.#head || own?.telling || HINTS_AT_TOTAL.test(labelOf(entry)) ? this.#opening : [];
  }

  #followHeads(entry: Entry, place: number, isTotal: boolean): void {
    const below = this.#first?.below.agreementWith(entry);
    if (below && isTotal) return;
    // A bill may state its total both above and below its items.
    if (below && below.addends > 1 && this.#first?.below.agreementWith(this.#first.entry)?.exact) {
      if (this.#echoes.length < MAX_SUSPECTS) this.#echoes.push({ entry, place, agreement: below, span: place - 2 });
      return;
    }
    this.#first?.below.add(entry);
    this.#first ??= { entry, below: new Sums(this.#indexes) };
    const head = this.#head;
    if (!head) this.#head = { entry, place, below: new Sums(this.#indexes) };
    if (!head || head.below.rows > LONGEST_SECTION || this.#opening.length >= MAX_SUSPECTS) return;
    head.below.add(entry);
    const agreement = head.below.agreementWith(head.entry);
    if (!agreement?.exact || !agreement.throughout || agreement.addends < 2) return;
    this.#opening.push({ entry: head.entry, place: head.place, agreement, span: head.below.rows });
    this.#head = undefined;
  }

  #isCertain(entry: Entry, agreement: Agreement | undefined): boolean {
    const words = entry.cells.filter((cell, at) => cell && !entry.numbers[at]);
    const [label = ""] = words;
    const hasGaps = filledCells(entry) < this.#usualCells;
    if (TOTAL.test(label)) {
      if (agreement) return agreement.addends > 1 || hasGaps || words.length === 1;
      if (AVERAGE.test(label) && this.#all.hasMeansIn(entry)) return true;
      // Total is also a brand, and Average a grade, but then the row is filled in like the others.
      return hasGaps && words.every((word) => word === label || word.length === 1);
    }
    if (!agreement) return false;
    if (TOTAL_IN_PHRASE.test(label)) return hasGaps || words.length === 1;
    return words.length === 0 && !entry.cells[0] && hasGaps && agreement.exact && agreement.addends > 1;
  }

  /** One column in several agrees by chance too often, unless its figure is long. */
  #isPlausible(entry: Entry, { throughout, telling }: Agreement): boolean {
    return throughout || telling || this.#standsOut(entry);
  }

  #isLikely({ entry, agreement, place }: Suspect): boolean {
    if (!agreement) return TOTAL.test(labelOf(entry)) && (place === 1 || place === this.#places);
    if (this.#standsOut(entry)) return true;
    const isDated = entry.cells.some((cell, at) => !entry.numbers[at] && readMoment(cell, "dmy"));
    return agreement.telling && agreement.addends > 1 && !isDated;
  }

  #standsOut(entry: Entry): boolean {
    const isWorded = entry.cells.some((cell) => TOTAL_IN_PHRASE.test(cell) || HINTS_AT_TOTAL.test(cell));
    return isWorded || filledCells(entry) < this.#usualCells;
  }

  #leaveOut(entry: Entry, remark: string): void {
    this.#certain.add(entry.number);
    this.#odd.add(`Left out a totals row${remark}`, entry);
    this.#section = new Sums(this.#indexes);
  }
}

function labelOf({ cells, numbers }: Entry): string {
  return cells.find((cell, at) => cell && !numbers[at]) ?? "";
}

function filledCells({ cells }: Entry): number {
  return cells.reduce((count, cell) => count + Number(cell !== "" && !"-–—".includes(cell)), 0);
}
