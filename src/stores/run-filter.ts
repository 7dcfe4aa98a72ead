import type { RunQuery } from "../core/index.ts";
import { keyOf, searchable } from "./queries.ts";

const FILTERS = ["threadId", "userId", "status", "search", "idPrefix", "before"] as const;

/** For each filter, a condition with one `?`. */
export type Conditions = Readonly<Record<(typeof FILTERS)[number], string>>;

/** The first and the last text that can start with a prefix, so that the index of users is read as a range. */
const USER_OR_PREFIX = "(user_id = ? OR user_id BETWEEN ? AND ?)";
const LAST_CHARACTER = "\u{10ffff}";

/** The WHERE clause of a query, but for `unheld`, and the values of its parameters in order. */
export function filterOf(query: RunQuery, conditions: Conditions): { where: string; values: string[] } {
  const clauses = ["TRUE"];
  const values: string[] = [];
  for (const filter of FILTERS) {
    const value = query[filter];
    if (value === undefined) continue;
    values.push(filter === "search" ? searchable(value) : keyOf(value));
    const prefix = filter === "userId" ? query.orUserIdPrefix : undefined;
    clauses.push(prefix === undefined ? conditions[filter] : USER_OR_PREFIX);
    if (prefix !== undefined) values.push(keyOf(prefix), keyOf(prefix) + LAST_CHARACTER);
  }
  return { where: clauses.join(" AND "), values };
}
