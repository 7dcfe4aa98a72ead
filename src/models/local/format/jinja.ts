import { Template } from "@huggingface/jinja";

export type Render = (variables: Record<string, unknown>) => string;

/** A chat template, rendered as Python would: there `string` and `trim` take any value, and the library's refuse some. */
export function compileTemplate(source: string): Render {
  const template = new Template(source);
  mendFilters(template.parsed);
  return (variables) => template.render({ ...variables, python_str: pythonStr });
}

function mendFilters(node: unknown): void {
  if (typeof node !== "object" || node === null) return;
  for (const child of node instanceof Map ? node.values() : Object.values(node)) mendFilters(child);
  const { type, filter, operand } = node as { type?: string; filter?: { value?: string }; operand?: unknown };
  if (type !== "FilterExpression") return;
  const asString = { type: "CallExpression", callee: { type: "Identifier", value: "python_str" }, args: [operand] };
  if (filter?.value === "string") Object.assign(node, asString);
  if (filter?.value === "trim") Object.assign(node, { operand: asString });
}

function pythonStr(value: unknown): string {
  return typeof value === "string" ? value : value === undefined ? "" : pythonRepr(value);
}

/** The library keeps an object as a map, and wraps each member's value. */
function pythonRepr(value: unknown): string {
  const member = (wrapped: { readonly value: unknown }): string => pythonRepr(wrapped.value);
  if (value instanceof Map)
    return `{${Array.from(value, ([key, item]) => `${pythonRepr(key)}: ${member(item)}`).join(", ")}}`;
  if (Array.isArray(value)) return `[${value.map(member).join(", ")}]`;
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "string") return String(value ?? "None");
  const doubleQuoted = JSON.stringify(value);
  if (value.includes("'") && !value.includes('"')) return doubleQuoted;
  return `'${doubleQuoted.slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
}
