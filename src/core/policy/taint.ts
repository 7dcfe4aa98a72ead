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

/** Evidence that holds a certain text. */
export interface Mention extends Omit<Evidence, "content"> {
  /** It holds the text as a whole address, and not as a part of one. */
  readonly gives: boolean;
}

export function mentionsOf(evidence: readonly Evidence[], text: string): Mention[] {
  return withMentions([], evidence, text);
}

/** Oldest first. Only the first of each sort decides anything, so the list stays short. */
export function withMentions(earlier: readonly Mention[], later: readonly Evidence[], text: string): Mention[] {
  const mentions = [...earlier];
  for (const said of later) {
    if (!wholeText(said).includes(text)) continue;
    const { author, source, content } = said;
    const isKnown = (gives: boolean): boolean =>
      mentions.some((each) => each.author === author && !each.source === !source && each.gives === gives);
    if (isKnown(true)) continue;
    const gives = texts(content).some((each) => holdsAddress(each, text));
    if (!isKnown(gives)) mentions.push({ author, source, gives });
  }
  return mentions;
}

/**
 * Whether the user or a tool gave this very address before the model ever wrote it. Order matters: otherwise a
 * model could compose an address, have any tool echo it, and then "follow the link".
 */
export function isGiven(mentions: readonly Mention[]): boolean {
  if (mentions.some(({ author, gives }) => author === "user" && gives)) return true;
  return mentions.find(({ author, gives }) => author === "model" || gives)?.author === "tool";
}

export function isGivenAddress(evidence: readonly Evidence[], address: string): boolean {
  return isGiven(mentionsOf(evidence, address));
}

/** A part of an address is not enough, because where the model cuts it could carry data too. */
function holdsAddress(text: string, address: string): boolean {
  if (text === address) return true;
  if (!/^https?:/i.test(address)) return false;
  for (const [found] of [...text.matchAll(ADDRESS), ...text.matchAll(ADDRESS_BEFORE_CHINESE)]) {
    if (!found.startsWith(address)) continue;
    const rest = [...found.slice(address.length, address.length + PUNCTUATION_DROPPED + 1)];
    if (rest.length <= PUNCTUATION_DROPPED && rest.every((mark) => TRAILING_PUNCTUATION.includes(mark))) return true;
  }
  return false;
}

/** The arguments that are worth looking for in what was said. */
export function tellingValues(input: JsonObject): Omit<TaintedValue, "source">[] {
  const values = Array.from(leavesOf(input), ({ path, text }) => ({ path, value: text.trim() }));
  return values.filter(({ value }) => value.length >= TELLING_LENGTH);
}

/** The untrusted text that a value stands in, unless the user's own words hold it too. */
export function taintOf(mentions: readonly Mention[]): TaintSource | undefined {
  if (mentions.some(({ author, source }) => author === "user" && !source)) return undefined;
  return mentions.find(({ source }) => source)?.source;
}

const joined = new WeakMap<Evidence, string>();

/** Kept, because every fetch looks through all that the window covers. */
function wholeText(said: Evidence): string {
  const text = joined.get(said) ?? texts(said.content).join("\n");
  joined.set(said, text);
  return text;
}

function texts(content: Json): string[] {
  return Array.from(leavesOf(content), ({ text }) => text);
}
