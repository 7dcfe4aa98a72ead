import type { Example } from "../../core/index.ts";
import { literal, oneOf, type Rules } from "./gbnf.ts";
import { preferring } from "./preferring.ts";
import { wantsNumber } from "./questions.ts";

export const ANY_ANSWER = String.raw`[^\n]{1,600}`;

const MAX_WORDS = 24;
/** It tends to go round in circles before it comes to the point. */
const MAX_OPENING_WORDS = 12;
const MAX_TASK_WORDS = 100;
const WORD = /[$€£¥#/+-]?[\p{L}\p{N}](?:[\p{L}\p{N}_]|[.,:@/'#!&=?+-]{1,3}(?=[\p{L}\p{N}]))*%?/gu;
const JOINING_WORDS = ["The", "is", "are", "of", "and"];

const wordsIn = (text: string): string[] => text.match(WORD) ?? [];
const hasNoDigit = (word: string): boolean => !/\d/.test(word);

/**
 * A sentence that says something from the result. Its other words are the task's, or those with which the examples
 * frame an answer, so that it holds no made-up number and no fact of an example's. Undefined for a result with no words.
 */
export function answerRule(
  rules: Rules,
  task: string,
  result: string,
  examples: readonly Example[],
): string | undefined {
  // Also as written between spaces, for values such as "°C" or a password that ends in a sign.
  const found = [
    ...wordsIn(result),
    ...wordsIn(result.replaceAll("=", " ")),
    ...result.split(/\s+/).filter((piece) => /[\p{L}\p{N}]/u.test(piece) && !/[",:.]$/.test(piece)),
  ];
  if (found.length === 0) return undefined;
  const asked = wordsIn(task).slice(0, MAX_TASK_WORDS);
  const known = new Set(asked.map((word) => word.toLowerCase()));
  // A field's name is not what was asked for, nor is a word of the task's.
  const isNews = (word: string): boolean => !known.has(word.toLowerCase()) && !result.includes(`${word}: `);
  const framing = [...asked, ...examples.flatMap(framingOf), ...JOINING_WORDS].filter(hasNoDigit);
  const lowered = [...found, ...framing].filter(hasNoDigit).map((word) => word.toLowerCase());
  const word = rules.define("word", () => oneOf([...found, ...framing, ...lowered].map(literal)));
  const gap = rules.define("gap", () => '([,:]? " " | [，：])');
  const telling = preferring(preferring(found, isNews), (word) => !wantsNumber(task) || /^\W?[\d.,]+%?$/.test(word));
  const told = oneOf(telling.map(literal));
  return `(${word} ${gap}){0,${MAX_OPENING_WORDS}} ${told} (${gap} ${word}){0,${MAX_WORDS}} [.。]`;
}

function framingOf({ task, calls, answer }: Example): string[] {
  const particular = new Set(
    wordsIn(`${task} ${calls.map(({ result }) => JSON.stringify(result)).join(" ")}`.toLowerCase()),
  );
  return wordsIn(answer).filter((word) => !particular.has(word.toLowerCase()));
}
