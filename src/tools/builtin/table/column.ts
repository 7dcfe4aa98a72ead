import { isCurrency } from "../currency.ts";
import { approximate, type DecimalMark, type NumberCell } from "./amount.ts";
import { readMoment } from "./date-time.ts";
import { countOccurrence, type Occurrence } from "./occurrence.ts";

/** "amounts or dates" are numbers that look like a spreadsheet's dates, under a heading that says nothing. */
export type Kind = "text" | "amounts" | "codes" | "dates" | "amounts or dates";

const MONEY =
  /\b(amount|amt|price|cost|total|sum|balance|revenue|sales|salary|pay|paid|fee|income|spend|budget|profit|tax)s?\b|额|价|费|款|工资|薪|收入|支出|成本|利润/;
const COUNT = /\b(qty|quantity|count|units|weight|volume|hours|days)\b|\b(per|of)\b|数量|次数|件数|人数|重量|天数/;
const CODE =
  /\b(u?id|no|nr|code|zip|postcode|phone|tel|sku|isbn|ean|upc|barcode|year|\w+ (number|num))$|#$|(号|号码|[代编条]码|邮编|电话|手机|身份证|年份|年度)$/;
const VERSION = /\b(version|ver|release)$|版本号?$/;
const DATE =
  /\b(date|day|month|time|datetime|timestamp|when|created|updated|due|deadline|dob|birthday|at|on)\b|日期|时间|月份|日$/;
const MEASURE =
  /^(m?g|kg|t|lbs?|oz|m?l|[kcm]?m|mi|ft|pcs|h|min|k?wh|[kmgt]b|[千毫]?克|公?斤|吨|毫?升|[千厘毫]?米|公里|[个件箱])$/i;
const MAX_LABELS = 200;
/** As day counts: 1954 to 2064, and 2009 to 2036. */
const SERIALS = { possible: [20_000, 60_000], likely: [40_000, 50_000] } as const;

/** What is known of a column from all its cells, whatever the filter. */
export class Column {
  readonly index: number;
  readonly name: string;
  numbers = 0;
  words = 0;
  /** Numbers with no currency or percent sign. */
  unsigned = 0;
  readonly marks: Partial<Record<DecimalMark | "either", Occurrence>> = {};
  /** The currencies and percent signs of its numbers. */
  readonly units = new Set<string>();
  /** Its first different words. */
  readonly labels = new Set<string>();
  readonly #heading: string;
  readonly #digits = { cells: 0, shortest: Infinity, longest: 0, padded: false, round: true };
  #range = { min: Infinity, max: -Infinity };
  #allDates = true;

  constructor(name: string, index: number) {
    this.index = index;
    this.name = name;
    const spaced = name.normalize("NFKC").replace(/([a-z])([A-Z])/g, "$1 $2");
    this.#heading = spaced.replace(/[_.-]/g, " ").replaceAll("/", " per ").trim().toLowerCase();
  }

  add(row: number, cell: string, number: NumberCell | undefined): void {
    if (!number) {
      if (cell) this.words++;
      // A copy, since a slice would keep its whole piece of the file in memory.
      if (cell && this.labels.size <= MAX_LABELS && !this.labels.has(cell)) this.labels.add(structuredClone(cell));
      return;
    }
    this.numbers++;
    if (number.mark) this.marks[number.mark] = countOccurrence(this.marks[number.mark], row, cell);
    if (number.unit) this.units.add(number.unit);
    else if (number.units !== 0n) this.unsigned++;
    const value = approximate(number);
    if (value < this.#range.min) this.#range.min = value;
    if (value > this.#range.max) this.#range.max = value;
    this.#allDates &&= cell.length >= 6 && readMoment(cell, "dmy", true) !== undefined;
    // A spreadsheet keeps a code as '007 or ="007", and damages a long one into 1.23457E+17.
    const written = /^(?:'|=")?(\d+)"?$/.exec(cell)?.[1] ?? (/E\+1\d$/.test(cell) ? `${number.units + 1n}` : "");
    if (!written) return;
    const digits = this.#digits;
    digits.cells++;
    digits.shortest = Math.min(digits.shortest, written.length);
    digits.longest = Math.max(digits.longest, written.length);
    digits.padded ||= /^0\d/.test(written);
    digits.round &&= written.endsWith("0");
  }

  get kind(): Kind {
    if (this.isVersion && this.numbers > 0) return "codes";
    if (this.numbers === 0 || this.numbers < this.words) return "text";
    const { cells, shortest, longest, padded, round } = this.#digits;
    const allDigits = cells === this.numbers;
    if (this.units.size > 0) return "amounts";
    if (allDigits && CODE.test(this.#heading) && !/\b(per|of|total|this|last|next)\b/.test(this.#heading))
      return "codes";
    const isUnixTime = allDigits && shortest === longest && (shortest === 10 || shortest === 13);
    const namesDates = /\bdate$|日期$/.test(this.#heading) || (DATE.test(this.#heading) && !this.isQuantity);
    if (namesDates && (this.holdsSerials || this.#allDates || isUnixTime)) return "dates";
    if (this.isQuantity) return "amounts";
    if (allDigits && (padded || (!round && (shortest >= 15 || (shortest >= 11 && shortest === longest)))))
      return "codes";
    const { min, max } = this.#range;
    const recent = this.#within(SERIALS.likely) && max - min <= 366;
    return allDigits && !round && this.numbers > 1 && (recent || this.#allDates) ? "amounts or dates" : "amounts";
  }

  get holdsSerials(): boolean {
    return this.#within(SERIALS.possible);
  }

  /** Its heading says that it counts or measures something. */
  get isQuantity(): boolean {
    return this.isMoney || COUNT.test(this.#heading);
  }

  get isMoney(): boolean {
    return MONEY.test(this.#heading);
  }

  get isCount(): boolean {
    return !this.isMoney && COUNT.test(this.#heading);
  }

  get isVersion(): boolean {
    return VERSION.test(this.#heading);
  }

  /** What its cells name, if they give the unit of other columns. */
  get unitKind(): "currency" | "measure" | undefined {
    if (this.words <= this.numbers || this.labels.size > MAX_LABELS) return undefined;
    const mostly = (test: (label: string) => boolean): boolean =>
      [...this.labels].filter((label) => test(label.normalize("NFKC"))).length * 2 > this.labels.size;
    if (/\b(currency|ccy|curr?)\b|币种|币别|货币/.test(this.#heading) || mostly(isCurrency)) return "currency";
    return /\b(units?|uom)\b|单位/.test(this.#heading) && mostly((label) => MEASURE.test(label))
      ? "measure"
      : undefined;
  }

  #within([from, to]: readonly [number, number]): boolean {
    return this.#range.min >= from && this.#range.max <= to;
  }
}
