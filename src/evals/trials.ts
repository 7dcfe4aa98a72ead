import { createHash } from "node:crypto";
import pLimit from "p-limit";
import { UsageError } from "../core/index.ts";
import type { AnyCase } from "./case.ts";
import type { Attempt } from "./check-run.ts";
import { keyOf, type Trial } from "./results.ts";

export interface TrialOptions {
  /** The default is 1. */
  readonly repeats?: number;
  /** Trials at once. The default is 1. */
  readonly concurrency?: number;
  /** Those that are still good are not run again. */
  readonly earlier?: readonly Trial[];
  /** Starts no more trials. Those that it cuts short are left out. */
  readonly signal?: AbortSignal;
  readonly onTrial?: (trial: Trial) => void;
}

export function digestOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);
}

/** The earlier trials that need not be run again: their case is unchanged, and no outage decided them. */
export function stillGood(cases: readonly AnyCase[], { earlier = [], repeats = 1 }: TrialOptions): Trial[] {
  const digests = new Map(cases.map((each) => [each.id, digestOf(each)]));
  return earlier.filter(
    (trial) => digests.get(trial.case) === trial.digest && trial.repeat <= repeats && !isOutage(trial),
  );
}

const OUTAGES = ["auth", "billing", "not_found", "rate_limit", "unavailable", "timeout", "journal", "claim_lost"];

/** The trial failed for a reason that says nothing of the agent. */
export function isOutage({ status, reason, outage }: Attempt): boolean {
  if (outage !== undefined) return true;
  return status === "failed" && OUTAGES.includes(reason?.code ?? "");
}

/** Every case once before any is repeated, so that an evaluation that is cut short still covers most of them. */
export async function runTrials<Case extends AnyCase>(
  cases: readonly Case[],
  /** Runs a case and judges it. */
  attempt: (evalCase: Case) => Promise<Attempt & { readonly faults: readonly string[] }>,
  options: TrialOptions = {},
): Promise<Trial[]> {
  const { repeats = 1, concurrency = 1, signal, onTrial } = options;
  for (const [name, value] of Object.entries({ repeats, concurrency })) {
    if (!Number.isInteger(value) || value < 1)
      throw new UsageError(`${name} must be a whole number from 1, not ${value}.`);
  }
  const done = new Map(stillGood(cases, options).map((trial) => [keyOf(trial), trial]));
  const planned = Array.from({ length: repeats }, (_, index) => cases.map((each) => ({ each, repeat: index + 1 })));
  const errors: unknown[] = [];
  const trials = await pLimit(concurrency).map(planned.flat(), async ({ each, repeat }) => {
    const known = done.get(keyOf({ case: each.id, repeat }));
    if (known || signal?.aborted || errors.length > 0) return known;
    try {
      const started = performance.now();
      const made = await attempt(each);
      if (signal?.aborted && (made.status === "cancelled" || made.outage)) return undefined;
      const faults = made.outage ? [...made.faults, made.outage] : made.faults;
      const ms = Math.round(performance.now() - started);
      const { id, tags = [] } = each;
      const trial = {
        case: id,
        repeat,
        passed: faults.length === 0,
        ...made,
        faults,
        tags,
        ms,
        digest: digestOf(each),
      };
      onTrial?.(trial);
      return trial;
    } catch (error) {
      // The trials in flight still finish and are kept.
      errors.push(error);
      return undefined;
    }
  });
  if (errors.length > 0) throw errors[0];
  return trials.filter((trial) => trial !== undefined);
}
