import { type JsonSchema, type RegisteredContext, type RunContext, type Tool, UsageError } from "../core/index.ts";
import { UNTRUSTED_TEXT_RULE } from "../safety/index.ts";

/** Nothing in it changes from day to day, so providers can cache it. The date travels with the task. */
export const DEFAULT_INSTRUCTIONS =
  "You are a helpful assistant. Answer general questions yourself, and use a tool only when the task needs one. " +
  "When a call fails, correct it or try another way. Never invent a result. Answer in the user's language.";

export type InstructionsContext<Context = RegisteredContext> = Pick<
  RunContext<Context>,
  "userId" | "context" | "locals"
>;

/** A function is called when a run starts or resumes. */
export type Instructions<Context = RegisteredContext> =
  string | ((run: InstructionsContext<Context>) => string | Promise<string>);

type VariablesOf<Text extends string> = Text extends `${string}{{${infer Name}}}${infer Rest}`
  ? Name | VariablesOf<Rest>
  : never;

type Values<Text extends string> = Readonly<Record<string extends Text ? string : VariablesOf<Text>, string | number>>;

const VARIABLE = /\{\{([\p{L}\p{N}_]+)\}\}/gu;

/** Instructions with `{{variables}}`. A missing or unused one is an error: to the compiler, and again at run time. */
export function template<const Text extends string, Context = RegisteredContext>(
  text: Text,
  values: Values<Text> | ((run: InstructionsContext<Context>) => Values<Text>),
): Instructions<Context> {
  return typeof values === "function" ? (run) => fill(text, values(run)) : fill(text, values);
}

function fill(text: string, values: Readonly<Record<string, string | number>>): string {
  const names = new Set(Array.from(text.matchAll(VARIABLE), ([, name = ""]) => name));
  const missing = [...names].filter((name) => !Object.hasOwn(values, name) || values[name] == null);
  if (missing.length > 0) throw new UsageError(`The instructions need a value for ${missing.join(", ")}.`);
  const unused = Object.keys(values).filter((name) => !names.has(name));
  if (unused.length > 0) throw new UsageError(`The instructions have no variable named ${unused.join(", ")}.`);
  return text.replace(VARIABLE, (_variable, name: string) => String(values[name]));
}

/** The user's instructions, and what the model must know whatever they say. */
export function completeInstructions(
  instructions: string,
  outputSchema: JsonSchema | undefined,
  project?: string,
  tools: readonly Tool[] = [],
): string {
  const format =
    outputSchema && `Give your final answer as JSON alone, fitting this JSON Schema:\n${JSON.stringify(outputSchema)}`;
  const ofTools = new Set(tools.map((each) => each.instructions));
  // A fork's instructions may be an edited copy of completed ones.
  const missing = [project, ...ofTools, UNTRUSTED_TEXT_RULE, format].filter(
    (part) => part && !instructions.includes(part),
  );
  return [instructions, ...missing].filter(Boolean).join("\n\n");
}
