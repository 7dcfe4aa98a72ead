import { setImmediate as nextTurn } from "node:timers/promises";
import type { JournalEvent, UsageQuery, UsageReport } from "../../core/index.ts";
import { summariesAfter } from "../claim.ts";
import { keyOf, rangeOf, type Tables } from "../queries.ts";
import { AMOUNTS, type Charge, chargesOf, joinLabels } from "./charges.ts";
import { QUARTER_MS } from "./days.ts";
import { heirOf, labelsNamingUser, userAndCustomers } from "./forgetting.ts";
import { reportOf, type Sum, type Wanted } from "./report.ts";

const THREADS_AT_ONCE = 20;
const GROUPS = { user: "user_id", label: "labels", model: "model", day: `CAST(at / ${QUARTER_MS} AS float8)` } as const;
const SUMS = AMOUNTS.map((name) => `CAST(sum(${name}) AS float8) AS ${name}`).join(", ");

export interface Statement {
  readonly sql: string;
  readonly values: readonly (string | number)[];
}

/** The ledger in either database. Appends add to it themselves, in their own transaction. */
export class SqlLedger {
  readonly #tables: Tables;
  readonly #add: (charges: readonly Charge[]) => Promise<unknown>;
  #filling: Promise<void> | undefined;

  /** `add` skips a charge that is there already. */
  constructor(tables: Tables, add: (charges: readonly Charge[]) => Promise<unknown>) {
    this.#tables = tables;
    this.#add = add;
  }

  usage(query: UsageQuery): Promise<UsageReport> {
    return reportOf(query, async (wanted) => {
      await this.#backFill();
      const { sql, values } = selectSums(wanted, this.#tables.prefix);
      return this.#tables.read<Sum>(sql, values);
    });
  }

  /** Usage outlives its journal, so it is charged first. A full disk must not fail the deletion that frees it, though. */
  beforeDeleting(): Promise<void> {
    return this.#backFill().catch(() => {});
  }

  /** The statements that take a user's name off the ledger, if it is there. `narrow` rewrites the last one's condition. */
  async forgetting(userId: string, narrow = (where: string): string => where): Promise<Statement[]> {
    const table = `${this.#tables.prefix}usage`;
    const theirs = "(user_id = ? OR user_id BETWEEN ? AND ?)";
    const ids = [keyOf(userId), ...rangeOf(userAndCustomers(userId).orUserIdPrefix)];
    const found = await this.#tables.read<Charge>(`SELECT DISTINCT user_id, labels FROM ${table} WHERE ${theirs}`, ids);
    if (found.length === 0) return [];
    const unlabelling = new Map<string, Statement>();
    for (const charge of found) {
      for (const label of labelsNamingUser(charge)) {
        const sql = `UPDATE ${table} SET labels = replace(labels, ?, ?) WHERE user_id = ?`;
        unlabelling.set(charge.user_id + label, { sql, values: [label, "\n", charge.user_id ?? ""] });
      }
    }
    const heir = heirOf(userId);
    const sql = `UPDATE ${table} SET user_id = ${heir === null ? "NULL" : "?"} WHERE ${narrow(theirs)}`;
    return [...unlabelling.values(), { sql, values: heir === null ? ids : [heir, ...ids] }];
  }

  #backFill(): Promise<void> {
    this.#filling ??= this.#chargeUnbilled().finally(() => {
      this.#filling = undefined;
    });
    return this.#filling;
  }

  /** Charges the threads that a release with no ledger wrote. It can be cut short, or run in two processes at once. */
  async #chargeUnbilled(): Promise<void> {
    const { prefix, read, write } = this.#tables;
    for (;;) {
      const marks = await read<{ id: number; thread: number }>(
        `SELECT id, thread FROM ${prefix}unbilled ORDER BY id LIMIT ${THREADS_AT_ONCE}`,
        [],
      );
      if (marks.length === 0) return;
      const charges: Charge[][] = [];
      for (const { thread } of marks) {
        const sql = `SELECT events FROM ${prefix}entries WHERE thread = ? ORDER BY last_seq`;
        charges.push(chargesOfThread(await read(sql, [thread])));
      }
      await this.#add(charges.flat());
      const ids = marks.map(({ id }) => id);
      await write(`DELETE FROM ${prefix}unbilled WHERE id IN (${ids.map(() => "?").join()})`, ids);
      await nextTurn();
    }
  }
}

function chargesOfThread(entries: readonly { readonly events: string }[]): Charge[] {
  let events: JournalEvent[];
  try {
    // Large parts stay as references, since no charge depends on one.
    events = entries.flatMap((entry) => JSON.parse(entry.events));
  } catch {
    // One damaged thread must not keep everybody's usage from being read. `findDamage` names it.
    return [];
  }
  const runs = summariesAfter(events, new Map());
  return chargesOf(events, {}, (runId) => runs.get(runId));
}

export function selectSums({ by, userId, orUserIdPrefix, label, model, from, to }: Wanted, prefix: string): Statement {
  const values: (string | number)[] = [from, to];
  let where = "at >= ? AND at < ?";
  if (userId !== undefined) {
    where += " AND user_id = ?";
    values.push(keyOf(userId));
  }
  if (userId !== undefined && orUserIdPrefix !== undefined) {
    // "+ 0" keeps the planner to the index of users, where it might read everybody's rows of that time.
    where = `((${where}) OR (at + 0 >= ? AND at + 0 < ? AND user_id BETWEEN ? AND ?))`;
    values.push(from, to, ...rangeOf(orUserIdPrefix));
  }
  if (model !== undefined) {
    where += " AND model = ?";
    values.push(keyOf(model));
  }
  if (label !== undefined) {
    where += " AND replace(labels, ?, '') <> labels";
    values.push(joinLabels([label]));
  }
  const columns = by.map((group) => (group === "day" ? `${GROUPS.day} AS quarter` : GROUPS[group]));
  const groups = ["currency", ...by.map((group) => GROUPS[group])];
  const selected = ["currency", ...columns, SUMS].join(", ");
  return { sql: `SELECT ${selected} FROM ${prefix}usage WHERE ${where} GROUP BY ${groups.join(", ")}`, values };
}
