import {
  type Embedder,
  type Example,
  type ExampleCall,
  READ_RESULT_TOOL,
  sliceText,
  type ToolSpec,
} from "../../core/index.ts";
import { nearestExamples } from "../examples.ts";
import { inputRule } from "./call-grammar.ts";
import { ARITHMETIC } from "./examples/arithmetic.ts";
import { BUILT_IN_EXAMPLES } from "./examples/index.ts";
import { Rules } from "./gbnf.ts";
import { shapeOf } from "./mentions.ts";
import { buildOf, planFor } from "./plan.ts";
import { preferring } from "./preferring.ts";
import { alike, converts, speaksOf, uses, withLikeIdentifiers } from "./relevance.ts";
import { wordEmbedder, wordingOf } from "./terms.ts";

const EXAMPLES_SHOWN = 4;
/** Only the tools of this many nearest examples are offered. */
const EXAMPLES_OFFERING = 2;
/** The guidance reads this much of a task. The model is shown all of it. */
export const MAX_TASK_CHARS = 2000;

/** The examples nearest to the task, nearest last. Their tools are the ones that the model will be offered. */
export async function chooseGuidedExamples(options: {
  readonly task: string;
  readonly tools: readonly ToolSpec[];
  readonly userExamples: readonly Example[];
  readonly embedder?: Embedder;
  readonly signal: AbortSignal;
}): Promise<Example[]> {
  const { tools, userExamples, embedder = wordEmbedder, signal } = options;
  const task = sliceText(options.task, 0, MAX_TASK_CHARS);
  const builtIn = BUILT_IN_EXAMPLES.filter((example) => suits(example, tools));
  const worked = [...userExamples, ...builtIn];
  const unshown = tools.filter(
    (tool) => tool.name !== READ_RESULT_TOOL && !worked.some((example) => uses(example, tool.name)),
  );
  const fillable = tools.filter((tool) => inputRule(new Rules(), tool, worked, { task, results: [] }));
  const isFillable = ({ calls: [first] }: Example): boolean =>
    !first || fillable.some(({ name }) => name === first.tool);
  const pool = [...userExamples, ...alike(builtIn.filter(isFillable), task), ...unshown.map(outlineOf)].filter(
    isFillable,
  );
  const all = await nearestExamples(task, pool, byShape(embedder), pool.length, signal);
  const plan = planFor(task, all, tools);
  if (plan) {
    // The last tool's own examples may be unlike the task as a whole, but they show how its step is done.
    const last = plan.calls.at(-1)?.tool;
    const alone = worked.filter(({ calls }) => calls.length === 1 && calls[0]?.tool === last);
    const closing = await nearestExamples(task, alone, byShape(embedder), Number(last !== plan.calls[0]?.tool), signal);
    return [...new Set([...companionsOf(plan, all), ...closing, plan])].slice(-EXAMPLES_SHOWN);
  }
  const single = all.filter(({ calls }) => calls.length < 2);
  const ranked = preferring(withLikeIdentifiers(single, task), (example) => converts(task, example, tools));
  const calling = ranked.filter(({ calls }) => calls.length > 0);
  // Shown an answer with no call, a small model will always take that easier way.
  if (calling.at(-1) === ranked.at(-1)) return shownOf(calling);
  const meant = calling.filter((example) => !builtIn.includes(example) && speaksOf(task, example, tools));
  return shownOf(meant.length > 0 ? meant : ranked);
}

/** The nearest, of those that call only the tools on offer. */
function shownOf(ranked: readonly Example[]): Example[] {
  // The model would only guess between a tool with no example and another, and a sum needs nothing else.
  const isAlone = ranked.slice(-1).some((nearest) => isOutline(nearest) || ARITHMETIC.includes(nearest));
  const offering = ranked.slice(isAlone ? -1 : -EXAMPLES_OFFERING);
  const isOffered = ({ tool }: ExampleCall): boolean => offering.some((example) => uses(example, tool));
  return ranked.filter(({ calls }) => calls.every(isOffered)).slice(-EXAMPLES_SHOWN);
}

/** Examples that teach the plan's calls: those of the same steps, and else those of one of its tools. */
function companionsOf(plan: Example, ranked: readonly Example[]): Example[] {
  const stepsOf = ({ calls }: Example): string => calls.map(({ tool }) => tool).join();
  const others = ranked.filter((example) => example !== plan && !isOutline(example));
  const parts = others.filter((example) => uses(plan, stepsOf(example)));
  return [
    ...parts,
    ...others.filter((example) => stepsOf(example) === stepsOf(plan) && buildOf(example.task) === buildOf(plan.task)),
  ].slice(1 - EXAMPLES_SHOWN);
}

/** Stands for a tool that has no example, by its description. It offers the tool, and is not shown. */
export function isOutline({ answer, calls }: Example): boolean {
  return answer === "" && calls[0]?.result === null;
}

const outlines = new WeakMap<ToolSpec, Example>();

function outlineOf(tool: ToolSpec): Example {
  const task = `${tool.name.replaceAll("_", " ")}: ${tool.description}`;
  const outline = outlines.get(tool) ?? { task, calls: [{ tool: tool.name, input: {}, result: null }], answer: "" };
  outlines.set(tool, outline);
  return outline;
}

/** A user's own tool may share a built-in's name. The example must then fit its arguments. */
function suits({ calls }: Example, tools: readonly ToolSpec[]): boolean {
  return calls.every(({ tool, input }) => {
    const schema = tools.find(({ name }) => name === tool)?.inputSchema;
    if (!schema) return false;
    const required = Array.isArray(schema.required) ? schema.required : [];
    return (
      Object.keys(input).every((name) => name in Object(schema.properties)) && required.every((name) => name in input)
    );
  });
}

const shaped = new WeakMap<Embedder, Embedder>();

function byShape(embedder: Embedder): Embedder {
  const wrapped = shaped.get(embedder) ?? {
    id: embedder.id,
    async embed(texts, purpose, signal) {
      const shapes = texts.map(shapeOf);
      const meanings = await embedder.embed(shapes, purpose, signal);
      return meanings.map((meaning, at) => Float32Array.of(...meaning, ...wordingOf(shapes[at] ?? "")));
    },
  };
  shaped.set(embedder, wrapped);
  return wrapped;
}
