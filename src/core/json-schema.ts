import { isJsonObject, type JsonSchema } from "./json.ts";

/** Bounds the walk through `$ref`s that lead in a circle. */
const MAX_ALTERNATIVES = 256;

/** The plain schemas that these stand for, with references followed and unions spread. */
export function alternatives(schemas: readonly unknown[], root: JsonSchema): JsonSchema[] {
  const queue = [...schemas];
  const plain: JsonSchema[] = [];
  for (const schema of queue) {
    if (queue.length > MAX_ALTERNATIVES) return [];
    const node: JsonSchema = isJsonObject(schema) ? schema : {};
    const branches = node.anyOf ?? node.oneOf ?? node.allOf;
    if (typeof node.$ref === "string") queue.push(resolve(node.$ref, root));
    else if (!Array.isArray(branches)) plain.push(node);
    else {
      queue.push(...branches.map((branch) => ({ type: node.type, nullable: node.nullable, ...branch })));
      if (node.properties) plain.push(node);
    }
  }
  return plain;
}

function resolve(reference: string, root: JsonSchema): unknown {
  const [base, ...steps] = reference.split("/").map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  return base === "#" ? steps.reduce<unknown>(member, root) : undefined;
}

function member(holder: unknown, key: string): unknown {
  return typeof holder === "object" && holder && Object.hasOwn(holder, key) ? Reflect.get(holder, key) : undefined;
}

/** The schema of a property that is declared by name. */
export function propertySchema(schema: JsonSchema, key: string): unknown {
  return member(schema.properties, key);
}

/** The alternatives that can describe an array or object: by its type, and by the tag of a discriminated union. */
export function alternativesFor(value: object, options: readonly JsonSchema[]): JsonSchema[] {
  const typed = options.filter((option) => allowsType(option, value));
  if (typed.length < 2) return typed;
  const tagged = typed.filter(({ properties }) =>
    Object.entries(isJsonObject(properties) ? properties : {}).every(([key, property]) => {
      const tag = member(value, key);
      return typeof tag !== "string" || !isJsonObject(property) || (listedIn(property)?.includes(tag) ?? true);
    }),
  );
  return tagged.length > 0 ? tagged : typed;
}

/** What the alternatives for an array or object say of one of its members. */
export function memberSchemas(fitting: readonly JsonSchema[], key: string, inArray: boolean): unknown[] {
  return fitting.flatMap((schema) => {
    const { prefixItems, items, additionalItems } = schema;
    if (inArray) return [member(prefixItems, key) ?? (Array.isArray(items) ? (items[+key] ?? additionalItems) : items)];
    const declared = propertySchema(schema, key);
    // A branch that lists other properties, or only which are required, says nothing about this one.
    if (!declared && fitting.length > 1 && (schema.properties || schema.required)) return [];
    return [declared ?? schema.additionalProperties];
  });
}

export function allowsType(schema: JsonSchema, value: unknown): boolean {
  if (value === null && schema.nullable === true) return true;
  const listed = listedIn(schema);
  if (listed && !listed.some((each) => typeOf(each) === typeOf(value))) return false;
  const fits = (type: unknown): boolean => type === typeOf(value) || (type === "integer" && Number.isInteger(value));
  return schema.type === undefined || (Array.isArray(schema.type) ? schema.type.some(fits) : fits(schema.type));
}

function listedIn(schema: JsonSchema): readonly unknown[] | undefined {
  if ("const" in schema) return [schema.const];
  return Array.isArray(schema.enum) ? schema.enum : undefined;
}

function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

const HOLDS_SCHEMAS = new Set([
  ...["items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"],
  ...["additionalProperties", "unevaluatedProperties", "propertyNames"],
  ...["anyOf", "oneOf", "allOf", "not", "if", "then", "else"],
]);
const NAMES_SCHEMAS = new Set(["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"]);

/**
 * A copy with every subschema changed, innermost first. `change` gets a copy that it may modify, and the name of the
 * property or definition. Only schema positions are visited, so a property that is named like a keyword is safe.
 */
export function mapSchema(
  schema: JsonSchema,
  change: (node: Record<string, unknown>, name?: string) => JsonSchema,
  name?: string,
): JsonSchema {
  const visit = (value: unknown, key?: string): unknown => {
    if (Array.isArray(value)) return value.map((item) => visit(item));
    return isJsonObject(value) ? mapSchema(value, change, key) : value;
  };
  const entries = Object.entries(schema).map(([keyword, value]) => {
    if (HOLDS_SCHEMAS.has(keyword)) return [keyword, visit(value)];
    if (!NAMES_SCHEMAS.has(keyword) || !isJsonObject(value)) return [keyword, value];
    return [keyword, Object.fromEntries(Object.entries(value).map(([key, child]) => [key, visit(child, key)]))];
  });
  return change(Object.fromEntries(entries), name);
}
