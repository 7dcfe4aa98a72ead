import { ARITHMETIC } from "./examples/arithmetic.ts";
import { NEGATIVE, writtenFormula } from "./formula.ts";
import { hasNumberWords, operandsIn } from "./mentions.ts";
import { preferring } from "./preferring.ts";

/** With more, there are too many possible formulas for the examples to hold the right one. */
const MOST_NUMBERS = 2;
const AVERAGE_OF = /\b(?:average|mean) of \d[\d.]*(?:(?:,|,? and) \d[\d.]*){2,39}\D*$/i;
const OPERATIONS = [
  /\b(?:add|plus|sum)\b|加/i,
  /subtract|minus|deduct|difference|减/i,
  /multipl|\btimes\b|product|乘/i,
  /divi|quotient|除/i,
  /power/i,
  /\b(?:average|mean)\b/i,
  /\d ?(?:%|per ?cent)/i,
  /(?<!\d ?)(?:%|per ?cent)/i,
];
/** Words that say which number comes first, whatever their sizes. */
const NAMES_ORDER = /minus|subtract|deduct|\bless\b|divi|quotient|\d over \d|what per ?cent(?:age)? of|[减除]/i;

/** What two problems must share for one's formula to do for the other: as many numbers, and the same operations named. */
export function kindOfSum(task: string): string {
  return [operandsIn(task).length, ...OPERATIONS.map((operation) => operation.test(task))].join();
}

/**
 * The formula of a built-in example with the task's one or two numbers in place of its own. Left to choose the operation,
 * a small model is wrong more often than the nearest example is. Empty when the two tasks do not match that far.
 */
export function formulasLike(exampleTask: string, task: string): readonly string[] {
  if (hasNumberWords(task) || writtenFormula(task) || NEGATIVE.test(task)) return [];
  const given = plainOperandsIn(task);
  if (AVERAGE_OF.test(task)) return [`(${given.join(" + ")}) / ${given.length}`];
  const formula = ARITHMETIC.find((example) => example.task === exampleTask)?.calls[0]?.input.expression;
  const isAlike = kindOfSum(exampleTask) === kindOfSum(task) && given.length > 0 && given.length <= MOST_NUMBERS;
  if (typeof formula !== "string" || !isAlike) return [];
  const places = plainOperandsIn(exampleTask);
  const isPercent = (text: string, number = ""): boolean => percentagesIn(text).includes(number);
  const orders = [given, given.toReversed()].filter(
    (order) => isPercent(task, order[0]) === isPercent(exampleTask, places[0]),
  );
  const formulas = orders.map((order) =>
    formula.replace(/[\d.]+/g, (number) => order[places.indexOf(number)] ?? number),
  );
  return NAMES_ORDER.test(task) ? formulas : preferring(formulas, isSensible);
}

/** In a story nobody takes more than there is, has a part larger than its whole, or shares 12 things among 300. */
function isSensible(formula: string): boolean {
  const [, left = "", operator, right = ""] = /([\d.]+) ([-/]) ([\d.]+)(?![\d.%])/.exec(formula) ?? [];
  if (operator === "/" && formula.endsWith("* 100")) return Number(left) <= Number(right);
  return !operator || Number(left) >= Number(right) || (operator === "/" && left.includes("."));
}

function plainOperandsIn(text: string): string[] {
  return operandsIn(text).map((number) => number.replaceAll(",", ""));
}

function percentagesIn(text: string): string[] {
  return text.match(/[\d.]+(?= ?(?:%|per ?cent))/gi) ?? [];
}
