import { isAlias, isCollection, isPair, isScalar } from "yaml";

/** A value costs as much to build and check as this many characters of text. */
const VALUE_COST = 100;
/** The parser searches the document for each alias. */
const ALIAS_COST = 1_000;

/**
 * How much a document's aliases add to it once they are written out, in characters, found without writing them out.
 * The parser's own limit counts uses of an alias, and misses a few that each stand for a great deal.
 */
export function aliasedSize(contents: unknown): number {
  const anchors = new Map<string, number>();
  let added = 0;
  const sizeOf = (node: unknown): number => {
    if (isPair(node)) return sizeOf(node.key) + sizeOf(node.value);
    if (isAlias(node)) {
      const size = ALIAS_COST + (anchors.get(node.source) ?? 0);
      added += size;
      return size;
    }
    if (!isScalar(node) && !isCollection(node)) return 0;
    // An alias within its own anchor has no end.
    if (node.anchor) anchors.set(node.anchor, Number.POSITIVE_INFINITY);
    const size = isScalar(node)
      ? VALUE_COST + String(node.value).length
      : node.items.reduce<number>((sum, item) => sum + sizeOf(item), VALUE_COST);
    if (node.anchor) anchors.set(node.anchor, size);
    return size;
  };
  sizeOf(contents);
  return added;
}
