import { isJsonObject, type Json, type JsonSchema, messageOf, UsageError } from "../core/index.ts";
import { readText } from "./read-input.ts";

const EXAMPLE = '{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}';
const TYPES: readonly unknown[] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const SHAPING_KEYWORDS = ["type", "properties", "enum", "const", "$ref", "anyOf", "oneOf", "allOf"];

export async function readOutputSchema(file: string): Promise<JsonSchema> {
  const text = await readText(file);
  let schema: Json;
  try {
    schema = JSON.parse(text);
  } catch (cause) {
    throw new UsageError(`${file} is not JSON: ${messageOf(cause).replace(/\s+/g, " ")}`, "invalid", { cause });
  }
  if (isJsonObject(schema) && constrains(schema)) return schema;
  const type = isJsonObject(schema) ? schema.type : undefined;
  const why = type === undefined ? 'it has no "type"' : `there is no type ${JSON.stringify(type)}`;
  throw new UsageError(`${file} is not a JSON Schema: ${why}. One looks like ${EXAMPLE}`);
}

/** A sample of the answer is a valid schema too, but one that lets every answer through. */
function constrains(schema: JsonSchema): boolean {
  if (schema.type !== undefined) return [schema.type].flat().every((type) => TYPES.includes(type));
  return SHAPING_KEYWORDS.some((keyword) => keyword in schema);
}
