import { UsageError } from "../../core/index.ts";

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
export function urlUnder(base: URL, path: string, ending = /\/(chat\/completions|embeddings)$/): URL {
  const url = new URL(base);
  url.pathname = url.pathname.replace(/\/+$/, "").replace(ending, "") + path;
  return url;
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|.+\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(hostname);
}
