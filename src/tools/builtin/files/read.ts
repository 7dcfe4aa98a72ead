import { counted, type ToolContext, ToolError } from "../../../core/index.ts";
import { toolResult, type WrappedResult } from "../../tool.ts";
import { documentIn, headOf, inPieces, sheetOf } from "./document.ts";
import { imageResult, imageTypeOf } from "./image.ts";
import { howManyFit, PROGRAM_CHARS } from "./paging.ts";
import { concealed, type FindHidden, LeadIn, safeAlone, within } from "./redact-excerpt.ts";
import { decodedText, decoderFor, LINE_END } from "./text.ts";
import type { Entry } from "./workspace.ts";

export interface ReadRequest {
  readonly line?: number;
  readonly limit?: number;
  readonly column?: number;
  readonly numbered?: boolean;
  readonly page?: number;
  readonly sheet?: string;
  readonly encoding?: string;
}

/** About what the largest windows give one result. */
const PAGE_CHARS = 100_000;
const LOOK_AHEAD_CHARS = 4_000;

/** For the model, as much as its window shows. For a program, all that it asked for. */
export async function read(file: Entry, request: ReadRequest, context: ToolContext): Promise<WrappedResult> {
  const { line = 1, limit = Infinity, column = 1, numbered } = request;
  const { signal, findHidden = () => [] } = context;
  const isChild = context.runtime?.isChild;
  const head = await headOf(file);
  const imageType = imageTypeOf(head);
  if (imageType && isChild) throw new ToolError(`${file.name} is an image, which a program cannot read.`);
  if (imageType) return imageResult(file, imageType, signal);

  const tooMuch = (): ToolError =>
    new ToolError(`${file.name} is too large: a program is given up to ${counted(PROGRAM_CHARS, "character")}.`, {
      hint: 'Read it in parts, with "line" and "limit", or use search_files.',
    });
  if (isChild && limit === Infinity && line === 1 && file.bytes > PROGRAM_CHARS * 3) throw tooMuch();
  const most = isChild ? PROGRAM_CHARS : PAGE_CHARS;
  const leadIn = new LeadIn();
  const { text, ends } = await textFrom(await piecesOf(file, head, request, context), request, most, leadIn);
  const page = (end: number): string => {
    const isWhole = line === 1 && column === 1 && end === text.length;
    const hidden = isWhole ? [] : leadIn.hiddenIn(text.slice(0, end + LOOK_AHEAD_CHARS), findHidden);
    const safe = safeAlone(text.slice(0, end), within(hidden, 0, end), findHidden);
    return numbered ? withNumbers(safe, line, findHidden) : safe;
  };
  const asked = ends[limit - 1] ?? text.length;
  if (isChild && asked > most) throw tooMuch();
  if (isChild) return toolResult(page(asked));
  if (text === "") return toolResult("", { hint: "There is no text here." });

  const room = await howManyFit(Math.min(asked, most), page, context, 2);
  if (room === text.length) return toolResult(page(room));
  const lines = ends.findLastIndex((end) => end <= room) + 1;
  if (lines > 0) {
    const others = numbered ? "" : '; "limit" sets how many lines, and "numbered": true numbers them';
    const hint = `This is lines ${line} to ${line + lines - 1} of a ${file.bytes}-byte file. Read on with "line": ${line + lines}${others}.`;
    return toolResult(page(ends[lines - 1] ?? 0), { hint });
  }
  // Half of a key would get past redaction.
  const start = text.slice(0, room).replace(/[\r\ud800-\udbff]$/, "");
  const { length } = start.replace(/(?<![\w-])[\w-]{1,500}$/, "") || start;
  return toolResult(page(length), { hint: `The line goes on at "line": ${line}, "column": ${column + length}.` });
}

async function piecesOf(
  file: Entry,
  head: Buffer,
  { page, sheet, encoding }: ReadRequest,
  { signal, runtime }: ToolContext,
): Promise<AsyncIterable<string>> {
  const document = await documentIn(file, head, signal);
  if (page !== undefined && page > 1 && document?.kind !== "pdf") {
    throw new ToolError(`${file.name} is not a PDF, so it has no pages.`, { hint: 'Read on with "line".' });
  }
  // A byte-order mark would make JSON.parse fail in a program.
  if (!document) return decodedText(file, decoderFor(encoding, { fatal: true, ignoreBOM: !runtime?.isChild }), signal);
  if (document.kind === "excel") return inPieces(sheetOf(file, document, sheet).text, signal);
  const { textOf } = await import("../../documents/read.ts");
  const { sections } = document;
  if (page !== undefined && page > sections.length) {
    throw new ToolError(`${file.name} has only ${counted(sections.length, "page")}.`);
  }
  return inPieces(textOf(page ? sections.slice(page - 1, page) : sections, sections.length), signal);
}

/**
 * The text from a place on, and where its lines end if they are to be counted. Reading past what is wanted tells whether
 * there is more, and whether it would end inside a secret.
 */
async function textFrom(
  pieces: AsyncIterable<string>,
  { line = 1, column = 1, limit = Infinity }: ReadRequest,
  most: number,
  leadIn: LeadIn,
): Promise<{ text: string; ends: number[] }> {
  let [reached, toSkip, text, endsLine] = [1, column - 1, "", true];
  const ends: number[] = [];
  for await (const piece of pieces) {
    let start = 0;
    for (const end of reached < line ? piece.matchAll(LINE_END) : []) {
      start = end.index + end[0].length;
      if (++reached === line) break;
    }
    if (reached < line) start = piece.length;
    const lineEnd = piece.slice(start).search(LINE_END);
    const skipped = Math.min(toSkip, lineEnd < 0 ? piece.length - start : lineEnd);
    toSkip = lineEnd < 0 ? toSkip - skipped : 0;
    leadIn.add(piece.slice(0, start + skipped));
    const kept = piece.slice(start + skipped);
    if (limit < Infinity || text.length < PAGE_CHARS) {
      for (const end of kept.matchAll(LINE_END)) ends.push(text.length + end.index + end[0].length);
    }
    text += kept;
    if (text.length >= Math.min(most, ends[limit - 1] ?? most) + LOOK_AHEAD_CHARS) return { text, ends };
    if (piece) endsLine = /[\r\n]/.test(piece.slice(-1));
  }
  const lines = endsLine ? reached - 1 : reached;
  if (text === "" && line > Math.max(lines, 1)) throw new ToolError(`The file has only ${counted(lines, "line")}.`);
  return { text, ends };
}

/** As `cat -n` numbers them. Redaction knows some values by how their line starts, so those are found beforehand. */
function withNumbers(page: string, first: number, find: FindHidden): string {
  const ofSeveralLines = find(page).filter(({ start, end }) => /[\r\n]/.test(page.slice(start, end)));
  const text = concealed(page, ofSeveralLines);
  const hidden = find(text);
  let [number, added, next] = [first, 0, 0];
  const moved: typeof ofSeveralLines = [];
  const numbered = text.replace(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g, (line, at: number) => {
    const prefix = `${number++}\t`;
    added += prefix.length;
    for (let span = hidden[next]; span && span.start < at + line.length; span = hidden[++next]) {
      moved.push({ ...span, start: span.start + added, end: span.end + added });
    }
    return prefix + line;
  });
  return safeAlone(numbered, moved, find);
}
