import { isJsonObject, type JsonSchema, type ModelRequest, sameJson } from "../../core/index.ts";
import { listed } from "../../core/text.ts";
import { differing, type Mismatch, mismatch } from "./difference.ts";

/** Members of a schema that only describe it. */
const NOTES = ["description", "title", "examples", "$comment"];
/** Their own members are names, and a property may well be called "description". */
const BY_NAME = ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas"];
const VALUES = ["const", "default", "enum"];

function withoutNotes(schema: unknown, isByName = false): unknown {
  if (Array.isArray(schema)) return schema.map((each) => withoutNotes(each));
  if (!isJsonObject(schema)) return schema;
  const kept = Object.entries(schema).filter(([name]) => isByName || !NOTES.includes(name));
  return Object.fromEntries(
    kept.map(([name, value]) => [
      name,
      !isByName && VALUES.includes(name) ? value : withoutNotes(value, !isByName && BY_NAME.includes(name)),
    ]),
  );
}

function takeTheSame(left: JsonSchema | undefined, right: JsonSchema | undefined): boolean {
  return sameJson(withoutNotes(left), withoutNotes(right));
}

export function asWording(found: readonly Mismatch[], isWording = true): Mismatch[] {
  return found.map((each) => (isWording ? { ...each, isWording } : each));
}

/** What a request is built from besides its history. Each change is named, so that a rewording hides no other. */
export function compareSetups(then: ModelRequest, now: ModelRequest): Mismatch[] {
  const schema = differing("instructions", "the output schema has changed.", then.outputSchema, now.outputSchema);
  const wording = differing("instructions", "the instructions have changed.", then.instructions, now.instructions);
  return [
    // The instructions quote the schema.
    ...(schema.length > 0 ? asWording(schema, takeTheSame(then.outputSchema, now.outputSchema)) : asWording(wording)),
    ...compareTools(then.tools, now.tools),
  ];
}

function compareTools(recorded: ModelRequest["tools"], today: ModelRequest["tools"]): Mismatch[] {
  const [before, after] = [recorded.map(({ name }) => name), today.map(({ name }) => name)];
  const gone = before.filter((name) => !after.includes(name));
  const added = after.filter((name) => !before.includes(name));
  const changes = [
    gone.length > 0 && `no longer offered ${listed(gone)}`,
    added.length > 0 && `now offered ${listed(added)}`,
  ]
    .filter(Boolean)
    .join(", and ");
  const message = `the model is ${changes || "offered the tools in another order"}.`;
  const offer = sameJson(before, after) ? [] : mismatch("tools", message, before.join(", "), after.join(", "));
  const definitions = recorded.flatMap((was) => {
    const is = today[after.indexOf(was.name)] ?? was;
    const found = differing("tools", `the definition of ${was.name} has changed.`, was, is);
    return asWording(found, found.length > 0 && takeTheSame(was.inputSchema, is.inputSchema));
  });
  return [...asWording(offer, changes === ""), ...definitions];
}
