import {
  type Example,
  isJsonObject,
  type Json,
  type JsonObject,
  type JsonSchema,
  type ToolDefinition,
} from "../../core/index.ts";
import { formulaRule, isFormula } from "./formula.ts";
import { inJsonString, literal, oneOf, QUOTE, type Rules } from "./gbnf.ts";
import { extensionOf, hasNumberWords, isPath, namesIn, numbersIn, pathsIn, prefixOf } from "./mentions.ts";
import { preferring } from "./preferring.ts";
import { formulasLike } from "./sums.ts";
import { unitsIn } from "./units.ts";

/** Where arguments may come from. */
export interface Sources {
  readonly task: string;
  /** What tools have said in this run. */
  readonly results: readonly string[];
}

/** A value that an example gave an argument, and the text that the example had to take it from. */
interface Sample {
  readonly value: Json | undefined;
  readonly task: string;
}

const MAX_DEPTH = 4;
const SAMPLES_TO_GENERALISE = 10;
const MAX_SPAN_WORDS = 120;
const WORD = /\p{Script=Han}|[\p{L}\p{N}](?:(?!\p{Script=Han})[\p{L}\p{N}_]|(?!'s\b)[.@/:'+-](?=[\p{L}\p{N}]))*/gu;
const ANY_STRING = String.raw`${QUOTE} [^\x22\x5c\x00-\x1f]{0,200} ${QUOTE}`;
const ANY_INTEGER = '"-"? ("0" | [1-9] [0-9]{0,14})';
const ANY_NUMBER = `${ANY_INTEGER} ("." [0-9]{1,8})?`;

/**
 * The arguments that a small model may give a tool. The examples show what kind each one is: a path, a formula, words
 * of the task, or free text. Undefined when the sources lack something that the tool needs, such as any path.
 */
export function inputRule(
  rules: Rules,
  tool: ToolDefinition,
  examples: readonly Example[],
  sources: Sources,
): string | undefined {
  const samples = examples.flatMap(({ task, calls }) =>
    calls.flatMap((call, index) => {
      const before = calls.slice(0, index).map(({ result }) => JSON.stringify(result));
      return call.tool === tool.name ? [{ value: call.input, task: [task, ...before].join("\n") }] : [];
    }),
  );
  return objectRule(rules, tool.inputSchema, samples, sources, 0);
}

/** JSON of the schema's shape. With `sources`, its words and numbers are theirs. */
export function jsonRule(rules: Rules, schema: JsonSchema, sources?: Sources): string | undefined {
  return valueRule(rules, schema, [], sources, 0);
}

function valueRule(
  rules: Rules,
  schema: JsonSchema,
  samples: readonly Sample[],
  sources: Sources | undefined,
  depth: number,
): string | undefined {
  const fixed = "const" in schema ? [schema.const] : schema.enum;
  if (Array.isArray(fixed) && fixed.length > 0) {
    const isNamed = (value: unknown): boolean => areCopied(samples) && sources?.task.includes(String(value)) === true;
    return oneOf(preferring(fixed, isNamed).map((value) => literal(JSON.stringify(value))));
  }
  const variants =
    schema.anyOf ?? schema.oneOf ?? (Array.isArray(schema.type) && schema.type.map((type) => ({ ...schema, type })));
  if (Array.isArray(variants)) {
    const possible = variants.flatMap((variant) => valueRule(rules, schemaOf(variant), samples, sources, depth) ?? []);
    return possible.length > 0 ? oneOf(possible) : undefined;
  }
  switch (schema.type) {
    case "null":
      return '"null"';
    case "boolean":
      return '("true" | "false")';
    case "integer":
    case "number":
      return numberRule(schema.type, samples, sources);
    case "object":
      return objectRule(rules, schema, samples, sources, depth + 1);
    case "array": {
      const items = samples.flatMap(({ value, task }) =>
        Array.isArray(value) ? value.map((item) => ({ value: item, task })) : [],
      );
      const item = depth < MAX_DEPTH && valueRule(rules, schemaOf(schema.items), items, sources, depth + 1);
      return item ? `"[" ${item} ("," ${item}){0,9} "]"` : '"[]"';
    }
    default:
      return sources ? stringRule(rules, samples, sources) : ANY_STRING;
  }
}

/** The required members, and the optional ones that an example uses, in the schema's order. */
function objectRule(
  rules: Rules,
  schema: JsonSchema,
  samples: readonly Sample[],
  sources: Sources | undefined,
  depth: number,
): string | undefined {
  const required: unknown[] = Array.isArray(schema.required) ? schema.required : [];
  const properties = depth > MAX_DEPTH ? {} : schemaOf(schema.properties);
  const units = unitsIn(sources?.task ?? "", properties);
  const always: string[] = [];
  const sometimes: string[] = [];
  for (const [name, property] of Object.entries(properties)) {
    const given = samples.flatMap(({ value, task }) =>
      isJsonObject(value) && name in value ? [{ value: value[name], task }] : [],
    );
    if (!required.includes(name) && given.length === 0) continue;
    const value = valueRule(
      rules,
      Object.hasOwn(units, name) ? { const: units[name] } : schemaOf(property),
      given,
      sources,
      depth,
    );
    if (value) (required.includes(name) ? always : sometimes).push(`${literal(`${JSON.stringify(name)}:`)} ${value}`);
    else if (required.includes(name)) return undefined;
  }
  const optional = (members: string[]): string => members.map((member) => ` ("," ${member})?`).join("");
  if (always.length > 0) return `"{" ${always.join(' "," ')}${optional(sometimes)} "}"`;
  return `"{" ${oneOf([...sometimes.map((first, index) => first + optional(sometimes.slice(index + 1))), '""'])} "}"`;
}

function numberRule(
  type: "integer" | "number",
  samples: readonly Sample[],
  sources: Sources | undefined,
): string | undefined {
  const seen = numbersIn(sources ? allOf(sources) : "")
    .map((number) => Number(number.replaceAll(",", "")))
    .filter((number) => type === "number" || Number.isInteger(number));
  if (seen.length > 0) return `"-"? ${oneOf(seen.map((number) => literal(String(number))))}`;
  if (sources && areCopied(samples) && !hasNumberWords(sources.task)) return undefined;
  return type === "number" ? ANY_NUMBER : ANY_INTEGER;
}

function stringRule(rules: Rules, samples: readonly Sample[], sources: Sources): string | undefined {
  const texts = samples.flatMap(({ value, task }) => (typeof value === "string" ? [{ value, task }] : []));
  const all = (test: (value: string, task: string) => boolean): boolean =>
    texts.every((each) => test(each.value, each.task));
  const seen = allOf(sources);
  let inner: string | undefined;
  if (texts.length > 0 && all(isFormula)) {
    const extras = !all((value, from) => numbersIn(value).length <= numbersIn(from).length);
    const copied = sources.results.length === 0 ? formulasLike(texts.at(-1)?.task ?? "", sources.task) : [];
    inner = copied.length > 0 ? oneOf(copied.map(literal)) : formulaRule(rules, sources.task, sources.results, extras);
  } else if (texts.length > 0 && all((value, from) => isPath(value) && from.includes(value))) {
    const paths = pathsIn(seen).filter(takesKindOf(texts.map(({ value }) => value)));
    inner = paths.length > 0 ? oneOf(paths.map(inJsonString)) : undefined;
  } else if (texts.length > 0 && all((value, from) => codesIn(from).includes(value)) && codesIn(seen).length > 0) {
    const isLikeSample = (code: string): boolean => texts.some(({ value }) => prefixOf(value) === prefixOf(code));
    inner = oneOf(preferring(codesIn(seen), isLikeSample).map(inJsonString));
  } else if (
    texts.some(({ value, task }) => namesIn(task).includes(value)) &&
    areCopied(texts) &&
    namesIn(seen).length > 0
  ) {
    inner = oneOf(namesIn(seen).map(inJsonString));
  } else if (all((value, from) => from.includes(value))) inner = spanRule(rules, seen);
  else return ANY_STRING;
  return inner && `${QUOTE} ${inner} ${QUOTE}`;
}

/** A tool whose many examples keep to an extension or two reads only such files. */
function takesKindOf(samples: readonly string[]): (path: string) => boolean {
  const extensions = new Set(samples.map(extensionOf));
  const isParticular = samples.length >= SAMPLES_TO_GENERALISE && extensions.size <= 2;
  return (path) => !isParticular || extensions.has(extensionOf(path));
}

/** Words with a digit in them, such as dates and order numbers. */
function codesIn(text: string): string[] {
  return (text.match(WORD) ?? []).filter((word) => /\d/.test(word));
}

/** Any run of whole words in `text`. */
function spanRule(rules: Rules, text: string): string | undefined {
  const words = [...text.matchAll(WORD)].slice(0, MAX_SPAN_WORDS);
  if (words.length === 0) return undefined;
  const scope = rules.scope();
  const from = words.map(({ 0: word, index }, position) =>
    rules.define(`${scope}-from-${position}`, () => {
      const next = words[position + 1];
      if (!next) return inJsonString(word);
      return `${inJsonString(word)} (${inJsonString(text.slice(index + word.length, next.index))} ${scope}-from-${position + 1})?`;
    }),
  );
  return rules.define(`${scope}-span`, () => oneOf(from));
}

function areCopied(samples: readonly Sample[]): boolean {
  return samples.length > 0 && samples.every(({ value, task }) => task.includes(String(value)));
}

function allOf({ task, results }: Sources): string {
  return [task, ...results].join("\n");
}

function schemaOf(value: unknown): JsonObject {
  return isJsonObject(value) ? value : {};
}
