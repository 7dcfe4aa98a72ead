import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { JsonSchema } from "glassloop";
import { digestOf } from "../../src/evals/trials.ts";
import { parsePython, type Value } from "./python-json.ts";

export const CATEGORIES = [
  "simple_python",
  "live_simple",
  "multiple",
  "parallel",
  "parallel_multiple",
  "irrelevance",
] as const;

export interface Parameter {
  readonly type?: string;
  readonly items?: Parameter;
  readonly properties?: Readonly<Record<string, Parameter>>;
  readonly required?: readonly string[];
}

export interface BfclFunction {
  readonly name: string;
  readonly description: string;
  readonly parameters: Parameter;
}

export interface ExpectedCall {
  readonly name: string;
  /** By parameter. "" among them means that it may be left out. */
  readonly accepted: Readonly<Record<string, readonly Value[]>>;
}

export interface BfclRecord {
  readonly id: string;
  readonly category: (typeof CATEGORIES)[number];
  readonly messages: readonly { readonly role: string; readonly content: string }[];
  readonly functions: readonly BfclFunction[];
  readonly expected: readonly ExpectedCall[];
}

/** `folder` holds BFCL_v4_*.json, and their answers in possible_answer. */
export function readRecords(folder: string): BfclRecord[] {
  const lines = (...path: string[]): string[] =>
    new TextDecoder()
      .decode(readFileSync(join(folder, ...path)))
      .split("\n")
      .filter((line) => line.trim() !== "");
  return CATEGORIES.flatMap((category) => {
    const file = `BFCL_v4_${category}.json`;
    const answers = category === "irrelevance" ? undefined : new Map(lines("possible_answer", file).map(answerOf));
    return lines(file).map((line) => {
      const { id, question, function: functions } = JSON.parse(line);
      const expected = answers ? answers.get(id) : [];
      if (!expected) throw new Error(`possible_answer/${file} has no answer to ${id}.`);
      return { id, category, messages: question[0], functions, expected };
    });
  });
}

function answerOf(line: string): [string, ExpectedCall[]] {
  const { id, ground_truth } = parsePython(line) as {
    id: string;
    ground_truth: Record<string, Record<string, Value[]>>[];
  };
  return [id, ground_truth.flatMap((call) => Object.entries(call).map(([name, accepted]) => ({ name, accepted })))];
}

/** A smaller sample with the same seed is the start of a larger one. */
export function sampleOf<Item extends { readonly id: string }>(
  records: readonly Item[],
  size: number,
  seed: string,
): Item[] {
  const lots = records.map((record) => ({ record, lot: digestOf([seed, record.id]) }));
  return lots
    .sort((left, right) => (left.lot < right.lot ? -1 : 1))
    .slice(0, size)
    .map(({ record }) => record);
}

const JSON_TYPES: Readonly<Record<string, string>> = {
  dict: "object",
  array: "array",
  tuple: "array",
  float: "number",
  integer: "integer",
  boolean: "boolean",
};

/** BFCL's types are Python's. */
export function jsonSchemaOf({ type = "", items, properties, ...rest }: Parameter): JsonSchema {
  return {
    ...rest,
    type: JSON_TYPES[type] ?? "string",
    ...(items && { items: jsonSchemaOf(items) }),
    ...(properties && {
      properties: Object.fromEntries(Object.entries(properties).map(([name, each]) => [name, jsonSchemaOf(each)])),
    }),
  };
}
