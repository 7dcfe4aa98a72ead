import { type Part, UsageError } from "../core/index.ts";
import { isDocument } from "../tools/documents/kind.ts";
import { HttpError } from "./errors.ts";
import type { Task } from "./schemas.ts";

/** Each takes a process to read. */
const MOST_FILES = 10;

/** A caller's input as an agent takes it, which is text and images. */
export async function readableInput(input: Task["input"], signal: AbortSignal): Promise<string | Part[]> {
  if (typeof input === "string") return input;
  if (input.filter(({ type }) => type === "file").length > MOST_FILES) {
    throw new HttpError("too_large", `A message may hold up to ${MOST_FILES} documents.`);
  }
  const parts: Part[][] = [];
  for (const part of input) {
    parts.push(part.type === "file" ? await partsIn(part.name, Buffer.from(part.data, "base64"), signal) : [part]);
  }
  return parts.flat();
}

async function partsIn(name: string, bytes: Buffer, signal: AbortSignal): Promise<Part[]> {
  if (!isDocument(name, bytes)) {
    const advice = "Send a PDF, Word or Excel file, UTF-8 text, or a PNG, JPEG, GIF or WebP image.";
    throw new HttpError("unsupported_type", `Cannot read ${name}. ${advice}`, {
      facts: { problem: "file_type", name },
    });
  }
  const { partsOf, readDocument } = await import("../tools/documents/read.ts");
  try {
    return partsOf(name, await readDocument(name, bytes, { signal }));
  } catch (error) {
    if (signal.aborted) throw new HttpError("hung_up", "The caller left before its files were read.");
    throw error instanceof UsageError
      ? new HttpError("unsupported_type", error.message, { facts: error.facts })
      : error;
  }
}
