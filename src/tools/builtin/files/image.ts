import { readFile } from "node:fs/promises";
import { posix } from "node:path";
import { ToolError } from "../../../core/index.ts";
import { toolResult, type WrappedResult } from "../../tool.ts";
import type { Entry } from "./workspace.ts";

const LARGEST_MB = 10;
const SIGNATURES = { png: /^\x89PNG\r\n/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8[79]a/, webp: /^RIFF.{4}WEBP/s };

/** By a file's first bytes, since a provider refuses an image that is not of the type that it is said to be. */
export function imageTypeOf(head: Buffer): string | undefined {
  const [type] = Object.entries(SIGNATURES).find(([, start]) => start.test(head.toString("latin1"))) ?? [];
  return type && `image/${type}`;
}

export async function imageResult(file: Entry, mediaType: string, signal: AbortSignal): Promise<WrappedResult> {
  if (file.bytes > LARGEST_MB * 1e6) {
    throw new ToolError(`Cannot read ${file.name}: it is too large. The limit for an image is ${LARGEST_MB} MB.`);
  }
  const attachment = { name: posix.basename(file.name), mediaType, data: await readFile(file.real, { signal }) };
  return toolResult(`${file.name} is an image.`, { attachments: [attachment] });
}
