import { isUtf8 } from "node:buffer";
import { z } from "zod";
import type { Part } from "../../../core/index.ts";
import { isDocument } from "../../../tools/documents/kind.ts";
import { HttpError } from "../../errors.ts";
import { readableInput } from "../../files.ts";
import * as schemas from "../../schemas.ts";

type GivenPart = Exclude<schemas.Task["input"], string>[number];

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
  const given = messages
    .flatMap(({ parts }) => parts)
    .flatMap((each): GivenPart[] => {
      if (each.type === "file") return [filePart(each)];
      return each.type === "text" && each.text ? [{ type: "text", text: each.text }] : [];
    });
  return (await readableInput(given, signal)) as Part[];
}

/** The server fetches no address that a client names. An image's goes to the provider. */
function filePart({ url = "", mediaType = "", filename: name = "attachment" }: SentPart): GivenPart {
  if (/^image\/(?!svg)/.test(mediaType)) return { type: "image", url };
  const head = /^data:[^,]{0,200};base64,/.exec(url)?.[0];
  if (!head) throw new HttpError("invalid", `Send ${name} as a base64 data: URL. Only an image may be a link.`);
  const data = url.slice(head.length);
  const bytes = Buffer.from(data, "base64");
  if (isDocument(name, bytes) || !isUtf8(bytes)) return { type: "file", name, mediaType, data };
  return { type: "text", text: new TextDecoder().decode(bytes), untrusted: true, source: name };
}
