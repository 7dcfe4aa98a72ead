import { counted, ToolError } from "../../../core/index.ts";
import { asToolError, isDocument } from "../../documents/kind.ts";
import { decoderFor } from "../files/text.ts";
import type { Download } from "./download.ts";
import { readHtml } from "./html.ts";
import { PlainText } from "./plain-text.ts";

const CHARSET_PARAMETER = /charset\s*=\s*["']?([\w:.-]+)/i;
const CHARSET_IN_MARKUP = /<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w:.-]+)/i;
const SPARE_CHARS = 4_000_000;

/** A page as text to read, in the charset that it declares. */
export async function pageText({ url, contentType, bytes, cut }: Download, signal: AbortSignal): Promise<string> {
  if (isDocument("", bytes) || /pdf|officedocument/i.test(contentType)) {
    if (cut) throw new ToolError(`The document is too large. The limit is ${counted(bytes.length, "byte")}.`);
    const { readDocument, textOf } = await import("../../documents/read.ts");
    return textOf((await readDocument(url.pathname, bytes, { signal }).catch(asToolError)).sections);
  }
  const declared =
    CHARSET_PARAMETER.exec(contentType) ??
    (/html|xml/i.test(contentType) ? CHARSET_IN_MARKUP.exec(bytes.toString("latin1", 0, 4096)) : null);
  // As a stream, so that a character cut by the size limit is left out.
  const text = decoderFor(declared?.[1]).decode(bytes, { stream: cut });
  if (text.includes("\0")) throw new ToolError("The address holds binary data, not text.");
  if (!/html/i.test(contentType)) return text;
  const page = new PlainText(url, text.length + SPARE_CHARS);
  await readHtml(text, page, signal);
  return String(page);
}
