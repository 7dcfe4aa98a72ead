import type { Json } from "./json.ts";

/** An array, or an object that has one more key than values while it awaits a value. */
interface Open {
  readonly values: Json[];
  readonly keys?: string[];
}

const DEEPEST = 100;
const LONGEST_NUMBER = 400;
/** An answer starts a line, or follows the opening of a code fence. */
const BEFORE_ANSWER = /^(?:`{3,}\w*)?$/;
const PLAIN = /[^"\\]+/y;
const ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/y;
const WORD = /[\w.+-]+/y;

/**
 * Reads a JSON object or array as it is written, each character once. Strings grow, and a number appears when it is
 * whole. It stops at what is not JSON, and leaves the verdict to the check of the finished answer.
 */
export class PartialJson {
  #open: Open[] = [];
  #string?: string;
  /** The start of an escape, a number or a word. */
  #rest = "";
  /** The first half of a character, which a string does not show until the second has come. */
  #half = "";
  /** What the line holds so far, until the answer has begun. */
  #line = "";
  #whole?: Json;
  #stopped = false;
  /** Rises whenever `value` would give something new. */
  version = 0;

  /** How many members `value` has to copy. */
  get cost(): number {
    return this.#open.reduce((sum, { values }) => sum + values.length, 0);
  }

  /** What has been read. A member that is complete is the same object each time, and nothing given out ever changes. */
  get value(): Json | undefined {
    const growing = this.#awaitsKey() ? undefined : this.#string;
    const closed = this.#open.reduceRight<Json | undefined>((last, open) => contentOf(open, last), growing);
    return this.#whole ?? closed;
  }

  push(piece: string): void {
    const text = this.#rest + piece;
    this.#rest = "";
    for (let at = 0; at < text.length && !this.#stopped; ) {
      if (this.#open.length === 0) at = this.#seek(text, at);
      else at = this.#string === undefined ? this.#token(text, at) : this.#inString(text, at);
    }
  }

  #seek(text: string, at: number): number {
    const char = text.charAt(at);
    if ((char === "{" || char === "[") && BEFORE_ANSWER.test(this.#line)) return this.#token(text, at);
    if (char === "\n") this.#line = "";
    else if (char.trim() && this.#line.length < 32) this.#line += char;
    return at + 1;
  }

  #token(text: string, at: number): number {
    const char = text.charAt(at);
    if (char === '"') {
      this.#string = "";
      if (!this.#awaitsKey()) this.version++;
    } else if (char === "}" || char === "]") this.#add(contentOf(this.#open.pop() as Open), this.version > 0);
    else if (char === "," || char === ":" || !char.trim()) return at + 1;
    else if (this.#awaitsKey() || this.#open.length > DEEPEST) this.#stop();
    else if (char === "{" || char === "[") this.#open.push({ values: [], keys: char === "{" ? [] : undefined });
    else return this.#word(text, at);
    return at + 1;
  }

  #word(text: string, at: number): number {
    const word = matchAt(WORD, text, at);
    const end = at + word.length;
    if (end === text.length && word.length < LONGEST_NUMBER) this.#rest = word;
    else if (!/^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?)$/.test(word.replace("E", "e")))
      this.#stop();
    // A whole number that a double would round is kept as its digits, as in the finished answer.
    else this.#add(/^-?\d+$/.test(word) && !Number.isSafeInteger(Number(word)) ? word : JSON.parse(word));
    return end;
  }

  #inString(text: string, at: number): number {
    if (text[at] === '"') {
      const string = this.#string + this.#half;
      [this.#string, this.#half] = [undefined, ""];
      if (this.#awaitsKey()) this.#open.at(-1)?.keys?.push(string);
      else this.#add(string, false);
      return at + 1;
    }
    const isEscape = text[at] === "\\";
    const written = matchAt(isEscape ? ESCAPE : PLAIN, text, at);
    if (!written) {
      if (text.length - at < "\\u0000".length) this.#rest = text.slice(at);
      else this.#stop();
      return text.length;
    }
    const more = this.#half + (isEscape ? JSON.parse(`"${written}"`) : written);
    this.#half = /[\ud800-\udbff]/.test(more.slice(-1)) ? more.slice(-1) : "";
    this.#string += more.slice(0, more.length - this.#half.length);
    if (!this.#awaitsKey()) this.version++;
    return at + written.length;
  }

  #awaitsKey(): boolean {
    const open = this.#open.at(-1);
    return open !== undefined && open.keys?.length === open.values.length;
  }

  #add(value: Json, isNew = true): void {
    const parent = this.#open.at(-1);
    if (parent) parent.values.push(value);
    else [this.#whole, this.#stopped] = [value, true];
    if (isNew) this.version++;
  }

  /** A bracket that gave nothing may have been prose, with the answer still to come. */
  #stop(): void {
    if (this.version > 0) this.#stopped = true;
    else [this.#open, this.#string, this.#line] = [[], undefined, "…"];
  }
}

function contentOf({ keys, values }: Open, last?: Json): Json {
  const all = last === undefined ? [...values] : [...values, last];
  // Unlike assignment, this makes `__proto__` an ordinary key.
  return keys ? Object.fromEntries(all.map((value, index) => [keys[index], value])) : all;
}

function matchAt(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0] ?? "";
}
