// Small statements that every run makes. A round trip costs more than any of them, so runs share one.
import type { RunSummary } from "../../core/index.ts";
import type { Letter } from "../inbox.ts";
import { keyOf } from "../queries.ts";
import type { Thread } from "./appends.ts";
import { Batches, isRefusal } from "./batches.ts";
import type { Query } from "./database.ts";
import { prepared } from "./prepared.ts";

// The subqueries make each item one look-up in an index, and hide the lists' lengths, so that one plan serves for all.
const SUMMARIES = prepared(`SELECT (SELECT summary FROM glassloop_runs WHERE run_id = wanted.id) AS summary
  FROM unnest((SELECT $1::text[])) WITH ORDINALITY wanted (id, place) ORDER BY place`);

const LETTERS = prepared(`SELECT letter.id, letter.message
  FROM unnest((SELECT $1::text[]), (SELECT $2::bigint[]), (SELECT $3::integer[]))
    WITH ORDINALITY wanted (name, thread, epoch, place)
  LEFT JOIN LATERAL (
    SELECT id, message FROM glassloop_inbox WHERE thread_name = wanted.name
      AND (SELECT epoch FROM glassloop_threads WHERE id = wanted.thread) = wanted.epoch ORDER BY id LIMIT 1
  ) letter ON true ORDER BY place`);

/** A ticket belongs to one claim of one thread, so the two lists need not be paired. */
const RELEASE = "UPDATE glassloop_threads SET holder = NULL WHERE name = ANY ($1) AND ticket = ANY ($2)";

export interface Gathered {
  getRun(runId: string): Promise<RunSummary | undefined>;
  /** The oldest message for a thread, while the claim holds. */
  peek(name: string, thread: Thread): Promise<Letter | undefined>;
  release(name: string, ticket: string): Promise<void>;
}

export function gatheredBy(query: Query): Gathered {
  const batchesOf = <Row>(sql: string): Batches<readonly unknown[], Row | undefined> =>
    new Batches((items) => query<Row>(sql, columnsOf(items)), isRefusal);
  const summaries = batchesOf<{ summary: string | null }>(SUMMARIES);
  const letters = batchesOf<{ id: string; message: string | null }>(LETTERS);
  const releases = batchesOf(RELEASE);
  return {
    async getRun(runId) {
      const row = await summaries.add([keyOf(runId)]);
      return row?.summary ? JSON.parse(row.summary) : undefined;
    },
    async peek(name, { id, epoch }) {
      const row = await letters.add([name, id, epoch]);
      return row?.message ? { id: Number(row.id), message: JSON.parse(row.message) } : undefined;
    },
    async release(name, ticket) {
      await releases.add([name, ticket]);
    },
  };
}

function columnsOf(rows: readonly (readonly unknown[])[]): unknown[][] {
  return rows[0]?.map((_, column) => rows.map((row) => row[column])) ?? [];
}
