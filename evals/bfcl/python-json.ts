/** A number written with a point or an exponent. BFCL tells 5.0 from 5, and `JSON.parse` does not. */
export class Float {
  readonly value: number;

  constructor(value: number) {
    this.value = value;
  }
}

export type Value = null | boolean | number | string | Float | Value[] | Dict;
export interface Dict {
  [key: string]: Value;
}
export type Kind = "null" | "bool" | "int" | "float" | "string" | "list" | "dict";

const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;

export function parsePython(json: string): Value {
  const marked = json.replace(STRING_OR_NUMBER, (token) => (/^[^"]*[.eE]/.test(token) ? `{"$float":${token}}` : token));
  return JSON.parse(marked, (_key, value) => (typeof value?.$float === "number" ? new Float(value.$float) : value));
}

export function isDict(value: Value | undefined): value is Dict {
  return value !== undefined && kindOf(value) === "dict";
}

export function kindOf(value: Value): Kind {
  if (value === null) return "null";
  if (value instanceof Float) return "float";
  if (Array.isArray(value)) return "list";
  if (typeof value === "object") return "dict";
  return typeof value === "number" ? "int" : typeof value === "string" ? "string" : "bool";
}

/** Python's `==`, under which 1, 1.0 and True are the same. */
export function equal(left: Value | undefined, right: Value | undefined): boolean {
  if (Array.isArray(left) && Array.isArray(right)) {
    return left.length === right.length && left.every((item, at) => equal(item, right[at]));
  }
  if (isDict(left) && isDict(right))
    return Object.keys({ ...left, ...right }).every((key) => equal(left[key], right[key]));
  const plain = (value: Value | undefined): unknown =>
    value instanceof Float ? value.value : typeof value === "boolean" ? Number(value) : value;
  return plain(left) === plain(right);
}
