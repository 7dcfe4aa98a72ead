import { isJsonObject, type JsonSchema, type Tool } from "../../core/index.ts";

const IDENTIFIER = /^[\p{ID_Start}_$][\p{ID_Continue}$]*$/u;
/** A schema may refer to itself, and a model needs only its first levels. */
const DEEPEST = 6;
const BOUNDS = ["format", "pattern", "minimum", "maximum", "default"] as const;

/** A tool as one line of TypeScript, which takes about half the tokens of its JSON Schema. */
export function signatureOf({ spec, outputSchema }: Tool, { described = true } = {}): string {
  const gives = outputSchema ? `: ${typeOf(outputSchema, outputSchema, 0)}` : "";
  const signature = `${keyOf(spec.name)}(${typeOf(spec.inputSchema, spec.inputSchema, 0)})${gives}`;
  return described && spec.description ? `${signature} // ${oneLine(spec.description)}` : signature;
}

function typeOf(given: unknown, root: JsonSchema, depth: number): string {
  if (!isJsonObject(given) || depth > DEEPEST) return "any";
  const schema = given as JsonSchema;
  const inner = (each: unknown): string => typeOf(each, root, depth + 1);
  const { $ref, type, items, prefixItems = items, allOf, anyOf = schema.oneOf } = schema;
  if (typeof $ref === "string") return inner(referred(root, $ref));
  if ("const" in schema) return JSON.stringify(schema.const);
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => JSON.stringify(value)).join("|");
  if (Array.isArray(anyOf) && !schema.properties) return [...new Set(anyOf.map(inner))].join("|");
  if (Array.isArray(allOf) && !schema.properties) return allOf.map(inner).join("&");
  if (Array.isArray(type)) return type.map((each) => typeOf({ ...schema, type: each }, root, depth)).join("|");
  if (Array.isArray(prefixItems)) return `[${prefixItems.map(inner).join(", ")}]`;
  if (type === "array")
    return inner(items)
      .replace(/^[^{[].*[|&].*$|^.*[}\]][|&].*$/s, "($&)")
      .concat("[]");
  if (type === "object" || schema.properties) return objectOf(schema, inner);
  return type === "integer" ? "number" : typeof type === "string" ? type : "any";
}

function objectOf(
  { properties, required, additionalProperties }: JsonSchema,
  inner: (schema: unknown) => string,
): string {
  const members = Object.entries(isJsonObject(properties) ? properties : {}).map(([name, schema]) => {
    const mark = Array.isArray(required) && required.includes(name) ? "" : "?";
    return `${keyOf(name)}${mark}: ${inner(schema)}${remarkOn(schema)}`;
  });
  if (isJsonObject(additionalProperties)) members.push(`[key: string]: ${inner(additionalProperties)}`);
  return `{${members.join(", ")}}`;
}

function remarkOn(schema: unknown): string {
  if (!isJsonObject(schema)) return "";
  const bounds = BOUNDS.filter((name) => name in schema && !(name === "pattern" && "format" in schema));
  const said = [schema.description, ...bounds.map((name) => `${name} ${JSON.stringify(schema[name])}`)].filter(Boolean);
  return said.length > 0 ? ` /* ${oneLine(said.join("; ")).replaceAll("*/", "* /")} */` : "";
}

function referred(root: JsonSchema, pointer: string): unknown {
  const path = pointer.split("/").slice(1);
  return path.reduce<unknown>((at, name) => (isJsonObject(at) ? at[name.replaceAll("~1", "/")] : undefined), root);
}

function keyOf(name: string): string {
  return IDENTIFIER.test(name) ? name : JSON.stringify(name);
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}
