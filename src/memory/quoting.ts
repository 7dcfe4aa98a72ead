import { termsOf } from "./terms.ts";

const SUBJECT = /^(?:(?:the )?user(?:['’]s| is)?|i['’]m|i am|i)\s+|^(?:用户|用戶|我)(?![们們])/u;
const ARTICLE = /\b(?:an|the)\s+/gu;
const PLURAL = /(?<=\b[a-z]{2,40}[a-rt-z])s\b/gu;
/** Next to a digit a mark may change the number, so it stays. */
const MARK = /[\s_.,:;!'’"“”、。-](?!\d)|(?<!\d)[\s,:;、](?=\d)/gu;
const LONE_CHARACTER = /^[^a-z\d]$/u;

/** The same for two texts that differ only in case, width, spacing, punctuation, plurals or how the user is named. */
export function spellingOf(text: string): string {
  const plain = text.normalize("NFKC").toLowerCase().trim();
  return plain.replace(SUBJECT, "").replace(ARTICLE, "").replace(PLURAL, "").replace(MARK, "");
}

/** A text's keywords, without single Chinese characters, which any two texts share by chance. */
export function wordsIn(text: string): Set<string> {
  const terms = termsOf(text);
  const telling = terms.filter((term) => !LONE_CHARACTER.test(term));
  return new Set(telling.length > 0 ? telling : terms);
}

export function sharesWord(left: string, right: string): boolean {
  const words = wordsIn(right);
  return [...wordsIn(left)].some((word) => words.has(word));
}
