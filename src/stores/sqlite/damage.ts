import type { JournalEvent } from "../../core/index.ts";
import { hashesIn, unpack } from "../parts.ts";
import { idOf } from "../queries.ts";
import type { Database } from "./database.ts";
import { unlessDamaged } from "./errors.ts";
import { salvagePart } from "./parts.ts";

const PROBLEMS_SHOWN = 20;
/** About as many rows as a page holds. */
const SINGLE_STEPS = 256;

type Row = { readonly events: string };

export function findDamage(db: Database): string[] {
  const found = unlessDamaged(() => db.all<{ integrity_check: string }>(`PRAGMA integrity_check(${PROBLEMS_SHOWN})`));
  if (!found) return ["The integrity check met a page that it could not read."];
  const problems = found
    .flatMap((row) => row.integrity_check.split("\n"))
    .filter((line) => line !== "ok" && !line.startsWith("***"));
  // SQLite checks the file's structure, and not the text that its pages hold.
  if (problems.length === 0) for (const _ of salvageThreads(db, (what) => problems.push(`Cannot read ${what}.`)));
  return problems.slice(0, PROBLEMS_SHOWN);
}

/** A table's rows in the order of their ids, stepping over those on damaged pages. `onGap` is told of each stretch. */
export function* readableRows<Found>(
  db: Database,
  table: string,
  columns: string,
  onGap: () => void = () => {},
): Generator<Found & { readonly row: number }> {
  const next = `SELECT rowid AS row, ${columns} FROM ${table} WHERE rowid >= ? ORDER BY rowid LIMIT 1`;
  const readFrom = (id: number): (Found & { row: number })[] | undefined => unlessDamaged(() => db.all(next, [id]));
  for (let from = 0; ; ) {
    let found = readFrom(from);
    if (!found) {
      onGap();
      found = pastDamage(from, readFrom);
    }
    const [row] = found ?? [];
    if (!row || row.row < from) return;
    yield row;
    from = row.row + 1;
  }
}

/** What `read` gives for the first id after `bad` that it can read. A long gap is crossed by doubling, then halving. */
function pastDamage<Found>(bad: number, read: (id: number) => Found | undefined): Found | undefined {
  let [low, high] = [bad, bad + 1];
  while (!read(high)) {
    if (high > Number.MAX_SAFE_INTEGER / 2) return undefined;
    [low, high] = [high, high - bad < SINGLE_STEPS ? high + 1 : high * 2];
  }
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (read(middle)) high = middle;
    else low = middle;
  }
  return read(high);
}

/**
 * Every thread's events. The threads' table, the entries' table and its index each name the threads, so what damage
 * hides in one is found in another.
 */
export function* salvageThreads(db: Database, onUnreadable: (what: string) => void): Generator<JournalEvent[]> {
  let entryIds: Map<number, number[]> | undefined;
  const withoutIndex = (): Map<number, number[]> => {
    entryIds ??= entryIdsByThread(db);
    return entryIds;
  };
  const names = new Map<number, string | undefined>();
  let hasGap = false;
  const threads = readableRows<{ name: string }>(db, "threads", "name", () => {
    hasGap = true;
  });
  for (const { row, name } of threads) names.set(row, name);
  if (hasGap) for (const id of withoutIndex().keys()) names.set(id, names.get(id));

  for (const [id, name] of [...names].sort(([left], [right]) => left - right)) {
    const whole = unlessDamaged(() =>
      inOrder(db, db.all("SELECT events FROM entries WHERE thread = ? ORDER BY last_seq", [id])),
    );
    const { events, isWhole } = whole
      ? { events: whole, isWhole: true }
      : readByRow(db, id, withoutIndex().get(id) ?? []);
    if (!isWhole) {
      const part = events.length > 0 ? ` after its run ${events.at(-1)?.runId}` : "";
      onUnreadable(`the thread ${name === undefined ? `numbered ${id}` : idOf(name)}${part}`);
    }
    if (events.length > 0) yield events;
  }
}

function entryIdsByThread(db: Database): Map<number, number[]> {
  const ids = new Map<number, number[]>();
  for (const { row, thread } of readableRows<{ thread: number }>(db, "entries", "thread")) {
    const known = ids.get(thread) ?? [];
    known.push(row);
    ids.set(thread, known);
  }
  return ids;
}

/** Undefined unless the rows hold a thread's events from the first on, with none missing. */
function inOrder(db: Database, rows: readonly Row[], after = 0): JournalEvent[] | undefined {
  const packed = rows.map(({ events }) => events);
  const parts = new Map<string, unknown>(
    Array.from(hashesIn(packed), (hash) => [hash, JSON.parse(salvagePart(db, hash))]),
  );
  const events = packed.flatMap((json) => unpack<JournalEvent[]>(json, parts));
  return events.every(({ seq }, index) => seq === after + index + 1) ? events : undefined;
}

function readByRow(db: Database, thread: number, ids: readonly number[]): { events: JournalEvent[]; isWhole: boolean } {
  const events: JournalEvent[] = [];
  let read = 0;
  for (const id of ids) {
    const more = unlessDamaged(() =>
      inOrder(db, db.all("SELECT events FROM entries WHERE id = ?", [id]), events.length),
    );
    if (!more) break;
    events.push(...more);
    read++;
  }
  const last = unlessDamaged(() =>
    db.get<{ seq: number | null }>("SELECT max(last_seq) AS seq FROM entries WHERE thread = ?", [thread]),
  );
  const isWhole = last ? (last.seq ?? 0) === events.length : read === ids.length;
  return { events: isWhole ? events : finishedRuns(events), isWhole };
}

/** A run whose end is lost is left out, since a server would take it up and make its writes again. */
function finishedRuns(events: JournalEvent[]): JournalEvent[] {
  const last = events.at(-1);
  if (last?.type === "run.finished" && (last.status === "completed" || last.status === "cancelled")) return events;
  return events.filter(({ runId }) => runId !== last?.runId);
}
