import { type Json, type JsonObject, leavesOf } from "../json.ts";
import type { Part } from "../messages.ts";
import type { Observed } from "../observation.ts";

/** Where untrusted text entered a thread. */
export interface TaintSource {
  readonly kind: "tool" | "input" | "memory";
  /** The tool's name, the attachment's, or the memory's id. */
  readonly name: string;
  readonly runId: string;
  readonly callId?: string;
}

/** An argument whose value stands in untrusted text and not in the user's words. */
export interface TaintedValue {
  readonly path: string;
  readonly value: string;
  readonly source: TaintSource;
}

/** Something that was said in a thread, and by whom. */
export interface Evidence {
  /** `model` also covers what may merely echo a model: an error, a sub-agent's answer, a tainted memory. */
  readonly author: "user" | "tool" | "model";
  readonly content: Json;
  /** Set when the content is untrusted. */
  readonly source?: TaintSource;
}

/** The source of an input part that quotes a model's own words, which therefore vouch for no address. */
export const EARLIER_REPLY = "earlier reply";

const SOURCES_KEPT = 16;
/** Shorter values stand in any text by chance. */
const TELLING_LENGTH = 4;
const ADDRESS = /https?:\/\/[^\s"<>`\\\u3000-\u303f\uff00-\uffef]+/giu;
/** Chinese puts no space after an address. */
const ADDRESS_BEFORE_CHINESE = /https?:\/\/[^\s"<>`\\\u3000-\u303f\uff00-\uffef\p{Script=Han}]+/giu;
const TRAILING_PUNCTUATION = ".,;:!?')]}*";
const PUNCTUATION_DROPPED = 3;

export function sourceOfPart({ untrusted, source = "input" }: Part, runId: string): TaintSource | undefined {
  return untrusted ? { kind: "input", name: source, runId } : undefined;
}

export function sourceOfEarlierReply(runId: string): TaintSource {
  return { kind: "input", name: EARLIER_REPLY, runId };
}

/** A schema that names only a type holds no text of the client's. */
export function sourceOfClient(
  { tools = [], outputSchema = {} }: { readonly tools?: readonly object[]; readonly outputSchema?: object },
  runId: string,
): TaintSource | undefined {
  const hasText = tools.length > 0 || Object.entries(outputSchema).some((entry) => entry.join() !== "type,object");
  return hasText ? { kind: "input", name: "the client", runId } : undefined;
}

export function sourceOfMemory(
  { id, tainted }: { readonly id: string; readonly tainted?: boolean },
  runId: string,
): TaintSource | undefined {
  return tainted ? { kind: "memory", name: id, runId } : undefined;
}

export function sourceOfResult(
  { untrusted, observation }: Pick<Observed, "untrusted" | "observation">,
  runId: string,
  callId: string,
): TaintSource | undefined {
  return untrusted ? { kind: "tool", name: observation.tool, runId, callId } : undefined;
}

export function addTaint(taint: readonly TaintSource[], source: TaintSource | undefined): readonly TaintSource[] {
  if (!source) return taint;
  const known = taint.some(({ kind, name }) => kind === source.kind && name === source.name);
  return known || taint.length >= SOURCES_KEPT ? taint : [...taint, source];
}

/**
 * Whether the user or a tool gave this very address before the model ever wrote it. Order matters: otherwise a
 * model could compose an address, have any tool echo it, and then "follow the link".
 */
export function isGivenAddress(evidence: readonly Evidence[], address: string): boolean {
  const mentions = evidence.filter((each) => wholeText(each).includes(address));
  const gives = ({ content }: Evidence): boolean => texts(content).some((text) => holdsAddress(text, address));
  if (mentions.some((each) => each.author === "user" && gives(each))) return true;
  const first = mentions.find((each) => each.author === "model" || gives(each));
  return first?.author === "tool";
}

/** A part of an address is not enough, because where the model cuts it could carry data too. */
function holdsAddress(text: string, address: string): boolean {
  if (text === address) return true;
  for (const [found] of [...text.matchAll(ADDRESS), ...text.matchAll(ADDRESS_BEFORE_CHINESE)]) {
    if (!found.startsWith(address)) continue;
    const rest = [...found.slice(address.length, address.length + PUNCTUATION_DROPPED + 1)];
    if (rest.length <= PUNCTUATION_DROPPED && rest.every((mark) => TRAILING_PUNCTUATION.includes(mark))) return true;
  }
  return false;
}

export function taintedValues(said: readonly Evidence[], input: JsonObject): TaintedValue[] {
  return [...leavesOf(input)].flatMap(({ path, text: given }) => {
    const value = given.trim();
    if (value.length < TELLING_LENGTH) return [];
    const holders = said.filter((each) => wholeText(each).includes(value));
    if (holders.some(({ author, source }) => author === "user" && !source)) return [];
    const source = holders.find((each) => each.source)?.source;
    return source ? [{ path, value, source }] : [];
  });
}

const joined = new WeakMap<Evidence, string>();

/** Kept, because every fetch looks through all that was ever said. */
function wholeText(said: Evidence): string {
  const text = joined.get(said) ?? texts(said.content).join("\n");
  joined.set(said, text);
  return text;
}

function texts(content: Json): string[] {
  return Array.from(leavesOf(content), ({ text }) => text);
}
