import { createHmac, randomBytes } from "node:crypto";
import { text } from "node:stream/consumers";
import { expect, test, vi } from "vitest";
import { memoryStore } from "../index.ts";
import { call, scripted, spy } from "../runtime/agent.test-kit.ts";
import { listening, served } from "./server.test-kit.ts";

/** `statusOf` gives the reply to each delivery, or undefined to leave it hanging. */
async function receiver(statusOf: (count: number) => number | undefined = () => 204) {
  const deliveries = [];
  const url = await listening(async (request, response) => {
    const body = await text(request);
    const status = statusOf(deliveries.push({ headers: request.headers, body, payload: JSON.parse(body) }));
    if (status) response.writeHead(status).end();
  });
  const received = (count: number) =>
    vi.waitFor(() => expect(deliveries).toHaveLength(count), { timeout: 20_000, interval: 5 });
  return { url, deliveries, received };
}

function isSignedWith(key: Buffer | string, { headers, body }): boolean {
  const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
  return headers["webhook-signature"] === `v1,${createHmac("sha256", key).update(signed).digest("base64")}`;
}

test("the webhook hears of each wait and each end, signed, and again after any refusal", async () => {
  const { url, deliveries, received } = await receiver((count) => (count === 1 ? 404 : 204));
  const onEvent = vi.fn();
  const { api, close } = await served(
    [call("send")],
    { tools: [spy("send", "write")], onEvent },
    { webhook: { url, secret: "s3cret" }, drainSeconds: 20 },
  );
  const { runId } = (await api.post("/chat", { input: "a" })).body;
  await received(2);
  await api.post(`/runs/${runId}/cancel`);
  await close();
  const waiting = { type: "run.waiting", runId, pending: [{ id: "1.1", tool: "send" }] };
  expect(deliveries.map(({ payload }) => payload)).toMatchObject([
    waiting,
    waiting,
    { type: "run.ended", status: "cancelled" },
  ]);
  expect(new Set(deliveries.map(({ headers }) => headers["webhook-id"])).size).toBe(2);
  expect(deliveries.map((each) => isSignedWith("s3cret", each))).toEqual([true, true, true]);
  expect(onEvent).toHaveBeenCalled();
});

test("it hears when a process that has no webhook cancels one of its runs, and not of that process's own", async () => {
  const { url, deliveries, received } = await receiver();
  const options = { tools: [spy("send", "write")], store: memoryStore() };
  const { api, close } = await served([call("send")], options, { webhook: { url }, drainSeconds: 20 });
  const { runId, threadId } = (await api.post("/chat", { input: "a" })).body;
  await received(1);
  const { agent: other } = scripted(["ok"], options);
  await other.cancel(runId);
  await other.run("b", { threadId, userId: "default", handOver: true });
  await close();
  expect(deliveries.map(({ payload }) => payload)).toMatchObject([
    { status: "waiting" },
    { runId, status: "cancelled" },
  ]);
});

test("a whsec_ secret signs with the bytes that it encodes", async () => {
  const key = randomBytes(24);
  const { url, deliveries, received } = await receiver();
  const { api } = await served(["Hi"], {}, { webhook: { url, secret: `whsec_${key.toString("base64")}` } });
  await api.post("/chat", { input: "a" });
  await received(1);
  expect(isSignedWith(key, deliveries[0])).toBe(true);
});

test("a delivery that its process never finished is made by the next, with the same id, and then forgotten", async () => {
  const { url, deliveries, received } = await receiver((count) => (count === 1 ? undefined : 204));
  const agent = { name: "shop", store: memoryStore() };
  const first = await served(["Hi"], agent, { webhook: { url } });
  await first.api.post("/chat", { input: "a" });
  await received(1);
  await first.close();
  await served([], { ...agent, name: "other" }, { webhook: { url: `${url}/other` } });
  expect(await agent.store.notices.list("shop", 9)).toHaveLength(1);
  await served([], agent, { webhook: { url } });
  await received(2);
  expect([deliveries[1].headers["webhook-id"], deliveries[1].body]).toEqual([
    deliveries[0].headers["webhook-id"],
    deliveries[0].body,
  ]);
  await vi.waitFor(async () => expect(await agent.store.notices.list("shop", 9)).toEqual([]));
});

test("neither a sub-agent's run nor what a fork copied is reported", async () => {
  const { url, deliveries } = await receiver();
  const helper = scripted(() => "Helped", { name: "helper" }).agent.asTool();
  const script = [{ tool: "helper", input: { task: "t" } }, "One", "Two", "Three"];
  const { api, close } = await served(script, { tools: [helper] }, { webhook: { url }, drainSeconds: 20 });
  await api.post("/chat", { input: "a", threadId: "t" });
  const { runId } = (await api.post("/chat", { input: "b", threadId: "t" })).body;
  await api.post(`/runs/${runId}/fork`, { step: 1 });
  await close();
  expect(deliveries.map(({ payload }) => payload.output).sort()).toEqual(["One", "Three", "Two"]);
});
