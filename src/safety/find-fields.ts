import { closingQuote, eachMatch, type Finder, matchAt } from "./finder.ts";

const PUNCTUATION = /[_\s-]/g;

/** The kind that a user's name for a field or pattern gives its placeholders. */
export function kindOf(name: string): string {
  const words = name.replace(/([a-z])([A-Z])/g, "$1_$2").match(/[A-Za-z0-9]+/g);
  return words?.join("_").toLowerCase().slice(0, 40) ?? "field";
}

/** `homeAddress`, `home_address` and `Home Address` are one name. */
function plain(name: string): string {
  return name.replace(PUNCTUATION, "").toLowerCase();
}

/** Finds the values of named fields: under a key at any depth, and in text such as JSON, YAML or a query string. */
export function fieldFinder(names: readonly string[]): Finder {
  const kinds = new Map(names.map((name) => [plain(name), kindOf(name)]));
  const spelt = [...kinds.keys()].map((name) =>
    [...name].map((letter) => letter.replace(/[\\^$.*+?()[\]{}|]/, "\\$&")).join("[_ -]?"),
  );
  const labelled = new RegExp(
    String.raw`(?<!(?<!\\)\w)(${spelt.join("|")})(\\{0,7}["'])?[ \t]{0,8}[:=：](?:\s{1,40}(?=["'[{])|[ \t]{0,8})`,
    "gi",
  );
  return (text, path, spans, range) => {
    const kind = path.map((key) => kinds.get(plain(key.slice(0, 200)))).findLast(Boolean);
    if (kind) return void spans.push({ start: 0, end: text.length, kind });
    eachMatch(labelled, text, range, ([, name = "", quoted]) => {
      const [start, end] = valueAt(text, labelled.lastIndex, quoted !== undefined);
      labelled.lastIndex = end;
      if (/^(?:null|true|false)$/.test(text.slice(start, end))) return;
      spans.push({ start, end, kind: kinds.get(plain(name)) ?? "field" });
    });
  };
}

const OPENING_QUOTE = /\\{0,7}["']/y;
const JSON_SCALAR = /[^\s,\]}\\]*/y;
const QUERY_VALUE = /[^\s&"']*/y;
const REST_OF_LINE = /[^\r\n，；。]*/y;

function valueAt(text: string, start: number, inJson: boolean): [start: number, end: number] {
  const read = (pattern: RegExp): string => matchAt(pattern, text, start)?.[0] ?? "";
  const quote = read(OPENING_QUOTE);
  if (quote) return [start + quote.length, closingQuote(text, start + quote.length, quote)];
  if (text[start] === "{" || text[start] === "[") return [start, closingBracket(text, start)];
  return [start, start + read(inJson ? JSON_SCALAR : text[start - 1] === "=" ? QUERY_VALUE : REST_OF_LINE).length];
}

function closingBracket(text: string, from: number): number {
  let depth = 0;
  for (let at = from; at < text.length; at++) {
    const mark = text[at];
    if (mark === "{" || mark === "[") depth++;
    else if ((mark === "}" || mark === "]") && --depth === 0) return at + 1;
    else if (mark === '"' || mark === "\\") {
      const quote = matchAt(OPENING_QUOTE, text, at)?.[0];
      if (quote) at = closingQuote(text, at + quote.length, quote) + quote.length - 1;
    }
  }
  return text.length;
}
