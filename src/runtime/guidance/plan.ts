import { type Example, type ExampleCall, isJsonObject, leavesOf, type ToolDefinition } from "../../core/index.ts";
import { isFormula } from "./formula.ts";
import { identifiersIn, operandsIn, pathsIn, prefixOf, withoutPaths } from "./mentions.ts";
import { glossed } from "./synonyms.ts";
import { termsOf } from "./terms.ts";

/** A plan is among this many nearest examples of the task's build. */
const NEAR = 8;
const ALTERNATIVE = /\b(?:or|and|than|versus|vs)\b|[和与或比]|还是/i;
const DATE_TIME_OR_RANK = /\b(?:(?:19|20)\d\d(?:[-/]\d\d?){0,2}|\d\d?:\d\d|\d+(?:st|nd|rd|th))\b/g;

/**
 * The example of several calls that a run should follow, if any. An embedder goes by topic, and hardly tells one call
 * from two. So the task must also be built like the example, and give a reason for each later call.
 * `ranked` has the nearest last.
 */
export function planFor(
  task: string,
  ranked: readonly Example[],
  tools: readonly ToolDefinition[],
): Example | undefined {
  const opensAlone = (tool = ""): boolean => ranked.some(({ calls }) => calls.length === 1 && calls[0]?.tool === tool);
  const nearest = ranked.at(-1);
  if (nearest && nearest.calls.length > 1 && !opensAlone(nearest.calls[0]?.tool)) return nearest;
  const build = buildOf(task);
  const near = ranked.filter((example) => buildOf(example.task) === build).slice(-NEAR);
  const openers = near.slice(-2).map(({ calls }) => calls[0]?.tool);
  const plans = near.filter(
    (example) =>
      example.calls.length > 1 &&
      openers.includes(example.calls[0]?.tool) &&
      example.calls.every((_, step) => step === 0 || hasReason(task, example, step, tools)),
  );
  return plans.at(-1);
}

/** How many files and numbers a task names, and which kinds of identifier. */
export function buildOf(task: string): string {
  const numbers = operandsIn(withoutPaths(task).replace(DATE_TIME_OR_RANK, " "));
  return [pathsIn(task).length, numbers.length, ...identifiersIn(task).map(prefixOf)].join();
}

/** Whether the call took its words from an earlier result, and not from the task. */
export function isFed({ task }: Example, { input }: ExampleCall): boolean {
  return Array.from(leavesOf(input)).every(({ text }) => !isFormula(text) && !task.includes(text));
}

/** Whether the example's answer is one of the things that it looked up, as after a comparison. */
export function picksOne({ calls, answer }: Example): boolean {
  const isNamed = ({ input }: ExampleCall): boolean =>
    Array.from(leavesOf(input)).some(({ text }) => answer.includes(text));
  return calls.every(({ tool }) => tool === calls[0]?.tool) && calls.filter(isNamed).length === 1;
}

function hasReason(task: string, example: Example, step: number, tools: readonly ToolDefinition[]): boolean {
  const [call, earlier] = [example.calls[step] as ExampleCall, example.calls.slice(0, step)];
  // The task's build has the numbers for a formula. Whether a result leads on is seen when it comes.
  if (Array.from(leavesOf(call.input)).some(({ text }) => isFormula(text))) return true;
  if (earlier.some(({ tool }) => tool === call.tool)) {
    return isFed(example, call) || pathsIn(task).length > 1 || ALTERNATIVE.test(task);
  }
  const known = new Set(earlier.flatMap((each) => subjectsOf(each, tools)));
  const asked = termsOf(glossed(task));
  return subjectsOf(call, tools).some((term) => asked.has(term) && !known.has(term));
}

/** What a call is about: its tool's name and fixed choices, and the fields of its result. */
function subjectsOf({ tool, result }: ExampleCall, tools: readonly ToolDefinition[]): string[] {
  const properties = Object.values(Object(tools.find(({ name }) => name === tool)?.inputSchema.properties));
  const choices = properties.flatMap((property) => (isJsonObject(property) && property.enum) || []);
  return [...termsOf([tool, ...choices, ...Object.keys(isJsonObject(result) ? result : {})].join(" "))];
}
