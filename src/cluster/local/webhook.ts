import { createHmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UsageError } from "../../core/index.ts";
import { checkNames } from "../option-names.ts";

export interface WebhookOptions {
  readonly url: string;
  /** Signs each delivery. */
  readonly secret?: string;
}

const RETRY_DELAYS_MS = [500, 2000, 8000];
/** Standard Webhooks' mark of a secret in base64. */
const ENCODED = "whsec_";
const TIMEOUT_MS = 10_000;

export function checkWebhook(webhook: WebhookOptions): void {
  checkNames("`webhook`", webhook, ["url", "secret"]);
  const parsed = URL.parse(webhook.url);
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password) {
    throw new UsageError("The webhook must be an http or https URL without a user name or password.");
  }
  if (webhook.secret?.startsWith(ENCODED) && !/^[A-Za-z\d+/]{2,}={0,2}$/.test(webhook.secret.slice(ENCODED.length))) {
    throw new UsageError(`A webhook secret that starts with ${ENCODED} must be base64 after that.`);
  }
}

function keyOf(secret: string): Buffer {
  return secret.startsWith(ENCODED) ? Buffer.from(secret.slice(ENCODED.length), "base64") : Buffer.from(secret);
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
  const signature = secret && createHmac("sha256", keyOf(secret)).update(`${id}.${timestamp}.${body}`).digest("base64");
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
