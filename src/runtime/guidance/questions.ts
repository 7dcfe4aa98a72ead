import { termsOf } from "./terms.ts";

const NUMBER = /(?<![\w-])-?\d/;

/** For a question that names nothing: what the field that answers it tends to be called, and what its value looks like. */
const QUESTIONS: readonly (readonly [question: RegExp, names: string, value: RegExp])[] = [
  [/\bhow much\b/i, "price cost amount", NUMBER],
  [/\bhow many\b/i, "quantity stock count", NUMBER],
  [/\bhow (?:long|far(?! along)|old|big|tall)\b/i, "", NUMBER],
  [/\bwhere\b/i, "location place address city room aisle shelf status", /./],
  [/\bwho(?:m|se)?\b/i, "name customer owner author user", /\S \p{Lu}|\bby\b/u],
  [
    /\b(?:when|what (?:day|time|date))\b/i,
    "date time day",
    /\d:\d|\d ?[ap]m\b|day\b|\b(?:19|20)\d\d\b|\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)/,
  ],
];

export function expectedBy(task: string): { readonly names: ReadonlySet<string>; readonly value: RegExp } {
  const [, names = "", value = /./] = QUESTIONS.find(([question]) => question.test(task)) ?? [];
  return { names: termsOf(names), value };
}

export function wantsNumber(task: string): boolean {
  return expectedBy(task).value === NUMBER;
}
