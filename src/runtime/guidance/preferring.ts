/** Those that pass, or all if none does. */
export function preferring<Item>(items: readonly Item[], test: (item: Item) => boolean): readonly Item[] {
  return items.some(test) ? items.filter(test) : items;
}
