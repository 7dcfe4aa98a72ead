import { z } from "zod";
import { type Json, UsageError } from "../core/index.ts";
import type { Attempt } from "./check-run.ts";

const RESULTS_FORMAT = { format: "glassloop-eval", version: 1 } as const;

/** One try at one case, judged. */
export interface Trial extends Attempt {
  readonly case: string;
  /** A hash of the case's whole definition, so that an edited case is run again. */
  readonly digest: string;
  /** From 1. */
  readonly repeat: number;
  readonly tags: readonly string[];
  readonly passed: boolean;
  readonly faults: readonly string[];
  readonly ms: number;
}

export interface Results {
  /** What was measured: a file of results takes trials of one setup only. */
  readonly setup: Readonly<Record<string, Json>>;
  readonly trials: readonly Trial[];
}

const header = z.object({
  format: z.literal(RESULTS_FORMAT.format),
  version: z.int(),
  setup: z.record(z.string(), z.json()),
});
const trial = z.looseObject({
  case: z.string(),
  digest: z.string(),
  repeat: z.int().min(1),
  tags: z.array(z.string()),
  passed: z.boolean(),
  faults: z.array(z.string()),
  ms: z.number(),
  status: z.enum(["completed", "waiting", "stopped", "cancelled", "failed"]),
  outage: z.string().optional(),
  unrecorded: z.array(z.string()).optional(),
  calls: z.array(
    z.looseObject({ tool: z.string(), input: z.record(z.string(), z.json()), ok: z.boolean().optional() }),
  ),
});

export function keyOf({ case: id, repeat }: Pick<Trial, "case" | "repeat">): string {
  return `${repeat} ${id}`;
}

export function resultsText({ setup, trials }: Results): string {
  return [{ ...RESULTS_FORMAT, setup }, ...trials].map((record) => `${JSON.stringify(record)}\n`).join("");
}

/** JSON Lines: a header, then a trial a line. A last line that a crash cut short is left out. */
export function parseResults(text: string, name: string): Results {
  const [first, ...rest] = jsonLines(text);
  const head = header.safeParse(first?.value).data;
  if (!head)
    throw new UsageError(`${name} does not hold the results of an evaluation. \`glassloop eval --out\` writes them.`);
  if (head.version > RESULTS_FORMAT.version) throw new UsageError(`${name} was written by a newer glassloop.`);
  if (rest.at(-1)?.error && !text.endsWith("\n")) rest.pop();
  const trials = rest.map(({ line, value }): Trial => {
    const read = trial.safeParse(value).data;
    if (!read) throw new UsageError(`Line ${line} of ${name} is not a trial.`);
    return read;
  });
  return { setup: head.setup, trials: [...new Map(trials.map((each) => [keyOf(each), each])).values()] };
}

export function jsonLines(text: string): { line: number; value?: unknown; error?: string }[] {
  return text.split("\n").flatMap((source, index) => {
    try {
      return source.trim() === "" ? [] : { line: index + 1, value: JSON.parse(source.trim()) };
    } catch (error) {
      return { line: index + 1, error: (error as Error).message };
    }
  });
}

export function isResults(text: string): boolean {
  return header.safeParse(jsonLines(text.trimStart().split("\n", 1).join(""))[0]?.value).success;
}
