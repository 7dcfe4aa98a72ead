import { z } from "zod";
import { counted, type Tool, ToolError } from "../../../core/index.ts";
import { tool, toolResult } from "../../tool.ts";
import { leanInput, TEXT } from "../lean-input.ts";
import { LeadIn, safeAlone, within } from "./redact-excerpt.ts";
import { countInput, decodedText, decoderFor, encodingInput, pathInput } from "./text.ts";
import type { Workspace } from "./workspace.ts";

/** About what the largest windows give one result. For a smaller one the runtime shortens it, and keeps the rest. */
const PAGE_CHARS = 100_000;
const LOOK_AHEAD_CHARS = 4_000;
const LINE_END = /\r\n?|\n/g;

export function readFile(open: () => Promise<Workspace>): Tool {
  return tool({
    name: "read_file",
    description: "Read a text file, to answer a question about it or to summarise it.",
    input: leanInput(
      z.object({
        path: pathInput,
        line: countInput.transform((line) => line || 1).optional(),
        limit: countInput.min(1).optional(),
        column: countInput.min(1).optional(),
        encoding: encodingInput,
      }),
      { path: TEXT },
    ),
    effect: "read",
    timeoutMs: 120_000,
    run: async ({ path, line = 1, limit = Infinity, column = 1, encoding }, { signal, findHidden = () => [] }) => {
      const file = await (await open()).findFile(path, signal);
      const pieces = decodedText(file, decoderFor(encoding, { fatal: true, ignoreBOM: true }), signal);
      const leadIn = new LeadIn();
      // Reading past the page tells whether there is more, and whether it would end inside a secret.
      const text = await textFrom(pieces, line, column, PAGE_CHARS + LOOK_AHEAD_CHARS, leadIn);
      const page = (end: number): string => {
        if (line === 1 && column === 1 && end === text.length) return text;
        const hidden = leadIn.hiddenIn(text.slice(0, end + LOOK_AHEAD_CHARS), findHidden);
        return safeAlone(text.slice(0, end), within(hidden, 0, end), findHidden);
      };
      const ends = Array.from(text.matchAll(LINE_END), (end) => end.index + end[0].length);
      if (text.length <= PAGE_CHARS && (ends[limit - 1] ?? text.length) === text.length) {
        return text === "" ? toolResult("", { hint: "There is no text here." }) : page(text.length);
      }
      const whole = ends.filter((end) => end <= PAGE_CHARS).slice(0, limit);
      if (whole.length > 0) {
        const next = line + whole.length;
        const hint = `In full, this result is lines ${line} to ${next - 1} of a ${file.bytes}-byte file. More start at "line": ${next}; "limit" sets how many.`;
        return toolResult(page(whole.at(-1) ?? 0), { hint });
      }
      const part = text.slice(0, PAGE_CHARS).replace(/[\r\ud800-\udbff]$|(?<![\w-])[\w-]{1,500}$/, "");
      return toolResult(page(part.length), {
        hint: `The line goes on at "line": ${line}, "column": ${column + part.length}.`,
      });
    },
  });
}

async function textFrom(
  pieces: AsyncIterable<string>,
  line: number,
  column: number,
  most: number,
  leadIn: LeadIn,
): Promise<string> {
  let [reached, toSkip, text, endsLine] = [1, column - 1, "", true];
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
    text += piece.slice(start + skipped);
    if (text.length >= most) return text.slice(0, most);
    if (piece) endsLine = /[\r\n]/.test(piece.slice(-1));
  }
  const lines = endsLine ? reached - 1 : reached;
  if (text === "" && line > Math.max(lines, 1)) throw new ToolError(`The file has only ${counted(lines, "line")}.`);
  return text;
}
