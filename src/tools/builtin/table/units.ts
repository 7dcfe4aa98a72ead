import { currenciesIn, isSharedSign, sameCurrencies } from "../currency.ts";
import type { Column } from "./column.ts";
import type { Entry } from "./entries.ts";

/** Gives the unit of a column's number in a row, under one name for each unit. "" when the column has only one. */
export type UnitOf = (entry: Entry) => string;

const NO_UNIT = "no stated unit";

export function unitsIn(columns: readonly Column[]): (column: Column) => UnitOf {
  const [currencies = [], measures = []] = ["currency", "measure"].map((kind) =>
    columns.filter(({ unitKind }) => unitKind === kind),
  );
  return (column) => {
    const namesItsOwn = currenciesIn(column.name.toUpperCase()).length > 0 || column.units.has("%");
    const sources = namesItsOwn ? [] : [...(column.isCount ? [] : currencies), ...(column.isMoney ? [] : measures)];
    const distance = ({ index }: Column): number => Math.abs(index - column.index);
    return unitsOf(column, sources.sort((a, b) => distance(a) - distance(b))[0]);
  };
}

/** `source` is the column, if any, that states its unit. */
function unitsOf(column: Column, source: Column | undefined): UnitOf {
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
