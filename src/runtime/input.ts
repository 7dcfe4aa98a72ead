import { isJsonObject, messageOf, type Part, type RunPolicy, refuseUnknown, UsageError } from "../core/index.ts";
import type { ResolvedAgent } from "./config.ts";
import type { Input } from "./options.ts";
import { redactText, type Session } from "./session.ts";

/** The most characters that one task may hold, images included. */
export const INPUT_LIMIT = 32_000_000;
const PART_KEYS = { type: 1, text: 1, url: 1, untrusted: 1, source: 1 };
const ID = /^[^\p{Cc}\p{Cs}]{1,200}$/u;

export function partsOf(input: Input): Part[] {
  const given: readonly Part[] = typeof input === "string" ? [{ type: "text", text: input }] : input;
  if (!Array.isArray(given)) throw new UsageError("The task must be text, or a list of text and image parts.");
  const parts = given.map(checkedPart);
  const contents = parts.map((part) => (part.type === "text" ? part.text : part.url));
  if (contents.every((content) => content.trim() === "")) throw new UsageError("The task is empty.");
  const size = contents.reduce((sum, content) => sum + content.length, 0);
  if (size > INPUT_LIMIT) throw new UsageError(`The task has ${size} characters, and the limit is ${INPUT_LIMIT}.`);
  return parts;
}

/** A misspelt `untrusted` would pass a stranger's text off as the user's, and a `note` as the runtime's. */
function checkedPart(part: Part): Part {
  if (isJsonObject(part)) refuseUnknown(part, PART_KEYS, "A part", "key");
  const mark = part?.untrusted ? { untrusted: true, source: String(part.source ?? "input") } : {};
  if (part?.type === "text" && typeof part.text === "string") return { type: "text", text: part.text, ...mark };
  if (part?.type === "image" && /^(https?:|data:image\/)/.test(part.url))
    return { type: "image", url: part.url, ...mark };
  throw new UsageError('A part is { type: "text", text } or { type: "image", url }, with an http or data: URL.');
}

/** Untrusted text is redacted like a tool's. The user's own words lose only a provider's key. */
export async function screenParts(session: Session, parts: readonly Part[]): Promise<Part[]> {
  const screened: Part[] = [];
  for (const part of parts) {
    if (part.type !== "text") screened.push(part);
    else if (part.untrusted) screened.push({ ...part, text: await redactText(session, part.text) });
    else screened.push({ ...part, text: session.redactor.scrub(part.text) });
  }
  return screened;
}

/** As the journal will give it back. It is refused, not altered, since a tool will depend on it. */
export function storable<Value>(agent: ResolvedAgent, value: Value, name: string): Value {
  if (value === undefined) return value;
  const refuse = (why: string): UsageError => new UsageError(`${name} is stored with the run, so ${why}`);
  let json: string;
  try {
    json = JSON.stringify(value) ?? "null";
  } catch (error) {
    throw refuse(`it must be JSON: ${messageOf(error)}`);
  }
  if (agent.redactor.scrub(json) !== json) throw refuse("it must not hold a provider's key.");
  return JSON.parse(json);
}

/** A switch that is "true" or 1 would otherwise read as off, and let the writes through. */
export function policyOf(agent: ResolvedAgent, { allowTools, readOnly, dryRun }: RunPolicy): RunPolicy | undefined {
  for (const [name, value] of Object.entries({ readOnly, dryRun })) {
    if (value !== undefined && typeof value !== "boolean") throw new UsageError(`${name} must be true or false.`);
  }
  if (allowTools !== undefined && !Array.isArray(allowTools))
    throw new UsageError("allowTools must be a list of names.");
  const unknown = allowTools?.find((name) => !agent.toolbox.has(name));
  if (unknown !== undefined) throw new UsageError(`allowTools names ${unknown}, which is not one of the tools.`);
  return allowTools || readOnly || dryRun ? { allowTools, readOnly, dryRun } : undefined;
}

export function checkIds(ids: Readonly<Record<string, string | undefined>>): void {
  for (const [name, id] of Object.entries(ids)) {
    if (id === undefined || (typeof id === "string" && ID.test(id))) continue;
    throw new UsageError(`${name} must be text of 1 to 200 characters, without control characters.`);
  }
}

export function newId(): string {
  return Buffer.from(crypto.getRandomValues(new Uint8Array(10))).toString("hex");
}
