import { setImmediate } from "node:timers/promises";
import type { Json } from "../core/index.ts";
import { mapJson, type Visit } from "./map-json.ts";
import type { Range } from "./text-set.ts";

/** Gets a long string, and the ranges to take it in. */
export type VisitLong = (text: string, path: readonly string[], ranges: AsyncIterable<Range>) => Promise<string>;

/** About ten milliseconds of redaction. */
const TURN_CHARS = 250_000;
/** What a leaf costs besides its characters. */
const LEAF_CHARS = 40;

/** What it costs to visit a value, counted no further than one turn's worth. */
function costOf(value: Json | undefined): number {
  let cost = 0;
  const items = [value];
  for (const item of items) {
    if (typeof item === "string") cost += item.length;
    else if (typeof item === "object" && item !== null) {
      const inner = Array.isArray(item) ? item : Object.values(item);
      cost += inner.length * LEAF_CHARS;
      if (cost <= TURN_CHARS) items.push(...inner);
    }
    if (cost > TURN_CHARS) break;
  }
  return cost;
}

export function isLarge(value: Json): boolean {
  return costOf(value) > TURN_CHARS;
}

async function* rangesOf({ length }: string): AsyncGenerator<Range> {
  for (let from = 0; from < length; from += TURN_CHARS) {
    yield { from, to: Math.min(length, from + TURN_CHARS) };
    await setImmediate();
  }
}

/** As `mapJson`, with pauses in which other work runs. */
export async function mapInTurns(whole: Json, visit: Visit, visitLong: VisitLong): Promise<Json> {
  let spent = 0;
  const mapLarge = async (value: Json, path: string[]): Promise<Json> => {
    if (typeof value === "string") return visitLong(value, path, rangesOf(value));
    const isList = Array.isArray(value);
    const keys = isList ? [] : Object.keys(value as object);
    const items: Json[] = Object.values(value as object);
    let changed = false;
    for (const [at, item] of items.entries()) {
      const [key, cost] = [keys[at], costOf(item)];
      const below = key === undefined ? path : [...path, key];
      if (key !== undefined) keys[at] = String(visit(key, path, true));
      items[at] = cost > TURN_CHARS ? await mapLarge(item, below) : mapJson(item, visit, below);
      changed ||= items[at] !== item || keys[at] !== key;
      spent += cost + LEAF_CHARS;
      if (spent <= TURN_CHARS) continue;
      spent = 0;
      await setImmediate();
    }
    if (!changed) return value;
    return isList ? items : Object.fromEntries(keys.map((key, at) => [key, items[at]]));
  };
  return isLarge(whole) ? mapLarge(whole, []) : mapJson(whole, visit);
}
