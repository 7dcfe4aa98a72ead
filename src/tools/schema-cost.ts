import { setTimeout as sleep } from "node:timers/promises";
import { isJsonObject, type JsonSchema } from "../core/index.ts";
import { mapSchema } from "../core/json-schema.ts";
import { RUNS_CODE } from "./schema-types.ts";
import { TIMED_OUT, withinTime } from "./time-limit.ts";

export interface Size {
  readonly values: number;
  readonly characters: number;
  readonly hasNull: boolean;
}

/** From this many values on, listing every problem would take far longer than finding one. */
export const LARGE = 2_000;
const LIMIT_MS = 200;
/** A refinement may do real work, such as hashing a password. */
const CODE_LIMIT_MS = 800;
const VALUES_PER_MS = 200;
const CHARACTERS_PER_MS = 20_000;
/** A pattern with at most this many repeats and choices is quick on this much text, whatever the text. */
const PLAIN_PATTERN = { branches: 3, characters: 200 };
const MAX_DEPTH = 256;

export function sizeOf(value: unknown): Size {
  const size = { values: 0, characters: 0, hasNull: false };
  // A tool's result may hold itself or share its parts, so each object counts once.
  const seen = new Set<object>();
  const visit = (item: unknown, depth: number): void => {
    size.values++;
    if (typeof item === "string") size.characters += item.length;
    else if (item === null) size.hasNull = true;
    else if (typeof item === "object" && depth < MAX_DEPTH && !seen.has(item) && !ArrayBuffer.isView(item)) {
      seen.add(item);
      if (Array.isArray(item)) for (const each of item) visit(each, depth + 1);
      else for (const entry of Object.entries(item)) for (const each of entry) visit(each, depth + 1);
    }
  };
  visit(value, 0);
  return size;
}

export type Limited = <Result>(size: Size, check: () => Result | Promise<Result>) => Promise<Result | typeof TIMED_OUT>;

/**
 * Runs one schema's checks, under a time limit where they could be slow. Setting a limit costs more than most checks,
 * so a small value and a plain schema get none. `schema` is undefined when nothing is known of it.
 */
export function timeLimitFor(schema: JsonSchema | undefined): Limited {
  const patterns = schema ? patternsIn(schema) : [];
  const runsCode = !schema || JSON.stringify(schema).includes(RUNS_CODE);
  // References that share their targets can make a small schema take for ever.
  const mayBeSlow = runsCode || JSON.stringify(schema).includes('"$ref"') || patterns.some(mayBacktrack);
  let resting: Promise<void> | undefined;
  return async (size, check) => {
    const isLong = patterns.length > 0 && size.characters > PLAIN_PATTERN.characters;
    if (!mayBeSlow && !isLong && size.values < LARGE) return check();
    while (resting) await resting;
    const ms =
      (runsCode ? CODE_LIMIT_MS : LIMIT_MS) + size.values / VALUES_PER_MS + size.characters / CHARACTERS_PER_MS;
    const result = withinTime(ms, check);
    if (result !== TIMED_OUT) return result;
    // Many such calls in one reply would otherwise hold the process for the sum of their limits.
    resting = sleep(LIMIT_MS).then(() => {
      resting = undefined;
    });
    return TIMED_OUT;
  };
}

function patternsIn(schema: JsonSchema): string[] {
  const patterns: string[] = [];
  mapSchema(schema, (node) => {
    if (typeof node.pattern === "string") patterns.push(node.pattern);
    if (isJsonObject(node.patternProperties)) patterns.push(...Object.keys(node.patternProperties));
    // A format is checked by a pattern that we do not see. The validator's for "url" backtracks.
    if (node.format !== undefined && node.pattern === undefined) patterns.push(node.format === "url" ? "(.+)+" : "");
    return node;
  });
  return patterns;
}

function mayBacktrack(pattern: string): boolean {
  const bare = pattern.replace(/\\[^1-9k]|\[(?:\\.|[^\]\\])*\]|\{\d+\}(?<!\)\{\d+\})|\(\?/g, "x");
  return /\)[*+{]|\\[1-9k]/.test(bare) || (bare.match(/[*+?{|]/g)?.length ?? 0) > PLAIN_PATTERN.branches;
}

const SAMPLED_HEAD = 20;
const SAMPLED_REST = 200;

export interface Sample {
  readonly value: unknown;
  /** The path in the whole value, for a path into an item of a list that was thinned. Otherwise undefined. */
  placeOf(path: readonly string[]): string[] | undefined;
}

/** The value with its long lists thinned. If few of their items are wrong, checking the whole is cheap too. */
export function sampleOf(whole: unknown): Sample {
  const strideOf = (list: readonly unknown[]): number => Math.max(1, Math.floor(list.length / SAMPLED_REST));
  const indexIn = (list: readonly unknown[], sampled: number): number =>
    sampled < SAMPLED_HEAD ? sampled : SAMPLED_HEAD + (sampled - SAMPLED_HEAD) * strideOf(list);
  const thin = (value: unknown, depth: number): unknown => {
    if (typeof value !== "object" || value === null || depth > 8) return value;
    if (Array.isArray(value)) {
      const kept: unknown[] = [];
      while (indexIn(value, kept.length) < value.length) kept.push(thin(value[indexIn(value, kept.length)], depth + 1));
      return kept;
    }
    if (Object.getPrototypeOf(value) !== Object.prototype) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, thin(item, depth + 1)]));
  };
  return {
    value: thin(whole, 0),
    placeOf(path) {
      let at = whole;
      let inThinned = false;
      const place = path.map((step) => {
        inThinned ||= Array.isArray(at) && strideOf(at) > 1;
        const key = Array.isArray(at) ? String(indexIn(at, Number(step))) : step;
        at = (at as Record<string, unknown> | undefined)?.[key];
        return key;
      });
      return inThinned && !(Array.isArray(at) && strideOf(at) > 1) ? place : undefined;
    },
  };
}
