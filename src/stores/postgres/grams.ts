/** From here on, as in Chinese, one character says as much as several letters. */
const FIRST_WIDE = 0x2e80;
const SPACE = 0x20;
/** Grams that share a number only make a search read a few more runs. */
const BITS = 22;

/**
 * A number for each wide character, each pair that has one, and each three other characters in a row, within a word.
 * So a text has all the grams of whatever it contains. They are stored: a change here needs every run indexed again.
 */
export function gramsOf(text: string): number[] {
  const grams = new Set<number>();
  const add = (first: number, second: number, third: number): unknown =>
    grams.add(mix(mix(mix(first) ^ second) ^ third) >>> (32 - BITS));
  // Zero is before the start of a word.
  let [earlier, previous] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at) > SPACE ? text.charCodeAt(at) : 0;
    if (unit >= FIRST_WIDE) add(0, 0, unit);
    if (unit && previous) {
      if (Math.max(previous, unit) >= FIRST_WIDE) add(0, previous, unit);
      else if (earlier && earlier < FIRST_WIDE) add(earlier, previous, unit);
    }
    earlier = previous;
    previous = unit;
  }
  return [...grams];
}

function mix(value: number): number {
  const product = Math.imul(value, 0x9e3779b1);
  return product ^ (product >>> 15);
}
