import { counted } from "../core/text.ts";
import type { Trial } from "./results.ts";
import type { ByTag, Comparison, Score } from "./summary.ts";
import { isOutage } from "./trials.ts";

export interface Findings {
  readonly trials: readonly Trial[];
  readonly summary: ByTag<Score>;
  readonly comparison?: Comparison;
}

export interface Verdict {
  readonly passed: boolean;
  /** Why it did not pass. */
  readonly reasons: readonly string[];
}

/** `minPass` is a percentage. With a comparison and no `minPass`, only a loss that chance does not explain fails. */
export function verdictOn({ trials, summary, comparison }: Findings, minPass = comparison ? 0 : 100): Verdict {
  const outages = trials.filter(isOutage).length;
  const reasons = [
    outages > 0 && `${counted(outages, "trial")} met an outage, which --resume tries again`,
    // Rounding must not fail 57 of 100 against 57%.
    summary.all.rate.value * 100 < minPass - 1e-9 && `the pass rate is below ${minPass}%`,
    comparison !== undefined && comparison.all.difference.high < 0 && "it is worse than before, beyond chance",
  ].filter((reason) => typeof reason === "string");
  return { passed: reasons.length === 0, reasons };
}
