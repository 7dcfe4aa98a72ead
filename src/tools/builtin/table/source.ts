import { ToolError } from "../../../core/index.ts";
import { documentIn, headOf, inPieces, sheetOf } from "../files/document.ts";
import { readText } from "../files/text.ts";
import type { Entry } from "../files/workspace.ts";
import type { DecimalMark } from "./amount.ts";

export interface Source {
  /** Gives the text from its start, each time that it is called. */
  read(): AsyncIterable<string>;
  /** Known for a sheet, and worked out for a text file. */
  readonly delimiter?: string;
  readonly decimal?: DecimalMark;
}

/** A text file, or a sheet of a workbook. */
export async function sourceOf(
  file: Entry,
  { sheet, encoding }: { readonly sheet?: string; readonly encoding?: string },
  signal: AbortSignal,
): Promise<Source> {
  const document = await documentIn(file, await headOf(file), signal);
  if (!document) return { read: () => readText(file, { encoding, signal }) };
  if (document.kind !== "excel") {
    throw new ToolError(`${file.name} is not a CSV, TSV or Excel file.`, { hint: "read_file gives its text." });
  }
  const { text } = sheetOf(file, document, sheet);
  return { read: () => inPieces(text, signal), delimiter: ",", decimal: "." };
}
