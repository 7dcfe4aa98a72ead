import type { ConnectionSettings } from "../settings.ts";
import { isLoopback } from "./address.ts";
import { directTransport } from "./direct.ts";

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

export async function openTransport(url: URL, fetch: ConnectionSettings["fetch"]): Promise<Transport> {
  if (fetch) return (request, sink) => sendByFetch(fetch, request, sink);
  const proxy = proxyFor(url);
  return proxy ? (await import("./proxied.ts")).proxiedTransport(proxy) : directTransport(url);
}

/** A model on this machine is never behind the proxy, whatever NO_PROXY forgets to say. */
function proxyFor(url: URL): string {
  if (isLoopback(url)) return "";
  const names = [...(url.protocol === "https:" ? ["https_proxy"] : []), "http_proxy", "all_proxy"];
  const proxy = names.map((name) => process.env[name] || process.env[name.toUpperCase()]).find(Boolean) ?? "";
  return !proxy || proxy.includes("://") ? proxy : `http://${proxy}`;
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
