import type { Span } from "./vault.ts";

/** Adds what it finds in `text` to `spans`. `path` holds the JSON keys that lead to the text. */
export type Finder = (text: string, path: readonly string[], spans: Span[]) => void;

/** `exec` in a loop, because `matchAll` copies the pattern on every call. `visit` may move `lastIndex` on. */
export function eachMatch(pattern: RegExp, text: string, visit: (match: RegExpExecArray) => void): void {
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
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
