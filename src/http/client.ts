import { sendDirect } from "./direct.ts";
import { proxyFor } from "./proxy-variables.ts";
import type { HttpResponse, RequestOptions } from "./types.ts";

const REDIRECTS = [301, 302, 303, 307, 308];

/** Sends one request, and resolves when the headers arrive. It follows no redirect, which would carry a key along. */
export async function sendRequest(url: URL, options: RequestOptions): Promise<HttpResponse> {
  const { method = options.body ? "POST" : "GET", proxy = proxyFor(url), connectTimeoutMs = 10_000 } = options;
  const request = { ...options, method, connectTimeoutMs, headers: { "user-agent": "glassloop", ...options.headers } };
  options.signal.throwIfAborted();
  return proxy ? (await import("./proxied.ts")).sendByProxy(proxy, url, request) : sendDirect(url, request);
}

/** Where the response to a request for `url` redirects, if it does. */
export function redirectTarget({ status, headers: { location } }: HttpResponse, url: URL): URL | undefined {
  if (!REDIRECTS.includes(status) || typeof location !== "string") return undefined;
  // Header values arrive as Latin-1, and servers send unescaped paths as UTF-8.
  return new URL(Buffer.from(location, "latin1").toString(), url);
}
