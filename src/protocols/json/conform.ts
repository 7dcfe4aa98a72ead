import { isJsonObject, type Json, type JsonObject, type JsonSchema } from "../../core/index.ts";
import { parseLeniently } from "./parse.ts";
import { attempt, Unreadable } from "./scanner.ts";

/** Bounds the walk through `$ref`s that lead in a circle. */
const MAX_ALTERNATIVES = 256;
const MAX_MISFITS = 100;

/**
 * Takes off a string layer wherever the schema allows no string and the whole text is a value that it does allow.
 * `paths` names the fields that changed.
 */
export function conform(input: JsonObject, root: JsonSchema): { input: JsonObject; paths: string[] } {
  const paths: string[] = [];
  // After text that fits nowhere the call will fail validation, so a long list of such text is not worth parsing.
  let misfits = 0;

  function visit(given: Json | undefined, schemas: readonly unknown[], path: string): Json | undefined {
    if (given === null || (typeof given !== "string" && typeof given !== "object")) return given;
    const options = alternatives(schemas, root);
    if (options.length === 0 || misfits > MAX_MISFITS) return given;
    const isLayered = typeof given === "string" && !options.some((option) => allows(option, given));
    const value = isLayered ? unwrap(given, options) : given;
    if (isLayered && value === given) misfits++;
    if (value !== given) paths.push(path);
    if (typeof value !== "object" || value === null) return value;
    const fitting = options.filter((option) => allows(option, value));
    const before = paths.length;
    const entries = Object.entries(value).map(([key, item]): [string, Json | undefined] => {
      const inner = fitting.flatMap((option) => childSchemas(option, key, Array.isArray(value), fitting.length > 1));
      return [key, visit(item, inner, path ? `${path}.${key}` : key)];
    });
    if (paths.length === before) return value;
    return Array.isArray(value) ? entries.map(([, item]) => item ?? null) : Object.fromEntries(entries);
  }

  return { input: visit(input, [root], "") as JsonObject, paths };
}

function unwrap(text: string, options: readonly JsonSchema[]): Json {
  const parsed = attempt(() => parseLeniently(text));
  if (parsed instanceof Unreadable) return text;
  const { value } = parsed;
  // Digits would be lost, and the call would name another record.
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) return text;
  return options.some((option) => allows(option, value)) ? value : text;
}

/** The plain schemas that these stand for, with references followed and unions spread. */
function alternatives(schemas: readonly unknown[], root: JsonSchema): JsonSchema[] {
  const queue = [...schemas];
  const plain: JsonSchema[] = [];
  for (const schema of queue) {
    if (queue.length > MAX_ALTERNATIVES) return [];
    const node: JsonSchema = isJsonObject(schema) ? schema : {};
    const branches = node.anyOf ?? node.oneOf ?? node.allOf;
    if (typeof node.$ref === "string") queue.push(resolve(node.$ref, root));
    else if (Array.isArray(branches) && node.type === undefined) queue.push(...branches);
    else if (Array.isArray(branches) && !node.properties)
      queue.push(...branches.map((it) => ({ type: node.type, ...it })));
    else plain.push(node);
  }
  return plain;
}

function resolve(reference: string, root: JsonSchema): unknown {
  const [base, ...steps] = reference.split("/");
  return base === "#" ? steps.reduce<unknown>(member, root) : undefined;
}

function member(holder: unknown, key: string): unknown {
  return typeof holder === "object" && holder && Object.hasOwn(holder, key) ? Reflect.get(holder, key) : undefined;
}

function childSchemas(schema: JsonSchema, key: string, inArray: boolean, inUnion: boolean): unknown[] {
  if (inArray)
    return [member(schema.prefixItems, key) ?? (Array.isArray(schema.items) ? schema.items[+key] : schema.items)];
  const declared = member(schema.properties, key);
  // A branch that lists its properties and lacks this one says nothing about it.
  if (!declared && inUnion && schema.properties) return [];
  return [declared ?? schema.additionalProperties];
}

function allows(schema: JsonSchema, value: Json): boolean {
  const listed = "const" in schema ? [schema.const] : schema.enum;
  const types = schema.type ?? (Array.isArray(listed) ? listed.map(typeOf) : undefined);
  if (types === undefined) return true;
  const fits = (type: unknown): boolean => type === typeOf(value) || (type === "integer" && Number.isInteger(value));
  return Array.isArray(types) ? types.some(fits) : fits(types);
}

function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}
