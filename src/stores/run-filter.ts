import { isTopLevel, type RunQuery, type RunSummary, UsageError } from "../core/index.ts";
import { keyOf, rangeOf } from "./queries.ts";
import { wordsOf } from "./search.ts";

const FILTERS = ["threadId", "userId", "agent", "status", "idPrefix"] as const;

/** For each filter, a condition with one `?`. `holds` is whether the column `search` has that text in it. */
export type Conditions = Readonly<Record<(typeof FILTERS)[number] | "holds", string>>;

const USER_OR_PREFIX = "(user_id = ? OR user_id BETWEEN ? AND ?)";
/** `isTopLevel`, on a summary's JSON. A quote in a text is escaped there, so only a key can match. */
const TOP_LEVEL = `summary NOT LIKE '%"copyOf":%' AND (summary NOT LIKE '%"parentRunId":%' OR summary LIKE '%"forkedFrom":%')`;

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
    if (others !== undefined) add(USER_OR_PREFIX, keyOf(value), ...rangeOf(others));
    else add(conditions[filter], keyOf(value));
  }
  for (const { text, idPrefix } of wordsOf(query.search)) {
    const { holds } = conditions;
    const inTexts = `${holds} OR EXISTS (SELECT 1 FROM ${prefix}search_texts WHERE of_run = run_id AND ${holds})`;
    if (idPrefix === undefined) add(`(${inTexts})`, text, text);
    else add(`(${inTexts} OR run_id BETWEEN ? AND ?)`, text, text, ...rangeOf(idPrefix));
  }
  const dueBy = dueByOf(query);
  if (dueBy !== undefined) add("wake_at <= ?", dueBy);
  if (query.firstUserId !== undefined) {
    add("summary <> replace(summary, ?, '')", `"firstUserId":${JSON.stringify(query.firstUserId)}`);
  }
  if (query.startedBefore !== undefined) add("started_at < ?", query.startedBefore);
  if (query.topLevel) add(TOP_LEVEL);
  let from = `${prefix}runs`;
  let key = ["started_at", "id"];
  if (query.label !== undefined) {
    // The same two values, from the index that has a label's runs in order.
    from += ` JOIN ${prefix}labels ON run = id AND run_started_at = started_at`;
    key = ["run_started_at", "run"];
    add("label = ?", keyOf(query.label));
  }
  if (query.before !== undefined) {
    const cursor = dueBy === undefined ? `(${key}) < (SELECT started_at, id` : "(wake_at, id) > (SELECT wake_at, id";
    add(`${cursor} FROM ${prefix}runs WHERE run_id = ?)`, keyOf(query.before));
  }
  const order = dueBy === undefined ? key.map((column) => `${column} DESC`).join(", ") : "wake_at, id";
  return { from, where: clauses.join(" AND "), order, values };
}

export function dueByOf({ dueBy }: RunQuery): number | undefined {
  if (dueBy === undefined || (typeof dueBy === "number" && !Number.isNaN(dueBy))) return dueBy;
  throw new UsageError(`dueBy must be milliseconds since the epoch, not ${dueBy}.`);
}

/** When a sweep should wake the run. A sub-agent's run is woken through its parent's, and a fork's copy never. */
export function dueAtOf(run: RunSummary): number | undefined {
  return run.status === "waiting" && isTopLevel(run) ? run.wakeAt : undefined;
}
