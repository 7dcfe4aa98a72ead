import type { Validator } from "@cfworker/json-schema";
import { isJsonObject, type JsonSchema } from "../core/index.ts";
import { mapSchema } from "../core/json-schema.ts";
import type { Problem } from "./schema-types.ts";

/** An address as people write it. The validator's own `uri` refuses every character outside ASCII. */
const ADDRESS = "^[A-Za-z][A-Za-z0-9+.-]*:\\S*$";

/**
 * Checks values against plain JSON Schema. An `outside` schema belongs to a server, which has the last word:
 * its formats are annotations, and a pattern in another language's syntax is left to it.
 */
export async function jsonSchemaCheck(
  schema: JsonSchema,
  outside: boolean,
): Promise<(value: unknown, firstOnly: boolean) => Problem[]> {
  const library = await import("@cfworker/json-schema");
  const validators = new Map<boolean, Validator>();
  return (value, firstOnly) => {
    const validator =
      validators.get(firstOnly) ??
      new library.Validator(
        mapSchema(structuredClone(schema), (node) => checkable(node, outside)),
        "2020-12",
        firstOnly,
      );
    validators.set(firstOnly, validator);
    const { errors } = validator.validate(value ?? null);
    // Each failure is also reported for every schema around it; the innermost is the one that helps.
    return errors
      .filter(({ keywordLocation }, index) => !errors[index + 1]?.keywordLocation.startsWith(`${keywordLocation}/`))
      .map(({ instanceLocation, error }) => ({
        path: instanceLocation.split("/").slice(1).map(decodeURI),
        message: error,
      }));
  };
}

function checkable(node: Record<string, unknown>, outside: boolean): JsonSchema {
  if (node.format === "uri" && !outside) node.pattern ??= ADDRESS;
  if (outside || node.format === "uri" || node.format === "uri-reference") delete node.format;
  if (typeof node.pattern === "string") node.pattern = compilable(node.pattern) ?? (outside ? undefined : node.pattern);
  // In Python and Rust these classes cover every script, so the server may take what JavaScript would not.
  if (outside && /\\[wdb]/.test(String(node.pattern))) node.pattern = `[^\\x00-\\x7f]|${node.pattern}`;
  if (isJsonObject(node.patternProperties)) {
    const entries = Object.entries(node.patternProperties).map(([pattern, each]) => [compilable(pattern), each]);
    if (entries.every(([pattern]) => pattern !== undefined)) node.patternProperties = Object.fromEntries(entries);
    else if (outside) node.patternProperties = node.additionalProperties = undefined;
  }
  return node.nullable === true ? { anyOf: [node, { type: "null" }] } : node;
}

/** The validator compiles with the `u` flag, which refuses the `\_` and `[\w-.]` that other languages allow. */
function compilable(pattern: string): string | undefined {
  const respelt = pattern.replace(/(\\[dsw])-|\\(.)/gis, (whole, shorthand?: string, escaped = "") => {
    if (shorthand) return `${shorthand}\\x2d`;
    return /[ -/:-@[-`{-~]/.test(escaped) ? `\\x${escaped.charCodeAt(0).toString(16)}` : whole;
  });
  return [pattern, respelt].find((each) => {
    try {
      return new RegExp(each, "u");
    } catch {
      return false;
    }
  });
}
