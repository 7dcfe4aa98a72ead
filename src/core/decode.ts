import { UsageError } from "./errors.ts";

export interface DecodeOptions {
  /** The default is UTF-8. */
  readonly encoding?: string;
  /** What to tell the user when the bytes are not text in that encoding. */
  readonly advice?: string;
}

/** The text of a user's file, without a byte-order mark and with "\n" for every line ending. */
export function decodeFile(name: string, bytes: Uint8Array, options: DecodeOptions = {}): string {
  const { encoding = "utf-8", advice = "Save it as UTF-8." } = options;
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    if (text.includes("\0")) throw new Error("It holds a zero byte.");
    return text.replace(/\r\n?/g, "\n");
  } catch (cause) {
    const message =
      cause instanceof RangeError
        ? `"${encoding}" is not an encoding. Try utf-8, gb18030, big5 or utf-16le.`
        : `Cannot read ${name}: it is not ${encoding.toUpperCase()} text. ${advice}`;
    throw new UsageError(message, "invalid", { cause });
  }
}
