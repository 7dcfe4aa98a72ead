import { type RunQuery, type RunSummary, UsageError } from "../core/index.ts";
import { keyOf, searchable } from "./queries.ts";

const FILTERS = ["threadId", "userId", "agent", "status", "search", "idPrefix"] as const;

/** For each filter, a condition with one `?`. */
export type Conditions = Readonly<Record<(typeof FILTERS)[number], string>>;

/** The first and the last text that can start with a prefix, so that the index of users is read as a range. */
const USER_OR_PREFIX = "(user_id = ? OR user_id BETWEEN ? AND ?)";
const LAST_CHARACTER = "\u{10ffff}";

export interface Filter {
  readonly from: string;
  readonly where: string;
  readonly order: string;
  /** Of the parameters in `where`, in order. */
  readonly values: (string | number)[];
}

/** The clauses of a query, but for `unheld` and `limit`. `prefix` is what the tables' names start with. */
export function filterOf(query: RunQuery, conditions: Conditions, prefix: string): Filter {
  const clauses = ["TRUE"];
  const values: (string | number)[] = [];
  const add = (clause: string, ...more: (string | number)[]): void => {
    clauses.push(clause);
    values.push(...more);
  };
  for (const filter of FILTERS) {
    const value = query[filter];
    if (value === undefined) continue;
    const others = filter === "userId" ? query.orUserIdPrefix : undefined;
    if (others !== undefined) add(USER_OR_PREFIX, keyOf(value), keyOf(others), keyOf(others) + LAST_CHARACTER);
    else add(conditions[filter], filter === "search" ? searchable(value) : keyOf(value));
  }
  const dueBy = dueByOf(query);
  if (dueBy !== undefined) add("wake_at <= ?", dueBy);
  const [key, later] = dueBy === undefined ? ["started_at, id", "<"] : ["wake_at, id", ">"];
  if (query.before !== undefined) {
    add(`(${key}) ${later} (SELECT ${key} FROM ${prefix}runs WHERE run_id = ?)`, keyOf(query.before));
  }
  const order = dueBy === undefined ? "started_at DESC, id DESC" : key;
  return { from: `${prefix}runs`, where: clauses.join(" AND "), order, values };
}

export function dueByOf({ dueBy }: RunQuery): number | undefined {
  if (dueBy === undefined || (typeof dueBy === "number" && !Number.isNaN(dueBy))) return dueBy;
  throw new UsageError(`dueBy must be milliseconds since the epoch, not ${dueBy}.`);
}

/** When a sweep should wake the run. A sub-agent's run is woken through its parent's, and a fork's copy never. */
export function dueAtOf({ status, wakeAt, parentRunId, forkedFrom, copyOf }: RunSummary): number | undefined {
  const isTopLevel = parentRunId === undefined || forkedFrom !== undefined;
  return status === "waiting" && isTopLevel && copyOf === undefined ? wakeAt : undefined;
}
