import { sendDirect } from "./direct.ts";
import { proxyFor } from "./proxy-variables.ts";
import type { HttpResponse, RequestOptions, StartedRequest } from "./types.ts";

const REDIRECTS = [301, 302, 303, 307, 308];

/** Sends one request. It follows no redirect, which would carry a key along. `signal` also ends the body. */
export async function sendRequest(url: URL, options: RequestOptions & { signal: AbortSignal }): Promise<HttpResponse> {
  const { signal } = options;
  signal.throwIfAborted();
  const { response, abort } = startRequest(url, options);
  const onAbort = (): void => abort(signal.reason);
  const unlisten = (): void => signal.removeEventListener("abort", onAbort);
  signal.addEventListener("abort", onAbort);
  response.then(({ body }) => body.once("close", unlisten), unlisten);
  return response;
}

/** As `sendRequest`, for a model's requests: an AbortSignal for each would add a tenth to their cost. */
export function startRequest(url: URL, options: RequestOptions): StartedRequest {
  const { method = options.body ? "POST" : "GET", proxy = proxyFor(url), connectTimeoutMs = 10_000 } = options;
  const { body, addresses, repeatable } = options;
  const request = {
    method,
    body,
    addresses,
    repeatable,
    connectTimeoutMs,
    headers: { "user-agent": "glassloop", ...options.headers },
  };
  if (!proxy) return sendDirect(url, request);
  const controller = new AbortController();
  const response = import("./proxied.ts").then(({ sendByProxy }) =>
    sendByProxy(proxy, url, request, controller.signal),
  );
  return { response, abort: (reason) => controller.abort(reason) };
}

/** Where the response to a request for `url` redirects, if it does. */
export function redirectTarget({ status, headers: { location } }: HttpResponse, url: URL): URL | undefined {
  if (!REDIRECTS.includes(status) || typeof location !== "string") return undefined;
  // Header values arrive as Latin-1, and servers send unescaped paths as UTF-8.
  return new URL(Buffer.from(location, "latin1").toString(), url);
}
