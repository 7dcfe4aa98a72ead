import type { z } from "zod";
import type { JsonSchema, StandardSchema } from "../../core/index.ts";
import { isJsonObject } from "../../core/index.ts";

interface Declared {
  readonly type: "string" | "integer" | "boolean" | "array";
  readonly description?: string;
}

/**
 * An input that is checked in full, but of which a model is told only the `declared` arguments. Each of the others is
 * named by the hint or error that calls for it: a definition is paid for in every request, and small models fill
 * whatever it offers with junk. For that reason too, an optional argument that is null or "" counts as absent.
 */
export function leanInput<Input extends z.ZodObject>(
  input: Input,
  declared: { readonly [Name in keyof Input["shape"]]?: Declared },
): StandardSchema<z.output<Input>> {
  const names = Object.keys(input.shape);
  const required = names.filter((name) => input.shape[name]._zod.optin !== "optional");
  const schema = {
    type: "object",
    properties: declared,
    ...(required.length > 0 && { required }),
    // Said outright, or a server that decodes by grammar would forbid the other arguments.
    ...(names.some((name) => !(name in declared)) && { additionalProperties: true }),
  };
  const isGiven = ([name, value]: [string, unknown]): boolean =>
    required.includes(name) || (value !== null && value !== "");
  return {
    "~standard": {
      validate(value) {
        if (!isJsonObject(value)) return input["~standard"].validate(value);
        const given = Object.entries(value).filter(isGiven);
        // Unknown arguments are refused: ignoring `"append": true` would overwrite a file.
        const [unknown] = given.find(([name]) => !names.includes(name) && !input.def.catchall) ?? [];
        if (unknown === undefined) return input["~standard"].validate(Object.fromEntries(given));
        return { issues: [{ message: `There is no argument "${unknown}". The arguments are: ${names.join(", ")}` }] };
      },
      jsonSchema: { input: () => schema },
    },
  };
}

export const TEXT: Declared = { type: "string" };

/** The schema of a list of objects with these members, by type. An `open` one may have others. */
export function listOf(members: Readonly<Record<string, string>>, { open = false } = {}): Declared & JsonSchema {
  const properties = Object.fromEntries(Object.entries(members).map(([name, type]) => [name, { type }]));
  const others = open && { additionalProperties: true };
  return { type: "array", items: { type: "object", properties, required: Object.keys(members), ...others } };
}
