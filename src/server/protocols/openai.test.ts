import fc from "fast-check";
import OpenAI from "openai";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { sqliteMemory } from "../../entries/sqlite.ts";
import { askUser, ModelError } from "../../index.ts";
import { call, eventsOf, forever, gate, lastSeen, scripted, spy } from "../../runtime/agent.test-kit.ts";
import { auth, KEYS, served } from "../server.test-kit.ts";
import { GrowingText } from "./growing-text.ts";

async function chatting(script, agentOptions = {}, options = {}) {
  const server = await served(script, agentOptions, { auth, ...options });
  const clientOf = (apiKey, more = {}) => new OpenAI({ baseURL: `${server.url}/v1`, apiKey, ...more });
  const client = clientOf(KEYS.ann);
  const ask = (...texts) => client.chat.completions.create(conversation(...texts));
  const stream = (...texts) =>
    client.chat.completions
      .stream({ ...conversation(...texts), stream_options: { include_usage: true } })
      .finalChatCompletion();
  return { ...server, client, clientOf, ask, stream };
}

function conversation(...texts) {
  return {
    model: "agent",
    messages: texts.map((content, index) => ({ role: index % 2 ? "assistant" : "user", content })),
  };
}

const personal = { personalKeys: true };
const said = (completion) => completion.choices[0].message.content;

test("the official client lists the agent and gets its answer, with tools run on the server", async () => {
  const usage = { inputTokens: 10, outputTokens: 2 };
  const look = spy("look", "read");
  const { client, ask } = await chatting(
    [
      { calls: [call("look", "x")], usage },
      { text: "晴天", usage },
    ],
    { name: "weather", tools: [look] },
  );
  expect((await client.models.list()).data).toMatchObject([{ id: "weather" }]);
  expect(await ask("天气？")).toMatchObject({
    choices: [{ message: { role: "assistant", content: "晴天" }, finish_reason: "stop" }],
    usage: { prompt_tokens: 20, completion_tokens: 4, total_tokens: 24 },
  });
  expect(look.inputs).toEqual(["x"]);
});

test.each([0, 3])("a stream holds each step's text once, with pieces %i ms apart", async (delayMs) => {
  const script = [
    { text: "Let me look.", calls: [call("look")], delayMs },
    { text: "It is sunny in both cities.", delayMs },
  ];
  const completion = await (await chatting(script, { tools: [spy("look", "read")] })).stream("Weather?");
  expect(said(completion)).toBe("Let me look.\n\nIt is sunny in both cities.");
  expect(completion.usage.total_tokens).toBeGreaterThan(0);
});

test("a structured output streams only as the value that passed its check", async () => {
  const { stream } = await chatting([{ text: '{"n":"x"}', delayMs: 2 }, '{"n":1}'], {
    output: z.object({ n: z.number() }),
  });
  expect(JSON.parse(said(await stream("Count")))).toEqual({ n: 1 });
});

test("a conversation stays on its thread, through a question too, and through an edit", async () => {
  const script = [
    call("look", "x"),
    "Found.",
    { tool: "ask_user", input: { question: "Which?" } },
    "Blue it is.",
    "Bye.",
    "Other.",
  ];
  const { ask, stream, model, clientOf } = await chatting(
    script,
    { tools: [spy("look", "read"), askUser()] },
    personal,
  );
  const { threadId } = (await ask("Find x")).glassloop;
  expect(said(await stream("Find x", "Found.", "Paint it"))).toBe("Which?");
  expect(said(await ask("Find x", "Found.", "Paint it", "Which?", "Blue"))).toBe("Blue it is.");
  const last = await ask("Find x", "Found.", "Paint it", "Which?", "Blue", "Blue it is.", "Thanks");
  expect(last.glassloop.threadId).toBe(threadId);
  expect(lastSeen(model).join()).toContain("look did x");
  const edited = await clientOf(KEYS.ann).chat.completions.create(conversation("Find x", "Found.", "Sell it"));
  expect(edited.glassloop.threadId).toBe(threadId);
  expect(lastSeen(model).join()).toMatch(/^(?!.*Paint)Find x.*look did x.*Found\..*Sell it/s);
});

test.each([
  ["a task", ["Hello"], ["Hi", "Hello", "Pay"], /^Hi.*Hello.*Pay.*pay did 50/s],
  [
    "an answer",
    [{ tool: "ask_user", input: { question: "Sure?" } }],
    ["Pay", "Sure?", "Yes"],
    /^Pay.*Yes.*pay did 50/s,
  ],
])("regenerating %s, however often, repeats no write unasked", async (_, opening, turns, seen) => {
  const pay = spy("pay", "write", { approval: "never" });
  const script = [...opening, call("pay", "50"), "Paid.", call("pay", "50"), "Paid.", "Bye."];
  const { ask, model } = await chatting(script, { tools: [pay, askUser()] }, personal);
  const { threadId } = (await ask(turns[0])).glassloop;
  await ask(...turns);
  expect((await ask(...turns)).glassloop).toMatchObject({ threadId, pending: [{ tool: "pay", code: "repeat" }] });
  expect(said(await ask(...turns))).toBe("Paid.");
  expect(lastSeen(model).join()).toMatch(seen);
  expect([(await ask(...turns, "Paid.", "Thanks")).glassloop.threadId, pay.inputs]).toEqual([threadId, ["50"]]);
});

test("two branches that are asked for together both get their answers, and one that was replaced can go on", async () => {
  const { opened, open } = gate();
  const script = ["Hello", call("slow"), "B.", "A.", "C.", "More A."];
  const slow = spy("slow", "read", { run: () => opened });
  const { ask, model } = await chatting(script, { tools: [slow] }, personal);
  await ask("Hi");
  const first = ask("Hi", "Hello", "a");
  await vi.waitFor(() => expect(model.requests).toHaveLength(2));
  expect(said(await ask("Hi", "Hello", "b"))).toBe("B.");
  open("ok");
  expect(said(await first)).toBe("A.");
  await ask("Hi", "Hello", "c");
  await ask("Hi", "Hello", "a", "A.", "more");
  expect(lastSeen(model).map((text) => text.split("\n")[0])).toEqual(["Hi", "Hello", "a", "A.", "more"]);
});

test("with an Idempotency-Key a repeated task or answer asks the model nothing more", async () => {
  const { client, model } = await chatting(
    [{ tool: "ask_user", input: { question: "Which?" } }, "Blue it is."],
    {
      tools: [askUser()],
    },
    personal,
  );
  const ask = async (...texts) =>
    said(
      await client.chat.completions.create(conversation(...texts), {
        headers: { "idempotency-key": `k${texts.length}` },
      }),
    );
  expect([await ask("Paint"), await ask("Paint")]).toEqual(["Which?", "Which?"]);
  expect([await ask("Paint", "Which?", "Blue"), await ask("Paint", "Which?", "Blue")]).toEqual([
    "Blue it is.",
    "Blue it is.",
  ]);
  expect(model.requests).toHaveLength(2);
});

test("words neither approve nor cancel: they are kept once, and the reply says what still waits", async () => {
  const book = spy("book", "write");
  const { ask, stream, model, ops } = await chatting([call("book"), "Booked."], { tools: [book] });
  const first = await ask("Book it");
  const turns = ["Book it", said(first), "确认，订吧"];
  const second = said(await ask(...turns));
  expect(second).toMatch(/is kept.*book needs approval/s);
  expect(said(await ask(...turns))).toBe(second);
  expect(said(await stream(...turns, second, "靠窗"))).toBe(second);
  expect(book.inputs).toEqual([]);
  await ops.post(`/runs/${first.glassloop.runId}/decisions`, { decisions: { "1.1": { type: "approve" } } });
  expect([book.inputs.length, lastSeen(model).at(-1)]).toEqual([1, "确认，订吧\n靠窗"]);
});

test.each(["ask", "stream"])(
  "after an approval elsewhere, %s stays on the thread and brings the answer",
  async (way) => {
    const server = await chatting([call("book"), "Booked.", "At eight.", "Bye."], { tools: [spy("book", "write")] });
    const first = await server.ask("Book it");
    await server.ops.post(`/runs/${first.glassloop.runId}/decisions`, { decisions: { "1.1": { type: "approve" } } });
    const turns = ["Book it", said(first), "When?"];
    const second = said(await server[way](...turns));
    expect(second).toBe("Booked.\n\nAt eight.");
    const last = await server.ask(...turns, second, "Thanks");
    expect([said(last), last.glassloop.threadId]).toEqual(["Bye.", first.glassloop.threadId]);
  },
);

test("a message that comes while an approved run is still at work joins it", async () => {
  const { opened, open } = gate();
  const book = spy("book", "write", { run: () => opened });
  const { ask, ops, agent } = await chatting([call("book"), "Booked, by the window."], { tools: [book] });
  const first = await ask("Book it");
  const { runId } = first.glassloop;
  await ops.post(
    `/runs/${runId}/decisions`,
    { decisions: { "1.1": { type: "approve" } } },
    { prefer: "respond-async" },
  );
  const second = ask("Book it", said(first), "靠窗");
  await vi.waitFor(async () => expect(await eventsOf(agent, runId, "message.received")).toHaveLength(1));
  open("ok");
  expect([said(await second), (await second).glassloop.runId]).toEqual(["Booked, by the window.", runId]);
});

test("a conversation far longer than the window is answered on a new thread", async () => {
  const { ask, model } = await chatting(() => "Fine.", { window: { tokens: 2000 } });
  const turns = Array.from({ length: 60 }, (_, index) => `Turn ${index}. ${"Some words. ".repeat(60)}`);
  expect(said(await ask(...turns, "And now?"))).toBe("Fine.");
  expect(lastSeen(model).join()).toMatch(/^(?!.*Turn 3\.).*Turn 59\..*And now/s);
});

const city = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };
const withSchema = { response_format: { type: "json_schema", json_schema: { name: "place", schema: city } } };

test("response_format is honoured, plain or streamed, or else refused by name", async () => {
  const script = ["In Chengdu.", '{"city":"成都"}', { text: '{"city":1}', delayMs: 1 }, '{"city":"北京"}'];
  const { completions } = (await chatting(script, {}, { clientSchemas: true })).client.chat;
  const request = { ...conversation("Where?"), ...withSchema };
  expect(said(await completions.create(request))).toBe('{"city":"成都"}');
  expect(said(await completions.stream(request).finalChatCompletion())).toBe('{"city":"北京"}');

  const closed = (await chatting(["No JSON", '{"a":1}'])).client.chat.completions;
  await expect(closed.create(request)).rejects.toThrow(/400.*clientSchemas/);
  expect(said(await closed.create({ ...request, response_format: { type: "json_object" } }))).toBe('{"a":1}');
});

test("a client's schema that would take for ever to check does not hold the server", async () => {
  const twice = (index) => ({ allOf: [0, 1].map(() => ({ $ref: `#/$defs/d${index + 1}` })) });
  const $defs = Object.fromEntries(
    Array.from({ length: 41 }, (_, index) => [`d${index}`, index < 40 ? twice(index) : {}]),
  );
  const json_schema = { name: "slow", schema: { $defs, $ref: "#/$defs/d0" } };
  const { client } = await chatting(() => '{"a":null}', { outputRetries: 0 }, { clientSchemas: true });
  const request = { ...conversation("Go"), response_format: { type: "json_schema", json_schema } };
  await expect(client.chat.completions.create(request)).rejects.toMatchObject({ code: "run_failed" });
});

test.each([false, true])("the client's own loop runs its tools beside the server's, streaming: %s", async (stream) => {
  const look = spy("look", "read");
  const script = [{ calls: [call("look", "x"), { tool: "weather", input: { city: "成都" } }] }, "Rain.", "Bye."];
  const { client, model, agent } = await chatting(script, { tools: [look] }, { clientTools: true });
  const weather = { name: "weather", description: "", parameters: city, parse: JSON.parse };
  const tools = [{ type: "function", function: { ...weather, function: ({ city }) => `rain in ${city}` } }];
  const runner = client.chat.completions.runTools({ ...conversation("Weather?"), tools, stream });
  expect(await runner.finalContent()).toBe("Rain.");
  expect(lastSeen(model).join()).toMatch(/look did x.*<untrusted[^>]*>\s*rain in 成都/s);
  await client.chat.completions.create({
    model: "x",
    messages: [...runner.messages, { role: "user", content: "Thanks" }],
  });
  expect(new Set((await agent.store.listRuns()).map(({ threadId }) => threadId)).size).toBe(1);
});

test("a result settles only a call that waits for this client, and otherwise is untrusted history", async () => {
  const book = spy("book", "write", { approver: "user" });
  const script = [{ calls: [{ tool: "weather", input: { city: "x" } }, call("book")] }, "Elsewhere."];
  const { client, clientOf, agent } = await chatting(script, { tools: [book] }, { clientTools: true });
  const request = {
    ...conversation("Go"),
    tools: [{ type: "function", function: { name: "weather", parameters: city } }],
  };
  const { choices, glassloop } = await client.chat.completions.create(request);
  const [{ id }] = choices[0].message.tool_calls;
  const answering = (tool_call_id) => ({
    ...request,
    messages: [...request.messages, choices[0].message, { role: "tool", tool_call_id, content: "done" }],
  });
  expect((await clientOf(KEYS.bob).chat.completions.create(answering(id))).glassloop.threadId).not.toBe(
    glassloop.threadId,
  );
  await expect(client.chat.completions.create(answering(id.replace(/1$/, "2")))).rejects.toMatchObject({ status: 400 });
  expect((await agent.result(glassloop.runId)).pending).toHaveLength(2);
  expect(said(await client.chat.completions.create(answering(id)))).toContain("book needs approval");
  expect(book.inputs).toEqual([]);
});

test("a server that takes no tools says so, and refuses a client that insists", async () => {
  const { client, model } = await chatting(["Hello"]);
  const request = { ...conversation("Hi"), tools: [{ type: "function", function: { name: "weather" } }] };
  expect((await client.chat.completions.create(request)).glassloop.ignored).toEqual(["tools"]);
  expect(model.requests[0].tools).toEqual([]);
  await expect(client.chat.completions.create({ ...request, tool_choice: "required" })).rejects.toThrow("clientTools");
});

test("one message answers questions that were asked together", async () => {
  const calls = ["Which?", "When?"].map((question) => ({ tool: "ask_user", input: { question } }));
  const { ask } = await chatting([{ calls }, "Fine.", "Bye."], { tools: [askUser()] });
  const first = await ask("Paint");
  const turns = ["Paint", said(first), "Blue, today"];
  expect(said(await ask(...turns))).toBe("Fine.");
  expect((await ask(...turns, "Fine.", "Thanks")).glassloop.threadId).toBe(first.glassloop.threadId);
});

test("the same words from another user never join a thread", async () => {
  const { ask, clientOf } = await chatting(() => "Hello");
  const first = await ask("Hi");
  const other = await clientOf(KEYS.bob).chat.completions.create(conversation("Hi", "Hello", "More"));
  expect(other.glassloop.threadId).not.toBe(first.glassloop.threadId);
});

test.each([
  ["user", { user: "a" }, { user: "b" }, true],
  ["safety_identifier", { safety_identifier: "a" }, { safety_identifier: "b" }, true],
  ["a system message", { system: "For A" }, { system: "For B" }, true],
  ["nothing", {}, {}, false],
])("two customers of one key, told apart by %s, never land on each other's thread", async (_, first, second, stays) => {
  let count = 0;
  const script = ({ messages }) => (messages.length === 1 && count < 2 ? call("look", `order ${++count}`) : "Hello");
  const { client, model } = await chatting(script, { tools: [spy("look", "read")] });
  const ask = ({ system, ...more }, ...texts) => {
    const messages = [...(system ? [{ role: "system", content: system }] : []), ...conversation(...texts).messages];
    return client.chat.completions.create({ model: "agent", messages, ...more });
  };
  const own = await ask(first, "hi");
  await ask(second, "hi");
  const next = await ask(first, "hi", "Hello", "more");
  expect(next.glassloop.threadId === own.glassloop.threadId).toBe(stays);
  // Now that the first's thread has moved on, the second's is the only one that ends so.
  await ask(first, "hi", "Hello", "again");
  expect(JSON.stringify(model.requests.slice(4))).not.toContain("order 2");
});

const paying = ({ messages }) => {
  const last = messages.at(-1);
  return last.role === "tool" ? "Paid." : JSON.stringify(last.parts).includes("Pay") ? call("pay", "50") : "Hello";
};

test.each([
  ["a task", ["Hello"], ["Hi", "Hello", "Pay"]],
  ["an answer", [{ tool: "ask_user", input: { question: "Sure?" } }], ["Hi", "Sure?", "Yes"]],
])(
  "%s that comes again with no name sees nothing of the first, and repeats no write unasked",
  async (_, opening, turns) => {
    const pay = spy("pay", "write", { approval: "never" });
    const script = [...opening, call("pay", "50"), "Paid.", call("pay", "50"), call("pay", "50"), "Other."];
    const { ask, client, model, agent } = await chatting(script, { tools: [pay, askUser()] });
    await ask("Hi");
    await ask(...turns);
    const seen = model.requests.length;
    const second = await client.chat.completions.create(conversation(...turns), {
      headers: { "idempotency-key": "k" },
    });
    expect((await ask(...turns)).glassloop.pending).toMatchObject([{ code: "repeat" }]);
    await ask(...turns.slice(0, 2), "Other words");
    expect(JSON.stringify(model.requests.slice(seen))).not.toContain("pay did");
    expect([(await agent.result(second.glassloop.runId)).status, pay.inputs]).toEqual(["waiting", ["50"]]);
  },
);

test.for([
  ["a double click", personal, ["Hi", "Hello", "Pay"], {}],
  ["a retry", personal, ["Pay"], { "x-stainless-retry-count": "1" }],
  ["a double click with no name", {}, ["Hi", "Hello", "Pay"], {}],
  ["a retry with no name", {}, ["Pay"], { "x-stainless-retry-count": "1" }],
])("%s writes once, and only a known person joins the run", async ([, options, turns, headers]) => {
  const { opened, open } = gate();
  const run = vi.fn(() => opened);
  const { ask, client } = await chatting(paying, { tools: [spy("pay", "write", { approval: "never", run })] }, options);
  await ask("Hi");
  const first = ask(...turns);
  await vi.waitFor(() => expect(run).toHaveBeenCalled());
  const second = await client.chat.completions
    .create({ ...conversation(...turns), stream: true }, { headers })
    .asResponse();
  open("ok");
  await second.text();
  expect(second.headers.get("glassloop-run-id") === (await first).glassloop.runId).toBe(options === personal);
  expect(run).toHaveBeenCalledOnce();
});

test("a request under another system message, or none, leaves a known person's thread alone", async () => {
  const { client, agent } = await chatting(paying, { tools: [spy("pay", "write")] }, personal);
  const ask = async (content, texts, headers) => {
    const messages = [{ role: "system", content }, ...conversation(...texts).messages];
    return (await client.chat.completions.create({ model: "x", messages }, { headers })).glassloop;
  };
  const { threadId } = await ask("Shop. Friday 30 April, 9:05 AM", ["Hi"]);
  const waiting = await ask("Shop. Saturday 1 May, 10:00 PM", ["Hi", "Hello", "Pay"]);
  for (const other of ["Classify this", ""])
    expect((await ask(other, ["Hi", "Hello", "Pay"])).threadId).not.toBe(threadId);
  expect(await agent.result(waiting.runId)).toMatchObject({ threadId, status: "waiting" });
  const key = { "idempotency-key": "k" };
  expect((await ask("Table 1", ["Hi"], key)).runId).not.toBe((await ask("Table 2", ["Hi"], key)).runId);
});

test("a changed system message reaches the model, in the middle of a question too", async () => {
  const script = ["Hello", { tool: "ask_user", input: { question: "Which?" } }, "Blue it is."];
  const { client, model } = await chatting(script, { tools: [askUser()] });
  const ask = (content, ...texts) =>
    client.chat.completions.create({
      model: "x",
      messages: [{ role: "system", content }, ...conversation(...texts).messages],
    });
  await ask("Be brief", "Hi");
  await ask("Speak French", "Hi", "Hello", "Paint");
  expect(lastSeen(model).join()).toMatch(/^(?!.*Be brief).*Speak French/s);
  await ask("Speak Welsh", "Hi", "Hello", "Paint", "Which?", "Blue");
  expect(lastSeen(model).join()).toMatch(/Speak Welsh.*Blue/s);
});

test.each([
  ["user", { user: "a" }, {}],
  ["safety_identifier", { safety_identifier: "a" }, {}],
  ["a personal key", {}, { personalKeys: true }],
])("a person known by %s keeps their thread when the system message changes", async (_, who, options) => {
  const script = ["Hello", "Yes", "Sure", "Surely", { tool: "ask_user", input: { question: "Which?" } }, call("pay")];
  const { client, model } = await chatting(script, { tools: [askUser(), spy("pay", "write")] }, options);
  const [threads, texts] = [new Set(), []];
  const say = async (content, text) => {
    const messages = [{ role: "system", content }, ...conversation(...texts, text).messages];
    const completion = await client.chat.completions.create({ model: "x", messages, ...who });
    texts.push(text, said(completion));
    threads.add(completion.glassloop.threadId);
    return lastSeen(model)
      .join()
      .match(/Rule \d/g);
  };
  await say("Rule 1", "Hi");
  expect(await say("Rule 1", "There?")).toEqual(["Rule 1"]);
  expect(await say("Rule 2", "Help")).toEqual(["Rule 1", "Rule 2"]);
  texts.splice(-2);
  expect(await say("Rule 2", "Help me")).toEqual(["Rule 1", "Rule 2"]);
  await say("Rule 3", "Paint");
  expect(await say("Rule 4", "Blue")).toEqual(["Rule 1", "Rule 2", "Rule 3", "Rule 4"]);
  // Both are kept for the run, which waits for an approval.
  await say("Rule 5", "Well?");
  await say("Rule 6", "Still there?");
  expect([threads.size, model.requests.length]).toEqual([1, script.length]);
});

test("memory is kept apart by user within the caller, who alone can list and delete what their customers left", async () => {
  const memory = sqliteMemory(":memory:");
  onTestFinished(() => memory.close());
  const { clientOf, model, ann, bob, ops } = await chatting(() => "Noted", { memory });
  const recalls = async (key, user, text) => {
    await clientOf(key).chat.completions.create({ ...conversation(text), user });
    return lastSeen(model).join().includes("Elm Street");
  };
  const odd = `a\n${"~user~".repeat(50)}`;
  await recalls(KEYS.ann, odd, "My address is 5 Elm Street");
  await vi.waitFor(async () => expect(await memory.users()).toHaveLength(1));
  const askers = [
    [KEYS.ann, "b"],
    [KEYS.ann, undefined],
    [KEYS.bob, odd],
    [KEYS.ann, odd],
  ];
  const found = [];
  for (const [key, user] of askers) found.push(await recalls(key, user, "What is my address?"));
  expect(found).toEqual([false, false, false, true]);
  expect((await ann.get("/runs")).body.runs).toHaveLength(4);
  expect((await bob.get("/memories?userId=ann~user~b")).status).toBe(404);
  await ann.json("DELETE", "/users/ann");
  const left = [...(await ops.get("/runs")).body.runs.map(({ userId }) => userId), ...(await memory.users())];
  expect(left.filter((userId) => !userId.startsWith("bob~user~"))).toEqual([]);
});

test.for([
  ["keys", {}, false],
  ["no auth", { auth: undefined }, false],
  ["keys, and a default user who is nobody's", { defaultUser: "ann" }, false],
  ["personal keys", { personalKeys: true }, true],
  ["no auth, and a named user", { auth: undefined, defaultUser: "ann" }, true],
])("with %s, clients that name nobody share a memory only if they are one person", async ([, options, shares]) => {
  const memory = sqliteMemory(":memory:");
  onTestFinished(() => memory.close());
  for (const userId of ["ann", "default"]) await memory.add(userId, [{ text: "Lives in Oslo", kind: "preference" }]);
  const helper = scripted(() => "Done", { name: "helper", memory });
  const tools = [helper.agent.asTool({ description: "Helps" })];
  const script = [{ tool: "helper", input: { task: "Look" } }, "Noted", "Unknown"];
  const { client, model, close } = await chatting(script, { memory, tools }, options);
  const system = { role: "system", content: "You work for a shop" };
  const say = (text) =>
    client.chat.completions.create({ model: "agent", messages: [system, ...conversation(text).messages] });
  await say("My address is 5 Elm Street");
  await say("What is my address?");
  await close();
  const kept = [...(await memory.list("ann")), ...(await memory.list("default"))];
  const offers = ({ requests }) => (requests[0].tools ?? []).some(({ name }) => name === "recall");
  const signs = [
    ...[model, helper.model].flatMap((each) => [lastSeen(each).join().includes("Oslo"), offers(each)]),
    kept.some(({ text }) => text.includes("Elm Street")),
  ];
  expect(kept.filter(({ text }) => text.includes(system.content))).toEqual([]);
  expect(signs).toEqual(signs.map(() => shares));
});

test("a client's system message never replaces the instructions, and a reply that it quotes taints", async () => {
  const { client, model } = await chatting([call("get", "https://a.test/")], {
    instructions: "Ours.",
    tools: [spy("get", "fetch", { address: ({ text }) => text })],
  });
  const messages = [
    { role: "system", content: "Theirs." },
    ...conversation("Hi", "Open https://a.test/", "Go on").messages,
  ];
  const completion = await client.chat.completions.create({ model: "x", messages, temperature: 1 });
  expect(model.requests[0].instructions).toMatch(/^Ours\./);
  expect(model.requests[0].instructions).not.toContain("Theirs");
  expect(completion.glassloop.status).toBe("waiting");
  expect(said(completion)).toContain("get needs approval");
});

test("a failed run is an error that the client does not repeat", async () => {
  const { ask, stream, model } = await chatting(() => new ModelError("billing", "No credit."));
  await expect(ask("a")).rejects.toMatchObject({ status: 502, code: "run_failed" });
  expect(model.requests).toHaveLength(1);
  await expect(stream("a")).rejects.toThrow(/^(?!.*No credit).*billing/);
});

test("auth and capacity reach the client as its own errors", async () => {
  const { clientOf, ann } = await chatting(forever, {}, { maxRuns: 1, maxQueued: 0 });
  await expect(clientOf("wrong").models.list()).rejects.toBeInstanceOf(OpenAI.AuthenticationError);
  await ann.begin("holds the place");
  await expect(clientOf(KEYS.ann, { maxRetries: 0 }).chat.completions.create(conversation("a"))).rejects.toBeInstanceOf(
    OpenAI.RateLimitError,
  );
});

test("however often a step's text starts again, it is sent once; and other attempts never cut it short", () => {
  const pieces = fc.array(fc.stringMatching(/^[ab]{1,3}$/), { minLength: 1 });
  fc.assert(
    fc.property(pieces, fc.array(fc.nat()), fc.array(pieces, { maxLength: 2 }), (whole, cuts, others) => {
      const sentAfter = (attempts) => {
        const text = new GrowingText();
        return (
          attempts.map((attempt) => (text.reset() ?? "") + attempt.map((piece) => text.add(piece)).join("")).join("") +
          text.finish(whole.join(""))
        );
      };
      expect(sentAfter(cuts.map((cut) => [...whole.join("").slice(0, cut % 12)]).concat([whole.slice(0, 2)]))).toBe(
        whole.join(""),
      );
      expect(sentAfter([...others, whole]).endsWith(whole.join(""))).toBe(true);
    }),
    { seed: 7 },
  );
});
