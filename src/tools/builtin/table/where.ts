import { ToolError } from "../../../core/index.ts";

export type Operator = "=" | "!=" | ">" | ">=" | "<" | "<=" | "contains" | "like" | "not like";

export interface Condition {
  readonly column: string;
  readonly op: Operator;
  readonly value: string | number;
}

/** A row passes if it meets a condition of every clause of some alternative. */
export type Where = readonly (readonly (readonly Condition[])[])[];

const QUOTED = String.raw`"[^"]*"|'(?:[^']|'')*'|\x60[^\x60]*\x60|“[^”]*”|‘[^’]*’`;
const OPERATOR = String.raw`\s*(?:[=!<>]=|<>|[=<>≠≥≤])|\s+(?:contains|(?:not\s+)?(?:like|in(?=\s*[([]))|between|is(?:\s+not)?)\b`;
const JOINER = String.raw`\s+(?:and|or|且|并且|或|或者)\s+|\s*(?:&&|\|\|)\s*`;
const SPELLINGS: Readonly<Record<string, Operator>> = {
  "==": "=",
  is: "=",
  in: "=",
  "<>": "!=",
  "≠": "!=",
  "is not": "!=",
  "not in": "!=",
  "≥": ">=",
  "≤": "<=",
};

/** Reads conditions as SQL has them, without parentheses. Quotes are needed only where the text would be unclear. */
export function parseWhere(where: string, names: readonly string[]): Where {
  const known = names.toSorted((a, b) => b.length - a.length).map(escaped);
  const column = `${QUOTED}|${known.join("|")}`;
  // "Research and Development" is one value, because no condition follows its "and".
  const next = String.raw`(?:${column})(?:${OPERATOR})|\S+\s*[=!<>]`;
  const pattern = new RegExp(
    String.raw`(${column}|[^=!<>]+?)(${OPERATOR})\s*(${QUOTED}|.+?)(?:$|(${JOINER}|\s*[,;]\s*)(?=${next}))`,
    "isy",
  );
  const text = where.trim().replace(/^where\s+/i, "");
  const alternatives: (readonly Condition[])[][] = [[]];
  while (pattern.lastIndex < text.length) {
    const rest = text.slice(pattern.lastIndex);
    const [, name, op = "", value = "", joiner = ""] = pattern.exec(text) ?? [];
    if (!name || (name.startsWith("(") && !names.includes(name))) throw unreadable(rest);
    alternatives.at(-1)?.push(...clausesOf(unquoted(name), op.trim().toLowerCase().replace(/\s+/g, " "), value));
    if (/or|或|\|/i.test(joiner)) alternatives.push([]);
  }
  return alternatives;
}

function clausesOf(column: string, spelt: string, value: string): Condition[][] {
  const op = SPELLINGS[spelt] ?? (spelt as Operator);
  if (spelt === "between") {
    const [from, to] = value.split(/\s+and\s+/i).map(unquoted);
    if (!from || !to) throw unreadable(`between ${value}`);
    return [[{ column, op: ">=", value: from }], [{ column, op: "<=", value: to }]];
  }
  if (spelt.endsWith("in")) {
    const items = value.slice(1, -1).match(new RegExp(String.raw`\s*(?:${QUOTED})|[^,]+`, "g"));
    if (!items || !/[)\]]$/.test(value)) throw unreadable(`in ${value}`);
    const conditions = items.filter((item) => item.trim()).map((item) => ({ column, op, value: unquoted(item) }));
    return op === "=" ? [conditions] : conditions.map((condition) => [condition]);
  }
  const bare = unquoted(value);
  // What is left of something that was not understood would otherwise be taken for a value, and match no row.
  if (bare === value.trim() && /^["'`=]|\s[=<>]|[!<>]=/.test(bare)) throw unreadable(value);
  return [[{ column, op, value: spelt.startsWith("is") && /^(null|empty)$/i.test(value) ? "" : bare }]];
}

function unquoted(part: string): string {
  const text = part.trim();
  if (!new RegExp(`^(?:${QUOTED})$`).test(text)) return text;
  return text.startsWith("'") ? text.slice(1, -1).replaceAll("''", "'") : text.slice(1, -1);
}

function escaped(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

function unreadable(text: string): ToolError {
  return new ToolError(`Cannot read ${JSON.stringify(text.slice(0, 80).toWellFormed())} in "where".`, {
    hint: 'Leave "where" out to use every row, or write: city = Oslo and n >= 5 and kind in (a, b) and note contains x',
  });
}
