import { StoreError } from "../../core/index.ts";
import type { Append } from "../claim.ts";
import type { Entry } from "../entries.ts";
import { keyOf, searchable } from "../queries.ts";
import { Batches } from "./batches.ts";
import { mayPass, type Pool } from "./database.ts";

const APPEND = "SELECT refused FROM glassloop_append($1)";
const APPEND_WITH_NOTICES = `WITH appended AS (${APPEND}), noted AS (
    INSERT INTO glassloop_notices (thread, seq, run_id, agent, due_at)
    SELECT (sent.append->>'thread')::bigint, notice.*
    FROM appended, jsonb_array_elements($1) WITH ORDINALITY AS sent (append, place),
      jsonb_to_recordset(sent.append->'notices') AS notice (seq integer, run_id text, agent text, due_at double precision)
    WHERE sent.place <> ALL (refused) ON CONFLICT DO NOTHING)
  SELECT refused FROM appended`;

export interface EncodedAppend {
  readonly json: string;
  readonly hasNotices: boolean;
}

export interface Thread {
  readonly id: string;
  readonly epoch: number;
}

/** Takes appends that `encodeAppend` made, and answers each with whether it is stored. */
export function appendsTo(pool: Pool): Batches<EncodedAppend, boolean> {
  return new Batches(
    async (appends) => {
      const sql = appends.some(({ hasNotices }) => hasNotices) ? APPEND_WITH_NOTICES : APPEND;
      const [row] = await pool.query<{ refused: number[] }>(sql, [`[${appends.map(({ json }) => json).join(",")}]`]);
      return appends.map((_, index) => row?.refused.includes(index + 1) === false);
    },
    (error) => error instanceof StoreError && error.cause !== undefined && !mayPass(error.cause),
  );
}

export function encodeAppend(
  thread: Thread,
  entries: readonly Entry[],
  { events, summaries, notices }: Append,
): EncodedAppend {
  const json = JSON.stringify({
    thread: thread.id,
    epoch: thread.epoch,
    first_seq: events[0]?.seq,
    entries: entries.map(({ lastSeq, runId, json }) => ({
      last_seq: lastSeq,
      run_id: keyOf(runId),
      events: json,
    })),
    runs: summaries.map((summary) => ({
      run_id: keyOf(summary.runId),
      user_id: summary.userId === undefined ? null : keyOf(summary.userId),
      started_at: summary.startedAt,
      status: summary.status,
      search: searchable(summary.task),
      summary: JSON.stringify(summary),
    })),
    notices: notices.map(({ seq, runId, agent, dueAt }) => ({
      seq,
      run_id: keyOf(runId),
      agent: keyOf(agent),
      due_at: dueAt,
    })),
  });
  return { json, hasNotices: notices.length > 0 };
}
