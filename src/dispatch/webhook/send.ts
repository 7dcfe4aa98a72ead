import { createHmac } from "node:crypto";
import { type KeysOf, refuseUnknown, UsageError } from "../../core/index.ts";
import { sendRequest } from "../../http/index.ts";

export interface WebhookOptions {
  readonly url: string;
  /** Signs each delivery. */
  readonly secret?: string;
}

/** Standard Webhooks' mark of a secret in base64. */
const ENCODED = "whsec_";
export const POST_TIMEOUT_MS = 10_000;

export function checkWebhook(webhook: WebhookOptions): void {
  refuseUnknown(webhook, { url: 1, secret: 1 } satisfies KeysOf<WebhookOptions>, "`webhook`");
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

/** One attempt. Gives the status of the reply. */
export async function post({ url, secret }: WebhookOptions, id: string, body: string): Promise<number> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = secret && createHmac("sha256", keyOf(secret)).update(`${id}.${timestamp}.${body}`).digest("base64");
  const response = await sendRequest(new URL(url), {
    headers: {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": timestamp,
      ...(signature && { "webhook-signature": `v1,${signature}` }),
    },
    body,
    signal: AbortSignal.timeout(POST_TIMEOUT_MS),
  });
  response.body.destroy();
  return response.status;
}
