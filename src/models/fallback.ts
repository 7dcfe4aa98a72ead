import { type Model, ModelError, UsageError } from "../core/index.ts";
import { sleep } from "./http/sleep.ts";

export interface ModelFailure<Candidate = Model> {
  readonly model: Candidate;
  readonly error: ModelError;
  /** Set when the same model will be asked again after this wait. */
  readonly retryInMs?: number;
}

export interface FallbackOptions<Candidate = Model> {
  readonly signal: AbortSignal;
  /** Further attempts on each model. Default 3. */
  readonly retries?: number;
  readonly onFailure: (failure: ModelFailure<Candidate>) => void;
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

/**
 * Resolves with the first attempt that succeeds. A model is retried while that may help, then the next is tried.
 * One that failed lately goes to the back of the line. Anything but a `ModelError` is thrown at once.
 */
export async function tryInOrder<T, Candidate extends { readonly id: string } = Model>(
  models: readonly Candidate[],
  attempt: (model: Candidate) => Promise<T>,
  { signal, retries = 3, onFailure }: FallbackOptions<Candidate>,
): Promise<T> {
  const line = models.length > 1 ? models.toSorted((a, b) => Number(isResting(a)) - Number(isResting(b))) : models;
  const failures: ModelFailure<Candidate>[] = [];
  for (const [position, model] of line.entries()) {
    for (let failed = 0; ; failed++) {
      signal.throwIfAborted();
      try {
        const result = await attempt(model);
        restingUntil.delete(model);
        return result;
      } catch (error) {
        signal.throwIfAborted();
        if (!(error instanceof ModelError)) throw error;
        const next = line[position + 1];
        const retryInMs = failed < retries ? waitBeforeRetry(error, failed, !!next && !isResting(next)) : undefined;
        onFailure({ model, error, retryInMs });
        if (retryInMs === undefined) {
          rest(model, error);
          failures.push({ model, error });
          break;
        }
        await sleep(retryInMs, signal);
      }
    }
  }
  throw combine(failures);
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

function combine(failures: readonly ModelFailure<{ readonly id: string }>[]): Error {
  const last = failures.at(-1)?.error;
  if (!last) return new UsageError("The list of models is empty: give at least one.");
  if (failures.length === 1) return last;
  const causes = failures.map(({ model, error }) => `${model.id}: ${error.message}`).join(" | ");
  const { retryable, retryAfterMs, status, contextWindow } = last;
  const details = { retryable, retryAfterMs, status, contextWindow, cause: last };
  return new ModelError(last.code, `Every model failed. ${causes}`, details);
}
