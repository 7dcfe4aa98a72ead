import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Context } from "hono";

export const SSE = "text/event-stream";
/** It keeps proxies from hanging up. */
const COMMENT = ":\n\n";
const HEADERS = {
  "content-type": `${SSE}; charset=utf-8`,
  // Without these, compressing middleware and nginx hold a stream back until it ends.
  "cache-control": "no-store, no-transform",
  "x-accel-buffering": "no",
};

/** Gives a stream's text. The signal aborts when its reader has left. */
type Produce = (signal: AbortSignal) => AsyncGenerator<string | Buffer>;

export interface NodeBindings extends HttpBindings {
  /** Takes the body of a reply that has only its headers. */
  readonly sendEvents?: (produce: Produce) => void;
}

/** Pulls text only as fast as the socket takes it. Empty text becomes a comment. */
export function eventStream(http: Context, produce: Produce): Response {
  const { sendEvents }: Partial<NodeBindings> = http.env ?? {};
  sendEvents?.(produce);
  return sendEvents ? http.body(null, 200, HEADERS) : http.body(webStreamOf(produce), 200, HEADERS);
}

/** Writes events straight to the socket: a web stream in between costs more than the rest of a token's way. */
export function nodeListener(
  fetch: (request: Request, bindings: NodeBindings) => Response | Promise<Response>,
): ReturnType<typeof getRequestListener> {
  const answer = async (request: Request, { incoming, outgoing }: HttpBindings): Promise<Response> => {
    let events: Produce | undefined;
    const sendEvents = (produce: Produce): void => {
      events = produce;
    };
    const response = await fetch(request, { incoming, outgoing, sendEvents });
    if (!events || request.method === "HEAD") return response;
    outgoing.writeHead(response.status, Object.fromEntries(response.headers));
    outgoing.flushHeaders();
    writeEvents(events, outgoing).catch((error) => outgoing.destroy(error));
    return RESPONSE_ALREADY_SENT;
  };
  return getRequestListener((request, node) => answer(request, node as HttpBindings), { overrideGlobalObjects: false });
}

async function writeEvents(produce: Produce, outgoing: ServerResponse): Promise<void> {
  if (outgoing.destroyed) return;
  const left = new AbortController();
  // A plain reason, because making the default one takes a stack trace.
  outgoing.once("close", () => left.abort("left"));
  for await (const text of produce(left.signal)) {
    if (!outgoing.write(text || COMMENT)) await once(outgoing, "drain", { signal: left.signal });
  }
  outgoing.end();
}

function webStreamOf(produce: Produce): ReadableStream<Uint8Array> {
  const left = new AbortController();
  const texts = produce(left.signal);
  return new ReadableStream<Uint8Array>(
    {
      async pull(controller): Promise<void> {
        const { done, value } = await texts.next();
        if (left.signal.aborted) return;
        if (done) controller.close();
        else controller.enqueue(typeof value === "string" ? Buffer.from(value || COMMENT) : value);
      },
      async cancel(): Promise<void> {
        left.abort();
        await texts.return(undefined);
      },
    },
    { highWaterMark: 0 },
  );
}
