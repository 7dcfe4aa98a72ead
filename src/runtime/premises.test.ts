import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { Agent, ToolError, tool, toolResult } from "../index.ts";
import { call, eventsOf, expectInspectable, gate, lastSeen, scripted, spy } from "./agent.test-kit.ts";

const approve = (more = {}) => ({ decisions: { 1.1: { type: "approve", ...more } } });

describe("an approval is bound to what was shown", () => {
  const booked = [];
  const book = ({ currency = "CNY", unit = 1, ...more } = {}) =>
    tool({
      ...{ name: "book", description: "Book", effect: "write", approver: "user" },
      input: z.object({ amount: z.number(), currency: z.string().default(currency) }),
      preview: ({ amount }) => `Books for ${amount / unit}`,
      run: (input) => booked.push(input),
      ...more,
    });
  async function waiting(first = book()) {
    booked.length = 0;
    const script = [{ tool: "book", input: { amount: 860 } }, "Booked."];
    const { agent, model } = scripted(script, { tools: [first] });
    return { agent, model, ...(await agent.run("go")) };
  }

  test.each([
    [{ unit: 100 }, "preview", { preview: "Books for 8.6" }],
    [{ currency: "USD" }, "input", { validated: { amount: 860, currency: "USD" } }],
    [{ approver: "operator" }, "approver", { approver: "operator" }],
    [{ unit: 100, approval: "never" }, "preview", {}],
  ])("a deploy with %o asks again, for its %s", async (change, premise, shown) => {
    const { agent, runId, pending } = await waiting();
    expect(pending[0]).toMatchObject({ preview: "Books for 860", validated: { currency: "CNY" } });
    const deployed = agent.with({ tools: [book(change)] });
    const again = await deployed.resume(runId, approve({ remember: "tool" }));
    expect(again.pending).toMatchObject([{ changed: [premise], why: expect.stringMatching(/changed/), ...shown }]);
    expect(booked).toEqual([]);
    expect((await deployed.resume(runId, approve())).status).toBe("completed");
    expect(booked).toHaveLength(1);
  });

  test("a deploy that changes none of it does not, nor does an edit", async () => {
    const { agent, runId } = await waiting();
    await agent
      .with({ tools: [book({ description: "Book a room" })] })
      .resume(runId, approve({ input: { amount: 5 } }));
    expect(booked).toEqual([{ amount: 5, currency: "CNY" }]);
  });

  test("an edit rests on the preview that was shown", async () => {
    const { agent, runId } = await waiting();
    const again = await agent.with({ tools: [book({ unit: 100 })] }).resume(runId, approve({ input: { amount: 500 } }));
    expect(again.pending).toMatchObject([{ input: { amount: 500 }, preview: "Books for 5" }]);
  });

  test("a clock or a random id that is new at every look does not ask for ever, and a moving price does", async () => {
    const input = z.object({ amount: z.number(), ref: z.string().default(randomUUID) });
    const stamped = await waiting(book({ input, preview: ({ ref }) => `订单${ref}于${new Date().toISOString()}` }));
    expect((await stamped.agent.resume(stamped.runId, approve())).status).toBe("completed");
    let price = 860;
    const moving = await waiting(book({ preview: () => `¥${price++}` }));
    expect((await moving.agent.resume(moving.runId, approve())).status).toBe("waiting");
  });

  test("a write that changes what the next would do makes that one ask again", async () => {
    let balance = 100;
    const pay = spy("pay", "write", { preview: () => `Leaves ${balance - 80}`, run: () => (balance -= 80) });
    const { agent, model } = scripted([{ calls: [call("pay", "a"), call("pay", "b")] }, "Paid."], { tools: [pay] });
    const { runId } = await agent.run("go");
    const decisions = { 1.1: { type: "approve" }, 1.2: { type: "approve" } };
    expect((await agent.resume(runId, { decisions })).pending).toMatchObject([{ id: "1.2", preview: "Leaves -60" }]);
    await agent.resume(runId, { decisions: { 1.2: { type: "approve" } } });
    expect(pay.inputs).toEqual(["a", "b"]);
    await expectInspectable(agent, runId, model);
  });

  test("a tool that a user allowed for the thread asks again once an operator must approve it", async () => {
    const script = [call("pay"), "Paid.", call("pay")];
    const { agent } = scripted(script, { tools: [spy("pay", "write", { approver: "user" })] });
    const { runId, threadId } = await agent.run("go");
    await agent.resume(runId, approve({ remember: "tool" }));
    const later = await agent.with({ tools: [spy("pay", "write")] }).run("again", { threadId });
    expect(later.pending).toMatchObject([{ approver: "operator" }]);
  });

  test("people get a masked form of a hidden value, and the journal never the value", async () => {
    const [id, placeholder] = ["11010519491231002X", "[REDACTED_ID_NUMBER_1]"];
    const input = z.object({ text: z.string().toLowerCase(), kind: z.string().default("adult") });
    const send = spy("send", "write", { input, restoreRedacted: true });
    const tools = [spy("look", "read", { run: () => `ID ${id}` }), send];
    const { agent } = scripted([call("look"), call("send", placeholder), `Sent ${placeholder}.`], { tools });
    const { runId, pending } = await agent.run("go");
    const masked = { [placeholder]: "110105****002X" };
    expect(pending).toMatchObject([{ input: { text: placeholder }, masked }]);
    expect(await agent.resume(runId, { decisions: { 2.1: { type: "approve" } } })).toMatchObject({ masked });
    expect(send.inputs).toEqual([id.toLowerCase()]);
    expect(JSON.stringify(await agent.store.readRun(runId))).not.toContain(id.slice(0, -1));
  });
});

describe("a write that throws", () => {
  async function endOf(run) {
    const { agent } = scripted([call("pay"), "Failed."], { tools: [spy("pay", "write", { approval: "never", run })] });
    const { reason, steps } = await agent.run("go");
    return reason?.code ?? steps[0].observations[0].code;
  }
  async function listening(answer) {
    const server = createServer(answer).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    return { server, url: `http://127.0.0.1:${server.address().port}` };
  }
  const post = async (url, signal) => (await fetch(url, { method: "POST", body: "{}", signal })).json();
  const hangUp = ({ socket }) => socket.destroy();

  test.each([
    ["the connection breaks", hangUp, post],
    ["it breaks under node:http", hangUp, (url) => once(request(url, { method: "POST" }).end(), "response")],
    ["the body breaks off", (_, response) => response.write("{", () => response.destroy()), post],
    ["a proxy answers with a page", (_, response) => response.writeHead(502).end("<html>"), post],
    ["its own time-out fires", () => {}, (url) => post(url, AbortSignal.timeout(20))],
    ["the error is returned", hangUp, (url) => post(url).catch((error) => error)],
    ["it is wrapped", hangUp, (url) => post(url).catch((cause) => Promise.reject(new ToolError("No.", { cause })))],
  ])("has an unknown outcome when %s", async (_, answer, send) => {
    const { url } = await listening(answer);
    expect(await endOf(() => send(url))).toBe("unknown_outcome");
  });

  test("has failed when no connection was made", async () => {
    const { server, url } = await listening(hangUp);
    await once(server.close(), "close");
    expect(await endOf(() => post(url))).toBe("failed");
  });

  const thrown = (message, more) => Object.assign(new Error(message), more);
  test.each([
    [thrown("Request failed", { response: { status: 504 } }), "unknown_outcome"],
    [thrown("Connection terminated unexpectedly"), "unknown_outcome"],
    [new (class APIConnectionError extends Error {})("Try later."), "unknown_outcome"],
    [thrown("Command failed", { killed: true }), "unknown_outcome"],
    [thrown("Session timed out", { status: 401 }), "failed"],
    [thrown("Not enough money"), "failed"],
    [new SyntaxError("Unexpected token"), "failed"],
    [new ToolError("No.", { cause: thrown("socket hang up"), outcomeUnknown: false }), "failed"],
  ])("%s is %s", async (error, end) => {
    expect(await endOf(() => Promise.reject(error))).toBe(end);
  });
});

describe("a late result lets the run go on by itself", () => {
  function late() {
    const { opened, open } = gate();
    return { open, pay: spy("pay", "write", { approval: "never", timeoutMs: 1, run: () => opened }) };
  }
  const ended = (agent, runId, status) =>
    vi.waitFor(async () => expect((await agent.store.getRun(runId)).status).toBe(status), { interval: 2 });

  test("in the process that ran it, where a caller's own resume waits its turn", async () => {
    const { open, pay } = late();
    const { agent, model } = scripted([call("pay"), { text: "Paid.", delayMs: 20 }], { tools: [pay] });
    const { runId } = await agent.run("go");
    open("receipt 7");
    await ended(agent, runId, "running");
    expect((await agent.resume(runId)).output).toBe("Paid.");
    expect([pay.inputs.length, model.requests.length]).toEqual([1, 2]);
    expect(lastSeen(model).at(-1)).toContain("receipt 7");
    await expectInspectable(agent, runId, model);
  });

  test("through its parent, for a sub-agent", async () => {
    const { open, pay } = late();
    const clerk = scripted([call("pay"), "Paid."], { name: "clerk", tools: [pay] }).agent;
    const { agent, model } = scripted([{ tool: "clerk", input: { task: "pay" } }, "Done."], {
      tools: [clerk.asTool()],
    });
    const { runId } = await agent.run("go");
    open("receipt 7");
    await ended(agent, runId, "completed");
    expect(lastSeen(model).at(-1)).toContain("Paid.");
    await expectInspectable(agent, runId, model);
  });

  test("by way of its server, when it was queued", async () => {
    const { open, pay } = late();
    const heard = [];
    const { agent, model } = scripted([call("pay")], { tools: [pay], onEvent: (event) => heard.push(event) });
    const { runId } = await agent.resume((await agent.enqueue("go")).runId);
    open("receipt 7");
    await ended(agent, runId, "running");
    expect(heard.slice(-2)).toMatchObject([{ type: "tool.reported" }, { type: "run.resumed", queued: true }]);
    expect(model.requests).toHaveLength(1);
  });
});

describe("an unknown key is refused by name", () => {
  const pay = spy("pay", "write", { approval: "never" });
  const { agent } = scripted(() => call("pay"), { tools: [pay] });
  test.each(
    Object.entries({
      run: (typo) => agent.run("go", typo),
      stream: (typo) => agent.stream("go", typo).result,
      enqueue: (typo) => agent.enqueue("go", typo),
      resume: (typo) => agent.resume("id", typo),
      resumeStream: (typo) => agent.resumeStream("id", typo).result,
      settle: (typo) => agent.settle("id", typo),
      with: (typo) => agent.with(typo),
      asTool: (typo) => agent.asTool(typo),
      "a part": (typo) => agent.run([{ type: "text", text: "go", ...typo }]),
      hooks: (hooks) => new Agent({ hooks }),
      tool: (typo) => spy("look", "read", typo),
      retry: (typo) => spy("look", "read", { retry: { times: 1, ...typo } }),
      breaker: (typo) => spy("look", "read", { breaker: { failures: 1, ...typo } }),
    }),
  )("by %s", async (_, use) => {
    await expect(async () => use({ dryrun: true })).rejects.toThrow(/has no .*dryrun\. It has: /);
    expect(pay.inputs).toEqual([]);
  });

  test("in a decision, in what a hook returns and in a result's options", async () => {
    const tools = [spy("ask", "write"), pay, spy("look", "read", { run: () => toolResult("x", { trust: false }) })];
    const hooks = { beforeTool: ({ tool }) => (tool === "pay" ? { denny: "No." } : undefined) };
    const { agent } = scripted([{ calls: [call("pay"), call("look"), call("ask")] }], { tools, hooks });
    const { runId } = await agent.run("go");
    await expect(agent.resume(runId, { decisions: { "1.3": { type: "approve", remembr: "tool" } } })).rejects.toThrow(
      /no key "remembr"/,
    );
    const errors = (await eventsOf(agent, runId, "tool.finished")).map(({ observation }) => observation.error);
    expect(errors.join()).toMatch(/no key denny.*no option trust/s);
    expect(pay.inputs).toEqual([]);
  });
});
