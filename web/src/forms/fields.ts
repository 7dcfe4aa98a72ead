import { isJsonObject, type Json, type JsonObject } from "../core.ts";
import { textOfValue, valueOfText } from "../text/values.ts";

/** One member of an object, as a person fills it in. `any` is JSON if it reads as that, and otherwise text. */
export interface Field {
  readonly name: string;
  readonly kind: "text" | "number" | "choice" | "json" | "any";
  readonly required: boolean;
  readonly description?: string;
  readonly choices?: readonly Json[];
  readonly default?: Json;
  /** What it held before any edit. */
  readonly value?: Json;
}

/** What was typed, by field. A field that was not touched is absent, so its value stays the same to the byte. */
export type Edits = Readonly<Record<string, string>>;
export type FieldProblem = "missing" | "number" | "json";

export interface Filled {
  readonly value: JsonObject;
  readonly problems: ReadonlyMap<string, FieldProblem>;
}

const KINDS: Readonly<Record<string, Field["kind"]>> = { string: "text", number: "number", integer: "number" };

function objectOr(value: unknown): JsonObject {
  return isJsonObject(value) ? value : {};
}

function own<Value>(object: Readonly<Record<string, Value>>, name: string): Value | undefined {
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

/** A field for each member that the value has or the schema names. */
export function fieldsOf(schema: unknown, values: JsonObject = {}): Field[] {
  const { properties, required } = objectOr(schema);
  const described = objectOr(properties);
  return Object.keys({ ...values, ...described }).map((name) => {
    const value = own(values, name);
    const member = objectOr(own(described, name));
    const type = value === undefined ? member.type : typeof value;
    const choices = Array.isArray(member.enum) ? member.enum : type === "boolean" ? [true, false] : undefined;
    return {
      name,
      kind: choices ? "choice" : type === undefined ? "any" : (own(KINDS, String(type)) ?? "json"),
      required: Array.isArray(required) && required.includes(name),
      description: typeof member.description === "string" ? member.description : undefined,
      choices,
      default: member.default,
      value,
    };
  });
}

export function textOfField({ name, kind, value }: Field, edits: Edits): string {
  return own(edits, name) ?? (kind === "choice" ? (JSON.stringify(value) ?? "") : textOfValue(value));
}

export function fill(fields: readonly Field[], edits: Edits): Filled {
  const members: [string, Json][] = [];
  const problems = new Map<string, FieldProblem>();
  for (const field of fields) {
    const text = own(edits, field.name);
    const { value, problem } = text === undefined ? { value: field.value, problem: undefined } : read(field, text);
    if (value !== undefined) members.push([field.name, value]);
    else if (problem || field.required) problems.set(field.name, problem ?? "missing");
  }
  return { value: Object.fromEntries(members), problems };
}

function read({ kind, value: before }: Field, text: string): { value?: Json; problem?: FieldProblem } {
  if (kind === "text") {
    // A browser's text box turns every line ending into "\n".
    const hadCrlf = typeof before === "string" && before.includes("\r\n") && !/(?<!\r)\n/.test(before);
    return text || before !== undefined ? { value: hadCrlf ? text.replace(/\r?\n/g, "\r\n") : text } : {};
  }
  if (!text.trim()) return {};
  if (kind === "number") return Number.isFinite(Number(text)) ? { value: Number(text) } : { problem: "number" };
  const value = valueOfText(text);
  return kind === "json" && value === text ? { problem: "json" } : { value };
}
