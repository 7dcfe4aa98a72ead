import type { WebhookOptions } from "../dispatch/webhook/send.ts";

export interface DrivingFlags {
  readonly maxRuns?: number;
  readonly drainSeconds?: number;
  readonly webhook?: string;
}

export function webhookOf({ webhook }: DrivingFlags): WebhookOptions | undefined {
  return webhook === undefined ? undefined : { url: webhook, secret: process.env.GLASSLOOP_WEBHOOK_SECRET };
}
