import {
  CALL_TOOL,
  type CallToolDefinition,
  isJsonObject,
  type JsonObject,
  type RawCall,
  type ReadCall,
  type Repair,
  type ToolDefinition,
} from "../core/index.ts";
import { excerpt, inexactNumber, problems } from "./corrections.ts";
import { conform } from "./json/conform.ts";
import { isTooDeep, parseJson } from "./json/parse.ts";
import { attempt, tooDeep, tooLong, Unreadable } from "./json/scanner.ts";
import { Cursor } from "./leaked/cursor.ts";
import { keyValuePairs } from "./leaked/tagged.ts";
import { MAX_ARGUMENT_CHARS } from "./limits.ts";

/** The tool that a name means, once control tokens and a namespace that the model added are off it. */
export function toolNamed(name: string, tools: readonly ToolDefinition[]): ToolDefinition | undefined {
  const find = (wanted: string): ToolDefinition | undefined =>
    tools.find((tool) => tool.name === wanted) ?? reachedIn(tools)?.find((tool) => tool.name === wanted);
  const exact = find(name);
  if (exact) return exact;
  const [head = ""] = name.split(/<\||<arg_key>/, 1);
  const cleaned = head
    .trim()
    .replace(/^(?:functions|default_api)\./, "")
    .replace(/:\d{1,4}$/, "");
  return find(cleaned);
}

/** The tools behind `call_tool`. Undefined when there is none, or it is a tool of the user's own. */
export function reachedIn(tools: readonly Partial<CallToolDefinition>[]): readonly ToolDefinition[] | undefined {
  return tools.find(({ reaches }) => reaches)?.reaches;
}

/** One call as the provider sent it, as a call that can be validated or one with a `problem`. */
export function readCall(raw: RawCall, tools: readonly ToolDefinition[]): { call: ReadCall; repairs: Repair[] } {
  const tool = toolNamed(raw.name, tools);
  const identity = {
    tool: tool?.name ?? excerpt(raw.name),
    ...(raw.providerId !== undefined && { providerId: raw.providerId }),
    ...(raw.providerData !== undefined && { providerData: raw.providerData }),
  };
  const repairs: Repair[] = [];
  if (tool && tool.name !== raw.name) {
    repairs.push({ code: "name_cleaned", message: `Read the name "${excerpt(raw.name)}" as ${tool.name}.` });
  }
  if (raw.problem) return { call: { ...identity, input: {}, problem: raw.problem }, repairs };

  const given = attempt(() => withArgumentsInName(raw.name, readArguments(raw.arguments, repairs)));
  if (given instanceof Unreadable) {
    const problem = problems.unreadable(given, typeof raw.arguments === "string" ? raw.arguments : raw.name);
    return { call: { ...identity, input: {}, problem }, repairs };
  }
  if (tool?.name === CALL_TOOL && reachedIn(tools)) {
    const inner = innerCall(given);
    if (!inner || toolNamed(inner.name, tools) === tool)
      return { call: { ...identity, input: {}, problem: problems.notACall }, repairs };
    const read = readCall({ ...raw, ...inner }, tools);
    return { call: read.call, repairs: [...repairs, ...read.repairs] };
  }
  const { value: input, paths, inexact } = conform(given, tool?.inputSchema ?? {});
  if (inexact) {
    const problem = `${inexactNumber(inexact)}, so the call did not run. Do not round it.`;
    return { call: { ...identity, input: {}, problem }, repairs };
  }
  if (paths.length === 0) return { call: { ...identity, input }, repairs };
  if (isTooDeep(input))
    return { call: { ...identity, input: {}, problem: problems.unreadable(tooDeep(), "") }, repairs };
  repairs.push({ code: "types_converted", message: `Read text as the schema's type in ${excerpt(paths.join(", "))}.` });
  return { call: { ...identity, input }, repairs };
}

/** What `call_tool` was asked to run. Models also write `arguments` for `input`, or put the arguments beside the name. */
function innerCall({ name, ...rest }: JsonObject): RawCall | undefined {
  if (typeof name !== "string" || !name) return undefined;
  const key = ["input", "arguments"].find((each) => Object.hasOwn(rest, each));
  if (key === undefined) return { name, arguments: rest };
  // An argument beside `input` would be lost.
  if (Object.keys(rest).length > 1) return undefined;
  const input = rest[key] ?? {};
  return typeof input === "string" || isJsonObject(input) ? { name, arguments: input } : undefined;
}

function readArguments(source: RawCall["arguments"], repairs: Repair[], unwrapped = false): JsonObject {
  if (typeof source !== "string") {
    if (isTooDeep(source)) throw tooDeep();
    if (JSON.stringify(source).length > MAX_ARGUMENT_CHARS) throw tooLong();
    return source;
  }
  if (source.length > MAX_ARGUMENT_CHARS) throw tooLong();
  if (!source.trim()) return {};
  const parsed = parseJson(source);
  if (parsed instanceof Unreadable) throw parsed;
  repairs.push(...parsed.repairs);
  if (isJsonObject(parsed.value)) return parsed.value;
  if (parsed.value === null) {
    repairs.push({ code: "json_repaired", message: "Read null as no arguments." });
    return {};
  }
  if (typeof parsed.value !== "string" || unwrapped) throw new Unreadable("malformed", "it is not an object");
  const inner = readArguments(parsed.value, repairs, true);
  repairs.push({ code: "double_encoded", message: "The arguments were encoded as JSON twice." });
  return inner;
}

/** A server that misreads GLM's markup leaves all of it in the name. */
function withArgumentsInName(name: string, given: JsonObject): JsonObject {
  const start = name.indexOf("<arg_key>");
  if (start < 0) return given;
  if (name.length > MAX_ARGUMENT_CHARS) throw tooLong();
  const cursor = new Cursor(name, start);
  const pairs = keyValuePairs(cursor);
  cursor.take(/<\/tool_call>/y);
  if (!cursor.atEnd()) throw cursor.unexpected("<arg_key>");
  if (Object.keys(pairs).some((key) => Object.hasOwn(given, key))) {
    throw new Unreadable("malformed", "an argument is given both in the name and in the arguments");
  }
  return { ...pairs, ...given };
}
