import { ModelError } from "../../core/index.ts";
import { classify, windowNamedIn } from "../../models/http/classify.ts";
import { readProviderError, retryVerdict } from "../../models/http/refusal.ts";
import type { Provider } from "../../models/providers.ts";
import { KEY_VARIABLES } from "../../models/resolve.ts";

/** The fields of the SDK's `APICallError`, and of a gateway's errors. */
interface SdkFailure extends Partial<Error> {
  readonly statusCode?: number;
  readonly responseHeaders?: Record<string, string>;
  readonly responseBody?: string;
}

const NO_KEY = /^AI_LoadAPIKeyError$|AuthenticationError$/;
const CANNOT_BE_SENT = /^AI_(LoadSetting|InvalidArgument|InvalidPrompt|UnsupportedFunctionality)Error$/;
const SHORTEST_SECRET = 8;

/** Read by the same rules as our own providers' errors. There is no `cause`, since the SDK's holds the whole request. */
export function modelErrorOf(thrown: unknown, id: string, provider: Provider): ModelError {
  if (thrown instanceof ModelError) return thrown;
  const failure: SdkFailure = Object(thrown);
  const { name = "", statusCode = 0, responseHeaders = {}, responseBody } = failure;
  // Inside a stream the error is the provider's own JSON, or just its message.
  const body = responseBody || JSON.stringify({ error: thrown instanceof Error ? thrown.message : thrown });
  const providerError = readProviderError(statusCode, responseHeaders, withoutKeys(body));
  const named = NO_KEY.test(name) ? "auth" : CANNOT_BE_SENT.test(name) ? "bad_request" : undefined;
  const code = named ?? classify(providerError, provider);
  const what = statusCode >= 300 ? `answered ${statusCode}` : "failed";
  return new ModelError(code, `${id} ${what}: ${providerError.message || "no reason given"}`, {
    status: providerError.status || undefined,
    retryAfterMs: providerError.retryAfterMs,
    retryable: code === "billing" || code === "auth" ? false : retryVerdict(responseHeaders),
    contextWindow: code === "context_overflow" ? windowNamedIn(providerError.text) : undefined,
  });
}

/** A provider does not tell us its key, but by the SDK's convention it is in a variable named so. */
export function keysInEnvironment(): string[] {
  const names = [...KEY_VARIABLES, ...Object.keys(process.env).filter((name) => name.endsWith("_API_KEY"))];
  return [...new Set(names.map((name) => process.env[name] ?? ""))].filter((key) => key.length >= SHORTEST_SECRET);
}

function withoutKeys(text: string): string {
  return keysInEnvironment().reduce((rest, key) => rest.replaceAll(key, "[REDACTED_PROVIDER_KEY]"), text);
}
