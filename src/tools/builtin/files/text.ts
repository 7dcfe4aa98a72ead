import { createReadStream } from "node:fs";
import { TextDecoder } from "node:util";
import { z } from "zod";
import { ToolError } from "../../../core/index.ts";
import type { Place } from "./workspace.ts";

export const LINE_END = /\r\n?|\n/g;

export const encodingInput = z.string().optional();
export const sheetInput = z.coerce.string().max(200).optional();
export const globInput = z.string().max(200).optional();
export const flagInput = z.union([z.boolean(), z.stringbool()]).optional();
export const countInput = z.coerce.number().int().min(0);
export const pathInput = z.string().max(4096);

export interface Reading {
  readonly encoding?: string;
  readonly signal: AbortSignal;
  /** Bytes that are not valid become U+FFFD instead of an error. */
  readonly tolerant?: boolean;
}

/** This one file is not text or may not be read; a search goes on with the others. */
export class UnreadableFile extends ToolError {}

/** Of a file that may be written. */
export const MAX_BYTES = 10_000_000;
const CHUNK_BYTES = 256 * 1024;

export function decoderFor(encoding = "utf-8", options?: { fatal?: boolean; ignoreBOM?: boolean }): TextDecoder {
  try {
    return new TextDecoder(encoding, options);
  } catch {
    throw new ToolError(`"${encoding}" is not a known encoding.`, {
      hint: "Known ones include utf-8, gb18030, big5, shift_jis, utf-16le and windows-1252.",
    });
  }
}

/** A file's text piece by piece, exactly as it is. No piece ends in the middle of a CRLF. */
export async function* decodedText(file: Place, decoder: TextDecoder, signal: AbortSignal): AsyncGenerator<string> {
  const notText = (what: string): ToolError =>
    new UnreadableFile(`${file.name} is ${what}.`, {
      hint: 'If it is text in another encoding, pass "encoding", such as gb18030, utf-16le or windows-1252.',
    });
  let [atStart, held] = [true, ""];
  try {
    for await (const bytes of createReadStream(file.real, { highWaterMark: CHUNK_BYTES, signal })) {
      const text = held + decoder.decode(bytes, { stream: true });
      if (atStart && text.includes("\0")) throw notText(`a binary file, not ${decoder.encoding.toUpperCase()} text`);
      atStart = false;
      held = text.endsWith("\r") ? "\r" : "";
      yield held ? text.slice(0, -1) : text;
    }
    yield held + decoder.decode();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") throw new UnreadableFile(`${file.name} no longer exists.`);
    if (code === "EACCES") throw new UnreadableFile(`${file.name} cannot be read: permission denied.`);
    if (code !== "ERR_ENCODING_INVALID_ENCODED_DATA") throw error;
    throw notText(`not ${decoder.encoding.toUpperCase()} text: it is binary, or in another encoding`);
  }
}

/** A file's text piece by piece, with no byte-order mark and every line ending as "\n". */
export async function* readText(file: Place, { encoding, signal, tolerant }: Reading): AsyncGenerator<string> {
  for await (const text of decodedText(file, decoderFor(encoding, { fatal: !tolerant }), signal)) {
    yield text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text;
  }
}
