import { setImmediate as nextTurn } from "node:timers/promises";
import {
  addUsage,
  type KeysOf,
  NO_USAGE,
  refuseUnknown,
  type Usage,
  UsageError,
  type UsageGroup,
  type UsageQuery,
  type UsageReport,
  type UsageRow,
  type UsageTotal,
  withCost,
} from "../../core/index.ts";
import { idOf } from "../queries.ts";
import { type Amounts, type Charge, splitLabels } from "./charges.ts";
import { Days } from "./days.ts";

const OPTIONS: KeysOf<UsageQuery> = {
  by: 1,
  userId: 1,
  orUserIdPrefix: 1,
  label: 1,
  model: 1,
  from: 1,
  to: 1,
  timeZone: 1,
};
const SUMS_A_TURN = 250;
const MEMBERS = { user: "userId", label: "label", model: "model", day: "day" } as const;
const NOTHING: UsageTotal = { runs: 0, requests: 0, usage: NO_USAGE };

/** A query that has been checked. */
export interface Wanted extends UsageQuery {
  readonly by: readonly UsageGroup[];
  readonly from: number;
  readonly to: number;
}

/** Charges in one currency, summed. It has those of the other members that the query groups by. */
export type Sum = Amounts &
  Partial<Pick<Charge, "user_id" | "labels" | "model">> & { readonly currency: string; readonly quarter?: number };

export async function reportOf(query: UsageQuery, read: (wanted: Wanted) => Promise<Sum[]>): Promise<UsageReport> {
  refuseUnknown(query, OPTIONS, "usage()");
  const { by: given = [], from = 0, to = Infinity } = query;
  if (!Array.isArray(given) || !given.every((group) => Object.hasOwn(MEMBERS, group))) {
    throw new UsageError(`by must be a list of "user", "label", "model" and "day", not ${JSON.stringify(given)}.`);
  }
  const by = [...new Set<UsageGroup>(given)];
  const days = new Days(query.timeZone);
  const wanted = { ...query, by, from: days.boundOf("from", from), to: days.boundOf("to", to) };

  const groups = new Map<string, { keys: (string | undefined)[]; total: UsageTotal }>();
  let total = NOTHING;
  for (const [index, sum] of (await read(wanted)).entries()) {
    if ((index + 1) % SUMS_A_TURN === 0) await nextTurn();
    const more = totalOf(sum);
    total = added(total, more);
    if (by.length === 0) continue;
    const labels = splitLabels(sum.labels ?? "").map(idOf);
    const day = sum.quarter === undefined ? undefined : days.of(sum.quarter);
    for (const label of by.includes("label") && labels.length > 0 ? labels : [undefined]) {
      const known = { user: textOf(sum.user_id), label, model: textOf(sum.model), day };
      const keys = by.map((group) => known[group]);
      const id = JSON.stringify(keys);
      groups.set(id, { keys, total: added(groups.get(id)?.total ?? NOTHING, more) });
    }
  }
  const rows = [...groups.values()]
    .sort((left, right) => compare(left.keys, right.keys))
    .map(({ keys, total }): UsageRow => {
      const members = by.map((group, at) => [MEMBERS[group], keys[at]]).filter(([, key]) => key !== undefined);
      return { ...Object.fromEntries(members), ...rounded(total) };
    });
  return { rows, total: rounded(total), timeZone: days.timeZone };
}

function textOf(key: string | null | undefined): string | undefined {
  return typeof key === "string" ? idOf(key) : undefined;
}

function totalOf(sum: Sum): UsageTotal {
  const tokens: Usage = {
    inputTokens: sum.input_tokens ?? 0,
    outputTokens: sum.output_tokens ?? 0,
    cachedTokens: sum.cached_tokens ?? undefined,
    cacheWriteTokens: sum.cache_write_tokens ?? undefined,
    reasoningTokens: sum.reasoning_tokens ?? undefined,
    estimated: Boolean(sum.estimated),
  };
  const usage = sum.currency
    ? { ...withCost(tokens, sum.cost ?? 0, idOf(sum.currency)), unpricedTokens: sum.unpriced_tokens ?? 0 }
    : tokens;
  return { runs: sum.runs ?? 0, requests: sum.requests ?? 0, usage };
}

function added(left: UsageTotal, right: UsageTotal): UsageTotal {
  const usage = addUsage(left.usage, right.usage);
  return { runs: left.runs + right.runs, requests: left.requests + right.requests, usage };
}

/** Drops the noise of floating point, which differs with the order in which a database adds. */
function rounded(total: UsageTotal): UsageTotal {
  const round = (cost: number): number => Number(cost.toPrecision(12));
  const { costUsd, costIn } = total.usage;
  const others = Object.entries(costIn ?? {}).map(([currency, cost]) => [currency, round(cost)]);
  const costs = { ...(costUsd && { costUsd: round(costUsd) }), ...(costIn && { costIn: Object.fromEntries(others) }) };
  return { ...total, usage: { ...total.usage, ...costs } };
}

/** By each key in turn, with an absent one last. */
function compare(left: readonly (string | undefined)[], right: readonly (string | undefined)[]): number {
  const at = left.findIndex((key, index) => key !== right[index]);
  const [one, other] = [left[at], right[at]];
  return other === undefined || (one !== undefined && one < other) ? -1 : 1;
}
