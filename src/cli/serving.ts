import type { WebhookOptions } from "../cluster/local/webhook.ts";
import { EXIT } from "./action.ts";

export interface DrivingFlags {
  readonly maxRuns?: number;
  readonly drainSeconds?: number;
  readonly webhook?: string;
}

export function webhookOf({ webhook }: DrivingFlags): WebhookOptions | undefined {
  return webhook === undefined ? undefined : { url: webhook, secret: process.env.GLASSLOOP_WEBHOOK_SECRET };
}

/** Resolves at the first SIGTERM or SIGINT. A second ends the process at once, which the journal is made to bear. */
export function untilSignalled(): Promise<NodeJS.Signals> {
  let signalled = false;
  return new Promise((resolve) => {
    const onSignal = (signal: NodeJS.Signals): void => {
      if (signalled) process.exit(EXIT.cancelled);
      signalled = true;
      resolve(signal);
    };
    process.on("SIGTERM", onSignal).on("SIGINT", onSignal);
  });
}
