import { expect, test } from "vitest";
import { Agent } from "../../runtime/agent.ts";
import { scriptedModel } from "../../testing/index.ts";
import { api, recording } from "./api.test-kit.ts";

const KEY = "kept+from/the-model";
const secured = (scheme, parameters = []) => ({
  paths: { "/a": { get: { operationId: "get", parameters }, post: { operationId: "post", parameters } } },
  components: { securitySchemes: { main: scheme } },
  security: [{ main: [] }],
});
const IN_QUERY = secured({ type: "apiKey", in: "query", name: "k" }, [{ name: "k", in: "query", required: true }]);
const agentOf = (tools, tool, input = {}, options = {}) =>
  new Agent({ tools, model: scriptedModel([{ tool, input }, "Done."]), ...options });

test.each([
  [{ type: "http", scheme: "bearer" }, { headers: { authorization: `Bearer ${KEY}` } }],
  [{ type: "oauth2" }, { headers: { authorization: `Bearer ${KEY}` } }],
  [{ type: "http", scheme: "basic" }, { headers: { authorization: `Basic ${btoa(`${KEY}:`)}` } }],
  [{ type: "apiKey", in: "header", name: "X-Key" }, { headers: { "x-key": KEY } }],
  [{ type: "apiKey", in: "cookie", name: "s" }, { headers: { cookie: `s=${KEY}` } }],
  [{ type: "apiKey", in: "query", name: "k" }, { url: `/v1/a?k=${encodeURIComponent(KEY)}` }],
])("a credential is sent as %o, and is in no preview, result or error", async (scheme, expected) => {
  const { tools, seen } = await api(secured(scheme), { credentials: KEY }, ({ method, url, headers }, response) =>
    response.writeHead(method === "GET" ? 200 : 401, { link: `<${url}>` }).end(JSON.stringify({ url, headers })),
  );
  const agent = new Agent({ tools, redact: false, model: scriptedModel([{ tool: "get" }, { tool: "post" }, "Done."]) });
  const { runId } = await agent.run("Go");
  await agent.resume(runId, { decisions: { 2.1: { type: "approve" } } });
  expect(seen).toMatchObject([expected, expected]);
  const journal = JSON.stringify(await agent.store.readRun(runId));
  expect(journal).toContain("HTTP 401");
  expect(journal).not.toMatch(new RegExp(`the-model|${btoa(KEY).slice(0, 12)}`));
});

test("each user's request has that user's credential, and one who has none is told", async () => {
  const credentials = ({ locals }) => ({ main: locals.token });
  const { tools, requests } = await api(IN_QUERY, { credentials }, ({ url }, response) =>
    response.writeHead(url.includes("k=") ? 200 : 401).end(),
  );
  expect(tools[0].spec.inputSchema.properties).toEqual({});
  const locals = ({ userId }) => ({ token: userId === "c" ? undefined : `token-of-${userId}` });
  const results = await Promise.all(
    ["a", "b", "c"].map((userId) => agentOf(tools, "get", {}, { locals }).run("Go", { userId })),
  );
  expect(requests.toSorted()).toEqual(["/v1/a", "/v1/a?k=token-of-a", "/v1/a?k=token-of-b"]);
  expect(results[2].steps[0].observations[0].hint).toContain("No credential is set up for main");
});

test("a redirect to another origin gets no credential, even on the way back, and a write is not sent there", async () => {
  const other = await recording((_request, response) =>
    response.writeHead(302, { location: `${home.url}/back` }).end(),
  );
  const answer = ({ url }, response) =>
    url === "/back" ? response.end("file") : response.writeHead(307, { location: `${other.url}${url}&sig=1` }).end();
  const options = { credentials: KEY, headers: { "X-Tenant": "t1" } };
  const home = await api(IN_QUERY, { ...options, allowPrivate: ["127.0.0.1"] }, answer);
  expect((await home.run("get")).data.body).toBe("file");
  expect(home.seen.map(({ headers }) => headers["x-tenant"])).toEqual(["t1", undefined]);
  await expect(home.run("post")).rejects.toMatchObject({
    message: expect.stringContaining("307"),
    outcomeUnknown: false,
  });
  await expect((await api(IN_QUERY, options, answer)).run("get")).rejects.toThrow("not a public address");
  expect(other.seen.map(({ url, headers }) => [url, headers["x-tenant"]])).toEqual([["/v1/a?sig=1", undefined]]);
});

test("a write waits with its request as the preview, and repeats its idempotency key after a lost answer", async () => {
  const parameters = [{ name: "Idempotency-Key", in: "header", required: true }];
  const requestBody = { content: { "application/json": {} } };
  const paths = { "/orders/{id}": { put: { operationId: "put", parameters, requestBody } } };
  const { tools, seen, url } = await api({ paths }, {}, (request, response) =>
    seen.length === 1 ? request.socket.destroy() : response.writeHead(201, { location: "/orders/7" }).end(),
  );
  const agent = agentOf(tools, "put", { id: "7", body: { n: 2 } });
  const { runId, pending } = await agent.run("Go");
  expect(pending[0].preview).toBe(`PUT ${url}/v1/orders/7\ncontent-type: application/json\n\n{\n  "n": 2\n}`);
  const lost = await agent.resume(runId, { decisions: { 1.1: { type: "approve" } } });
  expect([lost.pending[0].type, seen.length]).toEqual(["unknown_outcome", 1]);
  const { steps } = await agent.resume(runId, { decisions: { 1.1: { type: "retry" } } });
  expect(steps[0].observations[0].data).toEqual({ status: 201, headers: { location: "/orders/7" } });
  expect(seen[0].headers["idempotency-key"]).toMatch(/^[\da-f-]{36}$/);
  expect(seen[1].headers["idempotency-key"]).toBe(seen[0].headers["idempotency-key"]);
});

test.each([
  [422, false],
  [503, false],
  [500, true],
  [504, true],
  [302, true],
])("after HTTP %i, a write's outcome is unknown: %s", async (status, outcomeUnknown) => {
  const { run, seen } = await api(IN_QUERY, {}, (_request, response) =>
    response.writeHead(status, { location: "/b" }).end('{"field":"数量"}'),
  );
  await expect(run("post")).rejects.toMatchObject({ outcomeUnknown, message: expect.stringContaining("数量") });
  expect(seen).toHaveLength(1);
});

test("a reply that breaks off fails a read and not a write, and a server that is down did nothing", async () => {
  const { run, server } = await api(IN_QUERY, {}, (request, response) =>
    response.writeHead(200, { "content-length": 9 }).write("{", () => request.socket.destroy()),
  );
  await expect(run("get")).rejects.toThrow("broke off");
  expect((await run("post")).hint).toContain("do not repeat it");
  const down = await api(IN_QUERY, { baseURL: `http://127.0.0.1:${server.address().port}` });
  await new Promise((closed) => server.close(closed));
  await expect(down.run("post")).rejects.toMatchObject({ outcomeUnknown: false });
  server.listen(0, "127.0.0.1");
});

test("an image is an attachment, and text is read in its charset", async () => {
  const replies = [
    [
      { "content-type": "image/png", "content-disposition": "attachment; filename*=UTF-8''..%2F%E5%9B%BE.png" },
      "89504e47",
    ],
    [{ "content-type": "text/csv; charset=gbk" }, "b1b1bea9"],
  ];
  const { run } = await api(IN_QUERY, {}, (_request, response) => {
    const [headers, hex] = replies.shift();
    response.writeHead(200, headers).end(Buffer.from(hex, "hex"));
  });
  expect((await run("get")).attachments).toEqual([
    { name: "图.png", mediaType: "image/png", data: Buffer.from("89504e47", "hex") },
  ]);
  expect((await run("get")).data).toEqual({ status: 200, body: "北京" });
});
