export interface Usage {
  /** The whole prompt, cached tokens included. */
  readonly inputTokens: number;
  /** The whole reply, reasoning included. */
  readonly outputTokens: number;
  readonly cachedTokens?: number;
  readonly cacheWriteTokens?: number;
  readonly reasoningTokens?: number;
  /** Absent when no price is known. */
  readonly costUsd?: number;
  /** The provider reported nothing, so the counts are ours. */
  readonly estimated?: boolean;
}

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0 };

export function addUsage(total: Usage, more: Usage | undefined): Usage {
  if (!more) return total;
  const sum: { -readonly [Key in keyof Usage]: Usage[Key] } = {
    inputTokens: total.inputTokens + more.inputTokens,
    outputTokens: total.outputTokens + more.outputTokens,
  };
  for (const key of ["cachedTokens", "cacheWriteTokens", "reasoningTokens", "costUsd"] as const) {
    if (total[key] !== undefined || more[key] !== undefined) sum[key] = (total[key] ?? 0) + (more[key] ?? 0);
  }
  if (total.estimated || more.estimated) sum.estimated = true;
  return sum;
}

/** What was used since `earlier`, which `later` includes. */
export function usageSince(earlier: Usage | undefined, later: Usage): Usage {
  const negated = Object.entries(earlier ?? NO_USAGE).map(([key, count]) => [
    key,
    key === "estimated" ? count : -count,
  ]);
  return addUsage(later, Object.fromEntries(negated));
}

export function totalTokens(usage: Usage): number {
  return usage.inputTokens + usage.outputTokens;
}
