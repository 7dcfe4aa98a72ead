import { APP_SOURCE, isJsonObject, type Json, messageOf, type Part, refuseUnknown, UsageError } from "../core/index.ts";
import type { ResolvedAgent } from "./config.ts";
import type { Input, StartOptions } from "./options.ts";
import { redactText, type Session } from "./session.ts";

/** The most characters that one task may hold, images included. */
export const INPUT_LIMIT = 32_000_000;
const MOST_LABELS = 20;
const PART_KEYS = { type: 1, text: 1, url: 1, untrusted: 1, source: 1 };
const ID = /^[^\p{Cc}\p{Cs}]{1,200}$/u;

export function partsOf(input: Input): Part[] {
  const given: readonly Part[] = typeof input === "string" ? [{ type: "text", text: input }] : input;
  if (!Array.isArray(given)) throw new UsageError("The task must be text, or a list of text and image parts.");
  const parts = given.map(checkedPart);
  const contents = parts.map((part) => (part.type === "text" ? part.text : part.url));
  if (contents.every((content) => content.trim() === ""))
    throw new UsageError("The task is empty.", "invalid", { facts: { problem: "empty" } });
  const size = contents.reduce((sum, content) => sum + content.length, 0);
  if (size > INPUT_LIMIT)
    throw new UsageError(`The task has ${size} characters, and the limit is ${INPUT_LIMIT}.`, "invalid", {
      facts: { problem: "too_long", length: size, most: INPUT_LIMIT },
    });
  return parts;
}

/** A misspelt `untrusted` would pass a stranger's text off as the user's, and a `note` as the runtime's. */
function checkedPart(part: Part): Part {
  if (isJsonObject(part)) refuseUnknown(part, PART_KEYS, "A part", "key");
  const trusted = part?.source === APP_SOURCE ? { source: APP_SOURCE } : {};
  const mark = part?.untrusted ? { untrusted: true, source: String(part.source ?? "input") } : trusted;
  if (part?.type === "text" && typeof part.text === "string") return { type: "text", text: part.text, ...mark };
  if (part?.type === "image" && /^(https?:|data:image\/)/.test(part.url))
    return { type: "image", url: part.url, ...mark };
  throw new UsageError('A part is { type: "text", text } or { type: "image", url }, with an http or data: URL.');
}

/** Untrusted text is redacted like a tool's. The user's own words lose only a provider's key. */
export async function screenParts(
  session: Pick<Session, "secrets" | "redactor">,
  parts: readonly Part[],
): Promise<Part[]> {
  const screened: Part[] = [];
  for (const part of parts) {
    if (part.type !== "text") screened.push(part);
    else if (part.untrusted) screened.push({ ...part, text: await redactText(session, part.text) });
    else screened.push({ ...part, text: session.redactor.scrub(part.text) });
  }
  return screened;
}

/** As the journal will give it back. It is refused, not altered, since a tool will depend on it. */
export function storable<Value>(agent: ResolvedAgent, value: Value, name: string, advice = ""): Value {
  if (value === undefined) return value;
  const refuse = (why: string): UsageError => new UsageError(`${name} is stored with the run, so ${why}${advice}`);
  let json: string;
  try {
    json = JSON.stringify(value, refuseLosses) ?? "null";
  } catch (error) {
    throw refuse(`it must be JSON: ${messageOf(error)}.`);
  }
  if (agent.redactor.scrub(json) !== json) throw refuse("it must not hold a provider's key.");
  return JSON.parse(json);
}

/** JSON would drop a function, and turn a map or an object with only private fields into `{}`. */
function refuseLosses(key: string, value: unknown): unknown {
  const isInstance =
    isJsonObject(value) && Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype) !== null;
  const kind =
    typeof value === "function" ? "function" : isInstance && Object.keys(value).length === 0 && value.constructor?.name;
  if (kind) throw new Error(`${key ? JSON.stringify(key) : "it"} is a ${kind}`);
  return value;
}

export function contextOf(agent: ResolvedAgent, context: unknown): Json | undefined {
  return storable(agent, context, "`context`", " Put what cannot or must not be stored in `locals`.") as
    | Json
    | undefined;
}

export function labelsOf(given: StartOptions["labels"]): string[] | undefined {
  if (given === undefined) return undefined;
  const pairs =
    isJsonObject(given) && Object.values(given).every((value) => typeof value === "string") && Object.entries(given);
  const labels: unknown = pairs ? pairs.map(([key, value]) => `${key}=${value}`) : given;
  if (!Array.isArray(labels) || labels.length > MOST_LABELS) {
    throw new UsageError(`labels must be at most ${MOST_LABELS} strings, in a list or an object.`);
  }
  for (const label of labels) checkIds({ "A label": label ?? "" });
  return labels.length > 0 ? [...new Set<string>(labels)] : undefined;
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
