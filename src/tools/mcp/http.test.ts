import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { connectMcp } from "../../entries/mcp.ts";
import { listen, withSessions } from "./http.test-kit.ts";

function shop(onOrder = () => {}) {
  const server = new McpServer({ name: "shop", version: "1" });
  server.registerTool("search", { annotations: { readOnlyHint: true } }, () => ({
    content: [],
    structuredContent: { found: 2 },
  }));
  server.registerTool("order", {}, async (context) => {
    await context.mcpReq.notify({ method: "notifications/progress", params: { progressToken: 1, progress: 1 } });
    onOrder();
    return new Promise(() => {});
  });
  return server;
}

async function connect(config) {
  const { tools, close } = await connectMcp({ shop: { ...config, trustAnnotations: true } });
  onTestFinished(close);
  const [search, order] = tools.map((each) => () => each.run({}, { signal: new AbortController().signal }));
  return { tools, search, order, close };
}

test("headers are sent, a read-only tool in an open world is a fetch, and a refused key is not repeated", async () => {
  const handler = createMcpHandler(() => shop(), { legacy: "reject" });
  const { url } = await listen((request) => {
    const key = request.headers.get("authorization");
    return key === "Bearer right-key" ? handler.fetch(request) : new Response(`Bad key ${key}`, { status: 401 });
  });
  const { tools, search } = await connect({ url, headers: { Authorization: "Bearer right-key" } });
  expect(tools.map(({ spec }) => spec.effect)).toEqual(["fetch", "write"]);
  expect(await search()).toEqual({ found: 2 });
  const refused = await connect({ url, headers: { Authorization: "Bearer wrong-key" } }).catch((error) => error);
  expect(refused.message).toMatch(/401/);
  expect(refused.message).not.toContain("wrong-key");
});

test("a stream that breaks is an unknown outcome at once, and a server that is down is a plain failure", async () => {
  const handler = createMcpHandler(() => shop(() => setTimeout(stop, 50)));
  const { url, stop } = await listen((request) => handler.fetch(request));
  const { order } = await connect({ url });
  await expect(order()).rejects.toMatchObject({ outcomeUnknown: true });
  await expect.poll(() => order().catch((error) => error.message)).toMatch(/cannot be reached.*ECONNREFUSED/);
  expect((await order().catch((error) => error)).outcomeUnknown).toBeFalsy();
  await expect(connect({ url })).rejects.toThrow(/cannot be reached.*ECONNREFUSED/);
});

test("a forgotten session is renewed, and closing ends it", async () => {
  const sessions = new Map();
  const { url } = await listen(withSessions(shop, sessions));
  const { tools, search, close } = await connect({ url });
  sessions.clear();
  await tools[0].healthCheck(new AbortController().signal);
  expect(sessions.size).toBe(1);
  sessions.clear();
  expect(await Promise.all([search(), search(), search()])).toEqual(Array(3).fill({ found: 2 }));
  expect(sessions.size).toBe(1);
  await close();
  expect(sessions.size).toBe(0);
});

test("on the older transport, a broken stream ends the calls that await it, and the next connects again", async () => {
  let transport = null;
  const { url } = await listen(async (request) => {
    if (request.method === "POST") {
      transport.onmessage(await request.json());
      return new Response(null, { status: 202 });
    }
    const { readable, writable } = new TextEncoderStream();
    const events = writable.getWriter();
    void events.write("event: endpoint\ndata: /messages\n\n");
    transport = { start() {}, close() {}, send: (message) => events.write(`data: ${JSON.stringify(message)}\n\n`) };
    await shop(() => events.close()).connect(transport);
    return new Response(readable, { headers: { "content-type": "text/event-stream" } });
  });
  const { search, order } = await connect({ url, type: "sse" });
  await expect(order()).rejects.toMatchObject({ outcomeUnknown: true });
  expect(await search()).toEqual({ found: 2 });
});
