import { describe, expect, test, vi } from "vitest";
import { Agent, toolResult } from "../index.ts";
import { call, forever, gate, lastSeen, spy } from "../runtime/agent.test-kit.ts";
import { overSocket } from "./crawl.test-kit.ts";
import { auth, KEYS, Stream, served } from "./server.test-kit.ts";

const approve = { decisions: { "1.1": { type: "approve" } } };
const keyed = (key: string) => ({ "idempotency-key": key });
/** A driver keeps its place for a moment after its run has ended. */
const onceFree = (attempt) => vi.waitUntil(attempt, 20_000);
const NO_WAIT = { prefer: "respond-async" };

describe("a message", () => {
  test("joins a running run at its next step, once, by HTTP or a socket, on a full server too", async () => {
    const [started, slow] = [gate(), gate()];
    const tools = [spy("look", "read", { run: () => started.open() ?? slow.opened })];
    const { ann, bob, url, model } = await served(
      [call("look"), "Done"],
      { tools },
      { auth, maxRuns: 1, maxQueued: 0 },
    );
    const runId = await ann.begin("Go");
    await started.opened;
    const say = (input, client = ann) =>
      client.post(`/runs/${runId}/messages`, { input }, { ...keyed("k"), ...NO_WAIT });
    const replies = [...(await Promise.all([say("Left"), say("Left")])), await say("Right"), await say("Left", bob)];
    expect(replies.map(({ status }) => status)).toEqual([202, 202, 422, 404]);
    const watching = await ann.watch(runId);
    const heard = overSocket(url, KEYS.ann, [{ type: "messages", runId, input: "Quickly" }]);
    await watching.until("message.received").then(() => watching.until("message.received"));
    slow.open();
    expect(await heard).toMatch(/accepted.*Quickly.*"output":"Done"/);
    expect(lastSeen(model).at(-1)).toBe("Left\nQuickly");
  });

  test("to a run that has ended starts the next, once, if there is room", async () => {
    const { api, model } = await served(["One", "Two", forever], {}, { maxRuns: 1, maxQueued: 0 });
    const first = (await api.post("/chat", { input: "Go" })).body;
    const say = (key) =>
      api.post(`/runs/${first.runId}/messages`, { input: "More", timeZone: "Asia/Shanghai" }, keyed(key));
    const next = await onceFree(async () => (({ status, body }) => status === 200 && body)(await say("k")));
    expect(next).toMatchObject({ threadId: first.threadId, output: "Two" });
    expect(lastSeen(model).at(-1)).toMatch(/More.*Asia\/Shanghai/s);
    await onceFree(() => api.begin("Fill the server"));
    expect([(await say("k")).body.runId, (await say("other")).status]).toEqual([next.runId, 429]);
    expect((await api.get(`/threads/${first.threadId}`)).body.runs).toHaveLength(2);
  });

  test("on a waiting thread neither approves nor cancels, by /chat either, and its reply says what waits", async () => {
    const book = spy("book", "write", { approver: "user" });
    const { ann, model } = await served([call("book"), "Booked"], { tools: [book] }, { auth });
    const { runId, threadId, pending } = (await ann.post("/chat", { input: "Book it" })).body;
    const confirm = () => ann.post("/chat", { input: "确认，订吧", threadId }, keyed("k"));
    expect((await confirm()).body).toMatchObject({ runId, status: "waiting", pending });
    const events = await new Stream(await ann.request("POST", `/runs/${runId}/messages`, { input: "靠窗" })).until();
    expect([events[0].reason.code, events.at(-1).type]).toEqual(["approval", "message.received"]);
    for (const terms of [{ readOnly: true }, { limits: { tokens: 5 } }, { allowTools: [] }]) {
      expect((await ann.post("/chat", { input: "Only look", threadId, ...terms })).status).toBe(409);
    }
    expect(book.inputs).toEqual([]);
    await ann.post(`/runs/${runId}/decisions`, approve);
    expect((await confirm()).body).toMatchObject({ runId, output: "Booked" });
    expect([book.inputs.length, model.requests.length, lastSeen(model).at(-1)]).toEqual([1, 2, "确认，订吧\n靠窗"]);
  });
});

test("only an operator approves by rule, and a user can neither read the rule nor put words under it", async () => {
  const { ann, ops } = await served([call("pay"), "Paid"], { tools: [spy("pay", "write")] }, { auth });
  const task = { input: "Pay", autoApprove: ["pay"] };
  expect((await ann.post("/chat", task)).status).toBe(403);
  const { runId, output } = (await ops.post("/chat", { ...task, userId: "ann" })).body;
  const { events } = (await ann.get(`/runs/${runId}/events`)).body;
  expect([output, events[0].policy, events.find(({ type }) => type === "approval.granted").rule]).toEqual([
    "Paid",
    {},
    "",
  ]);
  expect((await ann.post(`/runs/${runId}/messages`, { input: "Pay me too" })).status).toBe(403);
});

test("a handoff is in the stream, and the results of later runs name who has the thread", async () => {
  const tools = [new Agent({ name: "billing" }).asHandoff()];
  const { ann } = await served([{ tool: "transfer_to_billing" }, "Hello", "Again"], { name: "desk", tools }, { auth });
  const events = await new Stream(await ann.request("POST", "/chat", { input: "Refund", threadId: "t" })).until();
  expect(events.find(({ type }) => type === "agent.handedOff")).toMatchObject({ from: "desk", to: "billing" });
  expect((await ann.post("/chat", { input: "More", threadId: "t" })).body).toMatchObject({ activeAgent: "billing" });
});

test("a user gets of a tool's progress what it shows, and an operator all", async () => {
  const watched = gate();
  const run = async (_input, { progress }) => {
    await watched.opened;
    progress({ done: 1, host: "db7" });
  };
  const tools = [spy("shown", "read", { run, show: ({ done }) => done }), spy("quiet", "read", { run })];
  const { ann, ops } = await served([{ calls: [call("shown"), call("quiet")] }, "Done"], { tools }, { auth });
  const runId = await ann.begin("Go");
  const streams = await Promise.all([ann.watch(runId), ops.watch(runId)]);
  await Promise.all(streams.map((stream) => stream.until("model.replied")));
  watched.open();
  const progressIn = async (stream) => (await stream.until()).filter(({ type }) => type === "tool.progressed");
  expect(await progressIn(streams[0])).toMatchObject([{ callId: "1.1", data: null, display: 1 }]);
  expect(await progressIn(streams[1])).toMatchObject([{ data: { host: "db7" } }, { data: { host: "db7" } }]);
});

test("attachments are downloads that no browser renders, for a user only with show, and are in no event", async () => {
  const page = Buffer.from("<script>alert(1)</script>");
  const attachments = [
    { name: '../发票"\r\n.html', mediaType: "text/html", data: page },
    { name: "a.svg", mediaType: "image/svg+xml", data: page },
    { name: "a.png", mediaType: "image/png", data: page },
  ];
  const run = () => toolResult("Made", { attachments });
  const tools = [spy("shown", "read", { run, show: () => "A bill" }), spy("quiet", "read", { run })];
  const { ann, bob, ops } = await served([{ calls: [call("shown"), call("quiet")] }, "Done"], { tools }, { auth });
  const { runId, steps } = (await ann.post("/chat", { input: "Go" })).body;
  expect(steps[0].observations.map((each) => each.attachments?.[2])).toEqual([
    { name: "a.png", mediaType: "image/png", data: "", bytes: page.length },
    undefined,
  ]);
  const read = [await (await ops.watch(runId)).until(), (await ops.get(`/runs/${runId}`)).body];
  expect(JSON.stringify(read)).not.toContain(page.toString("base64"));

  const get = (client, callId, index) => client.request("GET", `/runs/${runId}/calls/${callId}/attachments/${index}`);
  const [html, ...images] = await Promise.all([0, 1, 2].map((index) => get(ann, "1.1", index)));
  expect(await html.text()).toBe(page.toString());
  expect(Object.fromEntries(html.headers)).toMatchObject({
    "content-type": "application/octet-stream",
    "content-disposition": `attachment; filename="..______.html"; filename*=UTF-8''.._%E5%8F%91%E7%A5%A8%22__.html`,
    "content-security-policy": "sandbox; default-src 'none'",
    "x-content-type-options": "nosniff",
  });
  expect(images.map(({ headers }) => headers.get("content-type"))).toEqual(["application/octet-stream", "image/png"]);
  const others = await Promise.all([get(ann, "1.2", 0), get(bob, "1.1", 0), get(ops, "1.1", 3), get(ops, "1.2", 0)]);
  expect(others.map(({ status }) => status)).toEqual([404, 404, 404, 200]);
});

test("context and locals are made from the user's own requests, and never from an operator's decision", async () => {
  const seen = [];
  const run = (_input, { context, locals }) => void seen.push({ ...context, ...locals });
  const tools = [spy("mine", "write", { run, approver: "user" }), spy("theirs", "write", { run })];
  const options = {
    context: (_caller, { headers }) => ({ tenant: headers.get("x-tenant") }),
    locals: ({ userId }, { headers }) => ({ userId, token: headers.get("x-token") }),
  };
  const { ann, ops } = await served([call("mine"), call("theirs"), "Done"], { tools }, { auth, ...options });
  const { runId } = (await ann.post("/chat", { input: "Go" }, { "x-tenant": "acme", "x-token": "old" })).body;
  await ann.post(`/runs/${runId}/decisions`, approve, { "x-token": "fresh" });
  await ops.post(`/runs/${runId}/decisions`, { decisions: { "2.1": { type: "approve" } } }, { "x-token": "root" });
  expect(seen).toEqual([
    { tenant: "acme", userId: "ann", token: "fresh" },
    { tenant: "acme", userId: "ann", token: null },
  ]);
});

test("runs carry labels to filter by, and are in the background when nobody waits for them", async () => {
  const { api } = await served(() => "Done");
  await api.post("/chat", { input: "a", labels: { team: "sales" } });
  await api.begin("b");
  await api.begin("c", { background: false });
  const listed = async (query) => (await api.get(`/runs?${query}`)).body.runs;
  expect(await listed("label=team=sales")).toMatchObject([{ task: "a", labels: ["team=sales"] }]);
  expect((await listed("topLevel=true")).flatMap(({ task, background }) => (background ? task : []))).toEqual(["b"]);
});

test("a user sees their own and their customers' usage, and an operator everybody's", async () => {
  const { ann, bob, ops } = await served(() => "Done", {}, { auth });
  const { usage } = (await bob.post("/chat", { input: "a", labels: ["sales"] })).body;
  await ann.post("/chat", { input: "a" });
  await ann.post("/v1/chat/completions", { messages: [{ role: "user", content: "a" }], user: "li" });
  const usersIn = async (client) => (await client.get("/usage?by=user,day")).body.rows.map(({ userId }) => userId);
  expect([await usersIn(ann), await usersIn(ops)]).toEqual([
    ["ann", "ann~user~li"],
    ["ann", "ann~user~li", "bob"],
  ]);
  const totalOf = async (client, query) => (await client.get(`/usage?${query}`)).body.total;
  expect(await totalOf(ops, "label=sales")).toMatchObject({ runs: 1, usage: { inputTokens: usage.inputTokens } });
  expect([(await totalOf(ann, "label=sales")).runs, (await totalOf(ops, `from=${Date.now() + 2e8}`)).runs]).toEqual([
    0, 0,
  ]);
  const refused = await Promise.all(
    ["userId=bob", "by=colour", "from=soon"].map((query) => ann.get(`/usage?${query}`)),
  );
  expect(refused.map(({ status }) => status)).toEqual([404, 400, 400]);
});

test("a user who has spent their allowance gets 429 until it is renewed, and cannot delete their way out", async () => {
  const { ann, bob } = await served(() => "Done", {}, { auth, perUser: { tokens: 1 } });
  const { runId } = (await ann.post("/chat", { input: "a" })).body;
  expect((await ann.json("DELETE", "/users/ann")).status).toBe(403);
  const refused = await ann.post("/chat", { input: "b" });
  expect([refused.status, refused.body.error.code]).toEqual([429, "user_spending"]);
  const untilMidnight = (new Date().setUTCHours(24, 0, 0, 0) - Date.now()) / 1000;
  expect(Math.abs(Number(refused.headers.get("retry-after")) - untilMidnight)).toBeLessThan(60);
  expect((await ann.post(`/runs/${runId}/messages`, { input: "b" })).status).toBe(429);
  expect((await bob.post("/chat", { input: "b" })).body.output).toBe("Done");
});

test("a model request that hangs can be given up and made again", async () => {
  const asked = gate();
  const { ann, bob } = await served([() => asked.open() ?? { text: "Late", delayMs: 600_000 }, "Done"], {}, { auth });
  const runId = await ann.begin("Go");
  await asked.opened;
  expect([(await bob.post(`/runs/${runId}/retry`)).status, (await ann.post(`/runs/${runId}/retry`)).status]).toEqual([
    404, 202,
  ]);
  expect((await (await ann.watch(runId)).until()).at(-1).output).toBe("Done");
});
