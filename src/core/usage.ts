export interface Usage {
  /** The whole prompt, cached tokens included. */
  readonly inputTokens: number;
  /** The whole reply, reasoning included. */
  readonly outputTokens: number;
  readonly cachedTokens?: number;
  readonly cacheWriteTokens?: number;
  readonly reasoningTokens?: number;
  /** The cost of what was priced in dollars. Absent when nothing was. */
  readonly costUsd?: number;
  /** The cost of what was priced in other currencies, by ISO code, as in `{ CNY: 0.12 }`. */
  readonly costIn?: Readonly<Record<string, number>>;
  /** Tokens that the cost leaves out, for want of a price. With no cost at all, none was priced and this is absent. */
  readonly unpricedTokens?: number;
  /** The provider reported nothing, so the counts are ours. */
  readonly estimated?: boolean;
}

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0 };

export const DOLLARS = "USD";

export function addUsage(total: Usage, more: Usage | undefined): Usage {
  return more ? combined(total, more, 1) : total;
}

/** What was used since `earlier`, which `later` includes. */
export function usageSince(earlier: Usage | undefined, later: Usage): Usage {
  return combined(later, earlier ?? NO_USAGE, -1);
}

function combined(left: Usage, right: Usage, sign: 1 | -1): Usage {
  const sum: { -readonly [Key in keyof Usage]: Usage[Key] } = {
    inputTokens: left.inputTokens + sign * right.inputTokens,
    outputTokens: left.outputTokens + sign * right.outputTokens,
  };
  for (const key of ["cachedTokens", "cacheWriteTokens", "reasoningTokens", "costUsd"] as const) {
    if (left[key] !== undefined || right[key] !== undefined) sum[key] = (left[key] ?? 0) + sign * (right[key] ?? 0);
  }
  if (left.costIn || right.costIn) {
    const costIn = { ...left.costIn };
    for (const [currency, cost] of Object.entries(right.costIn ?? {})) {
      costIn[currency] = (costIn[currency] ?? 0) + sign * cost;
    }
    sum.costIn = costIn;
  }
  const unpriced = unpricedTokensOf(left) + sign * unpricedTokensOf(right);
  if (unpriced > 0 && hasCost(sum)) sum.unpricedTokens = unpriced;
  if (left.estimated || right.estimated) sum.estimated = true;
  return sum;
}

export function totalTokens(usage: Usage): number {
  return usage.inputTokens + usage.outputTokens;
}

export function hasCost({ costUsd, costIn }: Usage): boolean {
  return costUsd !== undefined || costIn !== undefined;
}

export function unpricedTokensOf(usage: Usage): number {
  return hasCost(usage) ? (usage.unpricedTokens ?? 0) : totalTokens(usage);
}

/** The same tokens at this cost, in place of any that they had. */
export function withCost(usage: Usage, cost: number, currency: string = DOLLARS): Usage {
  const { costUsd: _costUsd, costIn: _costIn, unpricedTokens: _unpriced, ...tokens } = usage;
  return currency === DOLLARS ? { ...tokens, costUsd: cost } : { ...tokens, costIn: { [currency]: cost } };
}

/** The cost in each currency, dollars included. */
export function costsOf({ costUsd, costIn }: Usage): Record<string, number> {
  return { ...(costUsd !== undefined && { [DOLLARS]: costUsd }), ...costIn };
}

/** The cost in one currency. With none named, in the one that it has or, of several, the largest figure. */
export function costOf(usage: Usage, currency?: string): number {
  const costs = costsOf(usage);
  return currency === undefined ? Math.max(0, ...Object.values(costs)) : (costs[currency] ?? 0);
}

/** The part of the prompts that came from a cache, from 0 to 1. Undefined when no provider said. */
export function cachedShare({ inputTokens, cachedTokens }: Usage): number | undefined {
  return cachedTokens === undefined || inputTokens === 0 ? undefined : cachedTokens / inputTokens;
}

/** "$0.012", "$0.50 + CN¥1.20", or "≥ $0.12" when some tokens had no price. Undefined when none had. */
export function formatCost(usage: Usage, locale = "en"): string | undefined {
  const costs = Object.entries(costsOf(usage));
  const paid = costs.filter(([, cost]) => cost > 0);
  const parts = (paid.length > 0 ? paid : costs.slice(-1)).map(([currency, cost]) => {
    // An imported journal can name anything.
    const style = isCurrency(currency) ? ({ style: "currency", currency } as const) : {};
    return cost.toLocaleString(locale, { ...style, ...(cost > 0 && cost < 0.1 && { maximumSignificantDigits: 2 }) });
  });
  return parts.length === 0 ? undefined : (usage.unpricedTokens ? "≥ " : "") + parts.join(" + ");
}

export function isCurrency(code: unknown): boolean {
  return typeof code === "string" && /^[A-Z]{3}$/.test(code);
}
