import type { CircuitBreaker } from "../core/index.ts";

export interface BreakerOptions {
  /** Failures in a row that open the circuit. */
  readonly failures: number;
  /** How long it stays open before one trial call is let through. The default is 30 s. */
  readonly restMs?: number;
}

/** It lives in the tool, so every run that uses the tool shares it. */
export function circuitBreaker({ failures, restMs = 30_000 }: BreakerOptions): CircuitBreaker {
  let failed = 0;
  let openUntil = 0;
  let trial: string | undefined;
  return {
    refusal(key: string): string | undefined {
      if (failed < failures || key === trial) return undefined;
      const leftMs = openUntil - Date.now();
      if (leftMs > 0) return `it failed ${failed} times in a row and is being rested`;
      openUntil = Date.now() + restMs;
      trial = key;
      return undefined;
    },
    record(succeeded: boolean): void {
      failed = succeeded ? 0 : failed + 1;
      trial = undefined;
      openUntil = Date.now() + restMs;
    },
  };
}
