import { currenciesIn, isSharedSign, sameCurrencies } from "../currency.ts";
import type { Column } from "./column.ts";
import type { Entry } from "./entries.ts";

/** Gives the unit of a column's number in a row, under one name for each unit. "" when the column has only one. */
export type UnitOf = (entry: Entry) => string;

const NO_UNIT = "no stated unit";

export function unitsOf(column: Column, columns: readonly Column[]): UnitOf {
  const source = unitColumnFor(column, columns);
  const normal = (label = ""): string => label.normalize("NFKC");
  const names = sameCurrencies([...[...(source?.labels ?? [])].map(normal), ...column.units]);
  const distinct = new Set(names.values());
  // People often put the sign on the first and last rows alone. But 12% and 0.12 cannot be told apart so.
  const someUnsigned = source ? source.words < column.numbers : column.units.has("%") && column.unsigned > 0;
  if (distinct.size + Number(someUnsigned) <= 1) return () => "";
  return ({ cells, numbers }) => {
    const own = numbers[column.index]?.unit;
    const stated = source && normal(cells[source.index]);
    return names.get((own && !isSharedSign(own) ? own : stated || own) ?? "") ?? NO_UNIT;
  };
}

/** The nearest column of currencies or, for what is not money, of measures. */
function unitColumnFor(column: Column, columns: readonly Column[]): Column | undefined {
  if (currenciesIn(column.name.toUpperCase()).length > 0 || column.units.has("%")) return undefined;
  const distance = ({ index }: Column): number => Math.abs(index - column.index);
  return columns
    .filter(({ unitKind }) => (unitKind === "currency" ? !column.isCount : unitKind && !column.isMoney))
    .sort((a, b) => distance(a) - distance(b))[0];
}
