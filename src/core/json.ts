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
  return typeof value === "string" ? value : JSON.parse(JSON.stringify(value));
}

/** Every string and number inside a value, as text, with the path that leads to it. */
export function* leavesOf(value: Json | undefined, path = ""): Generator<{ path: string; text: string }> {
  if (typeof value === "string" || typeof value === "number") yield { path, text: String(value) };
  else if (typeof value === "object" && value !== null) {
    for (const [key, item] of Object.entries(value)) yield* leavesOf(item, path ? `${path}.${key}` : key);
  }
}

/** 53 bits that are the same for values that `sameJson` finds equal. Two lanes of FNV-1a: quick, and no secret's guard. */
export function hashJson(value: unknown): number {
  let [low, high] = [0x811c9dc5, 0x1b873593];
  const mix = (text: string): void => {
    for (let index = 0; index <= text.length; index++) {
      // The turn past the end marks where one text stops and the next begins.
      const unit = index < text.length ? text.charCodeAt(index) : 0x10000;
      low = Math.imul(low ^ unit, 0x01000193);
      high = Math.imul(high ^ unit, 0x5bd1e995) ^ (high >>> 15);
    }
  };
  // Breadth first and without recursion, since a stored result may be nested thousands deep.
  const items = [value];
  for (const item of items) {
    if (Array.isArray(item)) {
      mix(`array ${item.length}`);
      for (const each of item) items.push(each);
    } else if (isJsonObject(item)) {
      const keys = Object.keys(item).filter((key) => item[key] !== undefined);
      mix(`object ${keys.length}`);
      for (const key of keys.sort()) items.push(key, item[key]);
    } else {
      mix(typeof item);
      mix(String(item));
    }
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}
