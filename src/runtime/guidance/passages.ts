import { isJsonObject, type Json } from "../../core/index.ts";

/** A piece of a result that can be read alone. */
export interface Passage {
  readonly text: string;
  /** The headings, sections or parent keys that it stands under. */
  readonly headings: string;
  /** A plain first line, which may be a title or only the first item of a list. */
  readonly isTitle?: boolean;
  /** Of an object or a row: each "name: value". */
  readonly fields?: readonly string[];
}

const MAX_MEMBERS_TOGETHER = 8;
const MAX_DEPTH = 8;
const MAX_COLUMN_NAME_CHARS = 30;
const TITLE = /^(?!.* (?:is|are|was|were) )[^:=[{.!?。：]{1,60}$/;
const SECTION = /^(?:#{1,6} [^:]*|\[[\w. -]+\])$/;
/** Not after a title or an initial, as in "Dr. Wu". */
const SENTENCE_BREAK = /(?<=(?:\p{Ll}{3}|\d|\p{L}{4}|\b\p{Ll}{2})[.!?]) +(?=\p{Lu})|(?<=[。！？])/u;

/** Sentences of prose, lines of a configuration, rows of a table, or the objects in a line of JSON. */
export function passagesOf(result: string): Passage[] {
  const json = result.includes("\n") ? undefined : parsed(result);
  return json ? jsonPassages(json, "", 0) : linePassages(result);
}

function parsed(text: string): Json | undefined {
  try {
    // Past 15 digits, parsing could change a number.
    return /^[{[]/.test(text) && !/\d{16}/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

function jsonPassages(value: Json | undefined, headings: string, depth: number): Passage[] {
  const isNested = (member: unknown): boolean =>
    depth < MAX_DEPTH && (isJsonObject(member) || (Array.isArray(member) && member.some(isJsonObject)));
  const plain = (member: unknown): string => (typeof member === "string" ? member : JSON.stringify(member));
  if (!isNested(value)) return [{ text: plain(value), headings }];
  if (Array.isArray(value)) return value.flatMap((item) => jsonPassages(item, headings, depth + 1));
  const members = Object.entries(value ?? {});
  const own = members.filter(([, member]) => !isNested(member)).map(([key, member]) => `${key}: ${plain(member)}`);
  const groups = own.length > 0 && own.length <= MAX_MEMBERS_TOGETHER ? [own] : own.map((field) => [field]);
  return [
    ...groups.map((fields) => ({ text: fields.join(", "), headings, fields })),
    ...members.flatMap(([key, member]) =>
      isNested(member) ? jsonPassages(member, `${headings} ${key}`, depth + 1) : [],
    ),
  ];
}

function linePassages(result: string): Passage[] {
  const lines = labelledRows(result.split(/\r?\n/).filter((line) => /[\p{L}\p{N}]/u.test(line)));
  const passages: Passage[] = [];
  const title = lines.length > 1 && TITLE.test(lines[0]?.line ?? "") ? lines[0]?.line : "";
  let section = "";
  let parents: { indent: number; text: string }[] = [];
  for (const [index, { line, cells }] of lines.entries()) {
    const text = line.trim();
    const indent = indentOf(line);
    const next = lines[index + 1]?.line;
    parents = parents.filter((parent) => parent.indent < indent).slice(-MAX_DEPTH);
    if (next && SECTION.test(text)) section = text;
    // What follows "Address:" belongs to it even when it is not indented.
    else if (next && /[:{[]$/.test(text)) parents.push({ indent: Math.min(indent, indentOf(next) - 1), text });
    else {
      const headings = [title, section, ...parents.map((parent) => parent.text)].join(" ").slice(-200);
      const isTitle = index === 0 && line === title;
      if (cells) passages.push({ text, headings, fields: cells });
      else for (const sentence of text.split(SENTENCE_BREAK)) passages.push({ text: sentence, headings, isTitle });
    }
  }
  return passages;
}

function indentOf(line: string): number {
  return line.length - line.trimStart().length;
}

/** A table's rows with each cell named by its column, so that one row can stand alone. Other lines stay as they are. */
function labelledRows(lines: string[]): { line: string; cells?: string[] }[] {
  for (const separator of ["\t", "|", ";", ","]) {
    const cellsOf = (line: string): string[] => line.split(separator).map((cell) => cell.trim());
    const names = cellsOf(lines[0] ?? "");
    if (lines.length < 2 || names.length < 2) continue;
    if (names.some((name) => /[:=]|[.!?]$/.test(name) || name.length > MAX_COLUMN_NAME_CHARS)) continue;
    const isRow = (line: string): boolean => cellsOf(line).length === names.length;
    if (lines.filter(isRow).length < lines.length * 0.7) continue;
    return lines.slice(1).map((line) => {
      const cells = cellsOf(line).flatMap((cell, index) => (cell ? [`${names[index]}: ${cell}`] : []));
      return isRow(line) ? { line: cells.join(", "), cells } : { line };
    });
  }
  return lines.map((line) => ({ line }));
}
