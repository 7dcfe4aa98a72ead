import { isJsonObject, type JsonSchema } from "../../../core/index.ts";

/** With more members than this, they come in the schema's order, since any order takes a rule for every subset. */
const MOST_IN_ANY_ORDER = 6;

const JSON_RULES = String.raw`
ws ::= | " " | "\n" [ \t]{0,20}
string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,39})
number ::= integer ("." [0-9]{1,40})? ([eE] [-+]? [0-9]{1,3})?
boolean ::= "true" | "false"
null ::= "null"
array ::= "[" ws (value ("," ws value)* ws)? "]"
object ::= "{" ws (string ":" ws value ("," ws string ":" ws value)* ws)? "}"
value ::= object | array | string | number | boolean | null`;

/** How the members of an object are written. Each function gives a GBNF expression. */
export interface MemberSyntax {
  declared(key: string, schema: unknown, required: boolean): string;
  undeclared(schema: unknown): string;
  readonly separator: string;
}

export function literal(text: string): string {
  const escaped = text.replace(/["\\\p{Cc}]/gu, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, "0")}`);
  return `"${escaped}"`;
}

/**
 * Builds a GBNF grammar that holds JSON to a schema's types, members and choices.
 * It allows more than the schema where bounds and patterns apply, and validation catches those.
 */
export class Grammar {
  readonly #rules: string[] = [];
  readonly #references = new Map<unknown, string>();

  text(root: string): string {
    return `root ::= ${root}\n${this.#rules.join("\n")}${JSON_RULES}\n`;
  }

  /** Names an expression. `define` gets the name, for a rule that refers to itself. */
  rule(define: string | ((name: string) => string)): string {
    const at = this.#rules.push("") - 1;
    this.#rules[at] = `r${at} ::= ${typeof define === "string" ? define : define(`r${at}`)}`;
    return `r${at}`;
  }

  /** `document` is the schema in which references are looked up. */
  json(schema: unknown, document: JsonSchema): string {
    if (!isJsonObject(schema)) return "value";
    if (typeof schema.$ref === "string") return this.#reference(schema.$ref, document);
    const choices = schema.const === undefined ? schema.enum : [schema.const];
    if (Array.isArray(choices) && choices.length > 0) return either(choices.map((it) => literal(JSON.stringify(it))));
    const { anyOf, oneOf, allOf, ...own } = schema;
    const branches = anyOf ?? oneOf ?? (Array.isArray(allOf) && allOf.length === 1 ? allOf : undefined);
    if (Array.isArray(branches) && branches.length > 0 && !own.properties) {
      return either(branches.map((branch) => this.json(isJsonObject(branch) ? { ...own, ...branch } : {}, document)));
    }
    // Branches beside the members may add members of their own.
    const node = branches || allOf ? { ...own, additionalProperties: true } : own;
    const types = [schema.type ?? (schema.properties ? "object" : []), schema.nullable ? "null" : []].flat();
    return types.length > 0 ? either(types.map((type) => this.#typed(type, node, document))) : "value";
  }

  /** An object's members, each at most once and the required ones for certain. */
  members(schema: JsonSchema, syntax: MemberSyntax): string {
    const properties = isJsonObject(schema.properties) ? schema.properties : {};
    const required = new Set(Array.isArray(schema.required) ? schema.required : []);
    const keys = Object.keys(properties);
    const written = new Map(
      keys.map((key) => [key, this.rule(syntax.declared(key, properties[key], required.has(key)))]),
    );
    const others = schema.additionalProperties ?? (schema.patternProperties !== undefined || !schema.properties);
    const other = others === false ? undefined : this.rule(syntax.undeclared(others));
    const states = new Map<string, string>();

    const from = (left: readonly string[], separator: string): string => {
      const state = JSON.stringify([left, separator]);
      const known = states.get(state);
      if (known) return known;
      const anyOrder = keys.length <= MOST_IN_ANY_ORDER;
      const firstRequired = left.findIndex((key) => required.has(key));
      const next = anyOrder || firstRequired < 0 ? left : left.slice(0, firstRequired + 1);
      const ways = next.map((key, at) => {
        const rest = anyOrder ? left.toSpliced(at, 1) : left.slice(at + 1);
        return `${separator} ${written.get(key)} ${from(rest, syntax.separator)}`;
      });
      if (firstRequired < 0) ways.push(other ? `(${separator} ${other} (${syntax.separator} ${other})*)?` : '""');
      const name = this.rule(ways.join(" | "));
      states.set(state, name);
      return name;
    };
    return from(keys, "");
  }

  #typed(type: unknown, schema: JsonSchema, document: JsonSchema): string {
    if (type === "object") {
      const members = this.members(schema, {
        // A model that has begun an optional member must have a way out other than making up a value.
        declared: (key, value, required) =>
          `${literal(`${JSON.stringify(key)}:`)} ws (${this.json(value, document)}${required ? "" : " | null"})`,
        undeclared: (value) => `string ":" ws ${this.json(value, document)}`,
        separator: '"," ws',
      });
      return `"{" ws ${members} ws "}"`;
    }
    if (type === "array" && isJsonObject(schema.items) && !schema.prefixItems) {
      const item = this.rule(this.json(schema.items, document));
      return `"[" ws (${item} ("," ws ${item})* ws)${Number(schema.minItems) > 0 ? "" : "?"} "]"`;
    }
    return ["string", "integer", "number", "boolean", "null", "array"].find((name) => name === type) ?? "value";
  }

  #reference(path: string, document: JsonSchema): string {
    const steps = path.split("/").map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
    const target = steps.slice(1).reduce<unknown>((at, step) => (isJsonObject(at) ? at[step] : undefined), document);
    if (steps[0] !== "#" || !target) return "value";
    return (
      this.#references.get(target) ??
      this.rule((name) => {
        this.#references.set(target, name);
        return this.json(target, document);
      })
    );
  }
}

export function either(expressions: readonly string[]): string {
  return `(${expressions.join(" | ")})`;
}
