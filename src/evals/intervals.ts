/** A share or a difference of shares, with its 95% interval. */
export interface Estimate {
  readonly value: number;
  readonly low: number;
  readonly high: number;
}

const Z = 1.959963984540054;

const mean = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

/**
 * Wilson's interval for the mean of `scores`, each a case's share of passes. The sample is the cases:
 * repeats sharpen a case's score, but say no more about other cases.
 */
export function passRate(scores: readonly number[]): Estimate {
  const value = mean(scores);
  const weight = (Z * Z) / scores.length;
  const centre = (value + weight / 2) / (1 + weight);
  const half = Math.sqrt(weight * value * (1 - value) + (weight * weight) / 4) / (1 + weight);
  return { value, low: value === 0 ? 0 : centre - half, high: value === 1 ? 1 : centre + half };
}

/** `after` less `before` on the same cases, by Newcombe's method: two Wilson intervals, joined by their correlation. */
export function pairedDifference(before: readonly number[], after: readonly number[]): Estimate {
  const [from, to] = [passRate(before), passRate(after)];
  const covariance = mean(before.map((score, at) => (score - from.value) * ((after[at] ?? 0) - to.value)));
  const spread = Math.sqrt(from.value * (1 - from.value) * to.value * (1 - to.value));
  // The correction keeps the interval open when the two agree on every case.
  const corrected = covariance > 0 ? Math.max(0, covariance - 1 / (2 * before.length)) : covariance;
  const correlation = spread > 0 ? corrected / spread : 0;
  const joined = (one: number, other: number): number =>
    Math.sqrt(one ** 2 - 2 * correlation * one * other + other ** 2);
  const value = to.value - from.value;
  return {
    value,
    low: value - joined(to.value - to.low, from.high - from.value),
    high: value + joined(to.high - to.value, from.value - from.low),
  };
}
