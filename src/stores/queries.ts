import { type EventRange, type RunQuery, UsageError } from "../core/index.ts";

const DEFAULT_PAGE = 50;

export function pageSizeOf(query: RunQuery): number {
  return wholeNumber("limit", query.limit ?? DEFAULT_PAGE);
}

export function boundsOf(range: EventRange = {}): Required<EventRange> {
  return { after: wholeNumber("after", range.after ?? 0), limit: wholeNumber("limit", range.limit ?? Infinity) };
}

function wholeNumber(name: string, value: number): number {
  const capped = Math.min(value, Number.MAX_SAFE_INTEGER);
  if (Number.isInteger(capped) && capped >= 0) return capped;
  throw new UsageError(`${name} must be a whole number from 0, not ${value}.`);
}

/** Text as it is searched. Case is folded here because each database folds it differently, and none takes NUL. */
export function searchable(text: string): string {
  return text.toWellFormed().replaceAll("\0", "\uFFFD").toUpperCase();
}

/** An id as a database column. JSON's escapes keep apart ids that differ in a NUL or a lone surrogate. */
export function keyOf(id: string): string {
  return JSON.stringify(id).slice(1, -1);
}
