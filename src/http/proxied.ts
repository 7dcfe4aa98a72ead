import { type Dispatcher, ProxyAgent } from "undici";
import type { HttpResponse, PreparedRequest } from "./types.ts";

const dispatchers = new Map<string, Dispatcher>();

/** Uses undici, because Node's own client cannot go through a proxy. */
export function sendByProxy(
  proxy: string,
  url: URL,
  request: PreparedRequest,
  signal: AbortSignal,
): Promise<HttpResponse> {
  const { method, headers, body, connectTimeoutMs } = request;
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const dispatcher = dispatcherFor(proxy, connectTimeoutMs);
    // undici notices an abort only once it has a connection.
    signal.addEventListener("abort", () => reject(signal.reason));
    dispatcher
      .request({ origin: url.origin, path: url.pathname + url.search, method, headers, body, signal })
      // Destroying an unread body emits an error, which would end the process if nothing listened.
      .then(({ statusCode, headers, body }) =>
        resolve({ status: statusCode, headers, body: body.on("error", () => {}) }),
      )
      .catch(reject);
  });
}

function dispatcherFor(uri: string, timeout: number): Dispatcher {
  // The address is not repeated, since it may hold a password.
  if (!URL.canParse(uri)) throw Object.assign(new Error("the proxy's address is not a URL"), { code: "INVALID_PROXY" });
  const key = `${timeout} ${uri}`;
  const dispatcher =
    dispatchers.get(key) ??
    new ProxyAgent({
      uri,
      // Plain HTTP is forwarded, not tunnelled: most proxies allow a tunnel only to port 443.
      proxyTunnel: false,
      requestTls: { timeout },
      // Callers keep their own time-outs.
      headersTimeout: 0,
      bodyTimeout: 0,
    });
  dispatchers.set(key, dispatcher);
  return dispatcher;
}
