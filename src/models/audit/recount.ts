import type { ModelRequest } from "../../core/index.ts";

/** Sends a request only for the server's count of its prompt. `why` is for the journal. */
export type Recount = (request: ModelRequest, why: string) => Promise<number | undefined>;

const PADDING = { type: "text", text: "one two three four five" } as const;
/** What the padding adds to a count: fewer tokens than any tool's definition takes. */
export const PADDING_TOKENS = { least: 3, most: 9 };

/**
 * The same request with a few more words, and room for no reply. Only words in the oldest message show that whole
 * messages were dropped. Words in the newest show a cut at a number of tokens as well, and spare the prefix cache.
 */
export function padded(request: ModelRequest, where: "oldest" | "newest" = "oldest"): ModelRequest {
  const position = where === "oldest" ? 0 : request.messages.length - 1;
  const messages = request.messages.map((each, at) => {
    if (at !== position) return each;
    return { ...each, parts: where === "oldest" ? [PADDING, ...each.parts] : [...each.parts, PADDING] };
  });
  return { ...request, messages, maxOutputTokens: 1 };
}
