import { isJsonObject, type JsonSchema } from "../core/index.ts";
import { allowsType, alternatives, alternativesFor, memberSchemas, propertySchema } from "../core/json-schema.ts";

/** Marks a schema whose value the tool gets as a type that JSON lacks. No model is shown it. */
export const REVIVE_AS = "x-glassloop-type";
/** Marks a schema whose check runs its author's own code, which may hold a pattern that we cannot see. */
export const RUNS_CODE = "x-glassloop-code";

interface Reviver {
  readonly schema?: JsonSchema;
  /** What the model should have written. */
  readonly expected: string;
  revive(value: unknown): unknown;
}

const REVIVERS: Readonly<Record<string, Reviver>> = {
  date: {
    schema: { type: "string", format: "date-time" },
    expected: "a date such as 2030-01-31, or a time with its zone such as 2030-01-31T08:00:00+08:00",
    revive: dateOf,
  },
  bigint: {
    // As text, because the JSON parsers between us and the model would round a number.
    schema: { type: "string", pattern: "^-?\\d+$" },
    expected: "a whole number, in digits",
    revive: (value) =>
      Number.isSafeInteger(value) || (typeof value === "string" && /^-?\d{1,4000}$/.test(value))
        ? BigInt(value as string)
        : undefined,
  },
  URL: {
    schema: { type: "string", format: "uri" },
    expected: "a URL",
    revive: (value) => (typeof value === "string" && URL.canParse(value) ? new URL(value) : undefined),
  },
  bytes: {
    schema: { type: "string", contentEncoding: "base64" },
    expected: "base64 text",
    revive: (value) =>
      typeof value === "string" && /^[\w+/\s-]*={0,2}$/.test(value) ? Buffer.from(value, "base64") : undefined,
  },
  set: { expected: "an array", revive: (value) => (Array.isArray(value) ? new Set(value) : undefined) },
  map: {
    expected: "an object",
    revive: (value) => (isJsonObject(value) ? new Map(Object.entries(value)) : undefined),
  },
  pairs: {
    expected: "an array of [key, value] pairs",
    revive: (value) => (Array.isArray(value) && value.every(Array.isArray) ? new Map(value as []) : undefined),
  },
};

/** `new Date` alone takes 30 February, and reads a time with no zone in whichever zone the server is in. */
function dateOf(value: unknown): Date | undefined {
  const iso = /^(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d))?$/i;
  const day = typeof value === "string" ? iso.exec(value)?.[1] : undefined;
  if (!day || !new Date(day).toJSON()?.startsWith(day)) return undefined;
  const date = new Date(value as string);
  return Number.isNaN(date.getTime()) ? undefined : date;
}

/** The part of a Zod 4 schema that says what it is. */
interface ZodNode {
  readonly _zod: {
    readonly bag: { readonly Class?: { readonly name: string } };
    readonly def: {
      readonly type: string;
      readonly format?: string;
      readonly checks?: readonly { readonly _zod: { readonly def: { readonly check: string } } }[];
      readonly local?: boolean;
      readonly precision?: number | null;
      readonly values?: readonly unknown[];
      readonly keyType: ZodNode;
      readonly valueType: ZodNode;
    };
  };
}

const BY_CLASS: Readonly<Record<string, string>> = { Date: "date", URL: "URL", Uint8Array: "bytes", Buffer: "bytes" };
const NEVER_JSON = ["symbol", "function", "nan", "custom"];

/** Options for Zod's converter, with which it writes the usual types that JSON lacks. `convert` is that converter. */
export function zodOptions(convert: (schema: never) => JsonSchema): Record<string, unknown> {
  const inner = (node: ZodNode): JsonSchema => convert(node as never);
  const describe = ({ _zod: { def, bag } }: ZodNode): JsonSchema | undefined => {
    const kind = def.type === "custom" ? BY_CLASS[bag.Class?.name ?? ""] : def.type;
    if (kind === "set") return { type: "array", items: inner(def.valueType), [REVIVE_AS]: kind };
    if (kind === "map") {
      const [key, value] = [inner(def.keyType), inner(def.valueType)];
      return key.type === "string" && !key[REVIVE_AS]
        ? { type: "object", propertyNames: key, additionalProperties: value, [REVIVE_AS]: kind }
        : { type: "array", items: { type: "array", items: [key, value], minItems: 2 }, [REVIVE_AS]: "pairs" };
    }
    if (kind === "literal" && def.values?.some((value) => typeof value === "bigint")) {
      return { type: "string", enum: def.values.map(String), [REVIVE_AS]: "bigint" };
    }
    if (kind && REVIVERS[kind]) return { ...REVIVERS[kind].schema, [REVIVE_AS]: kind };
    if (kind === "undefined" || kind === "void") return { not: {} };
    if (NEVER_JSON.includes(def.type)) throw new Error(`a model cannot write a value of the type "${def.type}"`);
    return undefined;
  };
  const override = ({ zodSchema, jsonSchema }: { zodSchema: ZodNode; jsonSchema: Record<string, unknown> }): void => {
    const described = describe(zodSchema);
    if (described?.enum) delete jsonSchema.const;
    Object.assign(jsonSchema, described);
    const { type, checks, format, local, precision } = zodSchema._zod.def;
    if (type === "pipe" || checks?.some(({ _zod }) => _zod.def.check === "custom")) jsonSchema[RUNS_CODE] = true;
    // Zod gives a time without a zone no format, and a pattern of 300 characters.
    if (format !== "datetime" || !local || typeof precision === "number" || !jsonSchema.pattern) return;
    delete jsonSchema.pattern;
    jsonSchema.description = [jsonSchema.description, "Written like 2030-01-31T08:00:00"].filter(Boolean).join(" ");
  };
  return { unrepresentable: "any", override };
}

export interface Problem {
  readonly path: readonly string[];
  readonly message: string;
}

/**
 * What a model wrote, as its schema should get it: without the nulls that stand for absent arguments, and with dates
 * and the like in their own types. `given` is left as it is.
 */
export function revive(given: unknown, root: JsonSchema): { value: unknown; problems: Problem[] } {
  const problems: Problem[] = [];
  const path: string[] = [];

  function visit(value: unknown, schemas: readonly unknown[]): unknown {
    const options = alternatives(schemas, root);
    if (options.length === 0 || problems.length > 0) return value;
    const isContainer = typeof value === "object" && value !== null;
    const whole = isContainer ? visitMembers(value, alternativesFor(value, options)) : value;
    let expected: string | undefined;
    for (const option of options) {
      const reviver = REVIVERS[String(option[REVIVE_AS])];
      if (!reviver && allowsType(option, value)) return whole;
      const revived = reviver?.revive(whole);
      if (revived !== undefined) return revived;
      expected ??= reviver?.expected;
    }
    // Left to a coercing schema, null would become 1970, and "May 3" a day in 2001.
    if (expected) problems.push({ path: [...path], message: `Expected ${expected}` });
    return whole;
  }

  function visitMembers(holder: object, fitting: readonly JsonSchema[]): object {
    const inArray = Array.isArray(holder);
    const entries: [string, unknown][] = [];
    for (const [key, item] of Object.entries(holder)) {
      if (item === null && !inArray && meansAbsent(key, fitting)) continue;
      path.push(key);
      entries.push([key, visit(item, memberSchemas(fitting, key, inArray))]);
      path.pop();
    }
    return inArray ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  }

  function meansAbsent(key: string, fitting: readonly JsonSchema[]): boolean {
    const declared = fitting.flatMap((option) => propertySchema(option, key) ?? []);
    const isOptional = fitting.some(({ required }) => !(Array.isArray(required) && required.includes(key)));
    return declared.length > 0 && isOptional && !alternatives(declared, root).some((each) => allowsType(each, null));
  }

  return { value: visit(given, [root]), problems };
}
