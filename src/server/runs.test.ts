import { describe, expect, test, vi } from "vitest";
import { askUser, memoryStore } from "../index.ts";
import { call, forever, gate, scripted, spy } from "../runtime/agent.test-kit.ts";
import { Stream, served, shownText } from "./server.test-kit.ts";

/** A model that says the first half, and the second once it is let. */
function halting() {
  const { opened, open } = gate();
  const model = {
    id: "test/halting",
    async stream(_request, { onDelta }) {
      onDelta({ type: "text", text: "你好，" });
      await opened;
      onDelta({ type: "text", text: "世界" });
      return { text: "你好，世界", calls: [], finish: "stop" };
    },
  };
  return { model, open };
}

describe("a run's reply", () => {
  test("is the journal itself as a stream, with seq as the id", async () => {
    const { api, agent } = await served([call("look", "x"), { text: "All found.", delayMs: 5 }], {
      tools: [spy("look", "read")],
    });
    const response = await api.request("POST", "/chat", { input: "Find x" });
    expect(response.headers.get("content-type")).toMatch(/^text\/event-stream/);
    const stream = new Stream(response);
    const events = await stream.until();
    const stored = await agent.store.readRun(response.headers.get("glassloop-run-id"));
    expect(events.filter(({ seq }) => seq)).toEqual(stored);
    expect(stream.ids).toEqual(stored.map(({ seq }) => seq));
    expect(shownText(events)).toBe("All found.");
  });

  test("is the result when JSON is asked for, and a thread carries its history on", async () => {
    const { api, model } = await served(["One", "Two"]);
    const first = await api.post("/chat", { input: "a", threadId: "对话/1" });
    expect(first.body).toMatchObject({ status: "completed", output: "One", threadId: "对话/1" });
    expect((await api.post("/chat", { input: "b", threadId: "对话/1" })).body.output).toBe("Two");
    expect(model.requests[1].messages).toHaveLength(3);
    expect((await api.get(`/threads/${first.headers.get("glassloop-thread-id")}`)).body.runs).toHaveLength(2);
  });

  test("reports a run that cannot begin as failed", async () => {
    let calls = 0;
    const instructions = () => {
      if (calls++ > 0) throw new Error("no such customer");
      return "Help.";
    };
    const { api } = await served([], { instructions });
    expect((await api.post("/chat", { input: "a" })).body).toMatchObject({
      status: "failed",
      reason: { message: "no such customer" },
    });
  });
});

describe("a run outlives its connection", () => {
  test("a reader who comes back in the middle of a step loses and doubles nothing", async () => {
    const { model, open } = halting();
    const { api, agent } = await served([], { model });
    const first = new Stream(await api.request("POST", "/chat", { input: "hi" }));
    const [{ runId }] = await first.until("text.streamed");
    await first.hangUp();
    const second = await api.watch(runId, first.ids.at(-1));
    await second.until("text.streamed");
    open();
    await second.until();
    expect([...first.ids, ...second.ids]).toEqual((await agent.store.readRun(runId)).map(({ seq }) => seq));
    expect(shownText([...first.events, ...second.events])).toBe("你好，世界");
  });

  test("resuming from any id gives exactly the rest, and 204 when there is none", async () => {
    const { api, agent } = await served([call("look"), "Done"], { tools: [spy("look", "read")] });
    const { runId } = (await api.post("/chat", { input: "a" })).body;
    const stored = await agent.store.readRun(runId);
    for (const { seq } of stored) expect(await (await api.watch(runId, seq)).until()).toEqual(stored.slice(seq));
    const headers = { accept: "text/event-stream", "last-event-id": String(stored.length) };
    expect((await api.request("GET", `/runs/${runId}/events`, undefined, headers)).status).toBe(204);
  });

  test("cancel ends a running run and a queued one, with their streams, and frees their places", async () => {
    const { api } = await served([{ text: "slow", delayMs: 60_000 }, "Next"], {}, { maxRuns: 1, maxQueued: 1 });
    const ids = [await api.begin("running"), await api.begin("queued")];
    for (const runId of ids.reverse()) {
      const stream = await api.watch(runId);
      expect((await api.post(`/runs/${runId}/cancel`)).body.status).toBe("cancelled");
      expect((await stream.until()).at(-1)).toMatchObject({ type: "run.finished", status: "cancelled" });
      if (runId === ids[0]) expect((await api.get("/health")).body.runs).toEqual({ running: 1, queued: 0 });
    }
    expect((await api.post("/chat", { input: "c" })).body.output).toBe("Next");
  });

  test("a sub-agent's run streams both on its own and inside its parent's", async () => {
    const { model, open } = halting();
    const helper = scripted([], { name: "helper", model }).agent.asTool();
    const { api } = await served([{ tool: "helper", input: { task: "greet" }, delayMs: 20 }, "Done"], {
      tools: [helper],
    });
    const parent = new Stream(await api.request("POST", "/chat", { input: "a" }));
    const { childRunId } = (await parent.until("tool.started")).at(-1);
    await vi.waitFor(async () => expect((await api.get(`/runs/${childRunId}`)).status).toBe(200), 20_000);
    const child = await api.watch(childRunId);
    await child.until("text.streamed");
    open();
    expect(shownText(await child.until())).toBe("你好，世界");
    expect((await parent.until()).some(({ event }) => event?.text === "世界")).toBe(true);
    expect((await api.post(`/runs/${childRunId}/resume`)).status).toBe(400);
    await api.json("DELETE", `/threads/${parent.events[0].threadId}`);
    expect((await api.get("/runs")).body.runs).toEqual([]);
  });

  test("a new server carries on its own agent's unfinished runs, and no other's", async () => {
    const store = memoryStore();
    const ours = await scripted([], { store }).agent.enqueue("ours");
    const theirs = await scripted([], { store, name: "other" }).agent.enqueue("theirs");
    const { api, model } = await served(() => "Done", { store });
    expect((await (await api.watch(ours.runId)).until()).at(-1).output).toBe("Done");
    expect((await api.post(`/runs/${theirs.runId}/resume`)).status).toBe(409);
    expect(model.requests).toHaveLength(1);
  });

  test("a run whose thread another party holds is driven once they let go", async () => {
    const store = memoryStore();
    const { runId, threadId } = await scripted([], { store }).agent.enqueue("a");
    const held = await store.claim(threadId);
    const claim = vi.fn(store.claim);
    const { api } = await served(["Done"], { store: { ...store, claim } });
    await api.post(`/runs/${runId}/resume`, {}, { prefer: "respond-async" });
    await vi.waitFor(() => expect(claim.mock.calls.length).toBeGreaterThan(1), 20_000);
    await held.release();
    expect((await (await api.watch(runId)).until()).at(-1).output).toBe("Done");
  });

  test("a run carries on once a store that failed is back", async () => {
    const real = memoryStore();
    let failures = 1;
    const claim = async (...given) => {
      const held = await real.claim(...given);
      const append = (events, options) =>
        events.some(({ type }) => type === "model.replied") && failures-- > 0
          ? Promise.reject(new Error("disk full"))
          : held.append(events, options);
      return { ...held, append };
    };
    const { api } = await served(["Lost", "Kept"], { store: { ...real, claim } });
    expect((await api.post("/chat", { input: "a" })).body.output).toBe("Kept");
  });
});

describe("an Idempotency-Key", () => {
  const key = { "idempotency-key": "order-7" };

  test("starts one run however many requests race, even on a full server", async () => {
    const { opened, open } = gate<string>();
    const { api, model } = await served(() => opened, {}, { maxRuns: 1, maxQueued: 0 });
    const body = { input: "a", threadId: "t" };
    const replies = await Promise.all(
      [1, 2, 3, 4, 5].map(() => api.post("/chat", body, { ...key, prefer: "respond-async" })),
    );
    expect(new Set(replies.map((reply) => `${reply.status} ${reply.body.runId}`)).size).toBe(1);
    open("Once");
    expect((await api.post("/chat", body, key)).body.output).toBe("Once");
    expect(model.requests).toHaveLength(1);
  });

  test("is refused for a different request", async () => {
    const { api } = await served(["One"]);
    await api.post("/chat", { input: "a" }, key);
    expect(await api.post("/chat", { input: "b" }, key)).toMatchObject({
      status: 422,
      body: { error: { code: "key_reused" } },
    });
  });

  test("never lets a retried decision repeat a write whose outcome is unknown again", async () => {
    const pay = spy("pay", "write", { approval: "never", timeoutMs: 10, run: forever });
    const { api } = await served([call("pay")], { tools: [pay] });
    const { runId } = (await api.post("/chat", { input: "a" })).body;
    const retry = (more?: object) =>
      api.post(`/runs/${runId}/decisions`, { decisions: { "1.1": { type: "retry", ...more } } }, key);
    const [{ request }] = (await retry()).body.pending;
    expect((await retry()).status).toBe(409);
    expect(pay.inputs).toHaveLength(2);
    await retry({ request });
    await retry({ request });
    expect(pay.inputs).toHaveLength(3);
  });
});

describe("capacity", () => {
  test("past the cap runs queue in order, and past the queue they get 429 and leave no trace", async () => {
    const { opened, open } = gate<string>();
    const { api, model } = await served(() => opened, {}, { maxRuns: 2, maxQueued: 3 });
    const replies = await Promise.all(
      Array.from({ length: 9 }, (_, index) =>
        api.post("/chat", { input: `t${index}`, background: false }, { prefer: "respond-async" }),
      ),
    );
    expect(replies.map(({ status }) => status).sort()).toEqual([202, 202, 202, 202, 202, 429, 429, 429, 429]);
    expect(Number(replies.find(({ status }) => status === 429).headers.get("retry-after"))).toBeGreaterThan(0);
    await vi.waitFor(() => expect(model.requests).toHaveLength(2), 20_000);
    expect((await api.get("/health")).body.runs).toEqual({ running: 2, queued: 3 });
    open("Done");
    await vi.waitFor(async () => expect((await api.get("/runs?status=completed")).body.runs).toHaveLength(5), 20_000);
    expect((await api.get("/runs")).body.runs).toHaveLength(5);
  });

  test("a thread has one run at a time", async () => {
    const { api } = await served(forever);
    const replies = await Promise.all(
      [1, 2, 3].map(() => api.post("/chat", { input: "a", threadId: "t" }, { prefer: "respond-async" })),
    );
    expect(replies.map(({ status }) => status).sort()).toEqual([202, 409, 409]);
  });

  test("closing lets the running step finish, takes no new run and leaves the rest to the next server", async () => {
    const { opened, open } = gate<string>();
    const store = memoryStore();
    const slow = spy("slow", "write", { approval: "never", run: () => opened });
    const { api, close } = await served([call("slow")], { store, tools: [slow] }, { drainSeconds: 20 });
    const stream = new Stream(await api.request("POST", "/chat", { input: "a" }));
    const [{ runId }] = await stream.until("tool.started");
    const closed = close();
    expect((await api.post("/chat", { input: "b" })).body.error.code).toBe("draining");
    expect((await api.get("/health")).status).toBe(503);
    open("written");
    expect((await stream.until()).at(-1).type).toBe("tool.finished");
    await closed;
    const next = await served(["Done"], { store, tools: [slow] });
    expect((await (await next.api.watch(runId, stream.ids.at(-1))).until()).at(-1).output).toBe("Done");
    expect(slow.inputs).toHaveLength(1);
  });
});

describe("carrying on", () => {
  test("an edited approval and an answer reach the run, and a repeat of them changes nothing", async () => {
    const send = spy("send", "write");
    const calls = [call("send", "draft"), { tool: "ask_user", input: { question: "Why?" } }];
    const { api } = await served([{ calls }, "Sent"], { tools: [send, askUser()] });
    const { runId, pending } = (await api.post("/chat", { input: "a" })).body;
    expect(pending.map(({ type }) => type)).toEqual(["approval", "question"]);
    const path = `/runs/${runId}/decisions`;
    expect((await api.post(path, { decisions: { "1.1": { type: "approve", input: { text: 7 } } } })).status).toBe(400);
    const decisions = { "1.1": { type: "approve", input: { text: "final" } }, "1.2": { type: "answer", text: "So." } };
    const replies = await Promise.all([api.post(path, { decisions }), api.post(path, { decisions })]);
    expect(replies.map(({ body }) => body.output)).toEqual(["Sent", "Sent"]);
    expect(send.inputs).toEqual(["final"]);
    expect((await api.post(path, { decisions: { "1.1": { type: "deny" } } })).status).toBe(409);
  });

  test("a call can be approved while its siblings still run", async () => {
    const { opened, open } = gate<string>();
    const tools = [spy("send", "write"), spy("look", "read", { run: () => opened })];
    const onEvent = ({ type }) => type === "decision.made" && open("read");
    const { api } = await served([{ calls: [call("look"), call("send")] }, "Done"], { tools, onEvent });
    const runId = await api.begin("a");
    await (await api.watch(runId)).until("approval.requested");
    expect(
      (await api.post(`/runs/${runId}/decisions`, { decisions: { "1.2": { type: "approve" } } })).body.output,
    ).toBe("Done");
  });

  test("a stopped run goes on with a higher limit, and its stream starts there", async () => {
    const { api } = await served(["So far", "All"], { tools: [spy("look", "read")] });
    const { runId, status } = (await api.post("/chat", { input: "a", limits: { steps: 1 } })).body;
    expect(status).toBe("stopped");
    const events = await new Stream(
      await api.request("POST", `/runs/${runId}/resume`, { limits: { steps: 5 } }),
    ).until();
    expect([events[0].type, events.at(-1).output]).toEqual(["run.resumed", "All"]);
    expect((await api.post(`/runs/${runId}/resume`)).body.output).toBe("All");
  });

  test("a fork keeps its instructions across an approval, and leaves the original alone", async () => {
    const script = ({ instructions, messages }) => (messages.length === 1 ? call("send") : instructions.slice(0, 5));
    const { api, agent } = await served(script, {
      instructions: "Plain",
      tools: [spy("send", "write", { approval: "never" })],
    });
    const { runId } = (await api.post("/chat", { input: "a" })).body;
    const before = await agent.store.readRun(runId);
    const fork = (await api.post(`/runs/${runId}/fork`, { step: 1, instructions: "Brief" })).body;
    expect(fork.status).toBe("waiting");
    expect(
      (await api.post(`/runs/${fork.runId}/decisions`, { decisions: { "1.1": { type: "approve" } } })).body.output,
    ).toBe("Brief");
    expect((await api.get(`/runs/${fork.runId}/steps/2/request`)).body.request.instructions).toMatch(/^Brief/);
    expect(await agent.store.readRun(runId)).toEqual(before);
  });
});

test("pages of runs and events miss nothing and repeat nothing", async () => {
  const { api, agent } = await served(() => "Done");
  for (const input of ["北京 a", "b", "北京 c", "北京 d"]) await api.post("/chat", { input, threadId: "t" });
  const all = async (path: string, cursor: string, field: string) => {
    const items = [];
    for (let next = ""; next !== undefined; ) {
      const { body } = await api.get(`${path}&${cursor}=${next}`);
      items.push(...body[field]);
      next = body.next;
    }
    return items;
  };
  expect((await all("/runs?search=北京&limit=2", "before", "runs")).map(({ task }) => task)).toEqual([
    "北京 d",
    "北京 c",
    "北京 a",
  ]);
  expect(await all("/threads/t/events?limit=3", "after", "events")).toEqual(await agent.store.readThread("t"));
  const [latest] = (await api.get("/runs")).body.runs;
  const fork = (await api.post(`/runs/${latest.runId}/fork`, { step: 1 })).body;
  expect(await all("/runs?limit=1", "before", "runs")).toHaveLength(5);
  expect((await api.get(`/threads/${fork.threadId}`)).body.runs).toHaveLength(4);
});

test("the user's time zone reaches the model by every way in, and a wrong one is refused", async () => {
  const { api, model } = await served(() => "Hi");
  const timeZone = "Asia/Kathmandu";
  const messages = [{ role: "user", content: "a" }];
  const bodies = {
    "/chat": { input: "a", timeZone },
    "/v1/chat/completions": { messages, timeZone },
    "/ag-ui": { threadId: "t", runId: "r", messages, forwardedProps: { timeZone } },
  };
  for (const [path, body] of Object.entries(bodies)) await (await api.request("POST", path, body)).text();
  expect(model.requests.map((request) => JSON.stringify(request).includes("UTC+05:45"))).toEqual([true, true, true]);
  expect((await api.post("/chat", { input: "a", timeZone: "Mars/Olympus" })).body.error.message).toMatch(/Mars/);
});
