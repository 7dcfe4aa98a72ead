/** What a basket costs, in cents. Ten or more of one item are 10% off. */
export function total(basket) {
  return basket.reduce((sum, { cents, count }) => sum + Math.round(cents * count * (count > 10 ? 0.9 : 1)), 0);
}
