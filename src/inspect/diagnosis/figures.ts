import { isJsonObject, type Json } from "../../core/index.ts";

export const DIGIT = /[\d０-９]/;
const NUMBER = /\d+(?:(?:[.,]|[ \u00a0\u202f'](?=\d{3}(?!\d)))\d+){0,12}(?:e[+-]?\d{1,3}(?!\w))?/g;
const CODE_BLOCK = /^ {0,3}```[\s\S]*?(?:^ {0,3}```|$(?![\s\S]))/gm;
/** "1.", "2)", "3、", "(4)" and "## 5.1" at the start of a line; "step 6", "第7" and "[8]" anywhere. */
const NUMBERING =
  /^[ \t>#*-]{0,12}(?:[(（]\d{1,3}[)）]|\d{1,3}(?:[)）、]|\.(?!\d)))|^#{1,6} \d{1,2}(?:\.\d{1,2})+|\b(?:step|option|item) \d{1,3}\b|第 ?\d{1,3}|\[\^?\d{1,3}\]/gim;
const MAGNITUDE = /^ ?(万亿|千万|百万|[千万萬亿億]|(?:thousand|million|billion|trillion|bn|[kKMB])\b)/;
const MAGNITUDES: Readonly<Record<string, number>> = {
  ...{ 千: 1e3, k: 1e3, K: 1e3, thousand: 1e3, 万: 1e4, 萬: 1e4, 百万: 1e6, M: 1e6, million: 1e6, 千万: 1e7 },
  ...{ 亿: 1e8, 億: 1e8, B: 1e9, bn: 1e9, billion: 1e9, 万亿: 1e12, trillion: 1e12 },
};
const PERCENT = /^ ?(?:%|per ?cent)/i;
const UNIT_AFTER = /^ ?(?:[%°℃℉元块度€]|美元|per ?cent|degrees?|dollars?|euros?|yuan)/i;
const UNIT_BEFORE = /[$¥￥€£] ?$/;
const ROUGH_BEFORE =
  /(?:about|around|roughly|approx\w*\.?|nearly|almost|over|under|more than|[~≈约近]|大概|超过) ?[$¥￥€£]?$/i;
const ROUGH_AFTER = /^(?:[多余+]|\D{0,3}左右)/;
const MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
const DATE_BEFORE = new RegExp(`(?:\\b${MONTH}\\.? |\\d{4}[-/](?:\\d\\d?[-/])?)$`, "i");
const DATE_AFTER = new RegExp(`^(?: ?[年月日号]|(?:st|nd|rd|th)\\b| ${MONTH}\\b|-\\d\\d-\\d\\d)`, "i");
const AFTERNOON = /^(?::\d\d)? ?p\.?m\b/i;
/** Below this, a whole number with no unit is nearly always the writer's own count of things. */
const SMALLEST_TELLING = 10;
/** A double holds no more digits than this, and a longer number is an id in any case. */
const MOST_DIGITS = 15;
const CONTEXT_CHARS = 20;
const NEARBY_DAYS = 7;
const DAY_MS = 86_400_000;

interface Reading {
  readonly value: number;
  /** The place of its last digit: 0.01 for 1.25. */
  readonly precision: number;
}

/**
 * The figures of an answer, as it writes them, that none of the sources holds or rounds to. `asked` has the arguments of
 * calls that worked: their results are about the dates in those, and need not repeat them.
 */
export function ungroundedFigures(answer: Json, known: KnownNumbers, today = "", asked: Json = []): string[] {
  const dates = datesNear(today);
  for (const [date] of JSON.stringify(asked).matchAll(/\d{4}-\d\d-\d\d/g))
    for (const part of date.split("-")) dates.add(Number(part));
  const found = new Set<string>();
  for (const leaf of textsOf(answer, false)) {
    const text = narrowed(leaf).replace(CODE_BLOCK, "").replace(NUMBERING, " ");
    for (const { 0: written, index } of text.matchAll(NUMBER)) {
      const before = text.slice(Math.max(0, index - CONTEXT_CHARS), index);
      const after = text.slice(index + written.length, index + written.length + CONTEXT_CHARS);
      const isDate = DATE_BEFORE.test(before) || DATE_AFTER.test(after);
      if ((isDate && dates.has(Number(written))) || isGrounded(written, before, after, known)) continue;
      found.add(written + ((MAGNITUDE.exec(after) ?? PERCENT.exec(after))?.[0] ?? ""));
    }
  }
  return [...found];
}

function isGrounded(written: string, before: string, after: string, known: KnownNumbers): boolean {
  if (known.hasDigits(written)) return true;
  const magnitude = magnitudeOf(after);
  const hasUnit = magnitude > 1 || UNIT_AFTER.test(after) || UNIT_BEFORE.test(before);
  const isRough = ROUGH_BEFORE.test(before) || ROUGH_AFTER.test(after);
  const holds = ({ value, precision }: Reading): boolean => {
    if (precision === 1 && value < SMALLEST_TELLING && !hasUnit) return true;
    const slack = (isRough && precision === 1 ? 10 ** trailingZeros(value) : precision) / 2;
    const scales = [1, magnitude, ...(PERCENT.test(after) ? [0.01] : [])];
    if (AFTERNOON.test(after) && known.has(value + 12, 0)) return true;
    return scales.some((scale) => known.has(value * scale, slack * scale));
  };
  if (readingsOf(written).some(holds)) return true;
  // "100,200" may be a list of two, though "1,200" hardly is, and "1.2.3" is a version.
  const parts = /^\d[^.\d]\d{3}/.test(written) ? [] : partsOf(written);
  return parts.length > 1 && parts.every((part) => readingsOf(part).some(({ value }) => known.has(value, 0)));
}

/** The numbers that some texts hold, each with the first event that held it. */
export class KnownNumbers {
  readonly #since = new Map<number | string, number>();
  #sorted?: Float64Array;

  add(source: Json | undefined, seq = 0): void {
    if (typeof source === "number" && Math.abs(source) < 10 ** MOST_DIGITS) this.#note(Math.abs(source), seq);
    else if (typeof source === "string" || typeof source === "number") this.#addText(String(source), seq);
    else if (Array.isArray(source)) for (const item of source) this.add(item, seq);
    else if (isJsonObject(source)) {
      for (const name in source) {
        this.#addText(name, seq);
        this.add(source[name], seq);
      }
    }
  }

  #addText(leaf: string, seq: number): void {
    if (!DIGIT.test(leaf)) return;
    const text = narrowed(leaf);
    for (const { 0: written, index } of text.matchAll(NUMBER)) {
      const after = text.slice(index + written.length, index + written.length + CONTEXT_CHARS);
      const scale = after === "" ? 1 : PERCENT.test(after) ? 0.01 : magnitudeOf(after);
      for (const each of /^\d+$/.test(written) ? [written] : new Set([written, ...partsOf(written)])) {
        if (each.length > MOST_DIGITS) this.#note(each, seq);
        for (const { value } of readingsOf(each)) {
          this.#note(value, seq);
          this.#note(value * scale, seq);
        }
      }
    }
  }

  #note(value: number | string, seq: number): void {
    const since = this.#since.get(value);
    if (since === undefined) this.#sorted = undefined;
    if (since === undefined || since > seq) this.#since.set(value, seq);
  }

  hasDigits(written: string): boolean {
    return this.#since.has(written);
  }

  has(value: number, slack: number, before = Infinity): boolean {
    const isEarly = (each: number): boolean => (this.#since.get(each) ?? Infinity) < before;
    if (isEarly(value)) return true;
    this.#sorted ??= Float64Array.from([...this.#since.keys()].filter((each) => typeof each === "number")).sort();
    const sorted = this.#sorted;
    const reach = slack + value * Number.EPSILON * 4;
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((sorted[middle] ?? 0) < value - reach) low = middle + 1;
      else high = middle;
    }
    for (; (sorted[low] ?? Infinity) <= value + reach; low++) if (isEarly(sorted[low] as number)) return true;
    return false;
  }
}

/** A run of digits and separators as a number, written like "1,234.5" or "1.234,5". "1.234" may be either. */
function readingsOf(written: string): Reading[] {
  if (/^\d{1,15}$/.test(written)) return [{ value: Number(written), precision: 1 }];
  const text = written.replace(/[ \u00a0\u202f']/g, "");
  const plain: string[] = [];
  if (/^(?:\d+|\d{1,3}(?:,\d{2,3})*,\d{3})(?:\.\d+)?(?:e.+)?$/.test(text)) plain.push(text.replaceAll(",", ""));
  if (!/^\d+$|^\d{1,3},\d{3}$/.test(text) && /^(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?$/.test(text))
    plain.push(text.replaceAll(".", "").replace(",", "."));
  return plain
    .filter((each) => (each.split(/[.e]/, 1)[0] ?? "").length <= MOST_DIGITS)
    .map((each) => {
      const [, decimals = "", exponent = "0"] = /^\d+(?:\.(\d+))?(?:e(.+))?$/.exec(each) ?? [];
      return { value: Number(each), precision: 10 ** (Number(exponent) - decimals.length) };
    });
}

function partsOf(written: string): string[] {
  const fields = written.split(/[, \u00a0\u202f']/);
  return fields.flatMap((field) => (field.split(".").length > 2 ? field.split(".") : field));
}

function magnitudeOf(after: string): number {
  return MAGNITUDES[MAGNITUDE.exec(after)?.[1] ?? ""] ?? 1;
}

function trailingZeros(value: number): number {
  return value === 0 ? 0 : String(value).length - String(value).replace(/0+$/, "").length;
}

/** The years, months and days of "tomorrow" or "last Monday", which follow from the date that the model is told. */
function datesNear(today: string): Set<number> {
  const at = Date.parse(/\d{4}-\d\d-\d\d/.exec(today)?.[0] ?? "");
  const days = Array.from({ length: NEARBY_DAYS * 2 + 1 }, (_, day) => new Date(at + (day - NEARBY_DAYS) * DAY_MS));
  const parts = days.flatMap((day) => [day.getUTCFullYear(), day.getUTCMonth() + 1, day.getUTCDate()]);
  return new Set(Number.isNaN(at) ? [] : parts);
}

/** Full-width digits and their punctuation as ASCII. A full-width comma counts only between full-width digits. */
function narrowed(text: string): string {
  return text.replace(/[０-９％．]|(?<=[０-９])，(?=[０-９]{3})/g, (mark) => mark.normalize("NFKC"));
}

export function* textsOf(value: Json | undefined, withKeys: boolean): Generator<string> {
  if (typeof value === "string" || typeof value === "number") yield String(value);
  else if (typeof value === "object" && value !== null) {
    if (withKeys && !Array.isArray(value)) yield* Object.keys(value);
    for (const item of Object.values(value)) yield* textsOf(item, withKeys);
  }
}
