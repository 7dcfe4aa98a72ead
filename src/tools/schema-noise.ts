import { isJsonObject, type JsonSchema } from "../core/index.ts";
import { mapSchema } from "../core/json-schema.ts";
import { REVIVE_AS, RUNS_CODE } from "./schema-types.ts";
import { TIMED_OUT, withinTime } from "./time-limit.ts";

/** Bounds that generators write for a machine's number types: safe integers, 64 bits, and the two floats. */
const MACHINE_LIMITS = new Set([2 ** 53 - 1, 2 ** 63, 2 ** 64, 3.4028234663852886e38, Number.MAX_VALUE]);
const LONG_PATTERN = 60;
const SAMPLE_TIME_MS = 100;

/** The usual ways to write each format. A pattern that takes them all says nothing that the format's name does not. */
const SAMPLES: Readonly<Record<string, readonly string[]>> = {
  "date-time": ["2030-01-31T08:00:00Z", "2030-01-31T08:00:00+08:00"],
  date: ["2030-01-31"],
  duration: ["P1DT2H"],
  email: ["ann.lee@example.com"],
  hostname: ["www.example.com"],
  uuid: ["3f2b8c1e-9a4d-4e7b-8c55-0d6f1a2b3c4d"],
  ipv4: ["192.0.2.1"],
  ipv6: ["2001:db8::1"],
  cidrv4: ["192.0.2.0/24"],
  cidrv6: ["2001:db8::/32"],
  base64: ["aGVsbG8="],
  base64url: ["aGVsbG8"],
};

/** The schema as a model reads it, without what tells a model nothing. Values are checked against the original. */
export function withoutNoise(schema: JsonSchema): JsonSchema {
  return mapSchema(schema, (node, name) => {
    for (const keyword of ["$schema", "$comment", REVIVE_AS, RUNS_CODE]) delete node[keyword];
    for (const bound of ["minimum", "maximum"]) {
      if (MACHINE_LIMITS.has(Math.abs(Number(node[bound])))) delete node[bound];
    }
    if (typeof node.title === "string" && name && letters(node.title) === letters(name)) delete node.title;
    if (node.default === null) delete node.default;
    if (node.description === "") delete node.description;
    if (Array.isArray(node.required) && node.required.length === 0) delete node.required;
    if (isJsonObject(node.propertyNames) && JSON.stringify(node.propertyNames) === '{"type":"string"}') {
      delete node.propertyNames;
    }
    if (node.contentEncoding === node.format) delete node.contentEncoding;
    return withoutFormatPattern(node);
  });
}

function letters(name: string): string {
  return name.replace(/[\s_-]/g, "").toLowerCase();
}

function withoutFormatPattern(node: JsonSchema): JsonSchema {
  const { pattern, ...rest } = node;
  const format = String(node.format);
  const samples = Object.hasOwn(SAMPLES, format) ? SAMPLES[format] : undefined;
  if (typeof pattern !== "string" || pattern.length < LONG_PATTERN || !samples) return node;
  const taken = withinTime(SAMPLE_TIME_MS, () => samples.filter((sample) => matches(pattern, sample)));
  if (taken === TIMED_OUT || taken.length === 0) return node;
  if (taken.length === samples.length) return rest;
  return { ...rest, description: [node.description, `Written like ${taken[0]}`].filter(Boolean).join(" ") };
}

function matches(pattern: string, text: string): boolean {
  try {
    return new RegExp(pattern).test(text);
  } catch {
    return false;
  }
}
