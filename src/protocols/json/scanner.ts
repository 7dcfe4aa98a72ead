import type { Json, JsonObject } from "../../core/index.ts";
import { MAX_ARGUMENT_CHARS, MAX_DEPTH } from "../limits.ts";

/** Why text gave no value. Thrown inside the scanner and returned by `attempt`. */
export class Unreadable {
  readonly kind: "cut_off" | "malformed" | "limit";
  readonly detail: string;

  constructor(kind: Unreadable["kind"], detail: string) {
    this.kind = kind;
    this.detail = detail;
  }
}

export const tooLong = (): Unreadable => new Unreadable("limit", `over the limit of ${MAX_ARGUMENT_CHARS} characters`);
export const tooDeep = (): Unreadable => new Unreadable("limit", `nested deeper than the limit of ${MAX_DEPTH} levels`);

export function attempt<Value>(read: () => Value): Value | Unreadable {
  try {
    return read();
  } catch (error) {
    if (error instanceof Unreadable) return error;
    throw error;
  }
}

export function isUnsafeInteger(text: string): boolean {
  return /^-?[1-9]\d{15,}$/.test(text) && !Number.isSafeInteger(Number(text));
}

const QUOTES: Readonly<Record<string, string>> = { '"': '"', "'": "'", "“": "”", "‘": "’" };
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", r: "\r", b: "\b", f: "\f", "/": "/", "\\": "\\" };
const FULL_WIDTH: Readonly<Record<string, string>> = {
  ":": "：",
  ",": "，",
  "{": "｛",
  "}": "｝",
  "(": "（",
  ")": "）",
};
const WORDS: Readonly<Record<string, Json>> = { true: true, false: false, null: null };
/** Gemma's quotes. Nothing between a pair is escaped. */
const TOKEN_QUOTE = /<\|"\|>|<escape>/y;
const SPACE = /\s*/y;
const BARE_KEY = /[\p{L}\p{N}_$][\p{L}\p{N}_$.-]*/uy;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const WORD = /(?:true|false|null|True|False|None)\b/y;

/**
 * Reads JSON in one pass, with the slips that can mean only one thing. It never closes what is open and never
 * decides which quote was meant to end a string.
 */
export class Scanner {
  /** The kinds of slip that were met. */
  readonly slips: Set<string> = new Set();
  at: number;
  private readonly text: string;
  private readonly clipped: boolean;

  constructor(text: string, start = 0, maxChars: number = MAX_ARGUMENT_CHARS) {
    this.text = text.slice(0, start + maxChars);
    this.clipped = this.text.length < text.length;
    this.at = start;
  }

  value(depth = 1): Json {
    if (this.take("{")) return this.object(depth);
    if (this.take("[")) return this.array(depth);
    const text = this.string();
    if (text !== undefined) return text;
    const number = this.match(NUMBER);
    if (number) return this.number(number);
    const word = this.match(WORD) ?? this.fail("a value");
    if (!(word in WORDS)) this.slips.add("Python literals");
    return WORDS[word.toLowerCase()] ?? null;
  }

  /** `(city="北京", days=3)`, or `({…})`. Without brackets, the list ends where no comma follows. */
  keywords(): JsonObject {
    if (!this.take("(")) return this.members(1, undefined, true);
    if (!this.take("{")) return this.members(1, ")", true);
    const object = this.object(1);
    return this.take(")") ? object : this.fail('")"');
  }

  /** A whole number that a double may round is kept as its digits, for the schema to decide on. */
  private number(written: string): number | string {
    const digits = written.replace(/\.0+$/, "");
    if (isUnsafeInteger(digits)) return digits;
    return Number.isFinite(Number(written)) ? Number(written) : this.fail("a finite number");
  }

  private object(depth: number): JsonObject {
    if (depth > MAX_DEPTH) throw tooDeep();
    if (!this.take("{")) return this.members(depth, "}", false);
    this.slips.add("doubled braces");
    const inner = this.object(depth + 1);
    return this.take("}") ? inner : this.fail('"}"');
  }

  private members(depth: number, closer: string | undefined, keywords: boolean): JsonObject {
    const members = new Map<string, Json>();
    this.list(closer, () => {
      const quoted = this.string();
      const key = quoted ?? this.match(BARE_KEY) ?? this.fail("a key");
      if (quoted === undefined && !keywords) this.slips.add("bare keys");
      if (!this.take(":") && !(keywords && this.take("="))) this.fail('":"');
      if (members.has(key))
        throw new Unreadable("malformed", `the key ${JSON.stringify(key.slice(0, 80))} is repeated`);
      members.set(key, this.value(depth + 1));
    });
    // Unlike assignment, this makes `__proto__` an ordinary key.
    return Object.fromEntries(members);
  }

  private array(depth: number): Json[] {
    if (depth > MAX_DEPTH) throw tooDeep();
    const items: Json[] = [];
    this.list("]", () => items.push(this.value(depth + 1)));
    return items;
  }

  private list(closer: string | undefined, readItem: () => void): void {
    if (closer && this.take(closer)) return;
    for (readItem(); this.take(","); readItem()) {
      if (closer && this.take(closer)) return void this.slips.add("a trailing comma");
    }
    if (closer && !this.take(closer)) this.fail(`"," or "${closer}"`);
  }

  private string(): string | undefined {
    this.skipSpace();
    const opener = this.text.charAt(this.at);
    if (opener === "<") return this.tokenString();
    const closer = QUOTES[opener];
    if (!closer) return undefined;
    if (opener !== '"') this.slips.add(opener === "'" ? "single quotes" : "full-width punctuation");
    const start = ++this.at;
    for (; this.text[this.at] !== closer; this.at++) {
      if (this.at >= this.text.length) throw this.ranOut();
      if (this.text[this.at] === "\\") this.at++;
    }
    return this.unescape(this.text.slice(start, this.at++));
  }

  private tokenString(): string | undefined {
    const quote = this.match(TOKEN_QUOTE);
    if (!quote) return undefined;
    const start = this.at;
    const end = this.text.indexOf(quote, start);
    if (end < 0) throw this.ranOut();
    this.at = end + quote.length;
    return this.text.slice(start, end);
  }

  private unescape(source: string): string {
    if (/[\n\r\t]/.test(source)) this.slips.add("a raw line break or tab in a string");
    if (!source.includes("\\")) return source;
    let valid = false;
    let invalid = false;
    const text = source.replace(/\\(u[\da-fA-F]{4}|[\s\S])/g, (whole: string, code: string): string => {
      if (code === '"' || code === "'") return code;
      const meant = code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : ESCAPES[code];
      if (meant === undefined) invalid = true;
      else valid = true;
      return meant ?? whole;
    });
    // In "C:\new\dir" the \d shows that backslashes were not escaped, so \n may or may not be a line break.
    if (valid && invalid) throw new Unreadable("malformed", "a string mixes escapes with unescaped backslashes");
    if (invalid) this.slips.add("unescaped backslashes");
    return text;
  }

  private take(mark: string): boolean {
    this.skipSpace();
    const next = this.text.charAt(this.at);
    if (next !== mark && next !== FULL_WIDTH[mark]) return false;
    if (next !== mark) this.slips.add("full-width punctuation");
    this.at++;
    return true;
  }

  private skipSpace(): void {
    for (;;) {
      const code = this.text.charCodeAt(this.at);
      if (code <= 0x20 || code > 0x7e) this.match(SPACE);
      if (this.text[this.at] !== "\\" || !/[nrt]/.test(this.text.charAt(this.at + 1))) return;
      this.slips.add("an escaped line break outside a string");
      this.at += 2;
    }
  }

  private match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }

  private ranOut(): Unreadable {
    return this.clipped ? tooLong() : new Unreadable("cut_off", "it ends before it is complete");
  }

  private fail(expected: string): never {
    const rest = this.text.slice(this.at, this.at + 24);
    // Nothing left, or only the start of one last word, number or quote token.
    if (this.at > 0 && this.at + rest.length >= this.text.length && /^[\w.+<|\\-]*"?\|?\s*$/.test(rest))
      throw this.ranOut();
    throw new Unreadable("malformed", `expected ${expected} at ${JSON.stringify(rest)}`);
  }
}
