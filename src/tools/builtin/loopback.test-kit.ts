import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import { type AddressInfo, connect } from "node:net";

export interface Loopback {
  readonly url: string;
  readonly port: number;
  readonly server: Server;
  /** The path and query of each request so far. */
  readonly requests: readonly string[];
  close(): Promise<void>;
}

export async function serveOnLoopback(handle: RequestListener): Promise<Loopback> {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(request.url ?? "");
    handle(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const close = async (): Promise<void> => {
    server.close().closeAllConnections();
    await once(server, "close");
  };
  return { url: `http://127.0.0.1:${port}`, port, server, requests, close };
}

/** Makes `proxy` one that leads to `target`, whatever it is asked for. Returns the live list of what was asked. */
export function tunnelTo(proxy: Loopback, target: Loopback): readonly string[] {
  const asked: string[] = [];
  proxy.server.on("connect", (request, socket) => {
    asked.push(request.url ?? "");
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(target.port, "127.0.0.1").on("error", () => {})).pipe(socket);
  });
  return asked;
}
