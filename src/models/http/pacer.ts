import type { ResponseHeaders } from "../../http/index.ts";
import { type Allowance, allowancesIn } from "./rate-limits.ts";

/** An allowance that resets later than this is a daily one: waiting would only hide the provider's refusal. */
const HORIZON_MS = 90_000;
/** The assumed reset time for Azure, which reports what remains but not when it resets. */
const UNSTATED_RESET_MS = 10_000;
const LOW_SHARE = 0.1;
/** What counts as low when the provider does not say what the limit is. */
const LOW_REQUESTS = 2;

interface Budget {
  readonly unit: Allowance["unit"];
  readonly limit?: number;
  readonly resetAt: number;
  remaining: number;
}

/** Spreads what is left of a rate limit over the time until it resets, for every run on one endpoint. */
export class Pacer {
  #budgets: Budget[] = [];
  #lastStart = 0;
  #heldUntil = 0;

  observe(headers: ResponseHeaders, now: number): void {
    const allowances = allowancesIn(headers, now);
    if (allowances.length === 0) return;
    this.#budgets = allowances
      .map(({ resetInMs = UNSTATED_RESET_MS, ...allowance }) => ({ ...allowance, resetAt: now + resetInMs }))
      .filter(({ resetAt }) => resetAt - now <= HORIZON_MS);
  }

  /** Makes every run on this endpoint wait, after one of them was rate-limited. */
  hold(ms: number, now: number): void {
    if (ms <= HORIZON_MS) this.#heldUntil = Math.max(this.#heldUntil, now + ms);
  }

  /** Books a request of about this size, and returns how long it should wait. */
  reserve(tokens: number, now: number): number {
    let start = Math.max(now, this.#heldUntil);
    for (const budget of this.#budgets) {
      if (budget.resetAt <= now) continue;
      const cost = budget.unit === "tokens" ? tokens : 1;
      const isLow = budget.remaining <= Math.max((budget.limit ?? 0) * LOW_SHARE, cost * LOW_REQUESTS);
      const from = Math.min(Math.max(now, this.#lastStart), budget.resetAt);
      const turnsLeft = Math.max(0, Math.floor(budget.remaining / cost));
      if (isLow) start = Math.max(start, from + (budget.resetAt - from) / (turnsLeft + 1));
      budget.remaining -= cost;
    }
    this.#lastStart = start;
    return start - now;
  }
}
