import type { Json, JsonSchema } from "../../core/index.ts";
import { allowsType, alternatives, alternativesFor, memberSchemas } from "../../core/json-schema.ts";
import { parseLeniently } from "./parse.ts";
import { attempt, isUnsafeInteger, Unreadable } from "./scanner.ts";

const MAX_MISFITS = 100;

export interface Conformed<Value> {
  readonly value: Value;
  /** The fields that changed. */
  readonly paths: readonly string[];
  /** A whole number, and its field, that would be rounded in the number that the schema asks for. */
  readonly inexact?: { readonly path: string; readonly digits: string };
}

/** Takes off a string layer wherever the schema allows no string and the whole text is a value that it does allow. */
export function conform<Value extends Json>(input: Value, root: JsonSchema): Conformed<Value> {
  const paths: string[] = [];
  let inexact: Conformed<Value>["inexact"];
  // After text that fits nowhere the call will fail validation, so a long list of such text is not worth parsing.
  let misfits = 0;

  function visit(given: Json | undefined, schemas: readonly unknown[], path: string): Json | undefined {
    if (given === null || (typeof given !== "string" && typeof given !== "object")) return given;
    const options = alternatives(schemas, root);
    if (options.length === 0 || misfits > MAX_MISFITS) return given;
    const isLayered = typeof given === "string" && !options.some((option) => allowsType(option, given));
    const value = isLayered ? unwrap(given, options) : given;
    if (isLayered && value === given) {
      misfits++;
      if (isUnsafeInteger(given) && options.some((option) => allowsType(option, 0)))
        inexact ??= { path, digits: given };
    }
    if (value !== given) paths.push(path);
    if (typeof value !== "object" || value === null) return value;
    const fitting = alternativesFor(value, options);
    const before = paths.length;
    const entries = Object.entries(value).map(([key, item]): [string, Json | undefined] => [
      key,
      visit(item, memberSchemas(fitting, key, Array.isArray(value)), path ? `${path}.${key}` : key),
    ]);
    if (paths.length === before) return value;
    return Array.isArray(value) ? entries.map(([, item]) => item ?? null) : Object.fromEntries(entries);
  }

  return { value: visit(input, [root], "") as Value, paths, inexact };
}

function unwrap(text: string, options: readonly JsonSchema[]): Json {
  const value = isUnsafeInteger(text) ? exactNumber(text) : attempt(() => parseLeniently(text).value);
  if (value === undefined || value instanceof Unreadable) return text;
  return options.some((option) => allowsType(option, value)) ? value : text;
}

/** The number, if it prints as these digits: 10^18 does, and so does 6.02e23, though most of that size do not. */
function exactNumber(digits: string): number | undefined {
  const value = Number(digits);
  if (!Number.isFinite(value)) return undefined;
  const [mantissa = "", exponent = ""] = value.toExponential().split("e+");
  const printed = mantissa.replace(".", "").padEnd(Number(exponent) + (value < 0 ? 2 : 1), "0");
  // Below 1e21 a tool may take it for an id, and `BigInt` would show the digits that printing hides.
  return printed === digits && (Math.abs(value) >= 1e21 || BigInt(value) === BigInt(digits)) ? value : undefined;
}
