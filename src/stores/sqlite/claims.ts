import { type Claim, FOLD_VERSION, JOURNAL_FORMAT, type RunSummary } from "../../core/index.ts";
import { type Append, claimOf } from "../claim.ts";
import { firstSeqsOf } from "../entries.ts";
import { claimLost, threadBusy } from "../errors.ts";
import type { Inbox } from "../inbox.ts";
import { type Charge, COLUMNS } from "../ledger/charges.ts";
import { keyOf, searchable } from "../queries.ts";
import { dueAtOf } from "../run-filter.ts";
import type { WriteCheck } from "../write-check.ts";
import type { Database } from "./database.ts";
import type { GroupCommit } from "./group-commit.ts";
import type { Holders } from "./holders.ts";
import type { Mail } from "./mail.ts";
import { addPieces, type Piece, piecesOf } from "./parts.ts";
import { loadTail, readSecrets } from "./reads.ts";
import type { SearchIndex } from "./search-index.ts";

const RELEASE_RETRY_MS = 1000;
const IS_HELD = "EXISTS (SELECT 1 FROM threads WHERE id = ?1 AND epoch = ?2)";
// Not from a SELECT that checks the claim: on a table with a trigger, SQLite would copy the row to a temporary table first.
const INSERT_ENTRY = `INSERT INTO entries (thread, last_seq, run_id, events, format) VALUES (?, ?, ?, ?, ${JOURNAL_FORMAT})`;
const INSERT_CHARGE = `INSERT INTO usage (${COLUMNS}) VALUES (${COLUMNS.map(() => "?")}) ON CONFLICT DO NOTHING`;

export interface Parts {
  readonly db: Database;
  readonly commits: GroupCommit;
  readonly holders: Holders;
  readonly mail: Mail;
  /** Appends under way, which closing waits for. */
  readonly writing: Set<Promise<unknown>>;
  readonly searchIndex: SearchIndex;
  readonly writeCheck: WriteCheck;
  /** The epoch of each thread whose release the disk has not taken yet. */
  readonly unreleased: Map<number, number>;
}

interface Thread {
  readonly id: number;
  readonly epoch: number;
}

export async function claim(parts: Parts, threadId: string, takeOver: boolean): Promise<Claim> {
  const { db, commits } = parts;
  const name = keyOf(threadId);
  const thread = await commits.submit(() => take(parts, name, takeOver));
  if (!thread) throw threadBusy(threadId);

  const requireHeld = async (written: Promise<boolean>): Promise<void> => {
    if (!(await written)) throw claimLost(threadId);
  };

  return claimOf(threadId, {
    epoch: thread.epoch,
    readTail: async () => (thread.epoch === 1 ? { rows: [], values: [] } : loadTail(db, threadId)),
    inbox: inboxOf(parts, name, thread),
    write(append) {
      const written: Promise<boolean> = writeInTurns(parts, thread, append).finally(() =>
        parts.writing.delete(written),
      );
      parts.writing.add(written);
      return requireHeld(parts.writeCheck.watch(append, written));
    },
    readSecrets: async () => readSecrets(db, thread.id),
    addSecrets: (secrets) => {
      const sql = `INSERT INTO secrets (thread, secrets) SELECT ?1, ?3 WHERE ${IS_HELD}`;
      return requireHeld(commits.submit(() => db.run(sql, [thread.id, thread.epoch, JSON.stringify(secrets)]) > 0));
    },
    release: () => release(parts, thread),
  });
}

function take({ db, holders, unreleased }: Parts, name: string, takeOver: boolean): Thread | undefined {
  holders.enter();
  const found = db.get<Thread & { holder: string | null }>("SELECT id, epoch, holder FROM threads WHERE name = ?", [
    name,
  ]);
  if (!found) {
    const sql = "INSERT INTO threads (name, epoch, holder) VALUES (?, 1, ?) RETURNING id, epoch";
    return db.get(sql, [name, holders.self]);
  }
  const { id, epoch, holder } = found;
  if (!takeOver && holder && unreleased.get(id) !== epoch && holders.isAlive(holder)) return undefined;
  db.run("UPDATE threads SET epoch = epoch + 1, holder = ? WHERE id = ?", [holders.self, id]);
  return { id, epoch: epoch + 1 };
}

function isHeld(db: Database, { id, epoch }: Thread): boolean {
  return db.get("SELECT 1 FROM threads WHERE id = ? AND epoch = ?", [id, epoch]) !== undefined;
}

/** Large parts go ahead in commits of their own. Nothing refers to them until the last, which has the events. */
async function writeInTurns(parts: Parts, thread: Thread, append: Append): Promise<boolean> {
  const { db, commits } = parts;
  const ahead = piecesOf(append.parts);
  const last = ahead.pop() ?? [];
  for (const pieces of ahead) await commits.submit(() => isHeld(db, thread) && addPieces(db, thread.id, pieces));
  return commits.submit(() => write(parts, thread, append, last), append.sync);
}

/** Returns false, having written nothing, if the claim is lost. */
function write({ db, searchIndex }: Parts, thread: Thread, append: Append, pieces: readonly Piece[]): boolean {
  const { entries, snapshot, summaries, texts, notices, charges } = append;
  if (!isHeld(db, thread)) return false;
  for (const { lastSeq, runId, json } of entries) db.run(INSERT_ENTRY, [thread.id, lastSeq, keyOf(runId), json]);
  addPieces(db, thread.id, pieces);
  if (snapshot) {
    db.run("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?)", [
      thread.id,
      FOLD_VERSION,
      snapshot.seq,
      snapshot.json,
    ]);
  }
  const firstSeqs = firstSeqsOf(entries);
  for (const summary of summaries) saveSummary(db, thread, summary, firstSeqs.get(summary.runId) ?? null);
  for (const { type } of append.events) if (type === "run.started") searchIndex.noteRun();
  for (const { runId, text } of texts) {
    searchIndex.remove(keyOf(runId));
    db.run("INSERT INTO search_texts VALUES (?, ?)", [keyOf(runId), text]);
  }
  addCharges(db, charges);
  for (const { seq, runId, agent, dueAt } of notices) {
    const sql = "INSERT INTO notices (thread, seq, run_id, agent, due_at) VALUES (?, ?, ?, ?, ?)";
    db.run(sql, [thread.id, seq, keyOf(runId), keyOf(agent), dueAt]);
  }
  return true;
}

export function addCharges(db: Database, charges: readonly Charge[]): void {
  for (const charge of charges) {
    const values = COLUMNS.map((column) => charge[column] ?? null);
    db.run(INSERT_CHARGE, values);
  }
}

function saveSummary(db: Database, thread: Thread, summary: RunSummary, firstSeq: number | null): void {
  const { runId, userId, agent, startedAt, status, task } = summary;
  const values = [keyOf(runId), startedAt, status, JSON.stringify(summary), dueAtOf(summary) ?? null];
  // Setting an indexed column rewrites its indexes even when the value is the same, and a step changes none.
  const mine = "WHERE run_id = ?1 AND started_at = ?2";
  if (db.run(`UPDATE runs SET summary = ?4 ${mine} AND status = ?3 AND wake_at IS ?5`, values) > 0) return;
  if (db.run(`UPDATE runs SET status = ?3, summary = ?4, wake_at = ?5 ${mine}`, values) > 0) return;
  db.run(
    `INSERT INTO runs (run_id, started_at, status, summary, wake_at, thread, user_id, agent, search, first_seq)
     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
     ON CONFLICT (run_id) DO UPDATE SET started_at = ?2, status = ?3, summary = ?4, wake_at = ?5`,
    [...values, thread.id, userId === undefined ? null : keyOf(userId), keyOf(agent), searchable(task), firstSeq],
  );
  for (const label of summary.labels ?? []) {
    const sql = "INSERT OR IGNORE INTO labels SELECT ?, started_at, id FROM runs WHERE run_id = ?";
    db.run(sql, [keyOf(label), keyOf(runId)]);
  }
}

function inboxOf({ db, commits, mail }: Parts, name: string, thread: Thread): Inbox {
  return {
    async peek() {
      const sql = `SELECT id, message FROM inbox WHERE thread_name = ?3 AND ${IS_HELD} ORDER BY id LIMIT 1`;
      const row = db.get<{ id: number; message: string }>(sql, [thread.id, thread.epoch, name]);
      return row && { id: row.id, message: JSON.parse(row.message) };
    },
    async remove(id) {
      await commits.submit(() => db.run("DELETE FROM inbox WHERE id = ?", [id]));
    },
    watch: (wake) => mail.watch(name, wake),
  };
}

/** Never rejects: a run that a full disk has stopped must be free to resume once there is space. */
async function release(parts: Parts, { id, epoch }: Thread): Promise<void> {
  const { db, commits, unreleased } = parts;
  try {
    await commits.submit(() => db.run("UPDATE threads SET holder = NULL WHERE id = ? AND epoch = ?", [id, epoch]));
    if (unreleased.get(id) === epoch) unreleased.delete(id);
  } catch {
    if (!db.isOpen) return;
    unreleased.set(id, Math.max(epoch, unreleased.get(id) ?? 0));
    setTimeout(() => release(parts, { id, epoch }), RELEASE_RETRY_MS).unref();
  }
}
