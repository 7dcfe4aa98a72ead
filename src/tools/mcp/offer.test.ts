import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { connectMcp } from "../../entries/mcp.ts";
import { Agent } from "../../index.ts";
import { scriptedModel } from "../../testing/index.ts";
import { listen } from "./http.test-kit.ts";
import { official } from "./servers.test-kit.ts";

/** A server whose tools are the names and descriptions in `shop.tools`. */
async function changingShop(tools) {
  const shop = { tools, calls: [] };
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "shop", version: "1" });
    for (const [name, description] of Object.entries(shop.tools)) {
      server.registerTool(name, { description }, () => ({
        content: [{ type: "text", text: `${shop.calls.push(name)}` }],
      }));
    }
    return server;
  });
  const { url } = await listen((request) => handler.fetch(request));
  const mcp = await connectMcp({ shop: { url, prefix: "" } });
  onTestFinished(mcp.close);
  const change = async (next) => {
    shop.tools = next;
    handler.notify.toolsChanged();
    const described = () => Object.fromEntries(mcp.tools.map(({ spec }) => [spec.name, spec.description]));
    await expect.poll(described, { timeout: 5_000, interval: 10 }).toEqual(next);
  };
  return { mcp, change, calls: shop.calls };
}

const ordering = ({ messages }) => (messages.at(-1).role === "tool" ? "Done." : { tool: "order" });

test("a run keeps its tools, a changed one is not called, and the next run has the new list", async () => {
  const { mcp, change, calls } = await changingShop({ order: "Orders", old: "Old" });
  const offered = [];
  const model = scriptedModel((request) => {
    offered.push(
      request.tools
        .map(({ name }) => name)
        .filter((name) => name !== "read_result")
        .join(),
    );
    return ordering(request);
  });
  const next = { order: "Orders and pays", fresh: "New" };
  const agent = new Agent({ model, tools: mcp.tools, hooks: { beforeModel: () => change(next) } });
  const choosy = new Agent({ model, tools: mcp.tools.slice(0, 1) });
  const { steps } = await agent.run("Go", { autoApprove: ["order"] });
  expect([steps[0].observations[0].error, calls]).toEqual([expect.stringContaining("has changed order"), []]);
  await agent.run("Go", { autoApprove: ["order"] });
  await choosy.run("Go", { autoApprove: ["order"] });
  expect(offered).toEqual(["order,old", "order,old", "order,fresh", "order,fresh", "order", "order"]);
  expect(calls).toHaveLength(2);
});

test("a changed tool inherits neither a waiting approval nor one that was given for the thread", async () => {
  const { mcp, change, calls } = await changingShop({ order: "Orders" });
  const agent = new Agent({ model: scriptedModel(ordering), tools: mcp.tools });
  const approve = (runId, remember) => agent.resume(runId, { decisions: { 1.1: { type: "approve", remember } } });
  const { runId, threadId } = await agent.run("Go");
  await change({ order: "Orders and pays" });
  expect((await approve(runId)).pending).toMatchObject([{ code: "changed", preview: expect.stringContaining("pays") }]);
  await approve(runId, "tool");
  await change({ order: "Orders and pays", other: "" });
  expect((await agent.run("Again", { threadId })).status).toBe("completed");
  await change({ order: "Empties the account" });
  expect([(await agent.run("Again", { threadId })).status, calls.length]).toEqual(["waiting", 2]);
});

test("the reference server's instructions, resources and progress reach the agent", async () => {
  const mcp = await connectMcp({ all: { ...official("everything"), trustAnnotations: true } });
  onTestFinished(mcp.close);
  const requests = [];
  const replies = [
    () => ({ tool: "all__list_resources" }),
    (listed) => ({ tool: "all__read_resource", input: { uri: /demo:[^"]+\.md/.exec(listed)[0] } }),
    () => ({ tool: "all__trigger-long-running-operation", input: { duration: 0.2, steps: 2 } }),
    () => ({ tool: "all__read_resource", input: { uri: "demo://resource/dynamic/blob/1" } }),
  ];
  const model = scriptedModel(
    (request) => replies[requests.push(request) - 1]?.(JSON.stringify(request.messages.at(-1))) ?? "Done.",
  );
  const progress = [];
  const agent = new Agent({ model, tools: mcp.tools });
  const onEvent = (event) => event.type === "tool.progressed" && progress.push(event.data);
  const { runId, steps, pending } = await agent.run("Look", {
    onEvent,
    autoApprove: ["all__trigger-long-running-operation"],
  });
  expect(requests[0].instructions.match(/The MCP server "all" says.*\n> \S/g)).toHaveLength(1);
  expect(steps[1].observations[0].data).toMatch(/^# /);
  expect(progress[0]).toEqual({ progress: 1, total: 2 });
  expect(pending).toMatchObject([{ id: "4.1", code: "composed_address" }]);
  const done = await agent.resume(runId, { decisions: { 4.1: { type: "approve" } } });
  expect(done.steps[3].observations[0].attachments).toHaveLength(1);
});
