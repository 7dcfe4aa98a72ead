/** An immutable list that grows in constant time, so folding an event never copies the history. */
export type Chain<T> = { readonly last: T; readonly rest: Chain<T>; readonly length: number } | undefined;

export function append<T>(chain: Chain<T>, ...items: readonly T[]): Chain<T> {
  let grown = chain;
  for (const last of items) grown = { last, rest: grown, length: (grown?.length ?? 0) + 1 };
  return grown;
}

export function chainOf<T>(items: readonly T[]): Chain<T> {
  return items.reduce<Chain<T>>((chain, item) => append(chain, item), undefined);
}

/** The items, oldest first: all of them, or the newest `count`. */
export function toArray<T>(chain: Chain<T>, count = Number.POSITIVE_INFINITY): T[] {
  const items: T[] = [];
  for (let link = chain; link && items.length < count; link = link.rest) items.push(link.last);
  return items.reverse();
}
