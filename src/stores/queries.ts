import { type EventRange, type RunQuery, UsageError } from "../core/index.ts";

const DEFAULT_PAGE = 50;

/** Runs a statement whose parameters are `?`, and gives its rows. */
export type Execute = <Row>(sql: string, values: readonly (string | number)[]) => Promise<Row[]>;

/** Either database, for statements that are the same in both. */
export interface Tables {
  /** What the tables' names start with. */
  readonly prefix: string;
  readonly read: Execute;
  readonly write: Execute;
}

export function pageSizeOf(query: RunQuery): number {
  return wholeNumber("limit", query.limit ?? DEFAULT_PAGE);
}

export function boundsOf({ after = 0, limit = Infinity, maxBytes = Infinity }: EventRange = {}): Required<EventRange> {
  return {
    after: wholeNumber("after", after),
    limit: wholeNumber("limit", limit),
    maxBytes: wholeNumber("maxBytes", maxBytes),
  };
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

/** The first and the last key that can start with a prefix, so that an index is read as a range. */
export function rangeOf(prefix: string): [string, string] {
  return [keyOf(prefix), `${keyOf(prefix)}\u{10ffff}`];
}

/** The reverse of `keyOf`. */
export function idOf(key: string): string {
  return JSON.parse(`"${key}"`);
}
