import { HttpAgent } from "@ag-ui/client";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { askUser, ModelError } from "../../index.ts";
import { call, lastSeen, scripted, spy } from "../../runtime/agent.test-kit.ts";
import { later } from "../../runtime/call/tree.test-kit.ts";
import { auth, KEYS, Stream, served } from "../server.test-kit.ts";

async function connected(script, agentOptions = {}, key = KEYS.ann, options = {}) {
  const server = await served(script, agentOptions, { auth, ...options });
  const client = new HttpAgent({
    url: `${server.url}/ag-ui`,
    threadId: "t",
    headers: { authorization: `Bearer ${key}` },
  });
  const run = async (parameters = {}) => {
    const events = [];
    await client.runAgent(parameters, { onEvent: ({ event }) => void events.push(event) });
    return events;
  };
  const say = (content) => client.addMessage({ id: crypto.randomUUID(), role: "user", content }) ?? run();
  /** Past the client, which refuses to send a wrong move. */
  const raw = async (more) => {
    const body = { threadId: "t", runId: crypto.randomUUID(), messages: client.messages, ...more };
    return (await new Stream(await server.ann.request("POST", "/ag-ui", body)).until()).at(-1);
  };
  return { ...server, client, run, say, raw };
}

const resolved = ({ id }, payload) => ({ interruptId: id, status: "resolved", payload });

test.each([0, 3])("the client rebuilds the conversation from the events, with pieces %i ms apart", async (delayMs) => {
  const warn = vi.spyOn(console, "warn");
  const script = [
    { reasoning: "I need to look.", text: "Looking.", calls: [call("look", "x")], delayMs },
    { text: "Found it for you.", delayMs },
    "Bye.",
  ];
  const { client, say, model } = await connected(script, { tools: [spy("look", "read")] }, KEYS.ops);
  expect((await say("Find x")).at(-1)).toMatchObject({ outcome: { type: "success" }, result: "Found it for you." });
  expect(client.messages).toMatchObject([
    { role: "user" },
    { role: "reasoning", content: "I need to look." },
    { role: "assistant", content: "Looking.", toolCalls: [{ function: { name: "look", arguments: '{"text":"x"}' } }] },
    { role: "tool", content: "look did x", toolCallId: client.messages[2].toolCalls[0].id },
    { role: "assistant", content: "Found it for you." },
  ]);
  await say("Thanks");
  expect(model.requests[2].messages.map(({ role }) => role)).toEqual([
    "user",
    "assistant",
    "tool",
    "assistant",
    "user",
  ]);
  expect(warn).not.toHaveBeenCalled();
});

test("approvals and questions are interrupts, and a resume settles them once", async () => {
  const send = spy("send", "write", { approver: "user" });
  const calls = [call("send", "draft"), call("send", "spam"), { tool: "ask_user", input: { question: "Why?" } }];
  const { client, say, run, raw } = await connected([{ calls }, "Sent."], { tools: [send, askUser()] });
  const first = await say("Send it");
  const [edit, deny, question] = client.pendingInterrupts;
  expect(client.pendingInterrupts.map(({ reason }) => reason)).toEqual(["tool_call", "tool_call", "input_required"]);
  const resume = [
    resolved(edit, { approved: true, editedArgs: { text: "final" } }),
    resolved(deny, { approved: false }),
    resolved(question, { answer: "So." }),
  ];
  for (const wrong of [
    { messages: [{ role: "user", content: "New task" }] },
    { resume: resume.slice(1) },
    { resume: [...resume, resolved({ id: "unknown" }, { approved: true })] },
    { resume: [resolved(edit, { approved: "yes" }), ...resume.slice(1)] },
  ]) {
    expect((await raw(wrong)).type).toBe("RUN_ERROR");
  }
  expect(send.inputs).toEqual([]);
  const second = await run({ resume });
  const idsOf = (events, wanted) =>
    events.flatMap(({ type, toolCallId }) => (type === wanted ? [toolCallId] : [])).sort();
  expect(idsOf(second, "TOOL_CALL_RESULT")).toEqual(idsOf(first, "TOOL_CALL_START"));
  expect(idsOf(second, "TOOL_CALL_START")).toEqual([]);
  expect(client.messages.at(-1).content).toBe("Sent.");
  expect(await raw({ resume })).toMatchObject({ type: "RUN_FINISHED", result: "Sent." });
  expect(send.inputs).toEqual(["final"]);
});

test("a sub-agent's approval interrupts its parent's run", async () => {
  const send = spy("send", "write", { approver: "user" });
  const helper = scripted([call("send", "x"), "Helped"], { name: "helper", tools: [send] }).agent.asTool();
  const { client, say, run } = await connected([{ tool: "helper", input: { task: "t" } }, "Done"], { tools: [helper] });
  await say("Go");
  await run({ resume: [resolved(client.pendingInterrupts[0], { approved: true })] });
  expect([send.inputs, client.messages.at(-1).content]).toEqual([["x"], "Done"]);
});

test("a user cannot approve an operator's tool this way either, and picks the run up once an operator has", async () => {
  const refund = spy("refund", "write");
  const { client, say, run, ann, ops } = await connected([call("refund"), "Done"], { tools: [refund] });
  await say("Go");
  const resume = [resolved(client.pendingInterrupts[0], { approved: true })];
  expect((await ann.post("/ag-ui", { threadId: "t", runId: "r", messages: [], resume })).status).toBe(403);
  expect(refund.inputs).toEqual([]);
  const [{ runId }] = (await ops.get("/runs")).body.runs;
  await ops.post(`/runs/${runId}/decisions`, { decisions: { "1.1": { type: "approve" } } });
  expect((await run({ resume })).at(-1).result).toBe("Done");
});

test("a tool's own calls stay out of the client's messages, and input and sleep are interrupts", async () => {
  const look = spy("look", "read");
  const flow = spy("flow", "read", {
    ...{ uses: [look], approver: "user" },
    async run(_input, { call, waitFor, sleep }) {
      await call(look, {});
      const size = await waitFor("size", { schema: z.number() });
      await waitFor("delivery");
      await sleep(60_000);
      return size;
    },
  });
  const { client, say, run, ops, agent } = await connected([call("flow"), "Done"], { tools: [flow] });
  await say("Go");
  const [size] = client.pendingInterrupts;
  const toolCallId = client.messages[1].toolCalls[0].id;
  expect(size).toMatchObject({ reason: "glassloop:input", responseSchema: { type: "number" }, toolCallId });
  await run({ resume: [resolved(size, 42)] });

  const [{ runId }] = (await ops.get("/runs")).body.runs;
  await ops.post(`/runs/${runId}/input/delivery`, {});
  await run({ resume: [resolved(client.pendingInterrupts[0])] });
  expect(client.pendingInterrupts).toMatchObject([{ reason: "glassloop:sleep" }]);
  await run({ resume: [resolved(client.pendingInterrupts[0])] });
  expect(client.pendingInterrupts).toMatchObject([{ reason: "glassloop:sleep" }]);
  later(60_000);
  onTestFinished(() => vi.useRealTimers());
  await ops.post(`/runs/${runId}/resume`);
  await run({ resume: [resolved(client.pendingInterrupts[0])] });
  expect(client.messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "assistant"]);
  expect((await agent.result(runId)).steps[0].observations[0].data).toBe(42);
});

test("words that come with interrupts open settle nothing, and reach the model once", async () => {
  const send = spy("send", "write", { approver: "user" });
  const { client, say, run, raw, model } = await connected([call("send"), "Sent."], { tools: [send] });
  await say("Send it");
  client.addMessage({ id: "2", role: "user", content: "Yes, go on" });
  expect(await raw({})).toMatchObject({
    type: "RUN_ERROR",
    message: expect.stringMatching(/is kept.*send needs approval/s),
  });
  expect(send.inputs).toEqual([]);
  client.addMessage({ id: "3", role: "user", content: "And be brief" });
  await run({ resume: [resolved(client.pendingInterrupts[0], { approved: true })] });
  expect([send.inputs.length, lastSeen(model).at(-1)]).toEqual([1, "Yes, go on\nAnd be brief"]);
});

test("a client that comes back with new words gets the answer that it missed, and then theirs", async () => {
  const script = [call("refund"), "Refunded.", "You are welcome."];
  const { client, say, run, ops } = await connected(script, { tools: [spy("refund", "write")] });
  await say("Go");
  const [{ runId }] = (await ops.get("/runs")).body.runs;
  await ops.post(`/runs/${runId}/decisions`, { decisions: { "1.1": { type: "approve" } } });
  client.addMessage({ id: "2", role: "user", content: "Thanks" });
  await run({ resume: [resolved(client.pendingInterrupts[0], { approved: true })] });
  expect(client.messages.slice(-2).map(({ content }) => content)).toEqual(["Refunded.", "You are welcome."]);
});

test("a failed run ends in RUN_ERROR", async () => {
  const { say } = await connected([new ModelError("billing", "No credit.")]);
  expect((await say("Go")).at(-1)).toMatchObject({ type: "RUN_ERROR", code: "billing" });
});

test("a system message reaches the model whenever it has changed, and only then", async () => {
  const { client, say, model } = await connected(() => "Hi");
  const told = [];
  for (const content of ["Be brief", "Be brief", "Be kind", "Be brief"]) {
    client.setMessages([{ id: "s", role: "system", content }, ...client.messages.filter(({ id }) => id !== "s")]);
    await say("Hello");
    told.push(lastSeen(model).at(-1).includes(content));
  }
  expect(told).toEqual([true, false, true, true]);
});

const user = (content, id = content) => ({ id, role: "user", content });

test("a message that is sent again, edited or dropped replaces its turn, and repeats no write unasked", async () => {
  const pay = spy("pay", "write", { approval: "never" });
  const script = ["Hello", call("pay"), "Paid.", call("pay"), "Edited.", "Other."];
  const { client, say, run, raw, model } = await connected(script, { tools: [pay] });
  await say("Hi");
  const opening = [...client.messages];
  const send = (message) => raw({ messages: [...opening, message] });
  client.addMessage(user("Pay 50", "2"));
  await run();
  expect((await send(user("Pay 50", "2"))).outcome.interrupts).toHaveLength(1);
  expect((await send(user("Pay 50", "2"))).type).toBe("RUN_ERROR");
  await send(user("WRONG", "2"));
  await send(user("Right", "3"));
  expect(lastSeen(model).join()).toMatch(/^(?!.*(Pay 50|WRONG))Hi.*Hello.*Right/s);
  expect(pay.inputs).toHaveLength(1);
});

test("no words are lost: before a system message, inside the task's, or a system message on a resume", async () => {
  const send = spy("send", "write", { approver: "user" });
  const { client, say, raw, model } = await connected(["Hello", call("send"), "Sent."], { tools: [send] });
  const system = (content) => ({ id: "s", role: "system", content });
  await say("Hi");
  const { outcome } = await raw({ messages: [...client.messages, user("First"), system("Rule 1"), user("Send now")] });
  await raw({ messages: [user("no")] });
  const resume = [resolved(outcome.interrupts[0], { approved: true })];
  await raw({ messages: [system("Rule 2"), user("Send now")], resume });
  expect(lastSeen(model).join()).toMatch(/Rule 1.*First.*Send now.*\bno\b.*Rule 2$/s);
});

const tools = [{ name: "paint", description: "Paint the page", parameters: { type: "object" } }];

test("a front-end tool ends the run with its call, and its result carries that run on, beside an interrupt", async () => {
  const book = spy("book", "write", { approver: "user" });
  const paint = (text) => call("paint", text);
  const script = [paint("blue"), { calls: [paint("red"), call("book")] }, "Done."];
  const { client, run, model, agent } = await connected(script, { tools: [book] }, KEYS.ann, { clientTools: true });
  const answer = (content) => {
    const made = client.messages
      .flatMap(({ toolCalls = [] }) => toolCalls)
      .findLast((each) => each.function.name === "paint");
    client.addMessage({ id: crypto.randomUUID(), role: "tool", toolCallId: made.id, content });
    return made.function.arguments;
  };
  client.addMessage({ id: "1", role: "user", content: "Paint" });
  expect((await run({ tools })).at(-1).outcome).toEqual({ type: "success" });
  expect(answer("now blue")).toBe('{"text":"blue"}');
  const { interrupts } = (await run({ tools })).at(-1).outcome;
  expect([interrupts.length, answer("now red")]).toEqual([1, '{"text":"red"}']);
  expect((await run({ tools, resume: [resolved(interrupts[0], { approved: true })] })).at(-1).result).toBe("Done.");
  expect(lastSeen(model).join()).toMatch(/now blue.*now red.*book did/s);
  expect(client.messages.filter(({ role }) => role === "tool")).toHaveLength(3);
  expect(await agent.store.listRuns()).toHaveLength(1);
});

test("a new thread takes earlier messages as history, and no tools unless the server allows them", async () => {
  const { client, run, model } = await connected(["Fine."]);
  const toolCalls = [{ id: "c", type: "function", function: { name: "paint", arguments: "{}" } }];
  client.addMessages([
    { id: "1", role: "user", content: "Paint" },
    { id: "2", role: "assistant", toolCalls },
    { id: "3", role: "tool", toolCallId: "c", content: "now blue" },
    { id: "4", role: "user", content: "Thanks" },
  ]);
  await run({ tools });
  expect(model.requests[0].messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "user"]);
  expect(model.requests[0].tools).toEqual([]);
});
