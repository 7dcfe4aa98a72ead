import { isNativeError } from "node:util/types";
import type { Json } from "../core/index.ts";

/** The most characters that one result may hold. */
const RESULT_LIMIT = 16_000_000;

const REMEDIES: Readonly<Record<string, string>> = {
  Response: "Return `await response.json()` or `await response.text()`.",
  Promise: "Await it.",
};

/**
 * The value as the journal will give it back, so that a run behaves the same before and after a restart.
 * Throws, naming the mistake, when JSON can hold nothing of it.
 */
export function toJson(value: unknown, limit: number = RESULT_LIMIT): Json {
  const kind = typeof value === "function" ? "function" : opaqueKind(value);
  if (kind) throw new Error(`${describe(kind)}. ${REMEDIES[kind] ?? "Return text or plain data."}`);
  const text = typeof value === "string" ? value : (JSON.stringify(value, keepData) ?? "null");
  if (text.length > limit) throw new Error(`it has ${text.length} characters, and the limit is ${limit}`);
  return typeof value === "string" ? value : JSON.parse(text);
}

/** Left to itself, JSON refuses a bigint, turns NaN into null and silently empties much else. */
function keepData(_key: string, value: unknown): unknown {
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
  if (typeof value !== "object" || value === null || isPlain(value)) return value;
  const kind = opaqueKind(value);
  return kind ? `[${describe(kind)}]` : (dataIn(value) ?? value);
}

function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return Array.isArray(value) || !prototype || (!Object.getPrototypeOf(prototype) && !(Symbol.toStringTag in value));
}

/** What one of the language's own containers holds. */
function dataIn(value: object): unknown {
  if (value instanceof Error || isNativeError(value)) return { ...value, name: value.name, message: value.message };
  if (value instanceof Set) return [...value];
  if (value instanceof RegExp || value instanceof URLSearchParams) return String(value);
  if (value instanceof String || value instanceof Number || value instanceof Boolean) return value.valueOf();
  if (!(value instanceof Map) && tagOf(value) !== "Headers") return undefined;
  const entries = [...(value as Map<unknown, unknown>)];
  return entries.some(([key]) => typeof key === "object") ? entries : Object.fromEntries(entries);
}

/** The name of an object whose content JSON cannot reach: a response, a promise, a stream, a class with private fields. */
function opaqueKind(value: unknown): string | undefined {
  if (typeof value !== "object" || value === null || isPlain(value) || "toJSON" in value) return undefined;
  const isOpaque = Object.keys(value).length === 0 || Symbol.asyncIterator in value || tagOf(value) === "Response";
  return isOpaque && dataIn(value) === undefined ? nameOf(value) : undefined;
}

function nameOf(value: object): string {
  return Symbol.toStringTag in value ? tagOf(value) : value.constructor?.name || "object";
}

function tagOf(value: object): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

function describe(kind: string): string {
  return `it is ${/^[aeiou]/i.test(kind) ? "an" : "a"} ${kind}, which JSON cannot hold`;
}
