const DEFAULT_BUDGET = 8_192;

/** For APIs that take a level in place of a budget of tokens. */
export function effortFor(budget = DEFAULT_BUDGET): "low" | "medium" | "high" {
  return budget <= 2_048 ? "low" : budget <= 16_384 ? "medium" : "high";
}

export const ALWAYS_THINKS = "cannot stop thinking, so it is now asked to think as little as it can";
