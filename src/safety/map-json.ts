import type { Json } from "../core/index.ts";

/** Gets each string, number and key, with the keys that lead to it. */
export type Visit = (leaf: string | number, path: readonly string[], isKey: boolean) => string | number;

/** Copies only what `visit` changes, so an untouched value comes back as the same object. */
export function mapJson(value: Json, visit: Visit, path: string[] = []): Json {
  if (typeof value === "string" || typeof value === "number") return visit(value, path, false);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.map((item: Json) => mapJson(item, visit, path));
    return items.some((item, index) => item !== value[index]) ? items : value;
  }
  const entries: [string, Json | undefined][] = Object.entries(value);
  let changed = false;
  for (const entry of entries) {
    const [key, item] = entry;
    entry[0] = String(visit(key, path, true));
    path.push(key);
    entry[1] = item === undefined ? item : mapJson(item, visit, path);
    path.pop();
    changed ||= entry[0] !== key || entry[1] !== item;
  }
  return changed ? Object.fromEntries(entries) : value;
}
