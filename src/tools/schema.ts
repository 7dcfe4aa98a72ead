import type { Validator } from "@cfworker/json-schema";
import { type JsonSchema, messageOf, UsageError, type Validation } from "../core/index.ts";

interface StandardIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type StandardResult<Value> =
  { readonly value: Value; readonly issues?: undefined } | { readonly issues: readonly StandardIssue[] };

/** The part of Standard Schema and Standard JSON Schema that we use. Zod, ArkType and Valibot implement them. */
export interface StandardSchema<Value = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => StandardResult<Value> | Promise<StandardResult<Value>>;
    readonly types?: { readonly output: Value } | undefined;
    readonly jsonSchema?: { readonly input: (options: { readonly target: "draft-07" }) => Record<string, unknown> };
  };
}

export type Schema<Value = unknown> = StandardSchema<Value> | JsonSchema;

/** The type that a schema checks for, or `Otherwise` for plain JSON Schema. */
export type Infer<Of, Otherwise> = Of extends StandardSchema<infer Value> ? Value : Otherwise;

const PROBLEMS_SHOWN = 5;

function isStandard(schema: Schema): schema is StandardSchema {
  return "~standard" in schema;
}

/** `owner` names the schema in an error, as in "The input of get_weather". */
export function toJsonSchema(schema: Schema | undefined, owner: string): JsonSchema {
  if (!schema || (typeof schema !== "object" && typeof schema !== "function")) {
    throw new UsageError(`${owner} must be a schema, such as z.object({…}), or JSON Schema.`);
  }
  if (!isStandard(schema)) return schema;
  const converter = schema["~standard"].jsonSchema;
  if (!converter) throw new UsageError(`${owner} gives no JSON Schema. Use Zod 4.2 or later, or plain JSON Schema.`);
  try {
    const { $schema: _dialect, ...json } = converter.input({ target: "draft-07" });
    return json;
  } catch (cause) {
    throw new UsageError(`${owner} cannot be written as JSON Schema: ${messageOf(cause)}`, "invalid", { cause });
  }
}

export function validatorOf(schema: Schema): (value: unknown) => Promise<Validation<unknown>> {
  if (isStandard(schema)) {
    return async (value) => {
      const result = await schema["~standard"].validate(value);
      return result.issues ? invalid(result.issues.map(describeIssue)) : { ok: true, value: result.value };
    };
  }
  let validator: Promise<Validator> | undefined;
  return async (value) => {
    // The validator writes into the schema that it is given.
    validator ??= import("@cfworker/json-schema").then(
      (it) => new it.Validator(structuredClone(schema), "2020-12", false),
    );
    const { valid, errors } = (await validator).validate(value ?? null);
    if (valid) return { ok: true, value };
    // Each failure is also reported for every schema around it; the innermost is the one that helps.
    const innermost = errors.filter(
      ({ keywordLocation }, index) => !errors[index + 1]?.keywordLocation.startsWith(`${keywordLocation}/`),
    );
    return invalid(
      innermost.map(({ instanceLocation, error }) => at(instanceLocation.split("/").slice(1).map(decodeURI), error)),
    );
  };
}

function describeIssue({ path = [], message }: StandardIssue): string {
  return at(
    path.map((step) => String(typeof step === "object" ? step.key : step)),
    message,
  );
}

function at(path: readonly string[], message: string): string {
  return path.length > 0 ? `${path.join(".")}: ${message}` : message;
}

function invalid(problems: readonly string[]): Validation<never> {
  const more = problems.length > PROBLEMS_SHOWN ? `; and ${problems.length - PROBLEMS_SHOWN} more` : "";
  return { ok: false, problem: problems.slice(0, PROBLEMS_SHOWN).join("; ") + more };
}
