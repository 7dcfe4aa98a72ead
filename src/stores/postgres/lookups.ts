import type { RunQuery, RunSummary } from "../../core/index.ts";
import { keyOf, rangeOf } from "../queries.ts";
import { Batches, isRefusal } from "./batches.ts";
import type { Query } from "./database.ts";
import { prepared } from "./prepared.ts";

// OFFSET 0 keeps each item to the index of ids, and the subqueries hide the lists' lengths, so that one plan serves for all.
const NEWEST = prepared(`SELECT (
    SELECT summary FROM (SELECT * FROM glassloop_runs WHERE run_id BETWEEN first AND last OFFSET 0) found
    ORDER BY started_at DESC, id DESC LIMIT 1) AS summary
  FROM unnest((SELECT $1::text[]), (SELECT $2::text[])) WITH ORDINALITY wanted (first, last, place) ORDER BY place`);

/** Few ids share a prefix this long. */
const NARROW_PREFIX = 8;

/** The look-ups by id that every run makes. A round trip costs more than any of them, so runs share one. */
export class Lookups {
  readonly #batches: Batches<readonly [first: string, last: string], RunSummary | undefined>;

  constructor(query: Query) {
    this.#batches = new Batches(async (ranges) => {
      const bounds = [ranges.map(([first]) => first), ranges.map(([, last]) => last)];
      const rows = await query<{ summary: string | null }>(NEWEST, bounds);
      return rows.map(({ summary }) => (summary ? JSON.parse(summary) : undefined));
    }, isRefusal);
  }

  getRun(runId: string): Promise<RunSummary | undefined> {
    return this.#batches.add([keyOf(runId), keyOf(runId)]);
  }

  /** Undefined unless the query is no more than such a look-up, as is the one for an idempotency key. */
  listRuns({ idPrefix = "", limit, ...others }: RunQuery = {}): Promise<RunSummary[]> | undefined {
    if (idPrefix.length < NARROW_PREFIX || limit !== 1 || Object.keys(others).length > 0) return undefined;
    return this.#batches.add(rangeOf(idPrefix)).then((run) => (run ? [run] : []));
  }
}
