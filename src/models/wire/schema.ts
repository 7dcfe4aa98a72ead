import { isJsonObject, type JsonSchema } from "../../core/index.ts";
import { mapSchema } from "../../core/json-schema.ts";
import type { SchemaStyle } from "../dialect.ts";
import { listIn, objectIn } from "./json-fields.ts";
import { wireKey } from "./names.ts";

type Node = Record<string, unknown>;

const UNIONS = ["anyOf", "oneOf", "allOf"];
const GEMINI_KEYWORDS = new Set(
  "type format title description nullable enum items minItems maxItems properties required minLength maxLength pattern anyOf default minimum maximum".split(
    " ",
  ),
);
const GRAMMAR_KEYWORDS = new Set(
  "type description enum const anyOf items properties required additionalProperties $ref $defs definitions".split(" "),
);
/** How far references are followed for a provider that has none. A recursive schema is left open below that. */
const MAX_INLINED_NODES = 2_000;

/**
 * A copy of a tool's schema that the provider accepts. It may allow more than the original, never less:
 * arguments are checked against the original before the tool runs.
 */
export function wireSchema(schema: JsonSchema, style: SchemaStyle): JsonSchema {
  const root = objectRoot(schema, schema);
  if (style === "gemini") return mapSchema(inlineReferences(root, schema, [], { nodes: 0 }), forGemini);
  return mapSchema(root, style === "moonshot" ? forMoonshot : forAnyone);
}

/** Whether every object lists all its members and requires them, which enforcing decoders ask for. */
export function isClosed(schema: JsonSchema): boolean {
  let closed = schema.type === "object";
  mapSchema(schema, (node) => {
    const required = listIn(node.required);
    const isOpen = (): boolean =>
      node.additionalProperties !== false ||
      Object.keys(objectIn(node.properties)).some((key) => !required.includes(key));
    if (node.oneOf || node.allOf || (typesOf(node).includes("object") && isOpen())) closed = false;
    return node;
  });
  return closed;
}

/** Renames the properties that Anthropic would refuse, and adds each to `renamed` under its new name. */
export function withPlainKeys(schema: JsonSchema, renamed: Map<string, string>): JsonSchema {
  const inPointer = (_: string, key: string): string => `/properties/${wireKey(key)}`;
  return mapSchema(schema, (node) => {
    if (typeof node.$ref === "string") node.$ref = node.$ref.replace(/\/properties\/([^/]+)/g, inPointer);
    if (node.required) node.required = listIn(node.required).map((key) => wireKey(String(key)));
    if (!node.properties) return node;
    const members = Object.entries(objectIn(node.properties)).map(([key, member]) => {
      const plain = wireKey(key);
      if (plain === key) return [key, member];
      renamed.set(plain, key);
      const { description } = objectIn(member);
      return [plain, { ...objectIn(member), description: description ? `${key}: ${description}` : key }];
    });
    return { ...node, properties: Object.fromEntries(members) };
  });
}

/** As `wireSchema`, for the final answer. Anthropic's decoder refuses bounds and the like, so those are only described. */
export function answerSchema(original: JsonSchema, style: SchemaStyle): JsonSchema {
  const schema = wireSchema(original, style);
  if (style !== "anthropic") return schema;
  return mapSchema(schema, ({ oneOf, ...node }) => {
    if (oneOf) node.anyOf ??= oneOf;
    const entries = Object.entries(node);
    const kept = Object.fromEntries(entries.filter(([key]) => GRAMMAR_KEYWORDS.has(key)));
    const rest = entries.filter(([key]) => !GRAMMAR_KEYWORDS.has(key));
    if (rest.length === 0) return kept;
    return { ...kept, description: `${kept.description ?? ""} ${JSON.stringify(Object.fromEntries(rest))}`.trim() };
  });
}

function typesOf(node: Node): unknown[] {
  return [node.type].flat();
}

function follow(node: Node, document: JsonSchema): Node {
  const { $ref, ...rest } = node;
  if (typeof $ref !== "string" || !$ref.startsWith("#")) return node;
  const steps = $ref.split("/").slice(1);
  const target = steps.reduce<unknown>(
    (at, step) => objectIn(at)[step.replace("~1", "/").replace("~0", "~")],
    document,
  );
  return { ...objectIn(target), ...rest };
}

/** Folds a union at the root into one object with the members of every branch. */
function objectRoot(schema: Node, document: JsonSchema, depth = 0): Node {
  const { anyOf, oneOf, allOf, not: _not, enum: _enum, ...root } = follow(schema, document);
  const branchesOf = (list: unknown): Node[] =>
    depth > 3 ? [] : listIn(list).map((branch) => objectRoot(objectIn(branch), document, depth + 1));
  const choices = [...branchesOf(anyOf), ...branchesOf(oneOf)];
  const musts = [root, ...branchesOf(allOf)];
  if (choices.length + musts.length === 1) return { ...root, type: "object", properties: root.properties ?? {} };

  const variants = new Map<string, Map<string, unknown>>();
  for (const [name, member] of [...musts, ...choices].flatMap((part) => Object.entries(objectIn(part.properties)))) {
    variants.set(name, (variants.get(name) ?? new Map()).set(JSON.stringify(member), member));
  }
  const members = [...variants].map(([name, forms]) => {
    const distinct = [...forms.values()];
    return [name, distinct.length > 1 ? { anyOf: distinct } : distinct[0]];
  });
  const inEveryChoice = listIn(choices[0]?.required).filter((name) =>
    choices.every((choice) => listIn(choice.required).includes(name)),
  );
  const required = [...new Set([...musts.flatMap((part) => listIn(part.required)), ...inEveryChoice])];
  return { ...root, type: "object", properties: Object.fromEntries(members), required };
}

function inlineReferences(schema: Node, document: JsonSchema, path: unknown[], spent: { nodes: number }): Node {
  const { $defs: _defs, definitions: _definitions, ...own } = schema;
  return mapSchema(own, (node) => {
    spent.nodes++;
    if (typeof node.$ref !== "string") return node;
    const target = follow(node, document);
    if (path.includes(node.$ref) || spent.nodes > MAX_INLINED_NODES) {
      return { type: target.type === "array" ? "array" : "object", description: target.description };
    }
    return inlineReferences(target, document, [...path, node.$ref], spent);
  });
}

function forAnyone({ $schema: _schema, prefixItems, ...node }: Node): Node {
  const positions = [prefixItems, node.items].flat().filter(isJsonObject);
  if (positions.length > 1) return { ...node, items: { anyOf: positions } };
  return positions[0] || typesOf(node).includes("array") ? { ...node, items: positions[0] ?? {} } : node;
}

function forMoonshot(original: Node): Node {
  const { type, ...node } = forAnyone(original);
  if (type === undefined) return node;
  return node.anyOf
    ? { ...node, anyOf: listIn(node.anyOf).map((one) => ({ type, ...objectIn(one) })) }
    : { type, ...node };
}

function forGemini(original: Node): Node {
  const node = forAnyone(original);
  // Gemini fills an object that lists no members with nothing. JSON in a string is read back as the object.
  if (node.type === "object" && node.additionalProperties === true && !node.properties) {
    return { type: "string", description: `${node.description ?? ""} (a JSON object)`.trim() };
  }
  const step = node.type === "integer" ? 1 : 0;
  if (typeof node.exclusiveMinimum === "number") node.minimum ??= node.exclusiveMinimum + step;
  if (typeof node.exclusiveMaximum === "number") node.maximum ??= node.exclusiveMaximum - step;
  if (node.const !== undefined) node.enum = [node.const];
  if (listIn(node.enum).some((value) => typeof value !== "string")) {
    node.description = `${node.description ?? ""} One of: ${JSON.stringify(node.enum)}`.trim();
    node.enum = undefined;
  }
  if (node.format !== "date-time") node.format = undefined;
  node.anyOf = UNIONS.map((key) => node[key]).find(Boolean);
  if (Array.isArray(node.type)) {
    const types = node.type.filter((type) => type !== "null");
    if (types.length < node.type.length) node.nullable = true;
    if (types.length > 1) node.anyOf ??= types.map((type) => forAnyone({ type }));
    node.type = types.length === 1 ? types[0] : undefined;
  }
  return Object.fromEntries(
    Object.entries(node).filter(([key, value]) => GEMINI_KEYWORDS.has(key) && value !== undefined),
  );
}
