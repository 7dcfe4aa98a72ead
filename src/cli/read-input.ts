import { createReadStream } from "node:fs";
import { getSystemErrorMap, TextDecoder } from "node:util";
import { messageOf, UsageError } from "../core/index.ts";

export const STANDARD_INPUT = "-";
const LARGEST_MEGABYTES = 20;

export function nameOf(path: string): string {
  return path === STANDARD_INPUT ? "standard input" : path;
}

/** A file, a pipe or standard input. Reading stops at the limit, so one without an end is refused too. */
export async function readBytes(path: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === STANDARD_INPUT ? process.stdin : createReadStream(path)) {
      size += chunk.length;
      if (size > LARGEST_MEGABYTES * 2 ** 20) throw new Error(`it is larger than ${LARGEST_MEGABYTES} MB`);
      chunks.push(chunk);
    }
  } catch (cause) {
    const { code, errno = 0 } = cause as NodeJS.ErrnoException;
    const why = code === "EISDIR" ? "it is a folder" : (getSystemErrorMap().get(errno)?.[1] ?? messageOf(cause));
    throw new UsageError(`Cannot read ${nameOf(path)}: ${why}.`, "invalid", { cause });
  }
  return Buffer.concat(chunks);
}

/** Without a byte-order mark, and with "\n" for every line ending. `advice` follows when it is not such text. */
export async function readText(
  path: string,
  { encoding = "utf-8", advice = "Save it as UTF-8." } = {},
): Promise<string> {
  const decoder = decoderFor(encoding);
  const bytes = await readBytes(path);
  try {
    const text = decoder.decode(bytes);
    if (text.includes("\0")) throw new Error("It holds a zero byte.");
    return text.replace(/\r\n?/g, "\n");
  } catch (cause) {
    throw new UsageError(
      `Cannot read ${nameOf(path)}: it is not ${decoder.encoding.toUpperCase()} text. ${advice}`,
      "invalid",
      { cause },
    );
  }
}

function decoderFor(encoding: string): TextDecoder {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch (cause) {
    throw new UsageError(`"${encoding}" is not an encoding. Try utf-8, gb18030, big5 or utf-16le.`, "invalid", {
      cause,
    });
  }
}
