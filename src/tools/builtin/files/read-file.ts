import { z } from "zod";
import { type Tool, ToolError } from "../../../core/index.ts";
import { tool, toolResult } from "../../tool.ts";
import { leanInput, TEXT } from "../lean-input.ts";
import { counted, countInput, encodingInput, pathInput, readText } from "./text.ts";
import type { Workspace } from "./workspace.ts";

const PAGE_CHARS = 16_000;

export function readFile(open: () => Promise<Workspace>): Tool {
  return tool({
    name: "read_file",
    description: "Read a text file.",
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
    run: async ({ path, line = 1, limit = Infinity, column = 1, encoding }, { signal }) => {
      const file = await (await open()).findFile(path, signal);
      // Reading a little past the page tells whether there is more.
      const text = await textFrom(readText(file, { encoding, signal }), line, column, PAGE_CHARS + 2);
      const lines = text.replace(/\n$/, "").split("\n");
      if (text.length <= PAGE_CHARS && lines.length <= limit) {
        return text === "" ? toolResult("", { hint: "There is no text here." }) : lines.join("\n");
      }
      const whole = lines.slice(0, Math.min(limit, text.slice(0, PAGE_CHARS + 1).split("\n").length - 1));
      if (whole.length > 0) {
        const next = line + whole.length;
        const hint = `Lines ${line} to ${next - 1} of a file of ${file.bytes} bytes. More start at "line": ${next}.`;
        return toolResult(whole.join("\n"), { hint });
      }
      // The cut falls between words, because half of a key would get past redaction.
      const part = text.slice(0, PAGE_CHARS).replace(/[\ud800-\udbff]$|(?<![\w-])[\w-]{1,500}$/, "");
      return toolResult(part, { hint: `The line goes on at "line": ${line}, "column": ${column + part.length}.` });
    },
  });
}

async function textFrom(pieces: AsyncIterable<string>, line: number, column: number, most: number): Promise<string> {
  let [reached, toSkip, text, endsLine] = [1, column - 1, "", true];
  for await (const piece of pieces) {
    let start = 0;
    while (reached < line) {
      const end = piece.indexOf("\n", start);
      start = end < 0 ? piece.length : end + 1;
      if (end < 0) break;
      reached++;
    }
    const lineEnd = piece.indexOf("\n", start);
    const skipped = Math.min(toSkip, (lineEnd < 0 ? piece.length : lineEnd) - start);
    toSkip = lineEnd < 0 ? toSkip - skipped : 0;
    text += piece.slice(start + skipped);
    if (text.length >= most) return text.slice(0, most);
    if (piece) endsLine = piece.endsWith("\n");
  }
  const lines = endsLine ? reached - 1 : reached;
  if (text === "" && line > Math.max(lines, 1)) throw new ToolError(`The file has only ${counted(lines, "line")}.`);
  return text;
}
