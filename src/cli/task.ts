import { fstatSync } from "node:fs";
import { extname } from "node:path";
import { type DecodeOptions, decodeFile } from "../core/decode.ts";
import { type ImagePart, type Part, UsageError } from "../core/index.ts";
import { isDocument } from "../tools/documents/kind.ts";
import { nameOf, readBytes, readText, STANDARD_INPUT } from "./read-input.ts";
import { notice } from "./terminal/output.ts";

export interface TaskFlags {
  readonly input?: string;
  readonly attach?: readonly string[];
  readonly image?: readonly string[];
  readonly encoding?: string;
  readonly quiet?: boolean;
}

const IMAGE_TYPES: Readonly<Record<string, string>> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
};

/** The user's own words, then what they attached, which is untrusted. */
export async function readTask(words: readonly string[], flags: TaskFlags): Promise<Part[]> {
  const { input, attach = [], image = [], encoding, quiet } = flags;
  const reading = { encoding, advice: "If it is text, name its encoding: --encoding gb18030, or utf-16le." };
  if (input !== undefined && words.length > 0)
    throw new UsageError("Give the task once: as an argument or with --input.");
  const given = input ?? (words.length > 0 ? words.join(" ") : STANDARD_INPUT);
  if ([given, ...attach].filter((each) => each === STANDARD_INPUT).length > 1) {
    throw new UsageError("Standard input can be read only once. With --attach -, give the task as an argument.");
  }
  const isTyped = given === STANDARD_INPUT && words.length === 0 && process.stdin.isTTY;
  const text = given !== STANDARD_INPUT ? given : isTyped ? "" : (await readText(given, reading)).trim();
  if (text.trim() === "") throw new UsageError('There is no task. Try: glassloop run "What is 17% of 2,340?"');

  // Standard input is read only on request: it hangs if a parent leaves the pipe open, and would consume a shell loop's lines.
  if (![given, ...attach].includes(STANDARD_INPUT) && !quiet && isRedirected()) {
    notice("Standard input is not read when a task is given. To send it along, add --attach -");
  }

  const parts: Part[] = [{ type: "text", text }];
  for (const file of attach)
    parts.push(...(imageType(file) ? [await imagePart(file)] : await textParts(file, reading)));
  for (const place of image) parts.push(await imagePart(place));
  return parts;
}

function isRedirected(): boolean {
  const input = fstatSync(0);
  return input.isFIFO() || (input.isFile() && input.size > 0);
}

function imageType(file: string): string | undefined {
  return IMAGE_TYPES[extname(file).toLowerCase()];
}

async function textParts(file: string, reading: DecodeOptions): Promise<Part[]> {
  const [source, bytes] = [nameOf(file), await readBytes(file)];
  if (isDocument(source, bytes)) {
    const { partsOf, readDocument } = await import("../tools/documents/read.ts");
    return partsOf(source, await readDocument(source, bytes));
  }
  const text = decodeFile(source, bytes, reading).trimEnd();
  if (text === "") throw new UsageError(`There is nothing to attach: ${source} is empty.`);
  return [{ type: "text", text, untrusted: true, source }];
}

async function imagePart(source: string): Promise<ImagePart> {
  if (/^https?:\/\//.test(source)) return { type: "image", url: source, untrusted: true, source };
  const type = imageType(source);
  if (!type) throw new UsageError(`${source} is not named like an image. Use PNG, JPEG, GIF or WebP.`);
  const bytes = await readBytes(source);
  if (bytes.length === 0) throw new UsageError(`The image ${source} is empty.`);
  return { type: "image", url: `data:${type};base64,${bytes.toString("base64")}`, untrusted: true, source };
}
