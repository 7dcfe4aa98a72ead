import type { JsonSchema } from "./json.ts";

export interface StandardIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export type StandardResult<Value> =
  { readonly value: Value; readonly issues?: undefined } | { readonly issues: readonly StandardIssue[] };

interface ConverterOptions {
  readonly target: "draft-07";
  readonly libraryOptions?: Record<string, unknown> | undefined;
}

/** The part of Standard Schema and Standard JSON Schema that we use. Zod, ArkType and Valibot implement them. */
export interface StandardSchema<Value = unknown> {
  readonly "~standard": {
    readonly vendor?: string;
    readonly validate: (value: unknown) => StandardResult<Value> | Promise<StandardResult<Value>>;
    readonly types?: { readonly output: Value } | undefined;
    readonly jsonSchema?: { readonly input: (options: ConverterOptions) => Record<string, unknown> };
  };
}

export type Schema<Value = unknown> = StandardSchema<Value> | JsonSchema;

/** The type that a schema checks for, or `Otherwise` for plain JSON Schema. */
export type Infer<Of, Otherwise> = Of extends StandardSchema<infer Value> ? Value : Otherwise;

/** The type that a schema takes, before its defaults and conversions. */
export type InferInput<Of, Otherwise> = Of extends { readonly "~standard": { readonly types?: infer Types } }
  ? NonNullable<Types> extends { readonly input: infer Value }
    ? Value
    : Otherwise
  : Otherwise;
