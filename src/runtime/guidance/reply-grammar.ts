import { type Example, leavesOf, type ModelRequest, type ToolMessage, textOf } from "../../core/index.ts";
import { ANY_ANSWER, answerRule } from "./answer-grammar.ts";
import { inputRule, jsonRule, type Sources } from "./call-grammar.ts";
import { literal, oneOf, Rules } from "./gbnf.ts";
import { numbersIn } from "./mentions.ts";
import { isFed, picksOne } from "./plan.ts";

/** A run so far. Its examples have the nearest last. */
interface Progress {
  readonly task: string;
  readonly examples: readonly Example[];
  /** The nearest example, if it has several calls. */
  readonly plan?: Example;
  readonly results: readonly ToolMessage[];
  readonly succeeded: readonly ToolMessage[];
  /** The tools that change nothing. */
  readonly reads: readonly string[];
}

const ONE_SUGGESTION = /\bdid you mean:? *["'`]?([^,"'`?\n]+)["'`]?\?/i;
const LABEL = /(^|, )[^,:：\n]+(?:: |：)/gm;

const textIn = (message: ToolMessage): string => textOf(message.parts);
const argumentsOf = ({ call }: ToolMessage): string[] => Array.from(leavesOf(call.input), ({ text }) => text);

/**
 * What a small model may reply, in text ReAct, after the run's `results` so far. It takes the calls that its
 * examples did: left free, it answers without looking, or repeats a call for ever.
 */
export function replyGrammar(
  request: ModelRequest,
  examples: readonly Example[],
  task: string,
  results: readonly ToolMessage[],
  reads: readonly string[],
): string {
  const rules = new Rules();
  const plan = examples.slice(-1).find(({ calls }) => calls.length > 1);
  const run = { task, examples, plan, results, reads, succeeded: results.filter(({ ok }) => ok) };
  const replies = (request.toolChoice === "none" ? [] : request.tools).flatMap((tool) => {
    const sources = sourcesFor(tool.name, run);
    const input = sources && inputRule(rules, tool, examples, sources);
    return input ? [{ label: `Action: ${tool.name}\nAction Input:`, rest: input }] : [];
  });
  if (replies.length === 0 || (!plan && examples.some(({ calls }) => calls.length === 0))) {
    replies.push({ label: "Final Answer:", rest: answerAfter(rules, request, run) ?? ANY_ANSWER });
  }
  // An opening that leaves no choice stands alone at the root, where an engine can read it instead of generating it.
  const openings = [replies[0]?.label ?? "", "Action:"];
  const opening = openings.find((each) => replies.every(({ label }) => label.startsWith(each))) ?? "";
  const choices = replies.map(({ label, rest }) => `${literal(`${label.slice(opening.length)} `)} ${rest}`);
  return rules.grammar(`${literal(opening)} ${rules.define("reply", () => oneOf(choices))}`);
}

/** Where the arguments of a call to `tool` may come from. Undefined when this is not its turn. */
function sourcesFor(tool: string, { task, plan, results, succeeded, reads }: Progress): Sources | undefined {
  const next = plan?.calls[succeeded.length];
  if (plan ? next?.tool !== tool : succeeded.length > 0) return undefined;
  const last = results.at(-1);
  const failures = results.filter(({ ok, call }) => !ok && call.tool === tool);
  const suggestion = last && !last.ok && reads.includes(last.call.tool) && suggestionIn(last);
  // It does not correct a call that failed, but may take the error's word or do better with another tool.
  if (suggestion) return failures.length === 1 && failures[0] === last ? { task: suggestion, results: [] } : undefined;
  if (failures.length > 0) return undefined;
  const used = succeeded.filter(({ call }) => call.tool === tool).flatMap(argumentsOf);
  const unused = (text: string): string => used.reduce((rest, value) => rest.replaceAll(value, " \n"), text);
  const texts = succeeded.map(textIn);
  if (!plan || !next || texts.length === 0) return { task, results: [] };
  if (isFed(plan, next)) return { task: "", results: texts.slice(-1).map((text) => unused(text).replace(LABEL, "$1")) };
  return used.length > 0 ? { task: unused(task), results: [] } : { task, results: texts };
}

/** What an error offers in place of a slip. With other digits it is another thing, such as last year's file. */
function suggestionIn(failure: ToolMessage): string | undefined {
  const [, suggestion] = ONE_SUGGESTION.exec(textIn(failure)) ?? [];
  const [given = "", ...others] = argumentsOf(failure);
  const isSlip = suggestion && others.length === 0 && numbersIn(suggestion).join() === numbersIn(given).join();
  return isSlip ? suggestion : undefined;
}

function answerAfter(rules: Rules, { outputSchema }: ModelRequest, run: Progress): string | undefined {
  const { task, examples, plan, results, succeeded } = run;
  if (outputSchema)
    return jsonRule(rules, outputSchema, succeeded.length > 0 ? { task, results: succeeded.map(textIn) } : undefined);
  const last = results.at(-1);
  if (!last) return undefined;
  // With a failure to go on, anything but the error would be made up.
  if (!last.ok)
    return oneOf(results.filter(({ ok }) => !ok).map((result) => literal(textIn(result).replace(/\s+/g, " "))));
  const compared = plan && picksOne(plan) && succeeded.length > 1 ? succeeded.flatMap(argumentsOf) : [];
  if (compared.length > 0) return `"It is " ${oneOf(compared.map(literal))} "."`;
  return answerRule(rules, task, textIn(last), examples);
}
