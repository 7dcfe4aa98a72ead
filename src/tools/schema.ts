import {
  type JsonSchema,
  messageOf,
  type Schema,
  type StandardIssue,
  type StandardSchema,
  UsageError,
  type Validation,
} from "../core/index.ts";
import { jsonSchemaCheck } from "./schema-check.ts";
import { LARGE, type Limited, type Size, sampleOf, sizeOf, timeLimitFor } from "./schema-cost.ts";
import { withoutNoise } from "./schema-noise.ts";
import { type Problem, REVIVE_AS, revive, zodOptions } from "./schema-types.ts";
import { TIMED_OUT } from "./time-limit.ts";

export type Validate = (value: unknown) => Promise<Validation<unknown>>;

const PROBLEMS_SHOWN = 5;
const TOO_SLOW = "Checking it against the schema took too long. Send something shorter or simpler";

const outsideSchemas = new WeakSet<JsonSchema>();
const converted = new WeakMap<StandardSchema, JsonSchema>();

/** Marks the schema of a tool that checks its own arguments, as an MCP server does. It is checked more loosely here. */
export function outsideSchema(schema: JsonSchema): JsonSchema {
  const copy = { ...schema };
  outsideSchemas.add(copy);
  return copy;
}

function isStandard(schema: Schema): schema is StandardSchema {
  return "~standard" in schema;
}

/** The schema as a model is shown it. `owner` names it in an error, as in "The input of get_weather". */
export function toJsonSchema(schema: Schema | undefined, owner: string): JsonSchema {
  if (!schema || (typeof schema !== "object" && typeof schema !== "function")) {
    throw new UsageError(`${owner} must be a schema, such as z.object({…}), or JSON Schema.`);
  }
  if (isStandard(schema) && !schema["~standard"].jsonSchema) {
    throw new UsageError(`${owner} gives no JSON Schema. Use Zod 4.2 or later, or plain JSON Schema.`);
  }
  try {
    return withoutNoise(wholeJsonSchema(schema));
  } catch (cause) {
    throw new UsageError(`${owner} cannot be written as JSON Schema: ${messageOf(cause)}`, "invalid", { cause });
  }
}

function wholeJsonSchema(schema: Schema): JsonSchema {
  if (!isStandard(schema)) return schema;
  let json = converted.get(schema);
  if (json) return json;
  const { vendor, jsonSchema } = schema["~standard"];
  if (!jsonSchema) throw new Error("it has no converter");
  const libraryOptions = vendor === "zod" ? zodOptions(wholeJsonSchema) : undefined;
  json = jsonSchema.input({ target: "draft-07", libraryOptions });
  converted.set(schema, json);
  return json;
}

/** Checks JSON that a model or a person wrote. Null for an optional member is absence, and a date's text is a date. */
export function validatorOf(schema: Schema): Validate {
  let made: { readonly json: JsonSchema; readonly revives: boolean; readonly check: Check } | undefined;
  return async (given) => {
    if (!made) {
      const json = wholeJsonSchema(schema);
      made = { json, revives: JSON.stringify(json).includes(REVIVE_AS), check: checkOf(schema, timeLimitFor(json)) };
    }
    const size = sizeOf(given);
    if (!size.hasNull && !made.revives) return made.check(given, size);
    const { value, problems } = revive(given, made.json);
    return problems.length > 0 ? invalid(problems) : made.check(value, size);
  };
}

/** Checks what a tool returned, just as it is. Such a schema need have no JSON Schema. */
export function resultValidatorOf(schema: Schema): Validate {
  let check: Check | undefined;
  return (value) => {
    check ??= checkOf(schema, timeLimitFor(jsonSchemaIfAny(schema)));
    return check(value, sizeOf(value));
  };
}

export function jsonSchemaIfAny(schema: Schema): JsonSchema | undefined {
  try {
    return wholeJsonSchema(schema);
  } catch {
    return undefined;
  }
}

type Check = (value: unknown, size: Size) => Promise<Validation<unknown>>;

function checkOf(schema: Schema, limited: Limited): Check {
  if (isStandard(schema)) return standardCheck(schema, limited);
  const loading = jsonSchemaCheck(schema, outsideSchemas.has(schema));
  return async (value, size) => {
    const check = await loading;
    const problems = await limited(size, () => check(value, size.values >= LARGE));
    if (problems === TIMED_OUT) return { ok: false, problem: TOO_SLOW };
    return problems.length > 0 ? invalid(problems) : { ok: true, value };
  };
}

function standardCheck({ "~standard": standard }: StandardSchema, limited: Limited): Check {
  return async (value, size) => {
    // Standard Schema cannot stop at the first problem, and wording a million of them takes seconds.
    if (size.values >= LARGE) {
      const sample = sampleOf(value);
      const result = await limited(sizeOf(sample.value), () => standard.validate(sample.value));
      if (result === TIMED_OUT) return { ok: false, problem: TOO_SLOW };
      const problems = (result.issues ?? []).flatMap((issue) => {
        // A refinement may miss an item that was left out.
        const path = "code" in issue && issue.code === "custom" ? undefined : sample.placeOf(problemOf(issue).path);
        return path ? [{ path, message: issue.message }] : [];
      });
      if (problems.length > 0) return invalid(problems.slice(0, PROBLEMS_SHOWN));
    }
    const result = await limited(size, () => standard.validate(value));
    if (result === TIMED_OUT) return { ok: false, problem: TOO_SLOW };
    return result.issues ? invalid(result.issues.map(problemOf)) : { ok: true, value: result.value };
  };
}

function problemOf({ path = [], message }: StandardIssue): Problem {
  return { path: path.map((step) => String(typeof step === "object" ? step.key : step)), message };
}

function invalid(problems: readonly Problem[]): Validation<never> {
  const shown = problems
    .slice(0, PROBLEMS_SHOWN)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  const more = problems.length > PROBLEMS_SHOWN ? `; and ${problems.length - PROBLEMS_SHOWN} more` : "";
  return { ok: false, problem: shown.join("; ") + more };
}
