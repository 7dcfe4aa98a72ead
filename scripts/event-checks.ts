// Writes the checks that `import` makes of each event, from the types in src/core/events.ts.
// With --check it writes nothing, and fails if the file is out of date.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";

const SOURCE = join(import.meta.dirname, "../src/core/events.ts");
const TARGET = join(import.meta.dirname, "../src/inspect/transfer/events.generated.ts");

/** What a type cannot say, by the member's name or as "Type.member". The checks are those of transfer/values.ts. */
const NARROWER: Readonly<Record<string, readonly string[]>> = {
  id: ["threadId", "runId", "userId", "childRunId", "ofRun", "copyOf", "run.forked.from"],
  callId: ["callId", "parentId", "edited", "Pending.id"],
  whole: ["seq", "step", "index", "through", "request", "shownChars", "Spent.steps"],
  time: ["Stamp.at"],
  mediaType: ["Attachment.mediaType"],
  imageUrl: ["ImagePart.url"],
};

const program = ts.createProgram([SOURCE], { strict: true, lib: ["lib.es5.d.ts"], types: [], noEmit: true });
const checker = program.getTypeChecker();
const unusedRules = new Set(Object.values(NARROWER).flat());
/** The checks of named types, each after those that it uses. */
const named = new Map<string, string>();

function exported(name: string): ts.Type {
  const module = checker.getSymbolAtLocation(program.getSourceFile(SOURCE) as ts.SourceFile) as ts.Symbol;
  return checker.getDeclaredTypeOfSymbol(checker.tryGetMemberInModuleExports(name, module) as ts.Symbol);
}

function nameOf({ aliasSymbol, aliasTypeArguments, symbol }: ts.Type): string | undefined {
  if (aliasSymbol) return aliasTypeArguments ? undefined : aliasSymbol.name;
  const isPlain = symbol?.flags & ts.SymbolFlags.Interface && !symbol.name.endsWith("Array");
  return isPlain ? symbol.name : undefined;
}

function casesOf(type: ts.Type): ts.Type[] {
  return (type.isUnion() ? type.types : [type]).filter(({ flags }) => !(flags & ts.TypeFlags.Undefined));
}

function isLiteral({ flags }: ts.Type): boolean {
  return (flags & (ts.TypeFlags.Literal | ts.TypeFlags.Null)) !== 0;
}

/** `owner` is the nearest type that has a name. */
function checkOf(type: ts.Type, owner: string): string {
  const cases = casesOf(type);
  const [only = type] = cases;
  if (cases.some((each) => nameOf(each) === "JsonObject")) return cases.length > 1 ? "v.json" : "v.members";
  if (cases.every(isLiteral)) {
    const values = cases.map((each) => checker.typeToString(each)).sort();
    return values.join() === "false,true" ? "z.boolean()" : `z.literal([${values.join(", ")}])`;
  }
  const name = nameOf(cases.length === 1 ? only : checker.getNonNullableType(type));
  const check = cases.length === 1 ? plainCheckOf(only, name ?? owner) : unionCheckOf(cases, name ?? owner);
  if (!name) return check;
  if ((named.get(name) ?? check) !== check) throw new Error(`Two types in the events are named ${name}.`);
  named.set(name, check);
  return name;
}

function plainCheckOf(type: ts.Type, owner: string): string {
  if (type.flags & ts.TypeFlags.String) return "z.string()";
  if (type.flags & ts.TypeFlags.Number) return "v.amount";
  if (type.flags & ts.TypeFlags.Unknown) return "z.unknown()";
  if (checker.isArrayType(type)) return `z.array(${checkOf(type.getNumberIndexType() as ts.Type, owner)})`;
  const values = type.getStringIndexType();
  if (values) return `z.record(z.string(), ${checkOf(values, owner)})`;
  if (type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection) && type.getCallSignatures().length === 0) {
    return objectOf(membersOf(type, owner));
  }
  throw new Error(`${owner} holds a ${checker.typeToString(type)}, for which there is no check.`);
}

function unionCheckOf(cases: readonly ts.Type[], owner: string, shared: readonly string[] = []): string {
  const isTag = (name: string): boolean => {
    if (!cases.every((each) => each.getProperty(name))) return false;
    const values = cases.flatMap((each) => casesOf(typeOfMember(each, name)));
    return values.every(isLiteral) && new Set(values).size === values.length;
  };
  const tag = cases[0]?.getProperties().find(({ name }) => isTag(name))?.name;
  const isObject = (each: ts.Type): boolean =>
    !(each.flags & (ts.TypeFlags.String | ts.TypeFlags.Number)) && !isLiteral(each);
  const names = new Set(cases.filter(isObject).flatMap((each) => each.getProperties().map(({ name }) => name)));
  const checks = cases.map((each) => {
    if (!isObject(each) || checker.isArrayType(each)) return checkOf(each, owner);
    // Cases without a tag are told apart by which members they have.
    const absent = tag ? [] : [...names].filter((name) => !each.getProperty(name)).map((name) => `${name}: v.absent`);
    return objectOf([...shared, ...membersOf(each, nameOf(each) ?? owner), ...absent]);
  });
  return tag ? `z.discriminatedUnion("${tag}", [${checks.join(", ")}])` : `z.union([${checks.join(", ")}])`;
}

function typeOfMember(type: ts.Type, name: string): ts.Type {
  return checker.getTypeOfSymbol(type.getProperty(name) as ts.Symbol);
}

function membersOf(type: ts.Type, owner: string): string[] {
  return type.getProperties().map(({ name, flags }) => {
    const member = typeOfMember(type, name);
    const plain = checkOf(member, owner);
    const rules = [name, `${owner}.${name}`];
    const [narrower] = Object.entries(NARROWER).find(([, names]) => rules.some((rule) => names.includes(rule))) ?? [];
    const applies = narrower && plain === (narrower === "whole" || narrower === "time" ? "v.amount" : "z.string()");
    if (applies) for (const rule of rules) unusedRules.delete(rule);
    const isOptional =
      flags & ts.SymbolFlags.Optional || (member.isUnion() && casesOf(member).length < member.types.length);
    return `${name}: ${applies ? `v.${narrower}` : plain}${isOptional ? ".optional()" : ""}`;
  });
}

/** Members that are not named pass through, since a later release may add some without a new format. */
function objectOf(members: readonly string[]): string {
  return `z.looseObject({ ${members.join(", ")} })`;
}

const data = exported("EventData");
const events = data.getProperties().map(({ name }) => {
  const type = typeOfMember(data, name);
  const shared = ["...stamp"];
  const check = type.isUnion()
    ? unionCheckOf(type.types, name, shared)
    : objectOf([...shared, ...membersOf(type, name)]);
  return `  "${name}": ${check},`;
});
// Readers ask whether any event has these two, so only the events that declare them may.
const stamp = [...membersOf(exported("Stamp"), "Stamp"), "callId: v.absent", "usage: v.absent"];
if (unusedRules.size > 0) throw new Error(`No event has ${[...unusedRules].join(", ")}. Correct NARROWER.`);

const text = `// Written by \`npm run events\` from the types in core/events.ts. Do not edit.
import { z } from "zod";
import type { EventType } from "../../core/index.ts";
import * as v from "./values.ts";

const stamp = { ${stamp.join(", ")} };
${Array.from(named, ([name, check]) => `const ${name} = ${check};`).join("\n")}

export const EVENT_CHECKS: Readonly<Record<EventType, z.ZodType>> = {
${events.join("\n")}
};
`;

if (!process.argv.includes("--check")) writeFileSync(TARGET, text);
else if (readFileSync(TARGET, "utf8").replaceAll("\r\n", "\n") !== text) {
  console.error("The types of the events have changed. Run `npm run events`, and commit what it writes.");
  process.exitCode = 1;
}
