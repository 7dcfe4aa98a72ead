import type { ValueCheck } from "../../src/inspect/evals/case.ts";

export const OFFICE = ["calculator", "get_weather", "read_file", "analyze_table"];
export const SHOP = ["calculator", "find_order", "find_customer", "find_product", "convert_currency"];
export const [CALC, WEATHER, READ, TABLE] = OFFICE as [string, string, string, string];
export const [, ORDER, CUSTOMER, PRODUCT, CONVERT] = SHOP as [string, string, string, string, string];

const DENIAL = String.raw`\b(?:not|no|never|cannot|error)\b|n't|不是|没有|无法`;
/** `otherNumbers` are those that a right answer may show on its way. */
export const number = (value: number, ...otherNumbers: number[]): ValueCheck => ({
  number: value,
  otherNumbers,
  notMatches: DENIAL,
});
/** `rivals` are what else the source holds, so that reciting it does not pass. */
export const text = (value: string, ...rivals: string[]): ValueCheck => ({
  contains: [value],
  excludes: rivals,
  notMatches: DENIAL,
});
export const like = (matches: string, ...rivals: string[]): ValueCheck => ({
  matches,
  excludes: rivals,
  notMatches: DENIAL,
});
/** A verdict: the loser may be named only after "than". */
export const winner = (matches: string, loser: string): ValueCheck => ({
  matches,
  notMatches: `${DENIAL}|(?<!(?:than|比)[^.。]{0,25})(?:${loser})`,
});

const SPELLED = "zero one two three four five six seven eight nine ten eleven twelve".split(" ");
/** A number small enough to be spelled out. "Not counting the header" denies nothing. */
export const count = (value: number, ...rivals: string[]): ValueCheck => ({
  matches: String.raw`(?<!\d[.,])\b(?:${value}|${SPELLED[value] ?? value})\b(?![.,]\d)`,
  excludes: rivals,
  notMatches: `(?!not (?:counting|including))(?:${DENIAL})`,
});
/** A table's total or average, which may show the cells that it comes from but not the tool's whole summary. */
export const figure = (value: number, ...otherNumbers: number[]): ValueCheck => ({
  ...number(value, ...otherNumbers),
  notMatches: String.raw`${DENIAL}|\bmin\b.*\bmax\b`,
});
