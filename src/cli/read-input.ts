import { createReadStream } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { type DecodeOptions, decodeFile } from "../core/decode.ts";
import { messageOf, UsageError } from "../core/index.ts";
import { readAtMost } from "../http/body.ts";

export const STANDARD_INPUT = "-";
const LARGEST_MEGABYTES = 20;

export function nameOf(path: string): string {
  return path === STANDARD_INPUT ? "standard input" : path;
}

/** A file, a pipe or standard input. Reading stops at the limit, so one without an end is refused too. */
export async function readBytes(path: string): Promise<Buffer> {
  try {
    const source = path === STANDARD_INPUT ? process.stdin : createReadStream(path);
    const { bytes, cut } = await readAtMost(source, LARGEST_MEGABYTES * 2 ** 20);
    if (cut) throw new Error(`it is larger than ${LARGEST_MEGABYTES} MB`);
    return bytes;
  } catch (cause) {
    const { code, errno = 0 } = cause as NodeJS.ErrnoException;
    const why = code === "EISDIR" ? "it is a folder" : (getSystemErrorMap().get(errno)?.[1] ?? messageOf(cause));
    throw new UsageError(`Cannot read ${nameOf(path)}: ${why}.`, "invalid", { cause });
  }
}

export async function readText(path: string, options?: DecodeOptions): Promise<string> {
  return decodeFile(nameOf(path), await readBytes(path), options);
}
