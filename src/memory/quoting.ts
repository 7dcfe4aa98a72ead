import type { NewMemory } from "../core/index.ts";
import { termsOf } from "./terms.ts";

const SUBJECT = /^(?:(?:the )?user(?:['’]s| is)?|i['’]m|i am|i)\s+|^(?:用户|用戶|我)(?![们們])/u;
const ARTICLE = /\b(?:an|the)\s+/gu;
const PLURAL = /(?<=\b[a-z]{2,40}[a-rt-z])s\b/gu;
/** Next to a digit a mark may change the number, so it stays. */
const MARK = /[\s_.,:;!'’"“”、。-](?!\d)|(?<!\d)[\s,:;、](?=\d)/gu;
const LONE_CHARACTER = /^[^a-z\d]$/u;
const SPEAKER = /^(?:User|Assistant): /u;
const NOT_LATIN = /(?!\p{sc=Latin})\p{L}/u;
const RARE = /\d|.{8}/u;
const RESTATED_SHARE = 2 / 3;

/** What was said in a memory, without the speaker's label that an exchange carries. */
export function wordsOf({ kind, text }: Pick<NewMemory, "kind" | "text">): string {
  return kind === "exchange" ? text.replace(SPEAKER, "") : text;
}

export function isAnswer({ kind, text }: Pick<NewMemory, "kind" | "text">): boolean {
  return kind === "exchange" && text.startsWith("Assistant: ");
}

/** Whether a text holds most of these words, and every number among them. */
export function restates(text: string, words: ReadonlySet<string>): boolean {
  const held = wordsIn(text);
  const missing = [...words].filter((word) => !held.has(word));
  return (
    words.size - missing.length >= Math.max(1, words.size * RESTATED_SHARE) && !missing.some((word) => /\d/u.test(word))
  );
}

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

/** As much of a memory as comparing it with answers needs. */
export interface Gist {
  readonly kind: "statement" | "task" | "answer";
  /** Between spaces. */
  readonly words: string;
  readonly isNotLatin?: boolean;
}

export function gistOf(memory: Pick<NewMemory, "kind" | "text">): Gist {
  const said = wordsOf(memory);
  const kind = memory.kind !== "exchange" ? "statement" : isAnswer(memory) ? "answer" : "task";
  return { kind, words: [...wordsIn(said)].join(" "), isNotLatin: NOT_LATIN.test(said) || undefined };
}

/**
 * Whether an answer may rest on a memory that the model was shown. A search by meaning always shows something, so being
 * shown is not enough. An exchange counts only for words that the task did not supply; a statement, also when the task
 * is about it, or when the answer is in another script and so cannot be compared.
 */
export function drawsOn(task: string, answer: string): (memory: Gist) => boolean {
  const [asked, answered, isAnswerNotLatin] = [wordsIn(task), wordsIn(answer), NOT_LATIN.test(answer)];
  return ({ kind, words, isNotLatin = false }) => {
    const shared = words.split(" ").filter((word) => answered.has(word) || asked.has(word));
    if (kind === "statement") return shared.length > 0 || isNotLatin !== isAnswerNotLatin;
    const supplied = shared.filter((word) => !asked.has(word));
    // Two answers share one short word by chance, as with "Done."
    const isChance = kind === "answer" && shared.length === 1 && !RARE.test(shared[0] ?? "");
    return supplied.length > 0 && !isChance;
  };
}
