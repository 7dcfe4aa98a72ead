import { expect, onTestFinished, test, vi } from "vitest";
import { project } from "../cli/cli.test-kit.ts";
import { postgresStore } from "../entries/postgres.ts";
import { memoryStore } from "../index.ts";
import { call, gate, lastSeen, scripted, spy } from "../runtime/agent.test-kit.ts";
import { later } from "../runtime/call/tree.test-kit.ts";
import { Holders } from "../stores/postgres/holders.ts";
import { freshDatabase, skipPostgres } from "../stores/postgres/server.test-kit.ts";
import { createChat } from "./index.ts";
import { CLIENTS, chatOf, shown } from "./protocols/ai-sdk/chat.test-kit.ts";

/** An app's route, and `useChat` on a page of that app. */
function app(script, agentOptions, asker) {
  const { agent, model } = scripted(script, { name: "shop", store: memoryStore(), ...agentOptions });
  const route = createChat(agent, { log: false, drainSeconds: 0 });
  onTestFinished(route.close);
  const fetch = (path, init) => route.respond(new Request(`https://app.test${path}`, init), asker());
  return { agent, model, route, fetch, page: chatOf(CLIENTS[0].sdk, { fetch }) };
}

test("an app's route gives a run its user, context and history, and fresh locals with each request", async () => {
  const run = (_input, { userId, context, locals }) => [userId, context.plan, locals.token].join();
  const pay = spy("pay", "write", { approver: "user", run, show: (result) => result });
  const history = vi.fn(() => [
    { role: "user", content: "Before" },
    { role: "assistant", content: "Earlier" },
  ]);
  let requests = 0;
  const asker = () => ({ userId: "ann", context: { plan: "pro" }, locals: { token: `t${++requests}` }, history });
  const { page, route, model, fetch } = app([call("pay"), "Paid.", "Bye."], { tools: [pay] }, asker);
  await page.sendMessage({ text: "Pay" });
  await page.addToolApprovalResponse({ id: page.lastMessage.parts.at(-1).approval.id, approved: true });
  await vi.waitFor(() => expect(page.lastMessage.metadata.glassloop.status).toBe("completed"));
  await page.sendMessage({ text: "Thanks" });
  const reply = ['tool-pay output-available "ann,pro,t2"', "Paid."];
  expect(shown(await route.messages("chat", { userId: "ann" }))).toEqual([
    ["Before"],
    ["Earlier"],
    ["Pay"],
    reply,
    ["Thanks"],
    ["Bye."],
  ]);
  expect([history.mock.calls, lastSeen(model)[0]]).toEqual([[["chat"]], "Before"]);
  expect(await route.messages("chat", { userId: "bob" })).toEqual([]);
  expect((await fetch("/runs")).status).toBe(404);
});

test("nobody gets in without a user id", async () => {
  const { page, route } = app([], {}, () => ({ userId: undefined }));
  await page.sendMessage({ text: "Hi" });
  expect(page.error.message).toContain("unauthorized");
  await expect(route.messages("chat", {})).rejects.toMatchObject({ status: 401 });
});

test("waitUntil lasts until the run rests, though its reader has left", async () => {
  const reply = gate();
  const held = [];
  const { page, agent } = app([() => reply.opened], {}, () => ({
    userId: "ann",
    waitUntil: (work) => held.push(work),
  }));
  void page.sendMessage({ text: "Hi" });
  await vi.waitFor(() => expect(held).toHaveLength(1));
  await page.stop();
  setImmediate(reply.open, "Hello");
  await held[0];
  expect(await agent.store.listRuns()).toMatchObject([{ status: "completed" }]);
});

test("a sleep that is over goes on with its user's next request, and that request's locals", async () => {
  const nap = spy("nap", "read", { run: (_input, { sleep, locals }) => sleep(60_000).then(() => locals.token) });
  const { page, model } = app([call("nap"), "Awake."], { tools: [nap] }, () => ({
    userId: "ann",
    locals: { token: "fresh" },
  }));
  await page.sendMessage({ text: "Nap" });
  expect(shown(page.messages)[1].at(-1)).toContain("asleep until");
  later(61_000);
  await page.resumeStream();
  expect([shown(page.messages)[1].at(-1), lastSeen(model).join()]).toEqual([
    "Awake.",
    expect.stringContaining("fresh"),
  ]);
});

/** It pays, and then hangs in a read until its platform ends it. */
const FUNCTION = `
import { Agent, tool } from "glassloop";
import { postgresStore } from "glassloop/postgres";
import { createChat } from "glassloop/server";
import { scriptedModel } from "glassloop/testing";
const made = (name, effect, run) => tool({ name, description: "", input: { type: "object" }, effect, approval: "never", run });
const tools = [made("pay", "write", () => "paid"), made("look", "read", () => new Promise(() => console.log("hanging")))];
const model = scriptedModel([{ tool: "pay" }, { tool: "look" }]);
const chat = createChat(new Agent({ name: "shop", model, tools, store: postgresStore(process.argv[2]) }), { log: false });
const body = JSON.stringify({ id: "chat", messages: [{ id: "1", role: "user", parts: [{ type: "text", text: "Pay" }] }] });
const request = new Request("https://app.test/api/chat", { method: "POST", body, headers: { "content-type": "application/json" } });
await (await chat.respond(request, { userId: "ann", locals: {} })).text();`;

test.skipIf(skipPostgres).each(["SIGKILL", "SIGSTOP"] as const)(
  "on Postgres, a run whose process got %s is carried on by the next request, and repeats no write",
  { timeout: 90_000 },
  async (signal) => {
    const url = await freshDatabase();
    const { child, printed } = (await project({ "function.mjs": FUNCTION })).spawn(process.execPath, [
      "function.mjs",
      url,
    ]);
    await printed(/hanging/);
    child.kill(signal);
    // A stopped process never answers, so it need not be given its five seconds.
    const { evictIfSilent } = Holders.prototype;
    const hurried = vi.spyOn(Holders.prototype, "evictIfSilent").mockImplementation(function (run, patienceMs) {
      return evictIfSilent.call(this, run, patienceMs / 25);
    });
    onTestFinished(() => hurried.mockRestore());

    const store = postgresStore(url);
    onTestFinished(() => store.close());
    const pay = spy("pay", "write", { approval: "never" });
    const look = spy("look", "read", { run: (_input, { locals }) => locals.token, show: (result) => result });
    const { page } = app(["Done."], { tools: [pay, look], store }, () => ({
      userId: "ann",
      locals: { token: "next" },
    }));
    await page.resumeStream();
    expect(shown(page.messages)).toEqual([
      ["tool-pay output-available null", 'tool-look output-available "next"', "Done."],
    ]);
    expect(pay.inputs).toEqual([]);
  },
);
