import { setTimeout as sleep } from "node:timers/promises";
import { rangeOf } from "../queries.ts";
import type { Word } from "../search.ts";
import type { Query } from "./database.ts";
import { gramsOf, longestGramsOf } from "./grams.ts";

/** Scanning this many runs takes moments, so a smaller store has no index, and a larger one scans where more match. */
const FEW_RUNS = 5000;
/** How many claims may pass between two rounds of indexing, and how many runs a search lets wait for one. */
const LAG = 1000;
/** An append to one of a batch's runs waits for it. */
const BATCH_RUNS = 200;
const BATCH_BYTES = 1_000_000;
/** Stands for the grams of a run that alone is larger than a batch. Every search reads such runs. */
const ANYTHING = -1;
/** More would narrow a search no further. */
const MOST_GRAMS = 64;

const IS_LARGE = `SELECT FROM glassloop_runs OFFSET ${FEW_RUNS} LIMIT 1`;

const TEXTS = "FROM glassloop_search_texts WHERE of_run = run_id";
const NEXT_BATCH = `SELECT run_id, version, waiting::integer,
    CASE WHEN bytes <= ${BATCH_BYTES} THEN concat_ws(' ', search, (SELECT string_agg(search, ' ') ${TEXTS})) END AS text
  FROM (SELECT *, count(*) OVER () AS waiting, sum(bytes) OVER (ORDER BY id) - bytes AS preceding_bytes FROM (
    SELECT id, run_id, xmin::text AS version, search, coalesce((SELECT sum(octet_length(search)) ${TEXTS}), 0) AS bytes
    FROM glassloop_runs WHERE NOT is_indexed AND status <> 'running' ORDER BY id LIMIT ${BATCH_RUNS}) next) sized
  WHERE preceding_bytes <= ${BATCH_BYTES}`;

/** A run that has changed since it was read has another `xmin`, and is left for a later batch. */
const INDEX_BATCH = `WITH unchanged AS (
    SELECT sent.run_id, grams FROM json_to_recordset($1) AS sent (run_id text, version text, grams integer[]),
    LATERAL (SELECT FROM glassloop_runs WHERE run_id = sent.run_id AND xmin::text = version FOR NO KEY UPDATE SKIP LOCKED) locked
  ), marked AS (
    UPDATE glassloop_runs SET is_indexed = true WHERE run_id = ANY (ARRAY(SELECT run_id FROM unchanged))
  )
  INSERT INTO glassloop_search_grams TABLE unchanged ON CONFLICT (of_run) DO UPDATE SET grams = excluded.grams RETURNING 1`;

const CANDIDATES = `SELECT
  to_json(ARRAY(SELECT run_id FROM glassloop_runs WHERE NOT is_indexed ORDER BY id LIMIT ${FEW_RUNS})) AS unindexed,
  to_json(ARRAY(SELECT run_id FROM unnest($2::text[], $3::text[]) prefixes (first, last),
    LATERAL (SELECT run_id FROM glassloop_runs WHERE run_id BETWEEN first AND last ORDER BY run_id LIMIT ${FEW_RUNS}) named
    LIMIT ${FEW_RUNS})) AS named,
  to_json(ARRAY(SELECT of_run FROM glassloop_runs_with($1, '{${ANYTHING}}', ${FEW_RUNS}) of_run)) AS matching`;

interface Unindexed {
  readonly run_id: string;
  readonly version: string;
  /** How many the batch would have had, but for their size. */
  readonly waiting: number;
  readonly text: string | null;
}

/**
 * Grams of what runs are found by, in a GIN index, which needs no extension. It is filled in the background, so a step
 * does not wait for it, and it only narrows a search: the texts themselves decide what matches.
 */
export class SearchIndex {
  readonly #query: Query;
  #isFilling = false;
  #claims = 0;

  constructor(query: Query) {
    this.#query = query;
  }

  noteClaim(): void {
    if (++this.#claims % LAG === 0) void this.#fill();
  }

  /** The keys of all the runs that may have these words. Undefined when a scan is as quick. */
  async candidates(words: readonly Word[]): Promise<string[] | undefined> {
    const grams = words.flatMap(({ text }) => longestGramsOf(text)).slice(0, MOST_GRAMS);
    if (grams.length === 0) return undefined;
    const ranges = words.flatMap(({ idPrefix }) => (idPrefix === undefined ? [] : [rangeOf(idPrefix)]));
    const values = [grams, ranges.map(([first]) => first), ranges.map(([, last]) => last)];
    const [found] = await this.#query<Record<"unindexed" | "named" | "matching", string[]>>(CANDIDATES, values);
    if (!found) return undefined;
    if (found.unindexed.length > LAG) void this.#fill();
    const lists = Object.values(found);
    return lists.every(({ length }) => length < FEW_RUNS) ? [...new Set(lists.flat())] : undefined;
  }

  /** Indexes some of the runs that wait for it. False once it has caught up, or has met another process at this work. */
  async indexBatch(): Promise<boolean> {
    const runs = await this.#query<Unindexed>(NEXT_BATCH);
    const sent = runs.map(({ run_id, version, text }) => ({
      run_id,
      version,
      grams: text === null ? [ANYTHING] : gramsOf(text),
    }));
    const added = sent.length > 0 ? await this.#query(INDEX_BATCH, [JSON.stringify(sent)]) : [];
    return added.length === BATCH_RUNS || (added.length > 0 && added.length < (runs[0]?.waiting ?? 0));
  }

  async #fill(): Promise<void> {
    if (this.#isFilling) return;
    this.#isFilling = true;
    try {
      if ((await this.#query(IS_LARGE)).length === 0) return;
      for (let startedAt = performance.now(); await this.indexBatch(); startedAt = performance.now()) {
        await sleep(performance.now() - startedAt, undefined, { ref: false });
      }
    } catch {
      // The store is closed, read-only or full. Searches scan meanwhile, and the next one tries again.
    } finally {
      this.#isFilling = false;
    }
  }
}
