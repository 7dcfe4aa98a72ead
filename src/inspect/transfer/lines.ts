import { createReadStream } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { messageOf, UsageError } from "../../core/index.ts";
import { badLine, type ExportSource } from "./format.ts";

/** A stored event is one string, and no string is longer. */
const LONGEST_LINE_MB = 512;
const NEWLINE = 0x0a;

export interface JsonLine {
  readonly line: number;
  readonly value: unknown;
}

/** The value on each line that is not blank. */
export async function* jsonLines(source: ExportSource): AsyncGenerator<JsonLine> {
  let line = 1;
  let pieces: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunksOf(source)) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      yield* parsed(Buffer.concat([...pieces, chunk.subarray(start, end)]), line++);
      [pieces, size, start] = [[], 0, end + 1];
    }
    pieces.push(chunk.subarray(start));
    size += chunk.length - start;
    if (size > LONGEST_LINE_MB * 2 ** 20) throw badLine(line, `it is longer than ${LONGEST_LINE_MB} MB.`);
  }
  yield* parsed(Buffer.concat(pieces), line);
}

async function* chunksOf(source: ExportSource): AsyncGenerator<Uint8Array> {
  const isFile = typeof source === "string" || source instanceof URL;
  try {
    for await (const chunk of isFile ? createReadStream(source) : source) {
      yield typeof chunk === "string" ? Buffer.from(chunk) : chunk;
    }
  } catch (cause) {
    if (!isFile) throw cause;
    const why = getSystemErrorMap().get((cause as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(cause);
    throw new UsageError(`Cannot read ${source}: ${why}.`, "invalid", { cause });
  }
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

function parsed(bytes: Uint8Array, line: number): JsonLine[] {
  let value: unknown;
  try {
    const text = utf8.decode(bytes).trim();
    if (text === "") return [];
    value = JSON.parse(text);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw badLine(line, "it is not UTF-8 text. Save the file as UTF-8.");
    throw badLine(line, `it is not one whole JSON value (${error.message}).`);
  }
  try {
    // The stores have this limit and no other, so whatever was stored can be imported.
    JSON.stringify(value);
  } catch {
    throw badLine(line, "it is nested too deep to be stored.");
  }
  return [{ line, value }];
}
