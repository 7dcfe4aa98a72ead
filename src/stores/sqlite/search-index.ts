import { setTimeout as sleep } from "node:timers/promises";
import { rangeOf } from "../queries.ts";
import type { Word } from "../search.ts";
import type { Database } from "./database.ts";
import type { Statement } from "./workers.ts";

/** Scanning this many runs takes moments, so a smaller store has no index, and a larger one scans where more match. */
const FEW_RUNS = 10_000;
/** How many runs may start between two rounds of indexing. */
const LAG = 1000;
/** Other writers wait for a batch. */
const BATCH = 250;
/** More of a word's trigrams would narrow it no further. */
const MOST_TRIGRAMS = 16;
const MOST_OF_SHORT_WORD = 50_000;

/** Indexes the next runs. The third statement returns a row for each. */
export function indexing(runs: number): Statement[] {
  const next = `SELECT id FROM runs WHERE indexed IS NULL AND +status <> 'running' ORDER BY id LIMIT ${runs}`;
  return [
    { sql: "BEGIN IMMEDIATE" },
    { sql: `INSERT INTO search_index (rowid, text) SELECT id, text FROM run_texts WHERE id IN (${next})` },
    { sql: `UPDATE runs SET indexed = 1 WHERE id IN (${next}) RETURNING id` },
    { sql: "COMMIT" },
  ];
}

/**
 * Trigrams of what runs are found by. It is filled in the background, so a step pays nothing for it, and it only
 * narrows a search: the texts themselves decide what matches.
 */
export class SearchIndex {
  readonly #db: Database;
  #isFilling = false;
  #started = 0;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Call for each new run. */
  noteRun(): void {
    if (++this.#started % LAG === 0) setImmediate(() => this.#fill());
  }

  /** Call in the transaction that adds to a run's texts, before it does. */
  remove(runKey: string): void {
    const run = this.#db.get<{ id: number }>("SELECT id FROM runs WHERE run_id = ? AND indexed", [runKey]);
    if (!run) return;
    const sql =
      "INSERT INTO search_index (search_index, rowid, text) SELECT 'delete', id, text FROM run_texts WHERE id = ?";
    this.#db.run(sql, [run.id]);
    this.#db.run("UPDATE runs SET indexed = NULL WHERE id = ?", [run.id]);
  }

  /** The row ids of all the runs that may have these words. Undefined when a scan is as quick. */
  async candidates(words: readonly Word[]): Promise<number[] | undefined> {
    if (words.length === 0 || !this.#isWorthHaving()) return undefined;
    const trigrams = words.flatMap(({ text }) => trigramsOf(text));
    const anyOf = [
      idsOf("SELECT id FROM runs WHERE indexed IS NULL", [], FEW_RUNS),
      ...words.flatMap(({ idPrefix }) =>
        idPrefix === undefined
          ? []
          : idsOf("SELECT id FROM runs WHERE run_id BETWEEN ? AND ?", rangeOf(idPrefix), FEW_RUNS),
      ),
    ];
    const matching = "SELECT rowid AS id FROM search_index WHERE search_index MATCH ?";
    // A word of one or two characters, as most are in Chinese, is the start of a trigram.
    const starting = "SELECT doc AS id FROM search_terms WHERE term >= ? AND term <= ?";
    const allOf = [
      ...(trigrams.length > 0 ? [idsOf(matching, [trigrams.join(" AND ")], FEW_RUNS)] : []),
      ...words
        .filter(({ text }) => [...text].length < 3)
        .map(({ text }) => idsOf(starting, [text, `${text}\u{10ffff}\u{10ffff}`], MOST_OF_SHORT_WORD)),
    ];
    const rows = await this.#db.heavy<{ ids: string | null }>([
      { sql: "BEGIN" },
      ...anyOf,
      ...allOf,
      { sql: "COMMIT" },
    ]);
    const lists = rows.slice(1, -1).map(([row]): number[] | null => JSON.parse(row?.ids ?? "null"));
    const others = lists.splice(0, anyOf.length);
    if ((others[0]?.length ?? Infinity) > LAG) void this.#fill();
    const [first, ...rest] = lists.filter((ids) => ids !== null).map((ids) => new Set(ids));
    if (!first || others.includes(null)) return undefined;
    const found = [...first].filter((id) => rest.every((ids) => ids.has(id)));
    return found.length < FEW_RUNS ? found.concat(...(others as number[][])) : undefined;
  }

  #isWorthHaving(): boolean {
    if (this.#db.isOutdated) return false;
    return (this.#db.get<{ id: number | null }>("SELECT max(id) AS id FROM runs")?.id ?? 0) > FEW_RUNS;
  }

  async #fill(): Promise<void> {
    if (this.#isFilling) return;
    this.#isFilling = true;
    try {
      while (this.#isWorthHaving()) {
        const startedAt = performance.now();
        const resume = this.#db.pauseCheckpoints();
        const [, , indexed = []] = await this.#db
          .heavy(indexing(BATCH))
          .finally(() => this.#db.trimLog())
          .finally(resume);
        if (indexed.length < BATCH) break;
        await sleep(performance.now() - startedAt, undefined, { ref: false });
      }
    } catch {
      // The store is closed, read-only or full. Searches scan meanwhile, and the next one tries again.
    } finally {
      this.#isFilling = false;
    }
  }
}

/** Gives a JSON array of the ids, or null if there are `most` or more. */
function idsOf(select: string, values: readonly string[], most: number): Statement {
  return {
    sql: `SELECT iif(count(*) < ${most}, json_group_array(id), NULL) AS ids FROM (${select} LIMIT ${most})`,
    values,
  };
}

/** Each quoted for FTS5. */
function trigramsOf(word: string): string[] {
  const characters = [...word.slice(0, 2 * MOST_TRIGRAMS + 6)].slice(0, MOST_TRIGRAMS + 2);
  return characters.slice(2).map(
    (_, at) =>
      `"${characters
        .slice(at, at + 3)
        .join("")
        .replaceAll('"', '""')}"`,
  );
}
