import picomatch from "picomatch";
import { ToolError } from "../../../core/index.ts";
import { TIMED_OUT, withinTime } from "../../time-limit.ts";

/** `[sku]`, `[...slug]`, `[[...slug]]`, or `(shop)` with the sign before it that would make it an extended glob. */
const BRACKETED = /\\.|\[+[^[\]/]*\]+|[@!+*?]?\([^()|/]*\)/g;

/** Brackets and parentheses have their meaning in a glob, and also match themselves, since real names hold them. */
export function globMatcher(globs: readonly string[], nocase: boolean): (name: string) => boolean {
  const literal = (text: string): string => text.replace(/[[\]().]/g, "\\$&");
  const eitherWay = (part: string): string => {
    if (part.startsWith("\\")) return part;
    // As a set of characters, "[...slug]" would match any name that is one of its letters.
    if (/^\(|^\[\[?\.\.\./.test(part) || hasBackwardRange(part)) return literal(part);
    return part.startsWith("[") ? `@(${literal(part)}|${part.replace("[!", "[^")})` : part;
  };
  const spellings = globs.flatMap((glob) => {
    const spelt = glob.replace(BRACKETED, eitherWay);
    // "*(1).pdf" may mean a name that ends in "(1).pdf".
    return glob.startsWith("!") ? [spelt] : [spelt, spelt.replace(/(?<=[*?+!@])\(([^()|/]*)\)/g, "\\($1\\)")];
  });
  return picomatch([...new Set(spellings)], { dot: true, nocase });
}

/** For patterns that a model or a repository wrote, which can take for ever to match. */
export function withinPatternTime<Result>(problem: string, match: () => Result): Result {
  const result = withinTime(1000, match);
  if (result === TIMED_OUT) throw new ToolError(problem);
  return result;
}

/** As in "[user-id]". No set of characters has one, and it would make the whole pattern match nothing. */
function hasBackwardRange(part: string): boolean {
  return (
    part.startsWith("[") &&
    Array.from(part.slice(1, -1).matchAll(/(.)-(.)/g)).some(([, from = "", to = ""]) => from > to)
  );
}
