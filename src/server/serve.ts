import { once } from "node:events";
import { createServer, IncomingMessage } from "node:http";
import { type AddressInfo, isIPv6, type Socket } from "node:net";
import { messageOf, UsageError } from "../core/index.ts";
import type { AnyAgent } from "../dispatch/dispatcher.ts";
import { basePathOf } from "./app.ts";
import { createHandler, settlesBy } from "./handler.ts";
import { isLoopback } from "./hosts.ts";
import type { ServeOptions } from "./options.ts";

const DEFAULT_HOST = "127.0.0.1";
const DEFAULT_PORT = 8420;
const BACKLOG = 4096;
/** Longer than load balancers keep an idle connection, so that they never reuse one that is closing. */
const KEEP_ALIVE_MS = 65_000;
/** How long readers have, after the drain, to take what was sent to them. */
const LAST_WRITES_MS = 1000;

export interface Server {
  /** Without a slash at its end. */
  readonly url: string;
  /** Drains, and then stops listening. The agent's store stays open. */
  close(): Promise<void>;
}

export interface ReplaceableServer extends Server {
  /** Serves another agent from now on, while the last one drains. If it rejects, nothing has changed. */
  replace(agent: AnyAgent): Promise<{ drained: Promise<void> }>;
}

/** Node takes any Upgrade header for an upgrade, but some clients offer HTTP/2 that way on every ordinary request. */
class WebSocketOrPlain extends IncomingMessage {
  declare offered: boolean | null;

  get upgrade(): boolean {
    return Boolean(this.offered) && this.headers.upgrade?.toLowerCase() === "websocket";
  }

  set upgrade(offered: boolean | null) {
    this.offered = offered;
  }
}

export function checkAddress({ host = DEFAULT_HOST, auth }: Pick<ServeOptions, "host" | "auth">): void {
  if (auth !== undefined || isLoopback(host)) return;
  const advice = "Give it API keys (GLASSLOOP_SERVER_KEYS, or `auth.keys`) or a JWKS (--jwks-url, or `auth.jwt`).";
  throw new UsageError(`Other machines can reach ${host || "every address"}, so the server needs auth. ${advice}`);
}

/** Serves an agent on a port of its own. */
export function serve(agent: AnyAgent, options: ServeOptions = {}): Promise<Server> {
  return listen(agent, options);
}

export async function listen(agent: AnyAgent, options: ServeOptions): Promise<ReplaceableServer> {
  const { host = DEFAULT_HOST, port = DEFAULT_PORT, ...handlerOptions } = options;
  checkAddress(options);
  const server = createServer({ IncomingMessage: WebSocketOrPlain, keepAliveTimeout: KEEP_ALIVE_MS });
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  // The port comes first, so that a second server on it never starts to drive the first one's runs.
  await once(server.listen({ host, port, backlog: BACKLOG }), "listening").catch((cause) => {
    throw new UsageError(`Cannot listen on port ${port}: ${messageOf(cause)}. Choose another.`, "invalid", { cause });
  });
  const stop = async (): Promise<void> => {
    const closed = once(server.close(), "close");
    const sweeping = setInterval(() => server.closeIdleConnections(), 10);
    await settlesBy(Date.now() + LAST_WRITES_MS, closed);
    clearInterval(sweeping);
    for (const socket of sockets) socket.destroy();
    await closed;
  };
  let starting = createHandler(agent, handlerOptions);
  server.on("request", (...given) =>
    starting.then(
      ({ listener }) => listener(...given),
      () => {},
    ),
  );
  server.on("upgrade", (...given) =>
    starting.then(
      ({ upgrade }) => upgrade(...given),
      () => {},
    ),
  );
  let handler = await starting.catch((error) => stop().then(() => Promise.reject(error)));
  let draining: Promise<unknown> | undefined;
  let closing: Promise<void> | undefined;
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}${basePathOf(options)}`,
    close(): Promise<void> {
      closing ??= Promise.all([handler.close(), draining])
        .then(() => {})
        .finally(stop);
      return closing;
    },
    async replace(next) {
      const old = handler;
      handler = await createHandler(next, handlerOptions);
      starting = Promise.resolve(handler);
      const drained = old.close();
      draining = Promise.all([draining, drained]);
      return { drained };
    },
  };
}
