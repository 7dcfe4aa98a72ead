import { readFile } from "node:fs/promises";
import iconv from "iconv-lite";
import { ToolError } from "../../../core/index.ts";
import type { Place } from "./workspace.ts";

/** A file's new text in the encoding that it has. Refuses unless both the old text and the new survive it whole. */
export async function encoded(file: Place, before: string, after: string, encoding: string): Promise<Buffer> {
  const hint = "write_file can save the whole file as UTF-8.";
  if (!iconv.encodingExists(encoding) || !iconv.encode(before, encoding).equals(await readFile(file.real))) {
    throw new ToolError(`Saving ${file.name} as ${encoding} would change more than the edits do.`, { hint });
  }
  const survives = (text: string): boolean =>
    iconv.decode(iconv.encode(text, encoding), encoding, { stripBOM: false }) === text;
  if (survives(after)) return iconv.encode(after, encoding);
  const lost = [...new Set(after)].find((character) => !survives(character));
  throw new ToolError(`${file.name} is in ${encoding}, which has no ${JSON.stringify(lost)}.`, { hint });
}
