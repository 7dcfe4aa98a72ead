import { StoreError } from "../../core/index.ts";
import type { Append } from "../claim.ts";
import { entriesOf } from "../entries.ts";
import { keyOf, searchable } from "../queries.ts";
import { Batches } from "./batches.ts";
import { mayPass, type Pool } from "./database.ts";

export interface Thread {
  readonly id: string;
  readonly epoch: number;
}

/** Takes appends that `encodeAppend` made, and answers each with whether it is stored. */
export function appendsTo(pool: Pool): Batches<string, boolean> {
  return new Batches(
    async (appends) => {
      const [row] = await pool.query<{ refused: number[] }>("SELECT refused FROM glassloop_append($1)", [
        `[${appends.join(",")}]`,
      ]);
      return appends.map((_, index) => row?.refused.includes(index + 1) === false);
    },
    (error) => error instanceof StoreError && error.cause !== undefined && !mayPass(error.cause),
  );
}

export function encodeAppend(thread: Thread, { events, summaries }: Append): string {
  return JSON.stringify({
    thread: thread.id,
    epoch: thread.epoch,
    first_seq: events[0]?.seq,
    entries: entriesOf(events).map(({ lastSeq, runId, json }) => ({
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
  });
}
