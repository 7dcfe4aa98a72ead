import type { Agent, ClientRequest, ClientRequestArgs, IncomingMessage } from "node:http";
import type { HttpResponse, PreparedRequest, StartedRequest } from "./types.ts";

/** Below the five seconds after which uvicorn and llama-server close an idle connection. */
const IDLE_MS = 4_000;

const agents = new Map<string, Agent>();

/** Uses Node's own client, because loading undici and compiling its parser costs a process 20 MB and a slower start. */
export function sendDirect(url: URL, options: PreparedRequest): StartedRequest {
  const { method, headers, addresses } = options;
  const isSecure = url.protocol === "https:";
  // An `import` reads every export, and reading `WebSocket` loads all of Node's fetch.
  const client = isSecure ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http");
  const agent = agents.get(url.protocol) ?? new client.Agent({ keepAlive: true, timeout: IDLE_MS });
  agents.set(url.protocol, agent);
  let request: ClientRequest | undefined;
  let body: IncomingMessage | undefined;
  const response = new Promise<HttpResponse>((resolve, reject) => {
    request = client.request(url, { method, headers, agent, ...(addresses && pinnedTo(addresses)) }, (message) => {
      body = message;
      resolve({ status: body.statusCode ?? 0, headers: body.headers, body });
    });
    // A switch of protocols closes the request with neither a response nor an error.
    request
      .on("error", reject)
      .on("close", () => body || reject(new Error("the connection closed without a response")));
    if (!request.reusedSocket) limitConnecting(request, isSecure, options.connectTimeoutMs);
    request.end(options.body);
  });
  return { response, abort: (reason) => void (body ?? request)?.destroy(reason) };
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
