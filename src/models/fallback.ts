import { ModelError } from "../core/index.ts";
import { sleep } from "./http/sleep.ts";

export interface Failed {
  readonly model: object;
  readonly error: ModelError;
  /** How often this model has been asked again already. */
  readonly retried: number;
  /** How often it may be. The default is 3. */
  readonly retries?: number;
  /** The model that would be asked next. */
  readonly next?: object;
}

const FIRST_WAIT_MS = 500;
const SHORTEST_WAIT_MS = 100;
/** A longer wait is reported, not slept through. */
const LONGEST_WAIT_MS = 90_000;
const LONGEST_WAIT_WITH_FALLBACK_MS = 5_000;
/** Only failures of the model itself earn a rest; the other codes are about one request. */
const REST_MS: Partial<Record<ModelError["code"], number>> = {
  rate_limit: 30_000,
  unavailable: 30_000,
  timeout: 60_000,
  auth: 300_000,
  billing: 300_000,
  not_found: 300_000,
};

/** Shared by every run that uses the same model object. */
const restingUntil = new WeakMap<object, number>();

/** The models' positions, with those that failed lately at the back. Undefined when none did. */
export function orderByHealth(models: readonly object[]): number[] | undefined {
  if (models.length < 2 || !models.some(isResting)) return undefined;
  const resting = models.map((model) => Number(isResting(model)));
  return [...models.keys()].sort((left, right) => (resting[left] ?? 0) - (resting[right] ?? 0));
}

/** How long to wait before asking the same model again. Undefined gives it up, and rests it if it is at fault. */
export function delayBeforeRetry({ model, error, retried, retries = 3, next }: Failed): number | undefined {
  const delay = retried < retries ? waitBeforeRetry(error, retried, !!next && !isResting(next)) : undefined;
  if (delay === undefined) rest(model, error);
  return delay;
}

export function markHealthy(model: object): void {
  restingUntil.delete(model);
}

/** For a request that is no part of a run, and has one model to go to. */
export async function withRetries<Result>(attempt: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
  for (let retried = 0; ; retried++) {
    try {
      return await attempt();
    } catch (error) {
      signal.throwIfAborted();
      const delay = error instanceof ModelError ? delayBeforeRetry({ model: attempt, error, retried }) : undefined;
      if (delay === undefined) throw error;
      await sleep(delay, signal);
    }
  }
}

function waitBeforeRetry(error: ModelError, failed: number, hasFallback: boolean): number | undefined {
  if (!error.retryable || (hasFallback && error.code === "timeout")) return undefined;
  const hint = error.retryAfterMs;
  if (hint !== undefined && hint > (hasFallback ? LONGEST_WAIT_WITH_FALLBACK_MS : LONGEST_WAIT_MS)) return undefined;
  // Jitter only lengthens a wait, so a hint is never undercut.
  const backoff = Math.min(FIRST_WAIT_MS * 2 ** failed * (error.code === "rate_limit" ? 2 : 1), 30_000);
  const wait = Math.max(hint ?? backoff, SHORTEST_WAIT_MS);
  return Math.ceil(wait + Math.random() * Math.min(wait / 4, 2_000));
}

function isResting(model: object): boolean {
  return (restingUntil.get(model) ?? 0) > Date.now();
}

function rest(model: object, error: ModelError): void {
  const usual = REST_MS[error.code];
  if (usual) restingUntil.set(model, Date.now() + Math.max(usual, error.retryAfterMs ?? 0));
}
