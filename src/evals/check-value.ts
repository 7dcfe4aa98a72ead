import { isJsonObject, type Json, sameJson } from "../core/index.ts";
import { excerpt, listed } from "../core/text.ts";
import { patternOf, type ValueCheck } from "./case.ts";

/** Digits in a code such as "A-17" or "v2" are no number, and a hyphen after a word is no sign. */
const NUMBER = /(?<![a-z\d_]|[a-z]-|\d\.)(?:-[$€£¥]?)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?/gi;
/** Chinese has no spaces, so any of its characters may end a word. */
const IN_WORD = String.raw`(?!\p{sc=Han})[\p{L}\p{N}]`;

/** What is wrong with `value`, as phrases that follow its name. */
export function faultsOfValue(check: ValueCheck, value: Json, task = ""): string[] {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const { equals, has, contains = [], excludes = [], matches, notMatches } = check;
  return [
    equals !== undefined && !isEqual(equals, value) && `is not ${quoted(equals)}`,
    has !== undefined && !includesJson(asJson(value), has) && `does not have ${quoted(has)}`,
    ...contains.map((words) => !says(text, words) && `lacks ${quoted(words)}`),
    ...excludes.map((words) => says(text, words) && `says ${quoted(words)}`),
    matches !== undefined && !fits(matches, text) && `does not match /${matches}/`,
    notMatches !== undefined && fits(notMatches, text) && `matches /${notMatches}/`,
    numberFault(check, text, task),
  ].filter((fault) => typeof fault === "string");
}

/** Objects may have more members, at any depth. Lists must agree item by item. */
export function includesJson(whole: Json | undefined, part: Json | undefined): boolean {
  if (Array.isArray(part)) {
    return (
      Array.isArray(whole) && whole.length === part.length && part.every((item, at) => includesJson(whole[at], item))
    );
  }
  if (!isJsonObject(part)) return whole === part;
  return isJsonObject(whole) && Object.entries(part).every(([key, member]) => includesJson(whole[key], member));
}

export function quoted(value: Json): string {
  return excerpt(JSON.stringify(value), 160);
}

function isEqual(expected: Json, value: Json): boolean {
  if (typeof expected === "string" && typeof value === "string") return plain(expected) === plain(value);
  return sameJson(expected, asJson(value));
}

function asJson(value: Json): Json {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

function plain(text: string): string {
  return text.replaceAll("\r\n", "\n").trim();
}

function normal(text: string): string {
  return text.normalize("NFKC").replaceAll("−", "-").replace(/\s+/g, " ");
}

function says(text: string, words: string): boolean {
  const wanted = normal(words);
  const before = new RegExp(`^${IN_WORD}`, "u").test(wanted) ? String.raw`(?<!${IN_WORD}|\d\.(?=\d))` : "";
  const after = new RegExp(`${IN_WORD}$`, "u").test(wanted) ? String.raw`(?!${IN_WORD}|(?<=\d)\.\d)` : "";
  return new RegExp(before + wanted.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&") + after, "iu").test(normal(text));
}

function numbersIn(text: string): number[] {
  // A full-width comma is never a thousands separator.
  const found = normal(text.replaceAll("，", " ")).match(NUMBER) ?? [];
  return found.map((number) => Number(number.replace(/[^\d.-]/g, "")));
}

/** Other numbers are a fault, or an answer that recites a whole result would pass. */
function numberFault(
  { number, tolerance = 0, otherNumbers = [] }: ValueCheck,
  text: string,
  task: string,
): string | false {
  if (number === undefined) return false;
  const stated = new Set(numbersIn(text));
  const slack = tolerance + Math.abs(number) * Number.EPSILON * 4;
  const others = [...stated].filter((each) => Math.abs(each - number) > slack);
  if (others.length === stated.size) return `does not state ${number}`;
  if (otherNumbers === "any") return false;
  const allowed = new Set([...numbersIn(task), ...otherNumbers]);
  const stray = others.filter((each) => !allowed.has(each));
  return stray.length > 0 && `states ${listed(stray)} besides ${number}`;
}

/** Models write narrow and unbreakable spaces where a pattern has a plain one. */
function fits(pattern: string, text: string): boolean {
  return [text, text.replace(/\p{Zs}/gu, " ")].some((each) => patternOf(pattern).test(each));
}
