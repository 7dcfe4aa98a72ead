/** What makes an example fit a task that nearness of meaning misses. */
import type { Example, ToolSpec } from "../../core/index.ts";
import { ARITHMETIC } from "./examples/arithmetic.ts";
import { namesFigure } from "./figures.ts";
import { extensionOf, identifiersIn, namesIn, pathsIn, prefixOf, withoutPaths } from "./mentions.ts";
import { preferring } from "./preferring.ts";
import { expectedBy } from "./questions.ts";
import { kindOfSum } from "./sums.ts";
import { glossed, synonymsOf } from "./synonyms.ts";
import { termsOf } from "./terms.ts";
import { unitsIn } from "./units.ts";

const WANTS_WORDS = /\b(?:who|whose|which|where|when|what (?!is|was|are|were|d[oi])\w+|how (?:tall|old|deep|big))\b/i;

/** To an embedder, a file's name or a percent sign is only one word among others. Here they come first. */
export function alike(examples: readonly Example[], task: string): readonly Example[] {
  const namesFile = (text: string): boolean => pathsIn(text).some(extensionOf);
  if (namesFile(task)) {
    const wantsEntry = !namesFigure(withoutPaths(task)) && (namesIn(task).length > 0 || WANTS_WORDS.test(task));
    return preferring(
      examples,
      (example) => namesFile(example.task) && !(wantsEntry && uses(example, "analyze_table")),
    );
  }
  const kind = kindOfSum(task);
  const sums = preferring(ARITHMETIC, (example) => kindOfSum(example.task) === kind);
  return examples.filter((example) => sums.includes(example) || !ARITHMETIC.includes(example));
}

/** An id such as INV-204 says which tool it is for, and an example with one is no help to a task with none. */
export function withLikeIdentifiers(examples: readonly Example[], task: string): readonly Example[] {
  const prefixes = identifiersIn(task).map(prefixOf);
  const idsOf = ({ calls }: Example): string[] => identifiersIn(JSON.stringify(calls[0]?.input ?? {}));
  const possible = preferring(examples, (example) => idsOf(example).length === 0 || /\d/.test(task));
  const isOfAnotherKind = (example: Example): boolean => idsOf(example).some((id) => !prefixes.includes(prefixOf(id)));
  const isKnownKind = possible.some((example) => idsOf(example).length > 0 && !isOfAnotherKind(example));
  return isKnownKind ? possible.filter((example) => !isOfAnotherKind(example)) : possible;
}

/** Whether the task names, in any words, something that the example's tool reads. */
export function speaksOf(task: string, example: Example, tools: readonly ToolSpec[]): boolean {
  const terms = [...termsOf(glossed(task))];
  const asked = new Set([...terms, ...terms.flatMap(synonymsOf), ...expectedBy(task).names]);
  const reads = tools.filter(({ name, effect }) => effect === "read" && uses(example, name));
  const subjects = reads.flatMap(({ name, description }) => [...termsOf(`${name} ${description}`)]);
  return subjects.some((term) => asked.has(term));
}

/** Whether the task names two units that the example's tool converts between. */
export function converts(task: string, example: Example, tools: readonly ToolSpec[]): boolean {
  const used = tools.filter(({ name }) => uses(example, name));
  return used.some(({ inputSchema }) => Object.keys(unitsIn(task, Object(inputSchema.properties))).length > 0);
}

export function uses({ calls }: Example, tool: string): boolean {
  return calls.some((call) => call.tool === tool);
}
