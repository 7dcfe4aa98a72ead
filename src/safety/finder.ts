import type { Range } from "./text-set.ts";
import type { Span } from "./vault.ts";

/** Adds what it finds in `text` to `spans`. `path` holds the JSON keys that lead to the text. */
export type Finder = (text: string, path: readonly string[], spans: Span[], range?: Range) => void;

/** Longer than anything that a built-in pattern needs to see before it matches. */
const LOOK_AHEAD = 65_536;

function nextMatch(pattern: RegExp, text: string, range: Range | undefined): RegExpExecArray | null {
  if (!range) return pattern.exec(text);
  // Or a search that finds nothing would run on to the end of the text.
  const index = pattern.exec(text.slice(0, range.to + LOOK_AHEAD))?.index ?? range.to;
  if (index >= range.to) return null;
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** `exec` in a loop, because `matchAll` copies the pattern on every call. `visit` may move `lastIndex` on. */
export function eachMatch(
  pattern: RegExp,
  text: string,
  range: Range | undefined,
  visit: (match: RegExpExecArray) => void,
): void {
  pattern.lastIndex = range?.from ?? 0;
  for (let match = nextMatch(pattern, text, range); match; match = nextMatch(pattern, text, range)) {
    if (match[0] === "") pattern.lastIndex += (text.codePointAt(match.index) ?? 0) > 0xffff ? 2 : 1;
    else visit(match);
  }
}

/** The span of a match's last `length` characters. */
export function spanOf(match: RegExpExecArray, kind: string, length: number = match[0].length): Span {
  const end = match.index + match[0].length;
  return { start: end - length, end, kind };
}

/** What a sticky pattern matches at a place. */
export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Each time JSON is put in a string its backslashes double, so `quote` says how a closing one is written here. */
export function closingQuote(text: string, from: number, quote: string): number {
  const escapes = quote.length - 1;
  let backslashes = 0;
  for (let at = from; at < text.length; at++) {
    if (text[at] === "\n") return at;
    if (text[at] === quote[escapes] && backslashes % (2 * quote.length) === escapes) return at - escapes;
    backslashes = text[at] === "\\" ? backslashes + 1 : 0;
  }
  return text.length;
}
