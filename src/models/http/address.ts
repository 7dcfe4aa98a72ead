import { UsageError } from "../../core/index.ts";
import type { ApiName } from "../providers.ts";

const API_PATHS: Partial<Record<ApiName, string>> = { chat: "/chat/completions", responses: "/responses" };

export function parseBaseURL(baseURL: string): URL {
  const url = URL.canParse(baseURL) ? new URL(baseURL) : undefined;
  // The value is not repeated: people paste keys into the wrong setting.
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new UsageError("The base URL must start with http:// or https://, as in http://localhost:8080/v1.");
  }
  if (url.username || url.password) {
    throw new UsageError("The base URL may not hold a user name or password: use apiKey or headers.");
  }
  return url;
}

/** Puts `path` under the base, keeping its query. `ending` is taken off first, for a base pasted with too much. */
export function urlUnder(base: URL, path: string, ending = /\/(chat\/completions|responses|embeddings)$/): URL {
  const url = new URL(base);
  url.pathname = url.pathname.replace(/\/+$/, "").replace(ending, "") + path;
  return url;
}

/** A base URL that ends in one of OpenAI's two paths chooses that API. */
export function apiNamedBy({ pathname }: URL): ApiName | undefined {
  return (["chat", "responses"] as const).find((api) =>
    pathname.replace(/\/+$/, "").endsWith(API_PATHS[api] as string),
  );
}

/** A base URL that may be stored and shown, and that leads to the same place again, by `api` if one is given. */
export function addressOf(base: URL, api?: ApiName): string {
  const url = urlUnder(base, (api && API_PATHS[api]) ?? "");
  // Any other parameter may be a credential.
  const version = url.searchParams.get("api-version");
  const query = version ? `?${new URLSearchParams({ "api-version": version })}` : "";
  return url.origin + url.pathname.replace(/\/$/, "") + query;
}

/** Whether a header or parameter of this name holds a credential. */
export function isSecretName(name: string): boolean {
  return /auth|key|token|secret|cookie|sig/i.test(name);
}
