import { createHash, randomUUID } from "node:crypto";
import { unstorable } from "./errors.ts";

/** In characters. A value this long is a part: it is stored once, by its hash, and a reference stands in its place. */
const LARGE = 32_768;
/** `JSON.stringify` never escapes a slash, so nothing that a user, model or tool writes can pass for a reference. */
const OPENING = '"\\/';
/** A hash, the part's length, and the head of a `data:` URL, whose bytes are one part with those of an attachment. */
const REFERENCE = /"\\\/([\w-]{43}):(\d+):([^"]*)"/g;
const DATA_URL_HEAD = /^data:[\w/+.-]{1,100};base64,/;

/** The JSON of parts, by hash. */
export type Parts = Map<string, string>;

/**
 * A value's JSON, with its large members moved to `parts`. Their hashes include the owner, so no two users share a
 * part, and neither can tell from a write's speed what the other has stored.
 */
export function pack(value: unknown, owner: string | undefined, parts: Parts): string {
  const mark = randomUUID();
  function refer(json: string, head = ""): string {
    const hash = createHash("sha256")
      .update(JSON.stringify([owner]))
      .update(json)
      .digest("base64url");
    parts.set(hash, json);
    return `${mark}${hash}:${json.length}:${head}`;
  }
  function replace(this: object, key: string, member: unknown): unknown {
    if (typeof member === "string" && member.length >= LARGE) {
      const head = DATA_URL_HEAD.exec(member)?.[0] ?? "";
      return refer(JSON.stringify(member.slice(head.length)), head);
    }
    const json = typeof member === "object" && isKeptWhole(this, key) ? JSON.stringify(member) : "";
    return json.length >= LARGE ? refer(json) : member;
  }
  try {
    return JSON.stringify(value, replace).replaceAll(`"${mark}`, OPENING);
  } catch (cause) {
    throw unstorable(cause);
  }
}

/** The same, and quicker for a value that is usually small. */
export function packIfLarge(value: unknown, owner: string | undefined, parts: Parts): string {
  let json: string;
  try {
    json = JSON.stringify(value);
  } catch (cause) {
    throw unstorable(cause);
  }
  return json.length < LARGE ? json : pack(value, owner, parts);
}

/** A configuration's tools and a result's data are large by having many members. */
function isKeptWhole(holder: object, key: string): boolean {
  return (key === "tools" && "models" in holder) || (key === "data" && "ok" in holder && "tool" in holder);
}

function referencesIn(json: string): RegExpExecArray[] {
  // Without the quote, which is so common in JSON that a search that starts with it is slow.
  return json.includes(OPENING.slice(1)) ? [...json.matchAll(REFERENCE)] : [];
}

export function hashesIn(packed: readonly string[]): Set<string> {
  return new Set(packed.flatMap(referencesIn).map(([, hash = ""]) => hash));
}

/** With its parts. */
export function lengthOf(packed: string): number {
  return referencesIn(packed).reduce((sum, [, , length]) => sum + Number(length), packed.length);
}

/** The reverse of `pack`. `parts` has the parsed value of each of its hashes. */
export function unpack<Value>(packed: string, parts: ReadonlyMap<string, unknown>): Value {
  if (!packed.includes(OPENING)) return JSON.parse(packed);
  // Parts join the parsed value, not the text: together they may be longer than a string can be.
  const mark = randomUUID();
  const root = JSON.parse(packed.replaceAll(OPENING, `"${mark}`));
  const holders: Record<string, unknown>[] = [root];
  for (const holder of holders) {
    for (const [key, member] of Object.entries(holder)) {
      if (typeof member === "object" && member !== null) holders.push(member as Record<string, unknown>);
      if (typeof member !== "string" || !member.startsWith(mark)) continue;
      const [hash = "", , ...head] = member.slice(mark.length).split(":");
      if (!parts.has(hash)) throw new SyntaxError(`The part ${hash} is missing.`);
      holder[key] = head[0] ? head.join(":") + parts.get(hash) : parts.get(hash);
    }
  }
  return root;
}
