import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { getSystemErrorMap } from "node:util";
import { type DecodeOptions, decodeFile } from "../core/decode.ts";
import { type Json, messageOf, UsageError } from "../core/index.ts";
import { readAtMost } from "../http/body.ts";

export const STANDARD_INPUT = "-";
const LARGEST_MEGABYTES = 20;

export function nameOf(path: string): string {
  return path === STANDARD_INPUT ? "standard input" : path;
}

/** A file, a pipe or standard input. Reading stops at the limit, so one without an end is refused too. */
export async function readBytes(path: string, megabytes: number = LARGEST_MEGABYTES): Promise<Buffer> {
  try {
    const source = path === STANDARD_INPUT ? process.stdin : createReadStream(path);
    const { bytes, cut } = await readAtMost(source, megabytes * 2 ** 20);
    if (cut) throw new Error(`it is larger than ${megabytes} MB`);
    return bytes;
  } catch (cause) {
    throw unreadable(path, cause);
  }
}

/** The bytes of each line, however many lines there are. */
export async function* readLines(path: string, longestMegabytes: number): AsyncGenerator<Buffer> {
  // Latin-1 gives each byte back as it was, so that one line which is not text spoils no other.
  const input = (path === STANDARD_INPUT ? process.stdin : createReadStream(path)).setEncoding("latin1");
  let unended = 0;
  input.on("data", (chunk: string | Buffer) => {
    unended = /[\r\n]/.test(String(chunk)) ? 0 : unended + chunk.length;
    if (unended > longestMegabytes * 2 ** 20) input.destroy(new Error(`a line is longer than ${longestMegabytes} MB`));
  });
  try {
    for await (const line of createInterface({ input, crlfDelay: Infinity })) yield Buffer.from(line, "latin1");
  } catch (cause) {
    throw unreadable(path, cause);
  } finally {
    input.destroy();
  }
}

function unreadable(path: string, cause: unknown): UsageError {
  return new UsageError(`Cannot read ${nameOf(path)}: ${systemReason(cause)}.`, "invalid", { cause });
}

export function systemReason(error: unknown): string {
  const { code, errno = 0 } = error as NodeJS.ErrnoException;
  return code === "EISDIR" ? "it is a folder" : (getSystemErrorMap().get(errno)?.[1] ?? messageOf(error));
}

/** Refuses a whole number that would be rounded, as a long id is. */
export function parseJson(text: string, name: string): Json {
  try {
    return JSON.parse(text, (_key, value) => {
      if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
      throw new UsageError(`${name} holds a number too long to keep exactly, about ${value}. Put it in quotes.`);
    });
  } catch (cause) {
    if (cause instanceof UsageError) throw cause;
    throw new UsageError(`${name} is not JSON: ${messageOf(cause)}`, "invalid", { cause });
  }
}

export async function readText(path: string, options?: DecodeOptions): Promise<string> {
  return decodeFile(nameOf(path), await readBytes(path), options);
}
