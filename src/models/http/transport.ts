import { type ResponseHeaders, startRequest } from "../../http/index.ts";
import type { ConnectionSettings } from "../settings.ts";
import { type PacedSink, readInTurns } from "./pacing.ts";

const CONNECT_TIMEOUT_MS = 5_000;

export interface HttpRequest {
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  /** A request without one is a GET. */
  readonly body?: Buffer;
}

/** Callbacks, not a stream: a reply is hundreds of small chunks, and a promise for each is most of a step's cost. */
export interface ResponseSink extends PacedSink {
  start(status: number, headers: ResponseHeaders): void;
  end(): void;
  fail(error: unknown): void;
}

/** Sends one request and returns a function that abandons it. Redirects are not followed: they would carry the key. */
export type Transport = (request: HttpRequest, sink: ResponseSink) => () => void;

export function transportFor(fetch: ConnectionSettings["fetch"]): Transport {
  if (!fetch) return send;
  return (request, sink) => {
    const controller = new AbortController();
    sendByFetch(fetch, request, sink, controller.signal).catch((error: unknown) => sink.fail(error));
    return () => controller.abort();
  };
}

function send({ url, headers, body }: HttpRequest, sink: ResponseSink): () => void {
  const request = startRequest(url, { headers, body, repeatable: true, connectTimeoutMs: CONNECT_TIMEOUT_MS });
  const fail = (error: unknown): void => sink.fail(error);
  request.response
    .then((response) => {
      sink.start(response.status, response.headers);
      readInTurns(response.body, sink);
      response.body.on("end", () => sink.end()).on("error", fail);
    })
    .catch(fail);
  return () => request.abort(new Error("The request was abandoned."));
}

async function sendByFetch(
  fetch: NonNullable<ConnectionSettings["fetch"]>,
  { url, headers, body }: HttpRequest,
  sink: ResponseSink,
  signal: AbortSignal,
): Promise<void> {
  const method = body ? "POST" : "GET";
  // Wrappers that log or sign a request expect its body as text.
  const response = await fetch(url.href, { method, headers, body: body?.toString(), signal, redirect: "manual" });
  sink.start(response.status, Object.fromEntries(response.headers));
  for await (const chunk of response.body ?? []) {
    sink.data(chunk);
    if (signal.aborted) return;
  }
  sink.end();
}
