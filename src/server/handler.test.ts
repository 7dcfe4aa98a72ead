import { AsyncLocalStorage } from "node:async_hooks";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Validator } from "@cfworker/json-schema";
import { Hono } from "hono";
import { expect, onTestFinished, test, vi } from "vitest";
import { memoryStore, StoreError } from "../index.ts";
import { call, scripted, spy } from "../runtime/agent.test-kit.ts";
import { Agent } from "../runtime/agent.ts";
import { scriptedModel } from "../testing/index.ts";
import { parseJson } from "./body.ts";
import { createHandler, serve } from "./index.ts";
import { parse } from "./route.ts";
import * as schemas from "./schemas.ts";
import { auth, Client, KEYS, listening, recordingLog, served } from "./server.test-kit.ts";

test("bad input is refused with its cause, and starts nothing", async () => {
  const { api, url } = await served([], {}, { maxBodyBytes: 1000 });
  const send = async (body) => {
    const response = await fetch(`${url}/chat`, {
      method: "POST",
      body,
      duplex: "half",
      headers: { "content-type": "application/json" },
    });
    return `${response.status} ${(await response.json()).error.message}`;
  };
  const large = JSON.stringify({ input: "x".repeat(2000) });
  expect(await send(large)).toMatch(/^413 .*1000 bytes/);
  expect(await send(new Blob([large]).stream())).toMatch(/^413/);
  expect(await send("{")).toMatch(/^400 .*not JSON/);
  expect(await send(Buffer.from('{"input":"\xb1\xb1"}', "latin1"))).toMatch(/^400 .*UTF-8/);
  expect(await send("[".repeat(101) + "]".repeat(101))).toMatch(/^400 .*100 levels/);
  expect(await send("{}")).toMatch(/^400 input/);
  expect(await send('\uFEFF{"input":" "}')).toMatch(/^400 The task is empty/);
  expect(await send('{"input":"a","readonly":true}')).toMatch(/^400 .*readonly/);
  expect(await send('{"input":"a","allowTools":["nope"]}')).toMatch(/^400 .*nope/);
  expect(await send('{"input":"a","threadId":"run-1.1"}')).toMatch(/^400 .*sub-agents/);
  expect((await api.get("/runs?limit=0")).body.error.message).toMatch(/^limit/);
  expect((await api.get("/memories")).body.error.code).toBe("no_memory");
  expect((await api.get("/runs")).body.runs).toEqual([]);
});

test("an unknown query parameter or body member is refused by name on every route of our own", async () => {
  const { api } = await served([]);
  const accepted = [];
  for (const [path, operations] of Object.entries((await api.get("/openapi.json")).body.paths)) {
    for (const method of Object.keys(operations)) {
      const { body } = await api.json(method, `${path.replace(/\{\w+\}/g, "1")}?since=`);
      if (!body.error?.message.includes("parameter since")) accepted.push(path);
    }
  }
  expect(accepted.sort()).toEqual(["/ag-ui", "/ai-sdk", "/ai-sdk/{id}/stream", "/v1/chat/completions", "/v1/models"]);
  expect((await api.get("/runs?status=failed&status=waiting")).body.error.message).toMatch(/status .* more than once/);
  expect((await api.post("/runs/1/cancel", { force: true })).body.error.message).toMatch(/force/);
});

test.each([
  [{ Auth: auth }, /no option Auth/],
  [{ auth: null }, /`auth` is/],
  [{ auth: { ...auth, jwks: {} } }, /no option jwks/],
  [{ webhook: { url: "http://127.0.0.1:1", key: "k" } }, /no option key/],
  [{ webhook: { url: "http://127.0.0.1:1", secret: "whsec_not base64" } }, /base64/],
])("a server does not start with the options %j", async (options, message) => {
  await expect(served([], {}, options)).rejects.toThrow(message);
});

test("a body of too many values is refused before it is parsed, and text is not counted", () => {
  expect(() => parseJson(Buffer.from(`{"input":[${"0,".repeat(2e6)}`))).toThrow(/100000 values/);
  const input = `\\"${",[{".repeat(1e5)}\\`;
  expect(parseJson(Buffer.from(JSON.stringify([input, input])))).toEqual([input, input]);
});

test("a long list is refused at its first wrong item", () => {
  let read = 0;
  const input = new Proxy(Array(1000).fill(0), { get: (list, key) => ++read && list[key] });
  expect(() => parse(schemas.chat, { input }, "body")).toThrow(/^input/);
  expect(read).toBeLessThan(20);
});

test.for([[], ["https://app.example"]].map((origins) => ({ origins })))(
  "a stream forbids the compression that would hold it back: %o",
  async (options) => {
    const { api } = await served(["Hi"], {}, options);
    expect((await api.request("GET", "/runs")).headers.get("cache-control")).toBe("no-store");
    expect((await api.request("POST", "/chat", { input: "a" })).headers.get("cache-control")).toMatch(/no-transform/);
  },
);

test("replies fit the OpenAPI document", async () => {
  const { api } = await served([call("send")], { tools: [spy("send", "write")] });
  const { paths } = (await api.get("/openapi.json")).body;
  const fits = (operation, { status, body }) =>
    new Validator(operation.responses[status]?.content["application/json"].schema ?? false, "2020-12").validate(body)
      .errors;
  const chat = await api.post("/chat", { input: "a" }, { "idempotency-key": "names run and thread alike" });
  expect(fits(paths["/chat"].post, chat)).toEqual([]);
  expect(paths["/chat"].post.requestBody.content["application/json"].schema.required).toEqual(["input"]);
  for (const [path, { get }] of Object.entries(paths)) {
    if (!get || path.startsWith("/memories") || !get.responses[200].content["application/json"]) continue;
    expect(fits(get, await api.get(path.replace("{id}", chat.body.runId).replace("{step}", "1"))), path).toEqual([]);
  }
});

test("health checks each service once for many requests, spends no tokens and tells strangers only the status", async () => {
  const check = vi.fn(async () => {});
  const model = { ...scriptedModel([]), check };
  const tools = [spy("look", "read", { healthCheck: () => Promise.reject(new Error("db.internal is down")) })];
  const { api, ops } = await served([], { model, tools }, { auth });
  const [stranger, operator] = await Promise.all([api.get("/health"), ops.get("/health"), api.get("/health")]);
  expect([stranger.status, stranger.body]).toEqual([200, { status: "degraded", checks: [] }]);
  expect(operator.body.checks.filter(({ ok }) => !ok)).toMatchObject([{ name: "look", error: "db.internal is down" }]);
  expect([check.mock.calls.length, model.requests.length]).toEqual([1, 0]);
});

test("health checks the tools of sub-agents and of handoffs' targets, each once", async () => {
  const [shared, own] = ["shared", "own"].map((name) => spy(name, "read", { healthCheck: async () => {} }));
  const helper = new Agent({ name: "helper", model: scriptedModel([]), tools: [shared, own] });
  const billing = new Agent({ name: "billing", tools: [shared, helper.asTool({ description: "Helps" })] });
  const { api } = await served([], { tools: [billing.asHandoff()] });
  const { checks } = (await api.get("/health")).body;
  expect(checks.filter(({ kind }) => kind === "tool").map(({ name }) => name)).toEqual(["shared", "own"]);
});

test("health is 503 when no model answers, without its key, while the process is still live", async () => {
  const model = {
    ...scriptedModel([]),
    secrets: () => ["sk-0123456789abcdef"],
    check: () => Promise.reject(new Error("bad key sk-0123456789abcdef")),
  };
  const { api } = await served([], { model });
  const health = await api.get("/health");
  expect([health.status, health.body.status, (await api.get("/live")).status]).toEqual([503, "down", 200]);
  expect(JSON.stringify(health.body)).toMatch(/bad key (?!sk-0)/);
});

test("a store's failure is a 503 whose code goes to the log", async () => {
  const { lines, log } = recordingLog();
  const store = {
    ...memoryStore(),
    getRun: () => Promise.reject(new StoreError("unavailable", "db.internal refused")),
  };
  const { status, body } = await (await served([], { store }, { log })).api.get("/runs/r");
  expect([status, JSON.stringify(body).includes("db.internal")]).toEqual([503, false]);
  expect(lines).toMatchObject([{ level: "error", error: { name: "StoreError", code: "unavailable" } }]);
  expect(JSON.stringify(lines)).not.toContain("db.internal");
});

test("a failure in the middle of a stream is logged under the reply's trace id", async () => {
  const { lines, log } = recordingLog();
  const { agent, api } = await served([{ text: "Hi.", delayMs: 20 }], {}, { log });
  const messages = [{ role: "user", content: "go" }];
  const reply = await api.request("POST", "/v1/chat/completions", { model: "agent", messages, stream: true });
  agent.store.readThread = agent.store.readRun = () => Promise.reject(new Error("PRIVATE\n    at PRIVATE"));
  const text = await reply.text();
  expect(text).toContain("The log has it");
  expect(text).not.toContain("PRIVATE");
  const traceId = reply.headers.get("traceparent").split("-")[1];
  expect(lines).toContainEqual(expect.objectContaining({ traceId, message: "stream failed" }));
  expect(JSON.stringify(lines)).toMatch(/^(?!.*PRIVATE).*handler\.test\.ts/);
});

test("logs carry the trace id and each phase's time, and neither keys nor what was said", async () => {
  const { lines, log } = recordingLog();
  const tools = [spy("look", "read", { run: () => sleep(40, "PRIVATE result") })];
  const { ann } = await served([call("look"), { text: "PRIVATE", delayMs: 20 }], { tools }, { log, auth });
  const traceId = "4bf92f3577b34da6a3ce929d0e0e4736";
  const { headers, body } = await ann.post(
    "/chat",
    { input: "PRIVATE task" },
    { traceparent: `00-${traceId}-00f067aa0ba902b7-01` },
  );
  expect(headers.get("traceparent")).toContain(traceId);
  await vi.waitFor(() => expect(lines).toHaveLength(2), 20_000);
  for (const line of lines) expect(line).toMatchObject({ traceId, runId: body.runId, userId: "ann" });
  const { phaseMs } = lines.find(({ message }) => message === "run ended");
  expect(Math.min(phaseMs.acting, phaseMs.reasoning)).toBeGreaterThanOrEqual(35);
  expect(JSON.stringify(lines)).not.toMatch(new RegExp(`PRIVATE|${KEYS.ann}`));
});

test("without a valid traceparent a reply still leads to its log line and its run, which has no parent", async () => {
  const { lines, log } = recordingLog();
  const { api, agent } = await served(["Hi."], {}, { log });
  const { headers, body } = await api.post("/chat", { input: "Hi" }, { traceparent: "junk" });
  const [, traceId] = /^00-([\da-f]{32})-/.exec(headers.get("traceparent"));
  await vi.waitFor(() => expect(lines).toHaveLength(2), 20_000);
  expect(lines.map(({ runId }) => runId)).toEqual([body.runId, body.runId]);
  expect(lines.filter((line) => line.traceId)).toMatchObject([{ message: "request", traceId }]);
  const started = (await agent.store.readRun(body.runId)).find(({ type }) => type === "run.started");
  expect(started.traceparent).toBeUndefined();
});

test("a run is driven outside the async context of any request, where a span may be active", async () => {
  const active = new AsyncLocalStorage();
  const seen = new Set();
  const onEvent = ({ type }) => type === "step.started" && seen.add(active.getStore());
  const handler = await createHandler(scripted(["Hi."], { onEvent, store: memoryStore() }).agent, {
    log: false,
    auth: false,
  });
  onTestFinished(handler.close);
  const init = { method: "POST", headers: { "content-type": "application/json" }, body: '{"input":"Hi"}' };
  await (await active.run("a span", () => handler.fetch(new Request("http://localhost/chat", init)))).text();
  expect([...seen]).toEqual([undefined]);
});

test("the page is served under a prefix and a strict policy, and nothing outside its folder is", async () => {
  const folder = mkdtempSync(join(tmpdir(), "glassloop-page-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, "web/assets"), { recursive: true });
  for (const file of ["web/index.html", "web/assets/app.js", "web/.env", "outside.txt"])
    writeFileSync(join(folder, file), file);
  const { url } = await served([], {}, { auth, basePath: "/tools/agent/", webDir: join(folder, "web") });
  const page = await fetch(url);
  expect([page.url, await page.text()]).toEqual([`${url}/`, "web/index.html"]);
  expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';(?!.*unsafe)/);
  expect((await fetch(`${url}/assets/app.js`)).headers.get("content-type")).toMatch(/javascript/);
  for (const path of ["/.env", "/..%2Foutside.txt", "/assets/..%5C..%5Coutside.txt", "/assets", "/../index.html"]) {
    expect((await fetch(url + path)).status, path).toBe(404);
  }
});

test("the handler mounts in a Node server and in a Hono app, with the app's own sessions", async () => {
  const auth = (request) =>
    request.headers.has("x-user") ? { userId: request.headers.get("x-user"), role: "user" } : undefined;
  const handler = await createHandler(scripted(() => "Hi", { store: memoryStore() }).agent, {
    basePath: "/agent",
    auth,
    log: false,
  });
  onTestFinished(handler.close);
  const client = new Client(`${await listening(handler.listener)}/agent`);
  expect((await client.post("/chat", { input: "a" })).status).toBe(401);
  expect((await client.post("/chat", { input: "a" }, { "x-user": "ann" })).body.output).toBe("Hi");
  const app = new Hono().all("/agent/*", (context) => handler.fetch(context.req.raw));
  expect((await (await app.request("/agent/runs", { headers: { "x-user": "ann" } })).json()).runs).toHaveLength(1);
});

test("an app may wrap the response and keep the body, within the limit, but is told if it has used the body up", async () => {
  const handler = await createHandler(scripted(["Hi"]).agent, { auth: false, log: false, maxBodyBytes: 100 });
  onTestFinished(handler.close);
  const client = new Client(
    await listening(async (request, response) => {
      const { writeHead } = response;
      response.writeHead = (...given) => void writeHead.apply(response, given);
      const { input, keep } = JSON.parse(Buffer.concat(await request.toArray()));
      if (keep) request.rawBody = Buffer.from(JSON.stringify({ input: input.repeat(keep) }));
      handler.listener(request, response);
    }),
  );
  const stream = await client.request("POST", "/chat", { input: "a", keep: 1 }, { accept: "text/event-stream" });
  expect(await stream.text()).toContain("run.finished");
  expect((await client.post("/chat", { input: "a", keep: 100 })).status).toBe(413);
  expect((await client.post("/chat", { input: "a" })).body.error.message).toContain("before any body parser");
});

test("a server whose port is taken says so, and drives nothing", async () => {
  const { agent, model } = scripted(["Hi"]);
  await agent.enqueue("a");
  const port = Number(new URL(await listening(() => {})).port);
  await expect(serve(agent, { port, log: false })).rejects.toThrow(`Cannot listen on port ${port}`);
  expect(model.requests).toEqual([]);
});
