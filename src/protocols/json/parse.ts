import type { Json, Repair, Validation } from "../../core/index.ts";
import { MAX_DEPTH } from "../limits.ts";
import { attempt, isUnsafeInteger, Scanner, Unreadable } from "./scanner.ts";

const NUMBER_TEXT = /[\d.eE+-]+/y;

export interface Parsed {
  readonly value: Json;
  readonly repairs: Repair[];
}

export function repairsOf({ slips }: Scanner): Repair[] {
  return slips.size > 0 ? [{ code: "json_repaired", message: `Read JSON with ${[...slips].join(", ")}.` }] : [];
}

export function isTooDeep(value: unknown, levelsLeft: number = MAX_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levelsLeft === 0 || Object.values(value).some((item) => isTooDeep(item, levelsLeft - 1));
}

/** The whole of `text` as one value: strictly if it can be, otherwise with the scanner's repairs. */
export function parseJson(text: string): Parsed | Unreadable {
  try {
    if (!needsScanner(text)) return { value: JSON.parse(text), repairs: [] };
  } catch {
    // The scanner says what is wrong, or mends it.
  }
  return attempt(() => parseLeniently(text));
}

/** Asked before `JSON.parse`, which would round a long whole number, and build millions of levels unasked. */
function needsScanner(json: string): boolean {
  let depth = 0;
  let inString = false;
  for (let at = 0; at < json.length && depth <= MAX_DEPTH; at++) {
    const char = json.charAt(at);
    if (char === '"') inString = !inString;
    else if (inString) at += char === "\\" ? 1 : 0;
    else if (char === "{" || char === "[") depth++;
    else if (char === "}" || char === "]") depth--;
    else if (char >= "0" && char <= "9") {
      NUMBER_TEXT.lastIndex = at;
      const [number = char] = NUMBER_TEXT.exec(json) ?? [];
      if (number.length > 15 && isUnsafeInteger(number.replace(/\.0+$/, ""))) return true;
      at += number.length - 1;
    }
  }
  return depth > MAX_DEPTH;
}

/** Throws `Unreadable`, which costs far less than the error of a failed `JSON.parse`. */
export function parseLeniently(text: string): Parsed {
  const body = unfence(text);
  const scanner = new Scanner(body);
  if (body !== text.trim()) scanner.slips.add("a code fence around it");
  const value = scanner.value();
  const rest = body.slice(scanner.at).trim();
  if (rest) throw new Unreadable("malformed", `more follows the value: ${JSON.stringify(rest.slice(0, 24))}`);
  return { value, repairs: repairsOf(scanner) };
}

/** Trimmed, and without a fence that encloses all of it. */
export function unfence(text: string): string {
  const trimmed = text.trim();
  const [opening, ticks] = /^(`{3,8})(?:[\w-]{0,20}[ \t]{0,8}\r?\n|json)?/.exec(trimmed) ?? [];
  if (!opening || !ticks || !trimmed.endsWith(ticks)) return trimmed;
  return trimmed.slice(opening.length, -ticks.length).trim();
}

/** A reply that should be JSON: all of the text, or the only fenced block in it. */
export function readJsonReply(text: string): Validation<Json> {
  const whole = parseJson(text);
  if (!(whole instanceof Unreadable)) return { ok: true, value: whole.value };
  const [, block, after, ...others] = text.split(/^```[\w-]{0,20}[ \t]{0,8}\r?$/m, 4);
  const read = block !== undefined && after !== undefined && others.length === 0 ? parseJson(block) : whole;
  if (!(read instanceof Unreadable)) return { ok: true, value: read.value };
  return { ok: false, problem: `The answer is ${read.kind === "limit" ? "" : "not valid JSON: "}${read.detail}.` };
}
