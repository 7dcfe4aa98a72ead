import { randomBytes } from "node:crypto";
import { type MemoryKind, type NewMemory, type StoredMemory, UsageError } from "../core/index.ts";

const KINDS: readonly MemoryKind[] = ["preference", "fact", "exchange", "document"];
const ID = /^[\w:.-]{1,64}$/u;
export const LONGEST_TEXT = 20_000;
/** Names are indexed, and Postgres limits the size of an index entry. */
const LONGEST_NAME_BYTES = 1024;

/** A memory as it will be stored. Throws a `UsageError` that names what is wrong with it. */
export function entryOf(memory: NewMemory, now: number): StoredMemory {
  const { id = randomBytes(6).toString("hex"), text, kind = "fact", topic, source, tainted, at = now } = memory;
  const { derivedFrom } = memory;
  if (typeof text !== "string" || text.trim() === "")
    throw new UsageError("A memory needs some text.", "invalid", { facts: { problem: "empty" } });
  if (text.length > LONGEST_TEXT) {
    throw new UsageError(
      `A memory holds up to ${LONGEST_TEXT} characters, not ${text.length}. Import it as a file.`,
      "invalid",
      { facts: { problem: "too_long", length: text.length, most: LONGEST_TEXT } },
    );
  }
  if (derivedFrom !== undefined && !Array.isArray(derivedFrom)) throw new UsageError("`derivedFrom` is a list of ids.");
  if (![id, ...(derivedFrom ?? [])].every((each) => ID.test(each))) {
    throw new UsageError("A memory's id is up to 64 letters, digits, dots, colons and dashes.");
  }
  if (typeof at !== "number" || Number.isNaN(new Date(at).getTime())) {
    throw new UsageError("A memory's `at` is a time in milliseconds since the epoch.");
  }
  const key = topic && topicKey(topic);
  return {
    id,
    text: storable(text),
    kind: checkedKind(kind),
    ...(key && { topic: checkedName(key, "A topic") }),
    ...(source && { source: checkedName(source, "A source") }),
    ...(tainted && { tainted: true }),
    ...(derivedFrom && { derivedFrom: [...new Set<string>(derivedFrom)] }),
    at: Math.trunc(at),
  };
}

/** Models do not keep to one spelling: "Default City" and "default_city" are one topic. */
export function topicKey(topic: string): string {
  return storable(topic)
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_-]+/gu, " ")
    .trim();
}

/** Postgres holds no NUL, and neither database half of a surrogate pair. */
export function storable(text: string): string {
  return text.toWellFormed().replaceAll("\0", "\ufffd");
}

/** An invalid name is refused and not cleaned up, since two users' names could then become the same. */
export function checkedName(name: string, what: string): string {
  if (isName(name)) return name;
  throw new UsageError(`${what} must be well-formed text of 1 to ${LONGEST_NAME_BYTES} bytes, without NUL.`);
}

export function isName(name: string): boolean {
  return (
    typeof name === "string" && name !== "" && storable(name) === name && Buffer.byteLength(name) <= LONGEST_NAME_BYTES
  );
}

export function checkedKind(kind: MemoryKind): MemoryKind {
  if (KINDS.includes(kind)) return kind;
  throw new UsageError(`${JSON.stringify(kind)} is not a kind of memory. The kinds are: ${KINDS.join(", ")}.`);
}

export function checkedLimit(limit: number, most: number = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(limit) && limit >= 0 && limit <= most) return limit;
  throw new UsageError(`A limit is a whole number from 0 to ${most}, not ${limit}.`);
}
