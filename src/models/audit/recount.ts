import type { ModelRequest } from "../../core/index.ts";

/** Sends a request only for the server's count of its prompt. `why` is for the journal. */
export type Recount = (request: ModelRequest, why: string) => Promise<number | undefined>;

const PADDING = { type: "text", text: "one two three four five" } as const;
/** What the padding adds to a count: fewer tokens than any tool's definition takes. */
export const PADDING_TOKENS = { least: 3, most: 9 };

/** The same request with a few more words in its oldest message, which is the first to be cut, and room for no reply. */
export function padded(request: ModelRequest): ModelRequest {
  const messages = request.messages.map((each, at) => (at === 0 ? { ...each, parts: [PADDING, ...each.parts] } : each));
  return { ...request, messages, maxOutputTokens: 1 };
}
