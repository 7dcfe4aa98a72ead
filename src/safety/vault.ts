import type { Json, JsonObject } from "../core/index.ts";
import { mapJson } from "./map-json.ts";
import { mask } from "./mask.ts";
import { isEveryday } from "./secret-values.ts";
import { type Range, TextSet } from "./text-set.ts";

/** A stretch of text that holds a sensitive value. `kind` is in snake case, as in "id_number". */
export interface Span {
  readonly start: number;
  readonly end: number;
  readonly kind: string;
}

/** Says whether a tool may have a hidden value in a call. */
export interface Restorer {
  (value: string, input: JsonObject): boolean | Promise<boolean>;
  /** For a tool that rewrites a text, in which what looks like a placeholder may be only that. */
  readonly destination?: (input: JsonObject) => Promise<Destination>;
}

export interface Destination {
  /** As it is before the call. */
  readonly text: string;
  /** The call asks for its text to be written as it stands. */
  readonly verbatim: boolean;
}

/** It has no number because nothing can restore it. */
export const PROVIDER_KEY_PLACEHOLDER = "[REDACTED_PROVIDER_KEY]";
export const PLACEHOLDER = /\[REDACTED_(?:PROVIDER_KEY|[A-Z0-9_]{1,40}_\d{1,9})\]/g;
const KIND_AND_NUMBER = /^\[REDACTED_(.+)_(\d+)\]$/;

/** A value such as "42" or "yes" stands in other text by chance, so it is hidden only where a rule finds it. */
const TOO_COMMON = /^(?:.|[ -~]{0,3}|[\d.]{0,5}|true|false|null)$/;
/** A value this long is hidden even inside a longer word. */
const UNMISTAKABLE_LENGTH = 8;

/** One thread's placeholders and the values behind them. The same value always gets the same placeholder. */
export class Vault {
  readonly #values = new Map<string, string>();
  readonly #entries = new Map<string, { readonly placeholder: string; readonly kind: string }>();
  readonly #lastNumber = new Map<string, number>();
  #sought?: TextSet;
  #unsaved?: Record<string, string>;
  #sealed = false;

  /** `known` maps placeholders to values, as `takeNew` gave them. */
  constructor(known: Record<string, string> = {}) {
    for (const [placeholder, value] of Object.entries(known)) {
      const [, kind = "", number = 0] = KIND_AND_NUMBER.exec(placeholder) ?? [];
      if (value === literal(placeholder)) this.#values.set(placeholder, value);
      else this.#keep(placeholder, value, kind.toLowerCase(), Number(number));
    }
  }

  /** Grows whenever something is learnt. */
  get size(): number {
    return this.#values.size + this.#entries.size;
  }

  /** What was added since the last call. It must be stored before any event that holds its placeholders. */
  takeNew(): Record<string, string> | undefined {
    const unsaved = this.#unsaved;
    this.#unsaved = undefined;
    return unsaved;
  }

  /** Nothing more can be stored, so from now on a new value gets the number 0, which nothing restores. */
  seal(): void {
    this.#sealed = true;
  }

  placeholderFor(value: string, kind: string): string {
    const known = this.#entries.get(value);
    if (known) return known.placeholder;
    const numbered = (number: number): string => `[REDACTED_${kind.toUpperCase()}_${number}]`;
    if (this.#sealed) {
      this.#seek(value, numbered(0), kind);
      return numbered(0);
    }
    let number = (this.#lastNumber.get(kind) ?? 0) + 1;
    while (this.#values.has(numbered(number))) number++;
    const placeholder = numbered(number);
    this.#keep(placeholder, value, kind, number);
    this.#unsaved ??= {};
    this.#unsaved[placeholder] = value;
    return placeholder;
  }

  valueBehind(placeholder: string): string | undefined {
    const value = this.#values.get(placeholder);
    // An import without its values leaves each placeholder standing for itself.
    return value === placeholder || this.isLiteral(placeholder) ? undefined : value;
  }

  maskOf(placeholder: string): string | undefined {
    const value = this.valueBehind(placeholder);
    return value && mask(value, KIND_AND_NUMBER.exec(placeholder)?.[1]?.toLowerCase() ?? "");
  }

  /** Text that only looks like a placeholder, as in a document about them, keeps its name from ever being given out. */
  reserveLiterals(text: string): void {
    if (this.#sealed || !text.includes("[REDACTED_")) return;
    for (const placeholder of text.match(PLACEHOLDER) ?? []) {
      if (this.#values.has(placeholder) || !/_[1-9]\d{0,2}\]$/.test(placeholder)) continue;
      this.#values.set(placeholder, literal(placeholder));
      this.#unsaved ??= {};
      this.#unsaved[placeholder] = literal(placeholder);
    }
  }

  isLiteral(placeholder: string): boolean {
    return this.#values.get(placeholder) === literal(placeholder);
  }

  /** Whether it may ever have stood for a value here, even one that cannot be restored. */
  mayHaveGiven(placeholder: string): boolean {
    return this.#values.has(placeholder) || !/_[1-9]\d*\]$/.test(placeholder);
  }

  /** Where values that are already in the vault stand in a text. */
  findIn(text: string, range?: Range): Span[] {
    if (!this.#sought) return [];
    return this.#sought
      .findIn(text, (start, end) => standsAlone(text, start, end), range)
      .map(([start, end]) => ({ start, end, kind: this.#entries.get(text.slice(start, end))?.kind ?? "value" }));
  }

  #keep(placeholder: string, value: string, kind: string, number: number): void {
    this.#values.set(placeholder, value);
    this.#lastNumber.set(kind, Math.max(number, this.#lastNumber.get(kind) ?? 0));
    this.#seek(value, placeholder, kind);
  }

  #seek(value: string, placeholder: string, kind: string): void {
    this.#entries.set(value, { placeholder, kind });
    if (TOO_COMMON.test(value) || ((kind === "password" || kind === "api_key") && isEveryday(value))) return;
    this.#sought ??= new TextSet();
    this.#sought.add(value);
  }
}

function literal(placeholder: string): string {
  return `literally ${placeholder}`;
}

/** Digits inside a longer number, or a short word inside a longer one, are something else. */
function standsAlone(text: string, start: number, end: number): boolean {
  const joined = end - start < UNMISTAKABLE_LENGTH ? /^[A-Za-z0-9]{2}$/ : /^\d\d$/;
  return !joined.test(text.slice(Math.max(0, start - 1), start + 1)) && !joined.test(text.slice(end - 1, end + 1));
}

/** Puts these values back, by placeholder. Any other placeholder stays as it is. */
export function restore(value: JsonObject, values: ReadonlyMap<string, string>): JsonObject {
  const reveal = (placeholder: string): string => values.get(placeholder) ?? placeholder;
  return mapJson(value, (leaf) => (typeof leaf === "string" ? leaf.replace(PLACEHOLDER, reveal) : leaf)) as JsonObject;
}

export function hasPlaceholder(text: string): boolean {
  return text.search(PLACEHOLDER) >= 0;
}

/** The distinct placeholders in a value's strings and keys. */
export function placeholdersIn(value: Json): string[] {
  return [...new Set(JSON.stringify(value).match(PLACEHOLDER))];
}
