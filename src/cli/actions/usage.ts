import { cachedShare, formatCost, grouped, type Store, unpricedTokensOf } from "../../core/index.ts";
import { withStore } from "../database.ts";
import type { StoreFlags } from "../flags.ts";
import { table } from "../terminal/layout.ts";
import { notice, print, printJson } from "../terminal/output.ts";
import { safeLine } from "../terminal/text.ts";

type Query = NonNullable<Parameters<Store["usage"]>[0]>;
type Report = Awaited<ReturnType<Store["usage"]>>;

interface UsageFlags extends StoreFlags, Pick<Query, "by" | "label" | "model" | "from" | "to" | "timeZone"> {
  readonly user?: string;
  readonly json?: boolean;
}

const FIGURES = ["RUNS", "REQUESTS", "TOKENS IN", "CACHED", "TOKENS OUT", "COST"];

export async function usage(flags: UsageFlags): Promise<void> {
  const { by = ["model"], user: userId, label, model, from, to, timeZone } = flags;
  const report = await withStore(flags, (store) => store.usage({ by, userId, label, model, from, to, timeZone }));
  if (flags.json) return printJson(report);
  const { rows, total } = report;
  if (rows.length === 0) return notice("No usage is recorded for that.");
  const cells = [
    [...by.map((key) => key.toUpperCase()), ...FIGURES],
    ...rows.map((row) => [
      ...by.map((key) => safeLine(row[key === "user" ? "userId" : key] ?? "(none)")),
      ...figuresOf(row),
    ]),
    [...by.map((_, at) => (at === 0 ? "Total" : "")), ...figuresOf(total)],
  ];
  print(table(cells, Infinity, by.length).join("\n"));
  if (by.includes("day")) notice(`Days are those of ${report.timeZone}.`);
  if (by.includes("label") && rows.reduce((sum, row) => sum + row.requests, 0) > total.requests) {
    notice("A run with several labels is in the row of each, and once in the total.");
  }
  const unpriced = unpricedTokensOf(total.usage);
  if (unpriced > 0)
    notice(`${grouped(unpriced)} tokens had no price, and are in no cost. --prices FILE prices later runs.`);
}

function figuresOf({ runs, requests, usage }: Report["total"]): string[] {
  const share = cachedShare(usage);
  const tokens = (count: number): string => `${usage.estimated ? "~" : ""}${grouped(count)}`;
  const cached = share === undefined ? "-" : `${Math.round(share * 100)}%`;
  return [
    grouped(runs),
    grouped(requests),
    tokens(usage.inputTokens),
    cached,
    tokens(usage.outputTokens),
    formatCost(usage) ?? "no price",
  ];
}
