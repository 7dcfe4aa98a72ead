import { excerpt, ToolError } from "../../../core/index.ts";
import { ESCAPE } from "../../../safety/escape.ts";

/** A placeholder, also after a rename, a change of case or the loss of its brackets. A plain "[REDACTED]" is not one. */
const LIKE_PLACEHOLDER = /\[redacted[^\]\r\n]{2,80}\]|redacted[\w\\.-]{0,80}\d/gi;

/** Refuses a text in which a placeholder that could not be turned back has taken the place of one of the `hidden` values. */
export function checkPlaceholders(before: string, after: string, hidden: readonly string[]): void {
  if (hidden.length === 0) return;
  const spare = new Map<string, number>();
  for (const [found] of before.matchAll(LIKE_PLACEHOLDER)) spare.set(found, (spare.get(found) ?? 0) + 1);
  const added = after.match(LIKE_PLACEHOLDER)?.find((found) => {
    const left = spare.get(found) ?? 0;
    spare.set(found, left - 1);
    return left === 0;
  });
  if (!added || hidden.every((value) => after.split(value).length >= before.split(value).length)) return;
  throw new ToolError(`Nothing was changed: ${excerpt(added)} would be written as it is, and a hidden value lost.`, {
    hint: "Keep each placeholder exactly as you read it, or edit only the text around it. To remove a value, put text that is no placeholder in its place.",
  });
}

/** The sign is taken out of a control sequence that comes back whole, and stays in one that the model has altered. */
export function checkEscapes(before: string, after: string): void {
  if (!after.includes(ESCAPE) || before.includes(ESCAPE)) return;
  throw new ToolError(`Nothing was changed: the new text has the sign ${ESCAPE}, which the file does not.`, {
    hint: `That sign is only put into what you are shown, so leave it out. If the file should really have it, pass "verbatim": true.`,
  });
}
