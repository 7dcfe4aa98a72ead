import { CURRENCY } from "../currency.ts";
import { decimalText } from "../fraction.ts";

export type DecimalMark = "." | ",";

/** `units` divided by 10 to the power of `places`. Sums of these need no division, unlike sums of fractions. */
export interface Amount {
  readonly units: bigint;
  readonly places: number;
}

export interface NumberCell extends Amount {
  /** The decimal mark that this spelling proves, or "either" for one like 1,234. */
  readonly mark?: DecimalMark | "either";
  /** Its currency or percent sign. */
  readonly unit?: string;
}

export const ZERO: Amount = { units: 0n, places: 0 };

const MAX_LENGTH = 80;
const PLAIN = /^-?\d+(?:\.(?:\d{1,2}|\d{4,}))?$/;
/** A date, a word, or a superscript that normalising would turn into one more digit. */
const NEVER_A_NUMBER = /^\d+[-/:]\d|(?!USDT)[a-zA-Z]{4}|[²³¹⁰-⁹]/;
const CODE = /^[A-Za-z]+[-_]?\d+$/;
const UNIT = new RegExp(`${CURRENCY.source}|%`, "u");
const SIGNED = /^(?:\((?<owed>[^()]+)\)|(?<sign>[+-]?)\s*(?<digits>[^()]+?)(?<trailing>-?))$/;
const SPELLINGS: Readonly<Record<DecimalMark, RegExp>> = {
  ".": /^(\d*|[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i,
  ",": /^(\d*|[1-9]\d{0,2}(?:[. '’]\d{3})+)(?:,(\d+))?(?:e([+-]?\d{1,3}))?$/i,
};

/** The number in a trimmed cell, if it is one. `assumed` settles only spellings that either mark could explain. */
export function readNumber(cell: string, assumed: DecimalMark = "."): NumberCell | undefined {
  if (cell.length > MAX_LENGTH) return undefined;
  if (PLAIN.test(cell)) {
    const point = cell.indexOf(".");
    if (point < 0) return { units: BigInt(cell), places: 0 };
    return { units: BigInt(cell.replace(".", "")), places: cell.length - point - 1, mark: "." };
  }
  if (!/[\d０-９]/.test(cell) || NEVER_A_NUMBER.test(cell)) return undefined;
  // A column of ids would otherwise take most of a table's time.
  if (CODE.test(cell) && !UNIT.test(cell)) return undefined;
  const text = cell
    .normalize("NFKC")
    .replace(/[−–]/g, "-")
    .replace(/(?<=\d) ?[万萬]/, "e4")
    .replace(/(?<=\d) ?[亿億]/, "e8")
    .replace(/^'|^="(.*)"$/, "$1");
  const unit = UNIT.exec(text)?.[0];
  const parts = SIGNED.exec(text.replace(UNIT, "").trim())?.groups;
  if (!parts || (parts.sign && parts.trailing)) return undefined;
  const digits = (parts.owed ?? parts.digits ?? "").trim();
  const readings = { ".": spelledWith(".", digits), ",": spelledWith(",", digits) };
  const amount = readings[assumed] ?? readings["."] ?? readings[","];
  if (!amount) return undefined;
  const proven = readings["."] && readings[","] ? "either" : readings["."] ? "." : ",";
  const negative = parts.owed || parts.trailing || parts.sign === "-";
  const units = negative ? -amount.units : amount.units;
  return { units, places: amount.places, mark: /[.,]/.test(digits) ? proven : undefined, unit };
}

function spelledWith(mark: DecimalMark, digits: string): Amount | undefined {
  const [, whole = "", decimals = "", exponent = "0"] = SPELLINGS[mark].exec(digits) ?? [];
  if (!whole && !decimals) return undefined;
  const units = BigInt(whole.replace(/\D/g, "") + decimals);
  const places = decimals.length - Number(exponent);
  return places < 0 ? { units: units * 10n ** BigInt(-places), places: 0 } : { units, places };
}

const POWERS_OF_TEN: bigint[] = [];

function scaled({ units, places }: Amount, to: number): bigint {
  if (to <= places) return units;
  POWERS_OF_TEN[to - places] ??= 10n ** BigInt(to - places);
  return units * (POWERS_OF_TEN[to - places] as bigint);
}

export function plus(a: Amount, b: Amount): Amount {
  return { units: scaled(a, b.places) + scaled(b, a.places), places: Math.max(a.places, b.places) };
}

export function compare(a: Amount, b: Amount): number {
  const [left, right] = [scaled(a, b.places), scaled(b, a.places)];
  return left < right ? -1 : left > right ? 1 : 0;
}

export function amountText({ units, places }: Amount): string {
  return decimalText(units, places);
}

export function approximate({ units, places }: Amount): number {
  return Number(units) / 10 ** places;
}
