import { type Dispatcher, EnvHttpProxyAgent } from "undici";
import { CONNECT_TIMEOUT_MS } from "./direct.ts";
import type { HttpRequest, ResponseSink, Transport } from "./transport.ts";

const dispatchers = new Map<string, Dispatcher>();

export function proxiedTransport(proxy: string): Transport {
  const dispatcher =
    dispatchers.get(proxy) ??
    new EnvHttpProxyAgent({
      httpProxy: proxy,
      httpsProxy: proxy,
      // Plain HTTP is forwarded, not tunnelled: most proxies allow a tunnel only to port 443.
      proxyTunnel: false,
      connect: { timeout: CONNECT_TIMEOUT_MS },
      // The exchange keeps its own time-outs.
      headersTimeout: 0,
      bodyTimeout: 0,
    });
  dispatchers.set(proxy, dispatcher);
  return (request, sink) => dispatch(dispatcher, request, sink);
}

function dispatch(dispatcher: Dispatcher, { url, headers, body }: HttpRequest, sink: ResponseSink): () => void {
  let controller: Dispatcher.DispatchController | undefined;
  let abandoned: Error | undefined;
  dispatcher.dispatch(
    { origin: url.origin, path: url.pathname + url.search, method: body ? "POST" : "GET", headers, body },
    {
      onRequestStart(started) {
        controller = started;
        if (abandoned) started.abort(abandoned);
      },
      onResponseStart: (_, status, responseHeaders) => sink.start(status, responseHeaders),
      onResponseData: (_, chunk) => sink.data(chunk),
      onResponseEnd: () => sink.end(),
      onResponseError: (_, error) => sink.fail(error),
    },
  );
  return () => {
    abandoned = new Error("The request was abandoned.");
    controller?.abort(abandoned);
  };
}
