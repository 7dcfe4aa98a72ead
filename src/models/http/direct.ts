import type { Agent, ClientRequest } from "node:http";
import type { Transport } from "./transport.ts";

export const CONNECT_TIMEOUT_MS = 5_000;
/** Below the five seconds after which uvicorn and llama-server close an idle connection. */
const IDLE_MS = 4_000;

const agents = new Map<string, Agent>();

/** On Node's own client. undici saves a little of each step, but compiling its parser costs a process 20 MB and a slower start. */
export function directTransport({ protocol }: URL): Transport {
  const isSecure = protocol === "https:";
  // An `import` reads every export, and reading `WebSocket` loads all of Node's fetch.
  const client = isSecure ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http");
  const agent = agents.get(protocol) ?? new client.Agent({ keepAlive: true, timeout: IDLE_MS });
  agents.set(protocol, agent);
  return ({ url, headers, body }, sink) => {
    const request = client.request(url, { agent, headers, method: body ? "POST" : "GET" }, (response) => {
      sink.start(response.statusCode ?? 0, response.headers);
      response.on("data", (chunk: Buffer) => sink.data(chunk));
      response.on("end", () => sink.end());
      response.on("error", (error) => sink.fail(error));
    });
    if (!request.reusedSocket) limitConnecting(request, isSecure ? "secureConnect" : "connect");
    request.on("error", (error) => sink.fail(error)).end(body);
    return () => request.destroy();
  };
}

/** A firewall that drops packets is otherwise mistaken for a model that takes minutes to start. */
function limitConnecting(request: ClientRequest, connected: "connect" | "secureConnect"): void {
  const timer = setTimeout(() => {
    const error = new Error(`no connection within ${CONNECT_TIMEOUT_MS / 1000} s`);
    request.destroy(Object.assign(error, { code: "CONNECT_TIMEOUT" }));
  }, CONNECT_TIMEOUT_MS);
  const stop = (): void => clearTimeout(timer);
  request.once("socket", (socket) => socket.once(connected, stop)).once("close", stop);
}
