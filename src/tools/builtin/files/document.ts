import { open, readFile } from "node:fs/promises";
import { setImmediate } from "node:timers/promises";
import { counted, ToolError } from "../../../core/index.ts";
import { asToolError, checkSize, HEAD_BYTES, isDocument } from "../../documents/kind.ts";
import type { Document, Section } from "../../documents/read.ts";
import type { Entry } from "./workspace.ts";

const PIECE_CHARS = 256 * 1024;
const SHEETS_NAMED = 50;

/** Empty if the file cannot be opened, which whoever reads it next will report. */
export async function headOf({ real }: Entry): Promise<Buffer> {
  const file = await open(real).catch(() => undefined);
  if (!file) return Buffer.alloc(0);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(HEAD_BYTES)).finally(() => file.close());
  return buffer.subarray(0, bytesRead);
}

/** Undefined for a file that is not a PDF, Word or Excel file. */
export async function documentIn(file: Entry, head: Buffer, signal: AbortSignal): Promise<Document | undefined> {
  if (!isDocument(file.name, head)) return undefined;
  try {
    checkSize(file.name, file.bytes);
    const { readDocument } = await import("../../documents/read.ts");
    return await readDocument(file.name, await readFile(file.real, { signal }), { signal });
  } catch (error) {
    return asToolError(error);
  }
}

/** The sheet of that name, or the only one. To take the first would answer for a workbook from a part of it. */
export function sheetOf({ name }: Entry, { sections }: Document, wanted: string | undefined): Section {
  const isWanted = ({ sheet }: Section): boolean => sheet?.trim().toLowerCase() === wanted?.trim().toLowerCase();
  const found = wanted === undefined && sections.length === 1 ? sections[0] : sections.find(isWanted);
  if (found) return found;
  const names = sections.slice(0, SHEETS_NAMED).map(({ sheet }) => JSON.stringify(sheet));
  throw new ToolError(`${name} has ${counted(sections.length, "sheet")} with data: ${names.join(", ")}.`, {
    hint: 'Pass the name of one as "sheet".',
  });
}

/** As a file is read, with a pause for other work between pieces. */
export async function* inPieces(text: string, signal: AbortSignal): AsyncGenerator<string> {
  for (let at = 0; at < text.length; at += PIECE_CHARS) {
    yield text.slice(at, at + PIECE_CHARS);
    await setImmediate(undefined, { signal });
  }
}
