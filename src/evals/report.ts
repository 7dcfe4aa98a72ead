import type { Results, Trial } from "./results.ts";
import { type ByTag, type Comparison, compare, type Score, summarise } from "./summary.ts";
import { isOutage } from "./trials.ts";

/** Results as the page shows them. */
export interface Report {
  readonly setup: Results["setup"];
  readonly summary: ByTag<Score>;
  readonly trials: readonly (Omit<Trial, "calls"> & { readonly isOutage: boolean })[];
  readonly before?: Omit<Report, "before" | "comparison">;
  readonly comparison?: Comparison;
}

export function reportOn({ setup, trials }: Results, before?: Results): Report {
  return {
    setup,
    summary: summarise(trials),
    trials: trials.map((trial) => ({ ...trial, calls: undefined, isOutage: isOutage(trial) })),
    ...(before && { before: reportOn(before), comparison: compare(before.trials, trials) }),
  };
}
