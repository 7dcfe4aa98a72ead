import type { Dispatcher } from "undici";
import type { ConnectionSettings } from "../settings.ts";
import { isLoopback } from "./address.ts";

export type ResponseHeaders = Readonly<Record<string, string | string[] | undefined>>;

export interface HttpRequest {
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  /** A request without one is a GET. */
  readonly body?: Buffer;
}

/** Callbacks, not a stream: a reply is hundreds of small chunks, and a promise for each is most of a step's cost. */
export interface ResponseSink {
  start(status: number, headers: ResponseHeaders): void;
  data(chunk: Uint8Array): void;
  end(): void;
  fail(error: unknown): void;
}

/** Sends one request and returns a function that abandons it. Redirects are not followed: they would carry the key. */
export type Transport = (request: HttpRequest, sink: ResponseSink) => () => void;

const CONNECT_TIMEOUT_MS = 5_000;
// The exchange keeps its own time-outs.
const OPTIONS = { connect: { timeout: CONNECT_TIMEOUT_MS }, headersTimeout: 0, bodyTimeout: 0 };
const dispatchers = new Map<string, Promise<Dispatcher>>();

export async function openTransport(url: URL, fetch: ConnectionSettings["fetch"]): Promise<Transport> {
  if (fetch) return (request, sink) => sendByFetch(fetch, request, sink);
  const proxy = proxyFor(url);
  const dispatcher = dispatchers.get(proxy) ?? loadDispatcher(proxy);
  dispatchers.set(proxy, dispatcher);
  const loaded = await dispatcher;
  return (request, sink) => dispatch(loaded, request, sink);
}

/** A model on this machine is never behind the proxy, whatever NO_PROXY forgets to say. */
function proxyFor(url: URL): string {
  if (isLoopback(url)) return "";
  const names = [...(url.protocol === "https:" ? ["https_proxy"] : []), "http_proxy", "all_proxy"];
  const proxy = names.map((name) => process.env[name] || process.env[name.toUpperCase()]).find(Boolean) ?? "";
  return !proxy || proxy.includes("://") ? proxy : `http://${proxy}`;
}

async function loadDispatcher(proxy: string): Promise<Dispatcher> {
  if (proxy) {
    const { EnvHttpProxyAgent } = await import("undici");
    // Plain HTTP is forwarded, not tunnelled: most proxies allow a tunnel only to port 443.
    return new EnvHttpProxyAgent({ ...OPTIONS, httpProxy: proxy, httpsProxy: proxy, proxyTunnel: false });
  }
  // The package's entry point also loads fetch, WebSocket and caches, and takes three times as long.
  // @ts-expect-error: the file has no declarations of its own.
  const { default: Agent } = await import("undici/lib/dispatcher/agent.js");
  return new Agent(OPTIONS);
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

function sendByFetch(
  fetch: NonNullable<ConnectionSettings["fetch"]>,
  request: HttpRequest,
  sink: ResponseSink,
): () => void {
  const controller = new AbortController();
  const { signal } = controller;
  const read = async (): Promise<void> => {
    const { url, headers } = request;
    // Wrappers that log or sign a request expect its body as text.
    const body = request.body?.toString();
    const response = await fetch(url.href, {
      method: body ? "POST" : "GET",
      headers,
      body,
      signal,
      redirect: "manual",
    });
    sink.start(response.status, Object.fromEntries(response.headers));
    for await (const chunk of response.body ?? []) {
      sink.data(chunk);
      if (signal.aborted) return;
    }
    sink.end();
  };
  read().catch((error: unknown) => sink.fail(error));
  return () => controller.abort();
}
