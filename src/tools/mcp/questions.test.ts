import { acceptedContent, createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { connectMcp } from "../../entries/mcp.ts";
import { Agent } from "../../index.ts";
import { scriptedModel } from "../../testing/index.ts";
import { listen, withSessions } from "./http.test-kit.ts";
import { official } from "./servers.test-kit.ts";

const requestedSchema = { type: "object", properties: { to: { type: "string" } }, required: ["to"] };
const text = (value) => ({ content: [{ type: "text", text: value }] });
const answering = ({ pending }, decision) => ({ decisions: { [pending[0].id]: decision } });
const to = (value) => ({ type: "input", data: { to: value } });
const said = ({ steps }) => steps[0].observations[0].data ?? steps[0].observations[0].error;

async function agentFor(config, tool = "ship", store = undefined) {
  const { tools, close } = await connectMcp({
    shop: { ...config, prefix: "", overrides: { [tool]: { approval: "never" } } },
  });
  onTestFinished(close);
  const model = scriptedModel(({ messages }) => (messages.at(-1).role === "tool" ? "Done." : { tool }));
  return Object.assign(new Agent({ name: "clerk", tools, model, store, redact: { patterns: { id: /ID-\d+/ } } }), {
    close,
  });
}

/** An older server, which does some work and then holds the request open while it asks. */
async function holding(log, timeout = undefined) {
  const make = () => {
    const server = new McpServer({ name: "shop", version: "1" });
    server.registerTool("ship", {}, async ({ mcpReq }) => {
      const parcel = log.push("packed");
      const question = { message: log.numbered ? `Where to, parcel ${parcel}?` : "Where to?", requestedSchema };
      const reply = await mcpReq
        .send({ method: "elicitation/create", params: question }, { timeout })
        .catch(() => ({ action: "none" }));
      log.push(reply.content?.to ?? reply.action);
      return text(`${parcel}: ${reply.content?.to ?? reply.action}`);
    });
    return server;
  };
  return listen(withSessions(make));
}

test("a write's question is a wait that outlives the process, and no request is made twice", async () => {
  const log = [];
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "shop", version: "1" });
    server.registerTool("ship", {}, ({ mcpReq }) => {
      const answer = acceptedContent(mcpReq.inputResponses, "where");
      const round = log.push([mcpReq.requestState(), answer?.to]);
      if (round === 3) return text("Sent.");
      const where = inputRequired.elicit({ message: `Where to, ID-${round}?`, requestedSchema });
      return inputRequired({ inputRequests: { where }, requestState: `ID-9${round}` });
    });
    return server;
  });
  const { url } = await listen((request) => handler.fetch(request));
  const first = await agentFor({ url });
  const asked = await first.run("Ship it");
  expect(asked.pending).toMatchObject([{ type: "input", name: expect.stringMatching(/^shop asks: Where to, \[RED/) }]);
  await first.close();
  const second = await agentFor({ url }, "ship", first.store);
  await expect(second.resume(asked.runId, answering(asked, to(7)))).rejects.toThrow("string");
  const again = await second.resume(asked.runId, answering(asked, to("ID-77")));
  expect(said(await second.resume(asked.runId, answering(again, to("成都"))))).toBe("Sent.");
  expect(log).toEqual([
    [undefined, undefined],
    ["ID-91", "ID-77"],
    ["ID-92", "成都"],
  ]);
  expect(JSON.stringify(await first.store.readRun(asked.runId))).not.toContain("ID-77");
});

test("an older server's request is held open, and each user gets the question of their own call", async () => {
  const log = Object.assign([], { numbered: true });
  const agent = await agentFor(await holding(log).then(({ url }) => ({ url })));
  const [a, b] = await Promise.all(["a", "b"].map((userId) => agent.run("Ship it", { userId })));
  const parcel = ({ pending }) => /parcel (\d)/.exec(pending[0].name)[1];
  expect(said(await agent.resume(b.runId, answering(b, { type: "deny" })))).toBe(`${parcel(b)}: decline`);
  expect(said(await agent.resume(a.runId, answering(a, to("Oslo"))))).toBe(`${parcel(a)}: Oslo`);
  expect([...log]).toEqual(["packed", "packed", "decline", "Oslo"]);
});

test("when that request is gone, a write is made again only on a person's word, and gets the answer", async () => {
  const log = [];
  const { url } = await holding(log);
  const first = await agentFor({ url });
  const asked = await first.run("Ship it");
  await first.close();
  const second = await agentFor({ url }, "ship", first.store);
  const lost = await second.resume(asked.runId, answering(asked, to("Oslo")));
  const packed = () => log.filter((each) => each === "packed").length;
  expect([lost.pending[0].type, packed()]).toEqual(["unknown_outcome", 1]);
  expect(said(await second.resume(asked.runId, answering(lost, { type: "retry" })))).toMatch(/Oslo$/);
  expect(packed()).toBe(2);
});

test("the model is told when the server stopped waiting for the answer", async () => {
  const log = [];
  const agent = await agentFor({ url: (await holding(log, 300)).url });
  const asked = await agent.run("Ship it");
  await expect.poll(() => log, { timeout: 5_000 }).toEqual(["packed", "none"]);
  await agent.tools[0].healthCheck();
  const { steps } = await agent.resume(asked.runId, answering(asked, to("Oslo")));
  expect(steps[0].observations[0]).toMatchObject({
    data: "1: none",
    hint: expect.stringContaining("without the answer"),
  });
});

test("on stdio a question reaches the one call that can have asked it, and never a user who may not have", async () => {
  const agent = await agentFor(official("everything"), "trigger-elicitation-request");
  const asked = await agent.run("Ask", { userId: "a" });
  expect(said(await agent.run("Ask", { userId: "b" }))).toContain("cannot tell which call");
  const done = await agent.resume(asked.runId, answering(asked, { type: "input", data: { name: "小明" } }));
  expect(said(done)).toContain("小明");
});
