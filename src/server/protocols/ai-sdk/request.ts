import { z } from "zod";
import type { Part } from "../../../core/index.ts";
import { isDocument } from "../../../tools/documents/kind.ts";
import { HttpError } from "../../errors.ts";
import * as schemas from "../../schemas.ts";

const MOST_FILES = 20;

const part = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  url: z.string().optional(),
  mediaType: z.string().optional(),
  filename: z.string().optional(),
  toolCallId: z.string().optional(),
  state: z.string().optional(),
  output: z.any().optional(),
  errorText: z.string().optional(),
  approval: z
    .looseObject({ id: z.string(), approved: z.boolean().optional(), reason: z.string().optional() })
    .optional(),
});

const message = z.looseObject({
  id: z.string(),
  role: z.enum(["system", "user", "assistant"]),
  parts: z.array(part),
  metadata: z.any().optional(),
});

// Loose, because an app adds members of its own.
export const chatRequest = z.looseObject({
  id: schemas.id.describe("The chat's, which is the thread's"),
  messages: z.array(message).min(1).describe("Only the user's new words and decisions are read"),
  trigger: z.enum(["submit-message", "regenerate-message"]).optional(),
  messageId: z.string().nullish(),
  timeZone: schemas.timeZone.optional(),
});

export type ChatRequest = z.infer<typeof chatRequest>;
export type SentMessage = z.infer<typeof message>;
export type SentPart = z.infer<typeof part>;

/** The words and files of the user's messages. An app's own data parts are not for the model. */
export async function inputOf(messages: readonly SentMessage[], signal: AbortSignal): Promise<Part[]> {
  const parts = messages.flatMap(({ parts }) => parts);
  if (parts.filter(({ type }) => type === "file").length > MOST_FILES) {
    throw new HttpError("too_large", `A message may have up to ${MOST_FILES} files.`);
  }
  const input: Part[] = [];
  for (const each of parts) {
    if (each.type === "text" && each.text) input.push({ type: "text", text: each.text });
    else if (each.type === "file") input.push(...(await fileParts(each, signal)));
  }
  return input;
}

/** The server fetches no address that a client names. An image's goes to the provider. */
async function fileParts(file: SentPart, signal: AbortSignal): Promise<Part[]> {
  const { url = "", mediaType = "", filename: name = "attachment" } = file;
  if (/^image\/(?!svg)/.test(mediaType)) return [{ type: "image", url }];
  const head = /^data:[^,]{0,200};base64,/.exec(url)?.[0];
  if (!head) throw new HttpError("invalid", `Send ${name} as a base64 data: URL. Only an image may be a link.`);
  const bytes = Buffer.from(url.slice(head.length), "base64");
  if (isDocument(name, bytes)) {
    const { partsOf, readDocument } = await import("../../../tools/documents/read.ts");
    return partsOf(name, await readDocument(name, bytes, { signal }));
  }
  try {
    return [
      { type: "text", text: new TextDecoder("utf-8", { fatal: true }).decode(bytes), untrusted: true, source: name },
    ];
  } catch {
    throw new HttpError("unsupported_type", `${name} is not an image, a PDF, Word or Excel file, or text in UTF-8.`);
  }
}
