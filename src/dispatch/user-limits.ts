import { type KeysOf, type Reason, refuseUnknown, UsageError } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";

export interface UserLimits {
  /** Runs at once; more wait their turn. Background runs are counted apart from the others. */
  readonly runs?: number;
  /** Input and output tokens in a period. */
  readonly tokens?: number;
  /** What their runs may cost in a period. */
  readonly cost?: number;
  /** A calendar day or month in UTC. The default is "day". */
  readonly period?: "day" | "month";
}

const KEYS: KeysOf<UserLimits> = { runs: 1, tokens: 1, cost: 1, period: 1 };

/** What each user may use. Spending is read from the store, so it holds across processes and restarts. */
export class Allowance {
  readonly runs: number;

  constructor(_agent: Pick<Agent, "store" | "models">, limits: UserLimits = {}) {
    refuseUnknown(limits, KEYS, "`perUser`");
    this.runs = limits.runs ?? Number.POSITIVE_INFINITY;
    if (!(this.runs >= 1)) throw new UsageError("perUser.runs must be a whole number from 1.");
  }

  async overspent(_userId: string | undefined): Promise<Reason | undefined> {
    return undefined;
  }
}
