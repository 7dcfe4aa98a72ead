import { messageOf, ToolError } from "../../../core/index.ts";
import { globFilter } from "./glob.ts";
import { type Batch, LineMatcher, type Search } from "./line-matcher.ts";
import { counted, readText, UnreadableFile } from "./text.ts";
import type { Entry, Workspace } from "./workspace.ts";

export interface SearchRequest {
  readonly pattern: string;
  readonly path?: string;
  readonly glob?: string;
  readonly ignore_case?: boolean;
  readonly group_by?: string | number;
  readonly limit?: number;
  readonly offset?: number;
  readonly encoding?: string;
}

const BATCH_CHARS = 60_000;
const LONGEST_WHOLE_LINE = 1_000_000;
const OVERLAP_CHARS = 10_000;
const MAX_GROUPS = 100_000;
const SHOWN = { groups: 50, files: 20, names: 5 };

function compile({ pattern, ignore_case, group_by }: SearchRequest): Search {
  // Models often write Python's spellings.
  const source = pattern.replace(/^\(\?i\)/, "").replaceAll("(?P<", "(?<");
  const flags = `gs${ignore_case || pattern.startsWith("(?i)") ? "i" : ""}${/\\[pPu]\{/.test(source) ? "u" : ""}`;
  let regex: RegExp;
  try {
    regex = new RegExp(source, flags);
  } catch (error) {
    throw new ToolError(messageOf(error), { hint: "To match one of ()[]{}.*+?|^$ itself, put a backslash before it." });
  }
  if (group_by === undefined || group_by === "") return { regex };
  // The empty first choice matches at once, and the match still lists every group.
  const groups = new RegExp(`|${source}`, flags).exec("") as RegExpExecArray;
  const field = String(group_by);
  if (/^\d+$/.test(field) ? Number(field) < groups.length : field in (groups.groups ?? {})) return { regex, field };
  throw new ToolError(`The pattern has no capture group "${field}".`, {
    hint: 'Capture the field, as in status=(?<status>\\d+), and pass "group_by": "status".',
  });
}

async function* batchesOf(pieces: AsyncIterable<string>): AsyncGenerator<Omit<Batch, "skip" | "quote">> {
  let [pending, continues] = ["", false];
  for await (const piece of pieces) {
    const end = pending.length + piece.length < BATCH_CHARS ? -1 : piece.lastIndexOf("\n");
    if (end >= 0) {
      yield { text: pending + piece.slice(0, end), continues };
      [pending, continues] = [piece.slice(end + 1), false];
      continue;
    }
    pending += piece;
    if (pending.length <= LONGEST_WHOLE_LINE) continue;
    const lineStart = pending.lastIndexOf("\n") + 1;
    if (lineStart > 0) yield { text: pending.slice(0, lineStart - 1), continues };
    const resumesAt = pending.length - lineStart - OVERLAP_CHARS;
    yield { text: pending.slice(lineStart), continues: continues && lineStart === 0, resumesAt };
    [pending, continues] = [pending.slice(-OVERLAP_CHARS), true];
  }
  if (pending) yield { text: pending.replace(/\n$/, ""), continues };
}

class Findings {
  count = 0;
  searched = 0;
  readonly quotes: string[] = [];
  readonly #files = new Map<string, number>();
  readonly #groups = new Map<string, number>();
  #ungrouped = 0;
  readonly #notes = new Map<string, { names: Set<string>; files: number; last: string }>();

  add(file: string, count: number, groups: ReadonlyMap<string, number>): void {
    this.count += count;
    if (count > 0) this.#files.set(file, (this.#files.get(file) ?? 0) + count);
    for (const [key, times] of groups) {
      if (this.#groups.size >= MAX_GROUPS && !this.#groups.has(key)) this.#ungrouped += times;
      else this.#groups.set(key, (this.#groups.get(key) ?? 0) + times);
    }
  }

  note(what: string, file: string): void {
    const note = this.#notes.get(what) ?? { names: new Set(), files: 0, last: "" };
    if (note.last !== file && ++note.files <= SHOWN.names) note.names.add(file);
    this.#notes.set(what, { ...note, last: file });
  }

  toString(): string {
    const where = `${this.#files.size} of ${counted(this.searched, "file")}`;
    return [
      `${counted(this.count, "matching line")} in ${where}`,
      ...ranking("value", this.#groups, SHOWN.groups),
      ...(this.#files.size > 1 ? ranking("file", this.#files, SHOWN.files) : []),
      ...(this.quotes.length > 0 ? ["lines:", ...this.quotes] : []),
      ...(this.#ungrouped > 0
        ? [`note: ${this.#ungrouped} lines with values past the first ${MAX_GROUPS} are not ranked.`]
        : []),
      ...[...this.#notes].map(([what, { names, files }]) => {
        return `note: ${what}: ${[...names].join(", ")}${files > names.size ? ` and ${files - names.size} more` : ""}`;
      }),
    ].join("\n");
  }
}

function ranking(noun: string, counts: ReadonlyMap<string, number>, most: number): string[] {
  if (counts.size === 0) return [];
  const top = [...counts].sort(([, a], [, b]) => b - a).slice(0, most);
  return [
    `by ${noun} (${counts.size > most ? `top ${most} of ` : ""}${counts.size}):`,
    ...top.map(([key, times]) => `  ${key || "(empty)"}: ${times}`),
  ];
}

/** Counts every matching line, and quotes one page of them. */
export async function search(
  workspace: Workspace,
  request: SearchRequest,
  signal: AbortSignal,
): Promise<{ text: string; nextOffset?: number }> {
  const compiled = compile(request);
  const { path = ".", encoding, offset = 0, limit = compiled.field === undefined ? 30 : 3 } = request;
  const start = await workspace.find(path, signal);
  const wanted = globFilter(request.glob, start);
  const findings = new Findings();
  const matcher = new LineMatcher(compiled, signal);

  const searchFile = async (file: Entry): Promise<void> => {
    let [line, lineIsCounted] = [1, false];
    // One stray byte must not make a whole log unsearchable.
    for await (const batch of batchesOf(readText(file, { encoding, signal, tolerant: true }))) {
      const unfinished = batch.resumesAt !== undefined;
      if (unfinished)
        findings.note("very long lines were searched in pieces, so a long match may be missed", file.name);
      if (batch.text.includes("\ufffd")) {
        findings.note(`not all valid ${encoding ?? "UTF-8"}, so matches may be missed (pass "encoding")`, file.name);
      }
      let { text, continues } = batch;
      if (lineIsCounted) {
        const end = text.indexOf("\n");
        lineIsCounted = unfinished;
        if (!unfinished) line++;
        if (end < 0) continue;
        [text, continues] = [text.slice(end + 1), false];
      }
      const page = { skip: offset - findings.count, quote: limit - findings.quotes.length };
      const { lines, count, quotes, groups } = await matcher.match({ ...batch, text, continues, ...page });
      findings.add(file.name, count, groups);
      for (const quote of quotes) findings.quotes.push(`${file.name}:${line + quote.line}: ${quote.text}`);
      if (unfinished) lineIsCounted = count > 0;
      else line += lines;
    }
    findings.searched++;
  };

  try {
    const onUnreadable = (name: string): void => findings.note("skipped as binary or unreadable", name);
    if (!start.isFolder) await searchFile(start);
    else {
      for await (const entry of workspace.walk(start, { depth: Infinity, signal, onUnreadable })) {
        if (entry.isFolder || !wanted(entry)) continue;
        await searchFile(entry).catch((error: unknown) => {
          if (!(error instanceof UnreadableFile)) throw error;
          onUnreadable(entry.name);
        });
      }
    }
  } finally {
    await matcher.close();
  }
  const next = offset + limit;
  return { text: String(findings), nextOffset: limit > 0 && next < findings.count ? next : undefined };
}
