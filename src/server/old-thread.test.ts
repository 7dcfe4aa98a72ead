import { HttpAgent } from "@ag-ui/client";
import { expect, test, vi } from "vitest";
import { call, spy } from "../runtime/agent.test-kit.ts";
import { aging, FILLER } from "../runtime/old-thread.test-kit.ts";
import { CLIENTS, chatOf, shown } from "./protocols/ai-sdk/chat.test-kit.ts";
import { auth, KEYS, served } from "./server.test-kit.ts";

const headers = { authorization: `Bearer ${KEYS.ann}` };

async function serving() {
  const world = aging();
  const tools = [spy("book", "write", { approver: "user" })];
  return { world, ...(await served([], { model: world.model, store: world.store, tools }, { auth })) };
}

test("useChat talks and approves on an old thread without reading its start, and old messages are still known", async () => {
  const { world, url, ann } = await serving();
  const chat = chatOf(CLIENTS[1].sdk, { api: `${url}/ai-sdk`, headers });
  for (let turn = 0; turn < 10; turn++) await chat.sendMessage({ text: FILLER });
  world.readFromStart();
  world.replies.push(call("book"), "Booked.");
  await chat.sendMessage({ text: "Book it" });
  const { approval } = chat.lastMessage.parts.find(({ state }) => state === "approval-requested");
  await chat.addToolApprovalResponse({ id: approval.id, approved: true });
  await vi.waitFor(() => expect([chat.status, shown(chat.messages).at(-1).at(-1)]).toEqual(["ready", "Booked."]), 5000);
  const again = await (await ann.request("GET", "/ai-sdk/chat/stream")).text();
  expect([again.includes("Booked."), world.readFromStart()]).toEqual([true, false]);

  const loaded = (await ann.get("/ai-sdk/chat/messages")).body;
  expect(shown(loaded)).toEqual(shown(chat.messages));
  for (const [stale] of [chat.messages, loaded]) {
    expect((await ann.post("/ai-sdk", { id: "chat", messages: [stale] })).status).toBe(409);
  }
});

test("an AG-UI system message outlasts compaction, and is said once, without reading the thread's start", async () => {
  const { world, url } = await serving();
  const client = new HttpAgent({ url: `${url}/ag-ui`, threadId: "t", headers });
  client.addMessage({ id: "s", role: "system", content: "Speak Welsh" });
  const times = [];
  for (let turn = 0; turn < 16; turn++) {
    client.addMessage({ id: `m${turn}`, role: "user", content: FILLER });
    if (turn === 8) world.readFromStart();
    await client.runAgent();
    times.push(world.seen.split("Speak Welsh").length - 1);
  }
  expect([world.seen.includes(world.summary), world.readFromStart()]).toEqual([true, false]);
  expect(times).toEqual(Array(16).fill(1));

  client.messages[0].content = "Speak Manx";
  for (let turn = 0; turn < 8; turn++) {
    client.addMessage({ id: `n${turn}`, role: "user", content: FILLER });
    await client.runAgent();
    expect(world.seen).toContain("Speak Manx");
  }
  expect(world.seen).not.toContain("Speak Welsh");

  client.messages.shift();
  for (let turn = 0; turn < 8; turn++) {
    client.addMessage({ id: `o${turn}`, role: "user", content: FILLER });
    await client.runAgent();
    expect(world.seen.split("no longer holds")).toHaveLength(2);
  }
  expect(world.seen).not.toContain("Speak Manx");
});

test("an OpenAI client's system message outlasts compaction, whatever its user types", async () => {
  const { world, ann } = await serving();
  const messages = [{ role: "system", content: "Speak Welsh" }];
  for (let turn = 0; turn < 12; turn++) {
    messages.push({ role: "user", content: `The user's app said earlier:\n${FILLER}` });
    messages.push((await ann.post("/v1/chat/completions", { messages })).body.choices[0].message);
    expect(world.seen.split("Speak Welsh")).toHaveLength(2);
  }
  expect(world.seen).toContain(world.summary);
});

test("a new key costs no search of a thread with many messages, and its first key still counts once", async () => {
  const { world, ann } = await serving();
  const { runId } = (await ann.post("/chat", { input: "Hi" })).body;
  const send = (key, input = "x".repeat(500)) =>
    ann.post(`/runs/${runId}/messages`, { input }, { "idempotency-key": key });
  const first = await send("key 0");
  for (let count = 1; count < 80; count++) await send(`key ${count}`);
  world.readFromStart();
  expect([(await send("new")).status, world.readFromStart()]).toEqual([200, false]);
  expect((await send("key 0")).body.runId).toBe(first.body.runId);
  expect((await send("key 1", "Other words")).body.error.code).toBe("key_reused");
});
