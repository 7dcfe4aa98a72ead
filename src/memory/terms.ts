import { stemmer } from "stemmer";
import { sliceText } from "../core/index.ts";

/** Scripts that are written without spaces between words, or that glue endings on to them. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const RUN = new RegExp(String.raw`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\p{L}\p{N}\p{M}])+`, "gu");
const LATIN_ACCENTS = /(?<=[a-z])[\u0300-\u036f]+/gu;
const CLITIC = /(?<=[a-z])['’](?:s|t|d|m|ll|re|ve)\b/gu;
const LONGEST_TERM = 40;

const FUNCTION_WORDS = new Set([
  ...`a about after all also am an and any are as at be because been before being both but by can could did didn do
  does doesn doing don for from had has have having he her here hers him his how i if in into is isn it its just me my
  no nor not of on or our out over she should so some such than that the their them then there these they this those to
  too up us very was wasn we were what when where which while who whom whose why will with would you
  your`.split(/\s+/u),
  ..."的了着是在和与或也都就把被吗呢吧啊我你您他她它们这那哪什么怎个请",
]);

/**
 * The keywords of a text, with repeats. Both stores index these, so changing them needs a migration that rebuilds
 * the index. Chinese gives every character and every pair: no dictionary to miss a name or to differ between hosts.
 */
export function termsOf(text: string): string[] {
  const plain = text.normalize("NFKD").toLowerCase().replace(LATIN_ACCENTS, "").normalize("NFC").replace(CLITIC, "");
  const terms: string[] = [];
  for (const [word, unspaced] of plain.matchAll(RUN)) {
    if (unspaced) addCharactersAndPairs(terms, unspaced);
    else if (!FUNCTION_WORDS.has(word)) terms.push(stemmer(sliceText(word, 0, LONGEST_TERM)));
  }
  return terms;
}

function addCharactersAndPairs(terms: string[], run: string): void {
  let previous = "";
  for (const character of run) {
    const tells = !FUNCTION_WORDS.has(character);
    if (tells) terms.push(character);
    if (previous && (tells || !FUNCTION_WORDS.has(previous))) terms.push(previous + character);
    previous = character;
  }
}
