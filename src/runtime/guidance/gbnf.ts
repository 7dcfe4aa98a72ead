/** Writes GBNF, the grammar notation of llama.cpp. Expressions are its text; `Rules` names those that repeat. */

export class Rules {
  readonly #bodies = new Map<string, string>();
  #scopes = 0;

  /** A prefix that keeps one family of rules apart from another. */
  scope(): string {
    return `s${this.#scopes++}`;
  }

  /** Defines a rule on first use and gives its name. `body` may refer to the rule itself. */
  define(name: string, body: () => string): string {
    if (!this.#bodies.has(name)) this.#bodies.set(name, "").set(name, body());
    return name;
  }

  grammar(root: string): string {
    return [["root", root], ...this.#bodies].map(([name, body]) => `${name} ::= ${body}\n`).join("");
  }
}

export function literal(text: string): string {
  const escaped = (character: string): string => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
  return `"${text.toWellFormed().replace(/["\\\p{Cc}]/gu, escaped)}"`;
}

/** `text` as it is spelled inside a JSON string. */
export function inJsonString(text: string): string {
  return literal(JSON.stringify(text).slice(1, -1));
}

export function oneOf(expressions: readonly string[]): string {
  return `(${[...new Set(expressions)].join(" | ")})`;
}

export const QUOTE = literal('"');
