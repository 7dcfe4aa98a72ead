import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { type McpServer, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { onTestFinished } from "vitest";

type Handler = (request: Request) => Response | Promise<Response>;

export async function listen(handle: Handler): Promise<{ url: string; stop(): void }> {
  const http = createServer(getRequestListener(handle, { overrideGlobalObjects: false })).listen(0, "127.0.0.1");
  await once(http, "listening");
  const stop = (): void => http.close().closeAllConnections();
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`, stop };
}

/** Serves the revisions before 2026, which have sessions. */
export function withSessions(make: () => McpServer, sessions = new Map<string, { handleRequest: Handler }>()): Handler {
  return async (request) => {
    const id = request.headers.get("mcp-session-id");
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response("No such session", { status: 404 });
    const transport: WebStandardStreamableHTTPServerTransport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (made) => void sessions.set(made, transport),
      onsessionclosed: (ended) => void sessions.delete(ended),
    });
    await make().connect(transport);
    return transport.handleRequest(request);
  };
}
