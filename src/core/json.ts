export type Json = null | boolean | number | string | readonly Json[] | JsonObject;

/** An `undefined` member is one that `JSON.stringify` leaves out. */
export interface JsonObject {
  readonly [key: string]: Json | undefined;
}

export type JsonSchema = Readonly<Record<string, unknown>>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Deep equality that ignores the order of keys. */
export function sameJson(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (Array.isArray(left) && Array.isArray(right)) {
    return left.length === right.length && left.every((item, index) => sameJson(item, right[index]));
  }
  if (!isJsonObject(left) || !isJsonObject(right)) return false;
  const agrees = (key: string): boolean => sameJson(left[key], right[key]);
  return Object.keys(left).every(agrees) && Object.keys(right).every((key) => key in left || agrees(key));
}

/** Several times quicker than `structuredClone` on a call's arguments. */
export function cloneJson<Value extends Json>(value: Value): Value {
  return JSON.parse(JSON.stringify(value));
}

/** Every string and number inside a value, as text, with the path that leads to it. */
export function* leavesOf(value: Json | undefined, path = ""): Generator<{ path: string; text: string }> {
  if (typeof value === "string" || typeof value === "number") yield { path, text: String(value) };
  else if (typeof value === "object" && value !== null) {
    for (const [key, item] of Object.entries(value)) yield* leavesOf(item, path ? `${path}.${key}` : key);
  }
}
