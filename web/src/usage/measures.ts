import { costOf, costsOf, totalTokens, type Usage } from "../core.ts";
import { cost, count, money } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";

/** What a chart's bars stand for. */
export interface Measure {
  readonly name: string;
  of(usage: Usage): number;
  format(amount: number): string;
  text(usage: Usage): string;
  isPartial(usage: Usage): boolean;
}

export function isPartlyUnpriced(usage: Usage): boolean {
  return !!usage.unpricedTokens || (totalTokens(usage) > 0 && Object.keys(costsOf(usage)).length === 0);
}

/** One for each currency, since they are never added together, and one for tokens. */
export function measuresOf(total: Usage): Measure[] {
  const costs = Object.keys(costsOf(total)).map(
    (currency): Measure => ({
      name: `${t.value.run.cost} (${currency})`,
      of: (usage) => costOf(usage, currency),
      format: (amount) => money(amount, currency),
      text: cost,
      isPartial: isPartlyUnpriced,
    }),
  );
  const text = (usage: Usage): string => count(totalTokens(usage));
  return [...costs, { name: t.value.usage.tokens, of: totalTokens, format: count, text, isPartial: () => false }];
}
