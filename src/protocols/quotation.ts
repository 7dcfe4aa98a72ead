import type { ModelRequest } from "../core/index.ts";
import { nextMarker } from "./leaked/markers.ts";

/** From the start of a call to the end of its first argument, at least. */
const CALL_OPENING = /^[\s\S]{16,2000}?(?:\}|<\/(?!arg_key)|\)\])/;

/** Whether the call markup in a reply was copied from a page or a file. Then it is not the model's own call, and must not run. */
export function isQuotation(reply: string, { messages }: ModelRequest): boolean {
  const start = /^\s*[{[]\s*["{]/.test(reply) ? reply.search(/\S/) : nextMarker(reply);
  const markup = start < 0 ? undefined : CALL_OPENING.exec(reply.slice(start))?.[0];
  if (!markup) return false;
  return messages.some(({ parts }) =>
    parts.some((part) => part.type === "text" && part.untrusted && part.text.includes(markup)),
  );
}
