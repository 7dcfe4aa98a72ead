import type { Json, JsonObject } from "../core/index.ts";
import { mapJson } from "./map-json.ts";
import { TextSet } from "./text-set.ts";

/** A stretch of text that holds a sensitive value. `kind` is in snake case, as in "id_number". */
export interface Span {
  readonly start: number;
  readonly end: number;
  readonly kind: string;
}

/** It has no number because nothing can restore it. */
export const PROVIDER_KEY_PLACEHOLDER = "[REDACTED_PROVIDER_KEY]";
export const PLACEHOLDER = /\[REDACTED_(?:PROVIDER_KEY|[A-Z0-9_]{1,40}_\d{1,9})\]/g;
const KIND_AND_NUMBER = /^\[REDACTED_(.+)_(\d+)\]$/;

/** A value such as "42" or "yes" stands in other text by chance, so it is hidden only where a rule finds it. */
const TOO_COMMON = /^(?:.|[ -~]{0,3}|[\d.]{0,5}|true|false|null)$/;
/** From this length on a value is itself even when letters touch it. */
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
      this.#keep(placeholder, value, kind.toLowerCase(), Number(number));
    }
  }

  get size(): number {
    return this.#values.size;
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
    if (this.#sealed) return `[REDACTED_${kind.toUpperCase()}_0]`;
    const number = (this.#lastNumber.get(kind) ?? 0) + 1;
    const placeholder = `[REDACTED_${kind.toUpperCase()}_${number}]`;
    this.#keep(placeholder, value, kind, number);
    this.#unsaved ??= {};
    this.#unsaved[placeholder] = value;
    return placeholder;
  }

  valueBehind(placeholder: string): string | undefined {
    return this.#values.get(placeholder);
  }

  /** Where values that are already in the vault stand in a text. */
  findIn(text: string): Span[] {
    if (!this.#sought) return [];
    return this.#sought
      .findIn(text, (start, end) => standsAlone(text, start, end))
      .map(([start, end]) => ({ start, end, kind: this.#entries.get(text.slice(start, end))?.kind ?? "value" }));
  }

  #keep(placeholder: string, value: string, kind: string, number: number): void {
    this.#values.set(placeholder, value);
    this.#entries.set(value, { placeholder, kind });
    this.#lastNumber.set(kind, Math.max(number, this.#lastNumber.get(kind) ?? 0));
    if (TOO_COMMON.test(value)) return;
    this.#sought ??= new TextSet();
    this.#sought.add(value);
  }
}

/** Digits inside a longer number, or a short word inside a longer one, are something else. */
function standsAlone(text: string, start: number, end: number): boolean {
  const joined = end - start < UNMISTAKABLE_LENGTH ? /^[A-Za-z0-9]{2}$/ : /^\d\d$/;
  return !joined.test(text.slice(Math.max(0, start - 1), start + 1)) && !joined.test(text.slice(end - 1, end + 1));
}

/** Puts the real values back. A placeholder that the vault does not know stays as it is. */
export function restore(value: JsonObject, vault: Vault): JsonObject {
  const reveal = (placeholder: string): string => vault.valueBehind(placeholder) ?? placeholder;
  return mapJson(value, (leaf) => (typeof leaf === "string" ? leaf.replace(PLACEHOLDER, reveal) : leaf)) as JsonObject;
}

export function hasPlaceholder(text: string): boolean {
  return text.search(PLACEHOLDER) >= 0;
}

/** The distinct placeholders in a value's strings and keys. */
export function placeholdersIn(value: Json): string[] {
  return [...new Set(JSON.stringify(value).match(PLACEHOLDER))];
}
