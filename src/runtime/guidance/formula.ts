import { literal, oneOf, type Rules } from "./gbnf.ts";
import { hasNumberWords, numbersIn, operandsIn, withoutPaths } from "./mentions.ts";

/** Up to this many numbers may come in any order; the rules double with each. */
const MAX_REORDERED = 4;
const MAX_NUMBERS = 40;
const MAX_DEPTH = 2;
/** For a task that spells numbers out in words. */
const MAX_EXTRAS = 3;
const OPERATOR = '(" + " | " - " | " * " | " / " | " ^ " | " mod ")';
const ANY_NUMBER = '[0-9]{1,12} ("." [0-9]{1,6})?';
export const NEGATIVE = /(?:^|[\s(])[-−]\d|negative/i;

/** A date or a telephone number is none: their signs have no space around them. */
export function isFormula(text: string): boolean {
  return /^(?:[\d\s.+*/^%()-]|sqrt|mod)+$/.test(text) && /[\d)%] ?[+*^]| [-/] |mod|sqrt/.test(text);
}

/**
 * A formula that uses each of the task's numbers once and one of each result's: a small model drops and garbles them.
 * `extras` says whether it may bring in numbers of its own, such as the 2 of "half". Undefined when there are none at all.
 */
export function formulaRule(
  rules: Rules,
  task: string,
  results: readonly string[],
  extras: boolean,
): string | undefined {
  const words = withoutPaths(task);
  const isFirstCall = results.length === 0;
  const numbers = operandChoices(task, results);
  const spelled = isFirstCall && hasNumberWords(words);
  const fewest = isFirstCall ? Number(!spelled) : 2;
  if (numbers.length < fewest || numbers.some((choices) => choices.length === 0)) return undefined;
  const written = isFirstCall && writtenFormula(words);
  if (written && numbersIn(written).length === numbersIn(words).length && !spelled) return literal(written);
  const scope = rules.scope();
  const sign = NEGATIVE.test(words) ? '"-"? ' : "";
  const suffix = /%|per ?cent/i.test(words) ? ' "%"?' : "";

  // A rule's name is its state: the numbers still to use, the open brackets, and the extra numbers still allowed.
  const operand = (left: number[], depth: number, spare: number): string =>
    rules.define(`${scope}-operand-${left.join("x")}-${depth}-${spare}`, () => {
      const next = numbers.length <= MAX_REORDERED ? left : left.slice(0, 1);
      const without = (used: number): number[] => left.filter((index) => index !== used);
      return oneOf([
        ...next.map((index) => `${sign}${oneOf(numbers[index] ?? [])}${suffix} ${after(without(index), depth, spare)}`),
        ...(spare > 0 ? [`${ANY_NUMBER} ${after(left, depth, spare - 1)}`] : []),
        ...(depth < MAX_DEPTH ? [`"sqrt"? "(" ${operand(left, depth + 1, spare)}`] : []),
      ]);
    });
  const after = (left: number[], depth: number, spare: number): string =>
    rules.define(`${scope}-after-${left.join("x")}-${depth}-${spare}`, () =>
      oneOf([
        ...(left.length + spare > 0 ? [`${OPERATOR} ${operand(left, depth, spare)}`] : []),
        ...(depth > 0 ? [`")" ${after(left, depth - 1, spare)}`] : []),
        ...(depth === 0 && left.length === 0 ? ['""'] : []),
      ]),
    );
  const spare = spelled ? MAX_EXTRAS : Number(isFirstCall && (extras || numbers.length === 1));
  return operand([...numbers.keys()], 0, spare);
}

/** For each place in a formula, the numbers that may stand there. */
function operandChoices(task: string, results: readonly string[]): string[][] {
  const signed = (result: string): string[] =>
    operandsIn(result).map((number) =>
      ` ${result}`.replaceAll("：", " ").includes(` -${number}`) ? `(-${number})` : number,
    );
  // A number that a result has beside the same word only says which entry is meant, as in "room 12".
  const namesEntry = (number: string): boolean =>
    results.some((result) => neighboursOf(number, result).some((word) => neighboursOf(number, task).includes(word)));
  const given = operandsIn(task)
    .slice(0, MAX_NUMBERS)
    .filter((number) => !namesEntry(number));
  return [...results.map(signed), ...given.map((number) => [number])].map((choices) =>
    choices.slice(0, MAX_NUMBERS).map((number) => literal(number.replaceAll(",", ""))),
  );
}

function neighboursOf(number: string, text: string): string[] {
  const words: string[] = text.toLowerCase().match(/\p{sc=Han}|[a-z]+|\d(?:[\d,.]*\d)?/gu) ?? [];
  return words.filter((_, at) => words[at - 1] === number || words[at + 1] === number);
}

/** The first stretch of `text` that is a whole formula already. A small model would lose its brackets in copying it. */
export function writtenFormula(text: string): string | undefined {
  const stretch = /[-−(]*\.?\d[\d .,+*/^×÷−()-]*[\d)]/.exec(text)?.[0] ?? "";
  const count = (bracket: string): number => stretch.split(bracket).length;
  const isWhole =
    /[\d)] *[-+*/^×÷−] *[-−(\d.]/.test(stretch) && !/[,.] |\d +\d/.test(stretch) && count("(") === count(")");
  return isWhole && !/(?:sqrt|√)/.test(text) ? stretch : undefined;
}
