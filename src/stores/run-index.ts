import { isTopLevel, type RunQuery, type RunSummary } from "../core/index.ts";
import { pageSizeOf, searchable } from "./queries.ts";
import { dueAtOf, dueByOf } from "./run-filter.ts";
import { type SearchText, type Word, wordsOf } from "./search.ts";

interface Row {
  /** Its place in the order of arrival. */
  readonly id: number;
  readonly run: RunSummary;
  readonly texts: string[];
}

type Order = (left: Row, right: Row) => number;

const NEWEST_FIRST: Order = (left, right) => right.run.startedAt - left.run.startedAt || right.id - left.id;
const EARLIEST_DUE: Order = (left, right) => (left.run.wakeAt ?? 0) - (right.run.wakeAt ?? 0) || left.id - right.id;

/** The memory store's summaries, indexed so that a sweep does not read the runs that are not for it. */
export class RunIndex {
  readonly #rows = new Map<string, Row>();
  /** Run ids under each of `keysOf`. */
  readonly #groups = new Map<string, Set<string>>();
  /** Sorted by `EARLIEST_DUE`. */
  readonly #sleeping: Row[] = [];
  #lastId = 0;

  get(runId: string): RunSummary | undefined {
    return this.#rows.get(runId)?.run;
  }

  set(run: RunSummary): void {
    const old = this.#rows.get(run.runId);
    const row = { id: old?.id ?? ++this.#lastId, run, texts: old?.texts ?? [] };
    if (old) this.#stopSleeping(old);
    if (dueAtOf(run) !== undefined) this.#sleeping.splice(this.#placeOf(row), 0, row);
    this.#rows.set(run.runId, row);
    if (old?.run.status === run.status) return;
    if (old) this.#ungroup(old.run);
    for (const key of keysOf(run)) this.#groups.set(key, (this.#groups.get(key) ?? new Set()).add(run.runId));
  }

  addText({ runId, text }: SearchText): void {
    this.#rows.get(runId)?.texts.push(text);
  }

  delete(runId: string): void {
    const row = this.#rows.get(runId);
    if (!row) return;
    this.#stopSleeping(row);
    this.#ungroup(row.run);
    this.#rows.delete(runId);
  }

  list(query: RunQuery, isHeld: (threadId: string) => boolean): RunSummary[] {
    const size = pageSizeOf(query);
    const dueBy = dueByOf(query);
    const words = wordsOf(query.search);
    const order = dueBy === undefined ? NEWEST_FIRST : EARLIEST_DUE;
    const cursor = query.before === undefined ? undefined : this.#rows.get(query.before);
    if (query.before !== undefined && (!cursor || (dueBy !== undefined && dueAtOf(cursor.run) === undefined)))
      return [];
    const isWanted = (row: Row): boolean =>
      (!cursor || order(cursor, row) < 0) &&
      matches(row.run, query) &&
      words.every((word) => holds(row, word)) &&
      !(query.unheld && isHeld(row.run.threadId));
    if (dueBy === undefined) {
      const rows = this.#candidates(query).filter(isWanted).sort(order);
      return rows.slice(0, size).map(({ run }) => run);
    }
    const page: RunSummary[] = [];
    for (const row of this.#sleeping) {
      if (page.length === size || (row.run.wakeAt ?? 0) > dueBy) break;
      if (isWanted(row)) page.push(row.run);
    }
    return page;
  }

  /** The smallest group that holds all that the query can match. */
  #candidates(query: RunQuery): Row[] {
    const keys = keysOf({ ...query, userId: query.orUserIdPrefix === undefined ? query.userId : undefined });
    const groups = keys.map((key) => this.#groups.get(key) ?? new Set<string>());
    const [smallest] = groups.sort((left, right) => left.size - right.size);
    return smallest ? Array.from(smallest, (runId) => this.#rows.get(runId) as Row) : [...this.#rows.values()];
  }

  #ungroup(run: RunSummary): void {
    for (const key of keysOf(run)) {
      const group = this.#groups.get(key);
      if (group?.delete(run.runId) && group.size === 0) this.#groups.delete(key);
    }
  }

  #stopSleeping(row: Row): void {
    if (dueAtOf(row.run) !== undefined) this.#sleeping.splice(this.#placeOf(row), 1);
  }

  #placeOf(row: Row): number {
    let [low, high] = [0, this.#sleeping.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (EARLIEST_DUE(this.#sleeping[middle] as Row, row) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

const GROUPED = ["threadId", "userId", "agent", "status"] as const;

function keysOf(of: Pick<RunQuery, (typeof GROUPED)[number]>): string[] {
  return GROUPED.flatMap((name) => (of[name] === undefined ? [] : `${name} ${of[name]}`));
}

function holds({ run, texts }: Row, { text, idPrefix }: Word): boolean {
  if (idPrefix !== undefined && run.runId.startsWith(idPrefix)) return true;
  return [searchable(run.task), ...texts].some((each) => each.includes(text));
}

function matches(run: RunSummary, query: RunQuery): boolean {
  const { threadId, userId, orUserIdPrefix, agent, status, idPrefix, label, topLevel } = query;
  return (
    (threadId === undefined || run.threadId === threadId) &&
    (userId === undefined ||
      run.userId === userId ||
      (orUserIdPrefix !== undefined && run.userId?.startsWith(orUserIdPrefix) === true)) &&
    (query.firstUserId === undefined || run.firstUserId === query.firstUserId) &&
    (agent === undefined || run.agent === agent) &&
    (label === undefined || run.labels?.includes(label) === true) &&
    (!topLevel || isTopLevel(run)) &&
    (status === undefined || run.status === status) &&
    (query.startedBefore === undefined || run.startedAt < query.startedBefore) &&
    (idPrefix === undefined || run.runId.startsWith(idPrefix))
  );
}
