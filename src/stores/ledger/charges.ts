import { hash } from "node:crypto";
import {
  addUsage,
  costsOf,
  isTopLevel,
  type JournalEvent,
  NO_USAGE,
  type RunSummary,
  type Usage,
} from "../../core/index.ts";
import { keyOf } from "../queries.ts";

/** The columns that are summed. */
// biome-ignore format: a list of names
export const AMOUNTS = [
  "runs", "requests", "input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens", "reasoning_tokens",
  "unpriced_tokens", "estimated", "cost",
] as const;

export type Amounts = { readonly [Name in (typeof AMOUNTS)[number]]?: number | null };

/** A row of the ledger, as every store keeps it: what one request used. Texts are in the form of `keyOf`. */
export interface Charge extends Amounts {
  /** These four are the row's key, so an event that is stored again, as by an import, is not charged again. */
  readonly at: number;
  /** A hash, because the row outlives its user, and a run's id may hold their name. */
  readonly run_hash: number;
  readonly seq: number;
  /** Empty when there was no price. */
  readonly currency: string;
  readonly user_id: string | null;
  /** As `joinLabels` gives them. */
  readonly labels: string;
  readonly model: string | null;
}

export const COLUMNS = ["at", "run_hash", "seq", "currency", "user_id", "labels", "model", ...AMOUNTS] as const;

/** All that charging needs to know of a thread's earlier events. */
export interface Meter {
  readonly model?: string;
  /** A request has gone to `model`, and has not been charged. */
  readonly asking?: boolean;
  /** The current run has a row, and so has been counted. */
  readonly counted?: boolean;
}

interface Spending {
  readonly model: string | undefined;
  readonly requests: number;
  readonly usage?: Usage;
}

/** Each between two line breaks, which no key holds. */
export function joinLabels(labels: readonly string[] = []): string {
  return labels.length === 0 ? "" : `\n${[...new Set(labels)].map(keyOf).join("\n")}\n`;
}

export function splitLabels(joined: string): string[] {
  return joined.split("\n").slice(1, -1);
}

export function meterAfter(meter: Meter, event: JournalEvent): Meter {
  switch (event.type) {
    case "run.started":
    case "run.forked":
      return { model: meter.model };
    case "agent.configured":
      return meter.asking ? meter : { ...meter, model: event.config.models[0]?.id };
    case "model.requested":
      return { model: event.model, asking: true, counted: meter.counted || meter.asking };
    case "aside.finished":
    case "context.compacted":
      return spendingOf(meter, event) ? { ...meter, counted: true } : meter;
    default:
      return spendingOf(meter, event) ? { model: meter.model, counted: true } : meter;
  }
}

function spendingOf({ model, asking, counted }: Meter, event: JournalEvent): Spending | undefined {
  switch (event.type) {
    case "model.replied":
      return { model, requests: event.repairUsage ? 2 : 1, usage: addUsage(event.usage, event.repairUsage) };
    case "model.interrupted":
    case "context.compacted":
      return event.usage && { model, requests: 1, usage: event.usage };
    case "model.failed":
      // Otherwise it tells of a summary's failure, which has its own event.
      return asking || event.usage ? { model: event.model, requests: 1, usage: event.usage } : undefined;
    case "aside.finished":
      return { model: event.model, requests: 1, usage: event.usage };
    case "model.requested":
    case "run.finished":
      // The process died during the last request, so what that used is unknown.
      if (asking) return { model, requests: 1 };
      return event.type === "run.finished" && !counted ? { model: undefined, requests: 0 } : undefined;
    default:
      return undefined;
  }
}

/** The rows for events that follow `meter`. `runOf` gives a summary as it is after them all. */
export function chargesOf(
  events: readonly JournalEvent[],
  start: Meter,
  runOf: (runId: string) => RunSummary | undefined,
): Charge[] {
  // A fork is written in one append, and all that comes before its last `run.forked` is a copy.
  const lastFork = events.findLastIndex(({ type }) => type === "run.forked");
  const charges: Charge[] = [];
  let meter = start;
  // So is a run from another program's log, which paid for it.
  let isImported = false;
  events.forEach((event, index) => {
    if (event.type === "run.started") isImported = event.importedFrom !== undefined;
    else if (event.type === "run.resumed" || event.type === "run.forked") isImported = false;
    const spending = index > lastFork && !isImported ? spendingOf(meter, event) : undefined;
    const run = spending && runOf(event.runId);
    if (spending && run && run.copyOf === undefined) {
      const runs = !meter.counted && isTopLevel(run) ? 1 : 0;
      if (runs + spending.requests > 0) charges.push(...rowsOf(event, run, spending, runs));
    }
    meter = meterAfter(meter, event);
  });
  return charges;
}

/** One row, and one more for each further currency. */
function rowsOf({ at, seq }: JournalEvent, run: RunSummary, spending: Spending, runs: number): Charge[] {
  const { model, requests, usage = NO_USAGE } = spending;
  const about = {
    at: Math.floor(at),
    run_hash: Number.parseInt(hash("sha256", keyOf(run.runId)).slice(0, 13), 16),
    seq,
    user_id: run.userId === undefined ? null : keyOf(run.userId),
    labels: joinLabels(run.labels),
    model: model === undefined ? null : keyOf(model),
  };
  const [first, ...others] = Object.entries(costsOf(usage)).map(([code, cost]) => ({ currency: keyOf(code), cost }));
  const row: Charge = {
    currency: first?.currency ?? "",
    ...about,
    cost: first?.cost,
    runs,
    requests,
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    cached_tokens: usage.cachedTokens,
    cache_write_tokens: usage.cacheWriteTokens,
    reasoning_tokens: usage.reasoningTokens,
    unpriced_tokens: usage.unpricedTokens,
    estimated: usage.estimated ? 1 : 0,
  };
  return [row, ...others.map((other) => ({ ...about, ...other }))];
}
