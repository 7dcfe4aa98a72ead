import { type Example, type ModelRequest, type ToolMessage, textOf } from "../../core/index.ts";
import { ANY_ANSWER, answerRule } from "./answer-grammar.ts";
import { inputRule, jsonRule } from "./call-grammar.ts";
import { literal, oneOf, Rules } from "./gbnf.ts";

const textIn = (messages: readonly ToolMessage[]): string => textOf(messages.flatMap(({ parts }) => parts));

/**
 * What a small model may reply, in text ReAct, after the run's `results` so far. It takes as many calls as one of its
 * examples did: left free, it answers without looking, or repeats a call for ever.
 */
export function replyGrammar(
  request: ModelRequest,
  examples: readonly Example[],
  task: string,
  results: readonly ToolMessage[],
): string {
  const rules = new Rules();
  const succeeded = results.filter(({ ok }) => ok);
  const mayCall = request.toolChoice !== "none" && examples.some(({ calls }) => calls.length > succeeded.length);
  // It does not correct a call that failed, but may do better with another tool.
  const open = request.tools.filter(
    ({ name }) => mayCall && !results.some(({ ok, call }) => !ok && call.tool === name),
  );
  const replies = open.flatMap((tool) => {
    const input = inputRule(rules, tool, examples, { task, results: textIn(succeeded) });
    return input ? [`${literal(`Action: ${tool.name}\nAction Input: `)} ${input}`] : [];
  });
  if (replies.length === 0 || examples.some(({ calls }) => calls.length <= succeeded.length)) {
    replies.push(`"Final Answer: " ${answerAfter(rules, request, examples, task, results) ?? ANY_ANSWER}`);
  }
  return rules.grammar(oneOf(replies));
}

function answerAfter(
  rules: Rules,
  { outputSchema }: ModelRequest,
  examples: readonly Example[],
  task: string,
  results: readonly ToolMessage[],
): string | undefined {
  const succeeded = results.filter(({ ok }) => ok);
  const sources = succeeded.length > 0 ? { task, results: textIn(succeeded) } : undefined;
  if (outputSchema) return jsonRule(rules, outputSchema, sources);
  if (sources) return answerRule(rules, task, sources.results, examples);
  // With only failures to go on, anything but one of the errors would be made up.
  return results.length > 0
    ? oneOf(results.map((result) => literal(textIn([result]).replace(/\s+/g, " "))))
    : undefined;
}
