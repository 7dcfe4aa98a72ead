import type { DocumentKind } from "./kind.ts";
import { parseExcel, parsePdf, parseWord } from "./parsers.ts";
import { supervise } from "./supervise.ts";

/** The text of what runs in the other process, taken before a user's bundler can rewrite it. */
export function sources(): Record<DocumentKind | "supervise", string> {
  return { pdf: `${parsePdf}`, word: `${parseWord}`, excel: `${parseExcel}`, supervise: `${supervise}` };
}
