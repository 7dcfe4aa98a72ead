import { stemmer } from "stemmer";
import type { Embedder } from "../../core/index.ts";

/** Cut this short, "depart" meets "departure". */
const STEM_LETTERS = 6;
const STOP_WORDS = new Set(
  `a about according an and any are as at be by can check could did do does file find for from get give has have how i in is
  it its like look me mention mentioned my of on open or our out please read s say says see tell that the their there this to up us
  use using was we what when where which who whose will with would you your`.split(/\s+/),
);

/** The stems of the words that carry meaning. Each Chinese character counts as a word. */
export function termsOf(text: string): Set<string> {
  const words =
    text
      .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
      .toLowerCase()
      .match(/\p{Script=Han}|(?:(?!\p{Script=Han})[\p{L}\p{N}])+/gu) ?? [];
  return new Set(
    words
      .filter((word) => !STOP_WORDS.has(word))
      .map((word) => (/\d/.test(word) ? word : stemmer(word).slice(0, STEM_LETTERS))),
  );
}

const DIMENSIONS = 2039;

/** For a small model that came with no embedder: texts are near when they share terms. */
export const wordEmbedder: Embedder = {
  id: "words",
  embed: async (texts) => texts.map((text) => vectorOf(termsOf(text))),
};

/** Every word and pair of words. The little ones, which an embedder passes over, tell a product from a quotient. */
export function wordingOf(text: string): Float32Array {
  const words = (text.toLowerCase().match(/\p{Script=Han}|[a-z]+|[\d%]/gu) ?? []).map((word) => stemmer(word));
  return vectorOf([...words, ...words.slice(1).map((word, at) => `${words[at]} ${word}`)]);
}

function vectorOf(terms: Iterable<string>): Float32Array {
  const vector = new Float32Array(DIMENSIONS);
  const places = new Set(Array.from(terms, placeOf));
  for (const place of places) vector[place] = 1 / Math.sqrt(places.size);
  return vector;
}

function placeOf(term: string): number {
  return (
    [...term].reduce((hash, character) => (hash * 31 + (character.codePointAt(0) ?? 0)) % 1_000_003, 0) % DIMENSIONS
  );
}
