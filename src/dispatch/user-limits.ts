import { costOf, type KeysOf, type Reason, refuseUnknown, totalTokens, UsageError } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import { callerIdOf, customerPrefix } from "./callers.ts";

export interface UserLimits {
  /** Runs at once; more wait their turn. Background runs are counted apart from the others. */
  readonly runs?: number;
  /** Input and output tokens in a period. */
  readonly tokens?: number;
  /** What their runs may cost in a period, in the currency of the models' prices. */
  readonly cost?: number;
  /** A calendar day or month in UTC. The default is "day". */
  readonly period?: "day" | "month";
}

const KEYS: KeysOf<UserLimits> = { runs: 1, tokens: 1, cost: 1, period: 1 };

type Spender = Pick<Agent, "store" | "models">;

/** What each user may use. Spending is read from the store, so it holds across processes and restarts. */
export class Allowance {
  readonly runs: number;
  readonly #agent: Spender;
  readonly #limits: UserLimits;

  constructor(agent: Spender, limits: UserLimits = {}) {
    check(limits);
    this.runs = limits.runs ?? Number.POSITIVE_INFINITY;
    this.#agent = agent;
    this.#limits = limits;
  }

  async requirePrices(): Promise<void> {
    for (const model of this.#limits.cost === undefined ? [] : this.#agent.models) {
      if (await model.hasPrice?.()) continue;
      throw new UsageError(
        `No price is known for ${model.id}, so perUser.cost cannot hold. Give the model a \`price\`.`,
      );
    }
  }

  async overspent(userId: string | undefined): Promise<Reason | undefined> {
    const { tokens, cost, period = "day" } = this.#limits;
    if (userId === undefined || (tokens === undefined && cost === undefined)) return undefined;
    const [from, resetsAt] = boundsOf(period, new Date());
    const caller = callerIdOf(userId);
    const { total } = await this.#agent.store.usage({ userId: caller, orUserIdPrefix: customerPrefix(caller), from });
    const spent = { tokens: totalTokens(total.usage), cost: costOf(total.usage) };
    const limit = (["tokens", "cost"] as const).find((name) => spent[name] >= (this.#limits[name] ?? Infinity));
    if (!limit) return undefined;
    const value = this.#limits[limit];
    const message = `This user has reached the limit ${limit} = ${value} a ${period}. It resets at ${new Date(resetsAt).toISOString()}.`;
    return { code: "user_spending", message, facts: { limit, value, period, resetsAt } };
  }
}

function boundsOf(period: "day" | "month", now: Date): [from: number, to: number] {
  const [year, month, day] = [now.getUTCFullYear(), now.getUTCMonth(), now.getUTCDate()];
  if (period === "month") return [Date.UTC(year, month), Date.UTC(year, month + 1)];
  return [Date.UTC(year, month, day), Date.UTC(year, month, day + 1)];
}

function check(limits: UserLimits): void {
  refuseUnknown(limits, KEYS, "`perUser`");
  const { runs = 1, tokens = 1, cost = 1, period = "day" } = limits;
  for (const [name, value] of Object.entries({ runs, tokens })) {
    if (Number.isSafeInteger(value) && value >= 1) continue;
    throw new UsageError(`perUser.${name} must be a whole number from 1, not ${value}.`);
  }
  if (!(Number.isFinite(cost) && cost > 0)) throw new UsageError(`perUser.cost must be a number above 0, not ${cost}.`);
  if (period !== "day" && period !== "month")
    throw new UsageError(`perUser.period is "day" or "month", not ${period}.`);
}
