import { FOLD_VERSION, JOURNAL_FORMAT, type JournalEvent } from "../../core/index.ts";
import type { Append } from "../claim.ts";
import { firstSeqsOf } from "../entries.ts";
import { keyOf, searchable } from "../queries.ts";
import { dueAtOf } from "../run-filter.ts";
import { Batches, isRefusal } from "./batches.ts";
import type { Pool } from "./database.ts";
import { prepared } from "./prepared.ts";

const WRITE = prepared(
  `SELECT refused, glassloop_claim_free($2, $3, ${FOLD_VERSION}) AS claimed FROM glassloop_append($1)`,
);

export interface Thread {
  readonly id: string;
  readonly epoch: number;
}

/** A thread at the moment of its claim. What is left out has to be read. */
export interface Claimed extends Thread {
  /** The rows of `selectTail`. */
  readonly entries: readonly string[] | null;
  readonly hasNoSecrets?: boolean;
  readonly hasNoMail?: boolean;
}

interface Wanted {
  readonly name: string;
  readonly ticket: string;
}

interface Outcome {
  readonly refused: readonly number[];
  readonly claimed: readonly (Claimed & Pick<Wanted, "ticket">)[];
}

/** The claims, appends and releases of all of a store's runs. Those that wait share a round trip and a commit. */
export class Writes {
  /** A text is an append or a release, as `glassloop_append` takes them. */
  readonly #batches: Batches<string | Wanted, Claimed | boolean | undefined>;

  constructor(pool: Pool, holder: string) {
    this.#batches = new Batches(async (items) => {
      const appends = items.filter((item) => typeof item === "string");
      const claims = items.filter((item) => typeof item !== "string");
      const [row] = await pool.query<Outcome>(WRITE, [`[${appends.join(",")}]`, JSON.stringify(claims), holder]);
      let place = 0;
      return items.map((item) =>
        typeof item === "string"
          ? row?.refused.includes(++place) === false
          : row?.claimed.find(({ ticket }) => ticket === item.ticket),
      );
    }, isRefusal);
  }

  /** Undefined unless the thread is plainly free, since the others must not wait while that is found out. */
  claimIfFree(name: string, ticket: string): Promise<Claimed | undefined> {
    return this.#batches.add({ name, ticket }) as Promise<Claimed | undefined>;
  }

  /** False when the claim is lost. */
  append(thread: Thread, append: Append): Promise<boolean> {
    return this.#batches.add(encodeAppend(thread, append)) as Promise<boolean>;
  }

  release({ id, epoch }: Thread): Promise<unknown> {
    return this.#batches.add(JSON.stringify({ thread: id, epoch, is_release: true }));
  }

  settled(): Promise<void> {
    return this.#batches.settled();
  }
}

function encodeAppend(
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
