import type { RunQuery } from "../core/index.ts";
import { keyOf, searchable } from "./queries.ts";

/** For each filter, a condition with one `?`. */
export type Conditions = Readonly<Record<Exclude<keyof RunQuery, "limit">, string>>;

/** The WHERE clause of a query, and the values of its parameters in order. */
export function filterOf(query: RunQuery, conditions: Conditions): { where: string; values: string[] } {
  const clauses = ["TRUE"];
  const values: string[] = [];
  for (const filter of Object.keys(conditions) as (keyof Conditions)[]) {
    const value = query[filter];
    if (value === undefined) continue;
    clauses.push(conditions[filter]);
    values.push(filter === "search" ? searchable(value) : keyOf(value));
  }
  return { where: clauses.join(" AND "), values };
}
