import { isJsonObject, type Json, type JsonObject, type JsonSchema } from "../../core/index.ts";
import { mapSchema } from "../../core/json-schema.ts";
import { type ApiDocument, listOr, objectOr, resolved, target, textOr } from "./document.ts";

/** A schema that others refer to, converted once for the whole document. */
interface Definition {
  readonly name: string;
  readonly source: JsonObject;
  converted?: Converted;
}

interface Converted {
  readonly schema: JsonSchema;
  /** Once for each reference. */
  readonly uses: readonly Definition[];
  readonly size: number;
}

/** In some APIs every schema leads to every other. Past this many characters, the deeper ones are left to the server. */
const LARGEST_INPUT = 20_000;
const LONGEST_DESCRIPTION = 400;
const LONGEST_EXAMPLE = 60;
const DEFS = "#/$defs/";
const TYPES: readonly unknown[] = ["string", "number", "integer", "boolean", "array", "object", "null"];
const KEPT = [
  ...["const", "default", "format", "pattern", "minLength", "maxLength", "minimum", "maximum", "multipleOf"],
  ...["exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"],
];

/** Turns a document's schemas into JSON Schema for what a model may send. Where they differ, it errs on the loose side. */
export class Schemas {
  readonly #document: ApiDocument;
  readonly #definitions = new Map<unknown, Definition>();
  readonly #names = new Set<string>();

  constructor(document: ApiDocument) {
    this.#document = document;
  }

  /** A schema that stands alone. What it uses once is written in place, and the rest, circles too, is in `$defs`. */
  standalone(source: JsonObject): JsonSchema {
    const root = this.#converted(source);
    const shown = new Map<string, JsonSchema>();
    const counts = new Map<string, number>();
    const queue = [...root.uses];
    let size = root.size;
    for (const definition of queue) {
      const { name } = definition;
      counts.set(name, (counts.get(name) ?? 0) + 1);
      if (counts.get(name) !== 1 || size > LARGEST_INPUT) continue;
      definition.converted ??= this.#converted(definition.source);
      shown.set(name, definition.converted.schema);
      size += definition.converted.size;
      queue.push(...definition.converted.uses);
    }
    const write = (schema: JsonSchema): JsonSchema =>
      mapSchema(schema, (node) => {
        const { $ref, ...beside } = node;
        if (typeof $ref !== "string") return node;
        const name = $ref.slice(DEFS.length);
        const definition = shown.get(name);
        if (!definition) return { description: `A ${name}, too deep to show`, ...beside };
        return counts.get(name) === 1 ? { ...write(definition), ...beside } : node;
      });
    const shared = [...shown].filter(([name]) => counts.get(name) !== 1).map(([name, each]) => [name, write(each)]);
    return { ...write(root.schema), ...(shared.length > 0 && { $defs: Object.fromEntries(shared) }) };
  }

  /** One level of a schema, with its reference followed and its `allOf` merged. `within` are those being merged. */
  flat(value: unknown, within: readonly unknown[] = []): JsonObject {
    const { $ref, allOf, oneOf, anyOf, ...own } = objectOr(value);
    const inside = [...within, value];
    const sources = [...(typeof $ref === "string" ? [target(this.#document, $ref)] : []), ...listOr(allOf)];
    const parts = sources.filter((each) => !inside.includes(each)).map((each) => this.flat(each, inside));
    // Real documents' branches often overlap, which `oneOf` would refuse and their servers accept.
    const branches = listOr(oneOf ?? anyOf);
    // A parent that lists its subtypes, seen from one of them.
    const listsThis = branches.some((each) => inside.includes(this.#pointedAt(each)));
    return [...parts, branches.length > 0 && !listsThis ? { ...own, anyOf: branches } : own].reduce(merged);
  }

  #pointedAt(value: unknown): unknown {
    const { $ref } = objectOr(value);
    return typeof $ref === "string" ? target(this.#document, $ref) : value;
  }

  #converted(source: JsonObject): Converted {
    const uses: Definition[] = [];
    const schema = this.#convert(this.flat(source), uses);
    return { schema, uses, size: JSON.stringify(schema).length };
  }

  /** Whatever holds a reference may lead back to itself, so it is converted later, and only if there is room. */
  #member(value: unknown, uses: Definition[]): JsonSchema {
    const node = objectOr(value);
    if (typeof node.$ref !== "string" && !node.allOf) return this.#convert(this.flat(node), uses);
    const isPlain = Object.keys(node).every((key) => key === "$ref" || key === "description");
    const source = isPlain ? objectOr(this.#pointedAt(node)) : node;
    const reference = node.$ref ?? objectOr(listOr(node.allOf)[0]).$ref;
    const definition = this.#definitions.get(source) ?? { name: this.#nameFor(textOr(reference)), source };
    this.#definitions.set(source, definition);
    uses.push(definition);
    const description = isPlain && shortened(textOr(node.description), LONGEST_DESCRIPTION);
    return { $ref: DEFS + definition.name, ...(description && { description }) };
  }

  #nameFor(reference: string): string {
    const word = reference.slice(reference.lastIndexOf("/") + 1).replace(/[^\w.-]/g, "") || "Schema";
    const name = this.#names.has(word) ? `${word}_${this.#names.size}` : word;
    this.#names.add(name);
    return name;
  }

  #convert(node: JsonObject, uses: Definition[]): JsonSchema {
    const member = (value: unknown): JsonSchema => this.#member(value, uses);
    const schema = plainKeywords(node);
    const properties = Object.entries(objectOr(node.properties));
    const isServers = (value: unknown): boolean => resolved(this.#document, value).readOnly === true;
    const readOnly = properties.filter(([, value]) => isServers(value)).map(([name]) => name);
    const writable = properties.filter(([name]) => !readOnly.includes(name));
    if (node.properties) schema.properties = Object.fromEntries(writable.map(([name, each]) => [name, member(each)]));
    const required = listOr(node.required).filter((name) => typeof name === "string" && !readOnly.includes(name));
    if (required.length > 0) schema.required = [...new Set(required)];
    const { additionalProperties: others, patternProperties } = node;
    if (others !== undefined && !patternProperties) {
      schema.additionalProperties = isJsonObject(others) ? member(others) : others !== false;
    } else if (node.type === "object" && !node.properties && !node.anyOf) {
      // Said outright, or a server that decodes by grammar would allow only {}.
      schema.additionalProperties = true;
    }
    if (node.prefixItems) schema.prefixItems = listOr(node.prefixItems).map(member);
    if (node.items || [schema.type].flat().includes("array")) schema.items = member(node.items);
    if (node.anyOf) {
      schema.anyOf = [...listOr(node.anyOf).map(member), ...(node.nullable === true ? [{ type: "null" }] : [])];
    }
    return schema;
  }
}

function merged(base: JsonObject, more: JsonObject): JsonObject {
  const both: Record<string, Json | undefined> = { ...base, ...more };
  if (base.required && more.required) both.required = [...listOr(base.required), ...listOr(more.required)];
  if (base.properties && more.properties) {
    const earlier = objectOr(base.properties);
    const later = Object.entries(objectOr(more.properties)).map(([name, each]) => [
      name,
      name in earlier && !objectOr(each).type ? { ...objectOr(earlier[name]), ...objectOr(each) } : each,
    ]);
    both.properties = { ...earlier, ...Object.fromEntries(later) };
  }
  return both;
}

/** The keywords that hold no schema, with those of OpenAPI 3.0 in their later form. */
function plainKeywords(node: JsonObject): Record<string, unknown> {
  const schema: Record<string, unknown> = {};
  const types = [node.type].flat().filter((each) => TYPES.includes(each));
  // A JSON number in JavaScript cannot hold every such id.
  const isLong = node.format === "int64" && types.includes("integer") && !types.includes("string");
  if (isLong) types.push("string");
  if (types.length > 0 && node.nullable === true && !types.includes("null")) types.push("null");
  if (types.length > 0) schema.type = types.length === 1 ? types[0] : types;
  const values = listOr(node.enum);
  if (values.length > 0) schema.enum = node.nullable === true ? [...new Set([...values, null])] : values;
  for (const keyword of KEPT) if (node[keyword] !== undefined) schema[keyword] = node[keyword];
  if (isLong) schema.pattern = "^-?[0-9]+$";
  for (const [exclusive, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (typeof node[exclusive] !== "boolean") continue;
    delete schema[exclusive];
    if (!node[exclusive] || node[bound] === undefined) continue;
    schema[exclusive] = node[bound];
    delete schema[bound];
  }
  const example = node.example ?? listOr(node.examples)[0];
  const sample = typeof example === "string" && example.length <= LONGEST_EXAMPLE && values.length === 0 && example;
  const words = shortened(textOr(node.description ?? node.title), LONGEST_DESCRIPTION);
  const description = [node.deprecated === true && "Deprecated.", words, sample && `(e.g. ${sample})`].filter(Boolean);
  if (description.length > 0) schema.description = description.join(" ");
  return schema;
}

export function shortened(text: string, longest: number): string {
  return text.length > longest ? `${text.slice(0, longest).toWellFormed()}…` : text;
}
