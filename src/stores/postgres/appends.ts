import { FOLD_VERSION, JOURNAL_FORMAT, type JournalEvent } from "../../core/index.ts";
import type { Append } from "../claim.ts";
import { firstSeqsOf } from "../entries.ts";
import { keyOf, searchable } from "../queries.ts";
import { dueAtOf } from "../run-filter.ts";
import { Batches, isRefusal } from "./batches.ts";
import type { Pool } from "./database.ts";
import { prepared } from "./prepared.ts";

const APPEND = prepared("SELECT refused FROM glassloop_append($1)");

export interface Thread {
  readonly id: string;
  readonly epoch: number;
}

/** Takes appends that `encodeAppend` made, and answers each with whether it is stored. */
export function appendsTo(pool: Pool): Batches<string, boolean> {
  return new Batches(async (appends) => {
    const [row] = await pool.query<{ refused: number[] }>(APPEND, [`[${appends.join(",")}]`]);
    return appends.map((_, index) => row?.refused.includes(index + 1) === false);
  }, isRefusal);
}

export function encodeAppend(
  thread: Thread,
  { events, entries, parts, snapshot, summaries, texts, notices, charges }: Append,
): string {
  const firstSeqs = firstSeqsOf(entries);
  return JSON.stringify({
    thread: thread.id,
    epoch: thread.epoch,
    format: JOURNAL_FORMAT,
    first_seq: events[0]?.seq,
    entries: entries.map(({ lastSeq, runId, json }) => ({
      last_seq: lastSeq,
      run_id: keyOf(runId),
      events: json,
    })),
    parts: parts.size > 0 ? Object.fromEntries(parts) : undefined,
    snapshot: snapshot && { version: FOLD_VERSION, seq: snapshot.seq, state: snapshot.json },
    runs: summaries.map((summary) => ({
      run_id: keyOf(summary.runId),
      user_id: summary.userId === undefined ? null : keyOf(summary.userId),
      agent: keyOf(summary.agent),
      started_at: summary.startedAt,
      wake_at: dueAtOf(summary),
      status: summary.status,
      search: searchable(summary.task),
      summary: JSON.stringify(summary),
      first_seq: firstSeqs.get(summary.runId),
    })),
    labels: summaries
      .filter(({ runId, labels }) => labels && events.some((event) => event.runId === runId && setsStart(event)))
      .flatMap(({ runId, labels = [] }) => labels.map((label) => ({ run_id: keyOf(runId), label: keyOf(label) }))),
    texts: texts.map(({ runId, text }) => ({ of_run: keyOf(runId), search: text })),
    charges,
    notices: notices.map(({ seq, runId, agent, dueAt }) => ({
      seq,
      run_id: keyOf(runId),
      agent: keyOf(agent),
      due_at: dueAt,
    })),
  });
}

function setsStart({ type }: JournalEvent): boolean {
  return type === "run.started" || type === "run.forked";
}
