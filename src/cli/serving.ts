import { UsageError } from "../core/index.ts";
import type { UserLimits } from "../dispatch/user-limits.ts";
import type { WebhookOptions } from "../dispatch/webhook/send.ts";

export interface DrivingFlags {
  readonly maxRuns?: number;
  readonly drainSeconds?: number;
  readonly webhook?: string;
  readonly userRuns?: number;
  readonly userTokens?: number;
  readonly userCost?: number;
  readonly userPeriod?: UserLimits["period"];
}

export function webhookOf({ webhook }: DrivingFlags): WebhookOptions | undefined {
  return webhook === undefined ? undefined : { url: webhook, secret: process.env.GLASSLOOP_WEBHOOK_SECRET };
}

export function userLimitsOf(flags: DrivingFlags): UserLimits {
  const { userRuns: runs, userTokens: tokens, userCost: cost, userPeriod: period } = flags;
  if (period && !(tokens ?? cost)) throw new UsageError("--user-period goes with --user-tokens or --user-cost.");
  return { runs, tokens, cost, period };
}
