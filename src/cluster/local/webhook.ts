import { createHmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UsageError } from "../../core/index.ts";

export interface WebhookOptions {
  readonly url: string;
  /** Signs each delivery. */
  readonly secret?: string;
}

const RETRY_DELAYS_MS = [500, 2000, 8000];
const TIMEOUT_MS = 10_000;

export function checkWebhook({ url }: WebhookOptions): void {
  const parsed = URL.parse(url);
  if (parsed && /^https?:$/.test(parsed.protocol) && !parsed.username && !parsed.password) return;
  throw new UsageError("The webhook must be an http or https URL without a user name or password.");
}

/** Rejects once the receiver has refused it or the retries are spent. Every attempt has the same `id`. */
export async function deliver(webhook: WebhookOptions, id: string, payload: object): Promise<void> {
  const body = JSON.stringify(payload);
  for (const delayMs of [...RETRY_DELAYS_MS, undefined]) {
    const outcome = await post(webhook, id, body).catch((error) => messageOf(error?.cause ?? error));
    if (typeof outcome === "number" && outcome < 300) return;
    const mayPass = typeof outcome === "string" || outcome >= 500 || outcome === 408 || outcome === 429;
    if (!mayPass || delayMs === undefined) throw new Error(typeof outcome === "number" ? `HTTP ${outcome}` : outcome);
    await sleep(delayMs);
  }
}

async function post({ url, secret }: WebhookOptions, id: string, body: string): Promise<number> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = secret && createHmac("sha256", secret).update(`${id}.${timestamp}.${body}`).digest("base64");
  const response = await fetch(url, {
    method: "POST",
    headers: {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": timestamp,
      ...(signature && { "webhook-signature": `v1,${signature}` }),
    },
    body,
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  await response.body?.cancel();
  return response.status;
}
