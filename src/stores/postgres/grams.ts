/** From here on, as in Chinese, one character says as much as several letters, so a pair is long enough. */
const FIRST_WIDE = 0x2e80;
const SPACE = 0x20;
/** Grams that share a number only make a search read a few more runs. */
const BITS = 22;

/**
 * A number for each character, each pair, and each three narrow characters in a row, within a word. So a text has all the
 * grams of whatever it contains. They are stored: a change here needs every run indexed again.
 */
export function gramsOf(text: string): number[] {
  return [...new Set(gramsByLength(text).flatMap((grams) => [...grams]))];
}

/** Those that narrow a search for a word. Shorter ones would add nothing, and are slow to look up for being common. */
export function longestGramsOf(word: string): number[] {
  const [singles, pairs, longest] = gramsByLength(word);
  return [...([longest, pairs].find(({ size }) => size > 0) ?? singles)];
}

function gramsByLength(text: string): [singles: Set<number>, pairs: Set<number>, longest: Set<number>] {
  const [singles, pairs, longest] = [new Set<number>(), new Set<number>(), new Set<number>()];
  // Zero stands for a space, and for what comes before the text.
  let [earlier, previous] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at) > SPACE ? text.charCodeAt(at) : 0;
    if (unit) singles.add(numberOf(0, 0, unit));
    if (unit && previous) {
      const isWide = Math.max(previous, unit) >= FIRST_WIDE;
      (isWide ? longest : pairs).add(numberOf(0, previous, unit));
      if (!isWide && earlier && earlier < FIRST_WIDE) longest.add(numberOf(earlier, previous, unit));
    }
    earlier = previous;
    previous = unit;
  }
  return [singles, pairs, longest];
}

function numberOf(first: number, second: number, third: number): number {
  return mix(mix(mix(first) ^ second) ^ third) >>> (32 - BITS);
}

function mix(value: number): number {
  const product = Math.imul(value, 0x9e3779b1);
  return product ^ (product >>> 15);
}
