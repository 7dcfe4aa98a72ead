import type { Agent, ClientRequest, ClientRequestArgs, IncomingMessage } from "node:http";
import type { HttpResponse, PreparedRequest, StartedRequest } from "./types.ts";

/** Below the five seconds after which uvicorn and llama-server close an idle connection. */
const IDLE_MS = 4_000;
/**
 * llama-server closes a connection just after a stream, so the next request may be on its way already. A reset that
 * comes later than this is a failure of a request that the server took.
 */
const CLOSING_MS = 1_000;
const CLOSED: readonly unknown[] = ["ECONNRESET", "EPIPE"];

/** With no buffer, a body that is paused stops the reading of its socket at once. */
const POOLING = { keepAlive: true, timeout: IDLE_MS, highWaterMark: 1 };

const agents = new Map<string, Agent>();

/** Uses Node's own client, because loading undici and compiling its parser costs a process 20 MB and a slower start. */
export function sendDirect(url: URL, options: PreparedRequest): StartedRequest {
  const { method, headers, addresses } = options;
  const isSecure = url.protocol === "https:";
  // An `import` reads every export, and reading `WebSocket` loads all of Node's fetch.
  const client = isSecure ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http");
  const agent = agents.get(url.protocol) ?? new client.Agent(POOLING);
  agents.set(url.protocol, agent);
  let request: ClientRequest | undefined;
  let body: IncomingMessage | undefined;
  let isAborted = false;
  const send = (connection: ClientRequestArgs): Promise<HttpResponse> =>
    new Promise((resolve, reject) => {
      const sentAt = performance.now();
      request = client.request(url, { method, headers, ...connection }, (message) => {
        body = message;
        resolve({ status: body.statusCode ?? 0, headers: body.headers, body });
      });
      const { reusedSocket } = request;
      request.on("error", (error: NodeJS.ErrnoException) => {
        const wasClosed = reusedSocket && CLOSED.includes(error.code) && performance.now() - sentAt < CLOSING_MS;
        if (wasClosed && options.repeatable && !body && !isAborted) resolve(send({ agent: false }));
        else reject(error);
      });
      // A switch of protocols closes the request with neither a response nor an error.
      request.on("close", () => body || reject(new Error("the connection closed without a response")));
      if (!reusedSocket) limitConnecting(request, isSecure, options.connectTimeoutMs);
      request.end(options.body);
    });
  return {
    response: send(addresses ? pinnedTo(addresses) : { agent }),
    abort(reason) {
      isAborted = true;
      (body ?? request)?.destroy(reason);
    },
  };
}

/** With a connection of its own, since a pooled one to the same host may lead to another address. */
function pinnedTo(addresses: readonly string[]): ClientRequestArgs & { autoSelectFamily: true } {
  const all = addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
  return { agent: false, autoSelectFamily: true, lookup: (_host, _options, done) => process.nextTick(done, null, all) };
}

/** A firewall that drops packets is otherwise mistaken for a server that takes minutes to answer. */
function limitConnecting(request: ClientRequest, isSecure: boolean, ms: number): void {
  const timer = setTimeout(() => {
    request.destroy(Object.assign(new Error(`no connection within ${ms / 1000} s`), { code: "CONNECT_TIMEOUT" }));
  }, ms);
  const stop = (): void => clearTimeout(timer);
  request.once("socket", (socket) => socket.once(isSecure ? "secureConnect" : "connect", stop)).once("close", stop);
}
