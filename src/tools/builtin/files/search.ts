import { counted, messageOf, type ToolContext, ToolError } from "../../../core/index.ts";
import type { Span } from "../../../safety/index.ts";
import { toolResult, type WrappedResult } from "../../tool.ts";
import { Findings, IGNORED } from "./findings.ts";
import { type Batch, LineMatcher, type Search } from "./line-matcher.ts";
import { howManyFit, PROGRAM_CHARS, refusePaging } from "./paging.ts";
import { concealed, type FindHidden, LeadIn, safeAlone, within } from "./redact-excerpt.ts";
import { select } from "./select.ts";
import { readText, UnreadableFile } from "./text.ts";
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
  readonly ignored?: boolean;
}

const BATCH_CHARS = 200_000;
const LONGEST_WHOLE_LINE = 1_000_000;
const OVERLAP_CHARS = 10_000;
const LINES_WORTH_SKIPPING = 200;
const UNGUESSABLE_CHARS = 16;
/** What a match takes in JSON, besides its text and path. */
const MATCH_CHARS = 50;
const HIDDEN_NOTE = "secrets and ID numbers are matched only as [REDACTED_KIND_0], whatever their value";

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

/** Gives lines of a text by their rising numbers, each safe to show alone. */
function lineReader(text: string, hidden: readonly Span[], find: FindHidden): (number: number) => string {
  let [start, passed] = [0, 0];
  return (number) => {
    for (; passed < number; passed++) start = text.indexOf("\n", start) + 1;
    const end = (text.indexOf("\n", start) + 1 || text.length + 1) - 1;
    return safeAlone(text.slice(start, end), within(hidden, start, end), find);
  };
}

/** Counts every matching line. The model is quoted one page of them, and a program all. */
export async function search(
  workspace: Workspace,
  request: SearchRequest,
  context: ToolContext,
): Promise<WrappedResult> {
  const { signal, findHidden = () => [] } = context;
  const isChild = context.runtime?.isChild;
  if (isChild) refusePaging({ offset: request.offset || undefined, limit: request.limit });
  const compiled = { ...compile(request), whole: isChild };
  const { encoding, offset = 0, limit = isChild ? Infinity : compiled.field === undefined ? 30 : 3 } = request;
  const { start, wanted, levels = Infinity } = await select(workspace, request, signal);
  const findings = new Findings();
  const matcher = new LineMatcher(compiled, signal);

  let [inLongFile, quotedChars] = [false, 0];
  // A pattern that holds a whole key or ID number may match it, since the caller knows it already.
  const isSought = (value: string): boolean => value.length >= UNGUESSABLE_CHARS && request.pattern.includes(value);

  const searchFile = async (file: Entry): Promise<void> => {
    let [line, lineIsCounted] = [1, false];
    const leadIn = new LeadIn();
    // One stray byte must not make a whole log unsearchable.
    for await (const batch of batchesOf(readText(file, { encoding, signal, tolerant: true }))) {
      const unfinished = batch.resumesAt !== undefined;
      if (unfinished && isChild) {
        throw new ToolError(`${file.name} has a line of over ${counted(LONGEST_WHOLE_LINE, "character")}.`, {
          hint: "Leave it out with a glob, or read it whole with read_file.",
        });
      }
      if (unfinished)
        findings.notes.add("very long lines were searched in pieces, so a long match may be missed", file.name);
      if (batch.text.includes("\ufffd")) {
        findings.notes.add(
          `not all valid ${encoding ?? "UTF-8"}, so matches may be missed (pass "encoding")`,
          file.name,
        );
      }
      let { text, continues } = batch;
      let hidden = leadIn.hiddenIn(text, findHidden);
      leadIn.add(unfinished ? text.slice(0, batch.resumesAt) : `${text}\n`);
      if (lineIsCounted) {
        const end = text.indexOf("\n");
        lineIsCounted = unfinished;
        if (!unfinished) line++;
        if (end < 0) continue;
        [text, hidden, continues] = [text.slice(end + 1), within(hidden, end + 1, text.length), false];
      }
      const page = { skip: offset - findings.count, quote: limit - findings.quotes.length };
      // Matched as it is, a secret could be guessed from the counts, a character at a time.
      const unsought = hidden.filter(({ start, end }) => !isSought(text.slice(start, end)));
      if (unsought.length > 0) findings.notes.add(HIDDEN_NOTE, file.name);
      const searched = concealed(text, unsought);
      const resumesAt = unfinished ? Math.max(0, searched.length - OVERLAP_CHARS) : undefined;
      const { lines, count, quotes, groups } = await matcher.match({ text: searched, continues, resumesAt, ...page });
      findings.add(file.name, count, groups);
      const lineAt = lineReader(text, unsought, findHidden);
      for (const { value, ...quote } of quotes) {
        const shown = unsought.length > 0 && quote.isWhole ? lineAt(quote.line) : quote.text;
        findings.quotes.push({ path: file.name, line: line + quote.line, text: shown, value });
        quotedChars += MATCH_CHARS + file.name.length + shown.length;
      }
      if (quotedChars > PROGRAM_CHARS) {
        throw new ToolError(`The matches pass ${counted(PROGRAM_CHARS, "character")}. Narrow the pattern or the path.`);
      }
      inLongFile ||= quotes.some((quote) => line + quote.line > LINES_WORTH_SKIPPING);
      if (unfinished) lineIsCounted = count > 0;
      else line += lines;
    }
    findings.searched++;
  };

  try {
    const onUnreadable = (name: string): void => findings.notes.add("skipped as binary or unreadable", name);
    if (!start.isFolder) await searchFile(start);
    else {
      const onSkipped = (name: string): void => findings.notes.add(IGNORED, name);
      const skip = request.ignored ? "nothing" : "ignored";
      for await (const entry of workspace.walk(start, {
        depth: levels,
        signal,
        wanted,
        skip,
        onSkipped,
        onUnreadable,
      })) {
        if (entry.isFolder) continue;
        await searchFile(entry).catch((error: unknown) => {
          if (!(error instanceof UnreadableFile)) throw error;
          onUnreadable(entry.name);
        });
      }
    }
  } finally {
    await matcher.close();
  }
  if (isChild) return toolResult(findings.quotes, { hint: findings.notes.hint() });
  const quoted = await howManyFit(findings.quotes.length, (count) => findings.report(count), context);
  const next = offset + quoted;
  const more = quoted > 0 && next < findings.count;
  const hints = [
    more && `More lines start at "offset": ${next}.`,
    more &&
      compiled.field === undefined &&
      'To count them all by a value, capture it, as in status=(\\d+), and pass "group_by": 1.',
    inLongFile && 'To see the text around one, pass "line", "limit" and "numbered": true to read_file.',
    findings.count === 0 && !compiled.regex.ignoreCase && 'To ignore case, pass "ignore_case": true.',
  ];
  return toolResult(findings.report(quoted), { hint: hints.filter(Boolean).join(" ") || undefined });
}
