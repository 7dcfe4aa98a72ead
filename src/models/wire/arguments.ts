import type { Draft } from "./draft.ts";
import { parseJson } from "./json-fields.ts";

const AMBIGUOUS =
  "This call arrived with several different sets of arguments, so it did not run. Send it again, once for each set.";

/** The fragments of one call's arguments. What they add up to is decided only at the end. */
export class ArgumentText {
  #joined = "";
  #last = "";
  /** Whether each fragment so far began with the one before. */
  #isCumulative = true;
  #depth = 0;
  #inString = false;
  #escaped = false;
  /** Where each top-level object ends. */
  readonly #ends: number[] = [];

  get text(): string {
    return this.#joined;
  }

  /** Whether the text so far has the outline of whole objects. More may still follow. */
  get looksComplete(): boolean {
    return this.#ends.length > 0 && this.#depth === 0;
  }

  /** Where the first whole object ends. */
  get firstEnd(): number | undefined {
    return this.#ends[0];
  }

  add(fragment: string): void {
    this.#isCumulative &&= fragment.startsWith(this.#last);
    this.#last = fragment;
    for (let index = 0; index < fragment.length; index++) {
      const char = fragment[index];
      if (this.#escaped) this.#escaped = false;
      else if (char === '"') this.#inString = !this.#inString;
      else if (this.#inString) this.#escaped = char === "\\";
      else if (char === "{") this.#depth++;
      else if (char === "}" && --this.#depth === 0) this.#ends.push(this.#joined.length + index + 1);
    }
    this.#joined += fragment;
  }

  settle(draft: Draft): { arguments: string; problem?: string } {
    const joined = this.#joined;
    const mayBeSnapshots = this.#isCumulative && this.#last !== joined;
    if (mayBeSnapshots && parseJson(joined) === undefined && parseJson(this.#last) !== undefined) {
      draft.mended("arguments_resent", "Arguments came as snapshots, not fragments; the last one was used.");
      return { arguments: this.#last };
    }
    const first = joined.slice(0, this.#ends[0]).trim();
    const rest = joined.slice(this.#ends[0] ?? joined.length).trim();
    if (!rest.startsWith("{") || !first.startsWith("{")) return { arguments: joined };
    const isRepeat = (end: number, index: number): boolean => joined.slice(this.#ends[index - 1], end).trim() === first;
    if (!this.#ends.every(isRepeat) || joined.slice(this.#ends.at(-1)).trim()) {
      return { arguments: joined, problem: AMBIGUOUS };
    }
    draft.mended("arguments_resent", "The same arguments came more than once; they were used once.");
    return { arguments: first };
  }
}

const OBJECT_MEMBER = { arguments: /"arguments"\s*:\s*(?=\{)/, input: /"input"\s*:\s*(?=\{)/ };
const SCAN_CHARS = 256;

/** JSON in which each object under `key` has become a string of its own text, since parsing it would round big integers. */
export function objectsAsText(json: string, key: keyof typeof OBJECT_MEMBER): string {
  let done = "";
  let rest = json;
  for (let found = OBJECT_MEMBER[key].exec(rest); found; found = OBJECT_MEMBER[key].exec(rest)) {
    const start = found.index + found[0].length;
    const object = new ArgumentText();
    for (let at = start; at < rest.length && !object.firstEnd; at += SCAN_CHARS)
      object.add(rest.slice(at, at + SCAN_CHARS));
    if (!object.firstEnd) break;
    done += rest.slice(0, start) + JSON.stringify(rest.slice(start, start + object.firstEnd));
    rest = rest.slice(start + object.firstEnd);
  }
  return done + rest;
}
