import type { Json, JsonObject, Repair } from "../../core/index.ts";
import { repairsOf } from "../json/parse.ts";
import { Scanner, Unreadable } from "../json/scanner.ts";

const SPACE = /\s*/y;
/** After a whole value comes markup, another call, or anything that cannot be the rest of that value. */
const VALUE_END = /[ \t]*(?:[<[;；]|\{\s*"name")|(?!\s*[,}])[^\n"'”}\]]{0,200}(?:\n|$)/y;

/** A position in a reply that only moves forward, which is what keeps every format linear. */
export class Cursor {
  readonly repairs: Repair[] = [];
  readonly text: string;
  at: number;

  constructor(text: string, at = 0) {
    this.text = text;
    this.at = at;
  }

  /** Skips white space, then looks for a sticky pattern without passing it. */
  peek(pattern: RegExp): RegExpExecArray | null {
    this.atEnd();
    pattern.lastIndex = this.at;
    return pattern.exec(this.text);
  }

  take(pattern: RegExp): RegExpExecArray | null {
    this.atEnd();
    return this.takeHere(pattern);
  }

  /** `take` that skips no white space, and so stays on its line. */
  takeHere(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text);
    if (found) this.at += found[0].length;
    return found;
  }

  expect(pattern: RegExp, what: string): RegExpExecArray {
    const found = this.take(pattern);
    if (!found) throw this.unexpected(what);
    return found;
  }

  /** The text before the next match of a global pattern, which is passed too. */
  until(closer: RegExp): string {
    closer.lastIndex = this.at;
    const found = closer.exec(this.text);
    if (!found) throw new Unreadable("cut_off", "a tag is never closed");
    const text = this.text.slice(this.at, found.index);
    this.at = closer.lastIndex;
    return text;
  }

  json(): Json {
    return this.scan((scanner) => scanner.value());
  }

  keywords(): JsonObject {
    return this.scan((scanner) => scanner.keywords());
  }

  /** Fails if more JSON follows a value, which means that a stray quote or brace ended the value early. */
  endOfValue(): void {
    VALUE_END.lastIndex = this.at;
    if (!VALUE_END.test(this.text)) throw new Unreadable("malformed", "more follows the arguments");
  }

  /** Skips white space and says whether that was all that was left. */
  atEnd(): boolean {
    SPACE.lastIndex = this.at;
    if (SPACE.test(this.text)) this.at = SPACE.lastIndex;
    return this.at >= this.text.length;
  }

  unexpected(what: string): Unreadable {
    const rest = this.text.slice(this.at, this.at + 200);
    const endsInTag = this.at + rest.length >= this.text.length && /^(?:<[^>]*|\[\w*)?$/.test(rest.trim());
    if (endsInTag) return new Unreadable("cut_off", `it ends before ${what}`);
    return new Unreadable("malformed", `expected ${what} at ${JSON.stringify(rest.slice(0, 24))}`);
  }

  private scan<Value>(read: (scanner: Scanner) => Value): Value {
    const scanner = new Scanner(this.text, this.at);
    const value = read(scanner);
    this.at = scanner.at;
    this.repairs.push(...repairsOf(scanner));
    return value;
  }
}
