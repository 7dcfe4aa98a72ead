import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { tool, toolResult } from "../../index.ts";
import { callDelta, delta, events, run, says, serve } from "../../models/provider.test-kit.ts";
import { expectInspectable, gate, lastSeen, scripted, spy } from "../../runtime/agent.test-kit.ts";
import { estimateRequest } from "../../window/index.ts";
import { searchTools } from "./index.ts";

const search = (query) => ({ tool: "search_tools", input: { query } });
const via = (name, input = {}) => ({ tool: "call_tool", input: { name, input } });
const deferred = (name, effect = "read", more = {}) => spy(name, effect, { deferred: true, ...more });
const namesIn = ({ tools }) => tools.map(({ name }) => name);
const many = (count, name = (at) => `crm__get_thing${at}`) =>
  Array.from({ length: count }, (_, at) => spy(name(at), "read", { description: `Reads record ${at}. `.repeat(9) }));
const RUNTIME = ["read_result", "search_tools", "call_tool"];

async function found(tools, query, options) {
  const { steps } = await scripted([search(query), "ok"], { tools }).agent.run("go", options);
  return steps[0].observations[0].data.map(({ name }) => name);
}

async function firstRequest(options) {
  const { agent, model } = scripted(["ok"], options);
  await agent.run("go");
  return model.requests[0];
}

describe("what is deferred", () => {
  test("500 tools leave a small request that says what kinds exist, and the agent's own stay in view", async () => {
    const kinds = ["invoice", "ticket", "contact", "warehouse"];
    const served = many(500, (at) => `server${at % 50}__get_${kinds[at % 4]}_${at}`);
    const request = await firstRequest({ tools: [spy("own", "read"), ...served] });
    expect(namesIn(request)).toEqual(["own", ...RUNTIME]);
    expect(estimateRequest(request)).toBeLessThan(3_000);
    for (const word of ["500", "server7", ...kinds]) expect(request.tools[2].description).toContain(word);
  });

  test("follows the window, and spares a tool that asks to stay", async () => {
    const tools = [spy("pinned", "read", { deferred: false }), ...many(40, (at) => `thing${at}`)];
    expect(namesIn(await firstRequest({ tools }))).toHaveLength(42);
    expect(namesIn(await firstRequest({ tools, window: { tokens: 6_000 } }))).toEqual(["pinned", ...RUNTIME]);
  });

  test("an agent with a call_tool of its own is left as it is", async () => {
    const own = spy("call_tool", "read");
    const { agent } = scripted([{ tool: "call_tool", input: { text: "x" } }, "ok"], { tools: [own, ...many(130)] });
    await agent.run("go");
    expect(own.inputs).toEqual(["x"]);
  });
});

describe("search_tools", () => {
  const tools = [
    deferred("listPullRequests", "read", { description: "What is open on GitHub" }),
    deferred("refund_order", "write", { description: "为订单办理退款" }),
    deferred("track_parcel", "read", { description: "查询订单的物流进度" }),
  ];

  test.each([
    ["我的快递物流到哪了", "track_parcel"],
    ["退款", "refund_order"],
    ["pull request", "listPullRequests"],
    ["github", "listPullRequests"],
    ["tracking parcels", "track_parcel"],
    ["refund_order", "refund_order"],
    ["zebra", undefined],
  ])("%s finds %s", async (query, name) => {
    expect((await found(tools, query))[0]).toBe(name);
  });

  test.each([{ readOnly: true }, { allowTools: ["track_parcel"] }])(
    "shows and runs only what %j allows",
    async (options) => {
      const { agent, model } = scripted([search("订单"), search("refund_order"), via("refund_order"), "ok"], { tools });
      const { steps } = await agent.run("go", options);
      expect(
        JSON.stringify([model.requests[0].tools, steps.slice(0, 2).map((step) => step.observations)]),
      ).not.toContain("refund_order");
      expect([steps[0].observations[0].data.length, steps[2].observations[0].code]).toEqual([1, "not_allowed"]);
    },
  );

  test("keeps to a step's tools, and a forced tool comes into view", async () => {
    const changes = [{ tools: ["track_parcel"] }, { toolChoice: { tool: "track_parcel" } }];
    const hooks = { beforeModel: ({ step }) => changes[step - 1] };
    const { agent, model } = scripted([search("订单"), { tool: "track_parcel", input: {} }, "ok"], { tools, hooks });
    const { steps } = await agent.run("go");
    expect(steps[0].observations[0].data).toMatchObject([{ name: "track_parcel" }]);
    expect(model.requests.map((request) => namesIn(request).includes("track_parcel"))).toEqual([false, true, false]);
  });
});

describe("call_tool", () => {
  test("is approved and journalled as the real tool, and the model sees its own call under the same tools", async () => {
    const pay = deferred("pay", "write");
    const { agent, model } = scripted([search("pay"), via("pay", { text: "5" }), "ok"], { tools: [pay] });
    const { runId, pending } = await agent.run("go");
    expect(pending).toMatchObject([{ tool: "pay", input: { text: "5" } }]);
    expect([pending[0].taintedBy, pay.inputs]).toEqual([undefined, []]);
    await agent.resume(runId, { decisions: { 2.1: { type: "approve" } } });
    expect(pay.inputs).toEqual(["5"]);
    expect(model.requests[2].messages.at(-2).calls).toMatchObject([via("pay", { text: "5" })]);
    expect(new Set(model.requests.map(({ tools }) => JSON.stringify(tools))).size).toBe(1);
    await expectInspectable(agent, runId, model);
  });

  test("runs reads side by side, and keeps hints, attachments, distrust and returnDirect", async () => {
    const { opened, open } = gate();
    const attachments = [{ name: "a.png", mediaType: "image/png", data: "AAEC" }];
    const tools = [
      deferred("first", "read", { run: () => opened.then(() => toolResult("1", { hint: "Go on", attachments })) }),
      deferred("second", "read", { run: () => open() }),
      deferred("last", "read", { returnDirect: true }),
    ];
    const { agent, model } = scripted([{ calls: [via("first"), via("second")] }, via("last", { text: "it" })], {
      tools,
    });
    expect((await agent.run("go")).output).toBe("last did it");
    expect(lastSeen(model).at(-2)).toMatch(/<untrusted.*base64,AAEC.*Hint: Go on/s);
  });

  const count = tool({
    name: "count",
    description: "Counts",
    input: z.object({ n: z.int() }),
    effect: "read",
    deferred: true,
    run: ({ n }) => n,
  });
  const outer = deferred("outer", "read", { uses: [spy("inner", "read")] });
  test.each([
    [via("count", { n: "7" }), { data: 7 }],
    [via("count", '{"n":7}'), { data: 7 }],
    [{ tool: "call_tool", input: { name: "count", n: 7 } }, { data: 7 }],
    [{ tool: "count", input: { n: "7" } }, { data: 7 }],
    [via("count", { m: 7 }), { code: "invalid_input", hint: expect.stringContaining('"required":["n"]') }],
    [{ tool: "call_tool", input: { name: "count", input: { n: 7 }, m: 1 } }, { code: "invalid_input" }],
    [via("call_tool", via("count").input), { code: "invalid_input" }],
    [via("nope"), { code: "unknown_tool", hint: expect.stringContaining("search_tools") }],
    [via("inner"), { code: "unknown_tool" }],
  ])("%j gives %j", async (call, observation) => {
    const { steps } = await scripted([call, "ok"], { tools: [count, outer] }).agent.run("go");
    expect(steps[0].observations[0]).toMatchObject(observation);
  });

  const input = JSON.stringify(via("count", '{"n":7}').input);
  test.each([
    ["native", events(callDelta(0, "c", "call_tool", input), delta({}, "tool_calls")), /"input":\{"type":"string"/],
    ["react", says(`Action: call_tool\nAction Input: ${input}`), /They are: count/],
  ])("works over HTTP in %s, on a model whose schemas have no open objects", async (protocol, reply, shown) => {
    const { model, bodies } = await serve([reply, says("七")], "gemini/m");
    const { steps } = await run(model, { protocol, tools: [count] });
    expect(steps[0].observations[0]).toMatchObject({ tool: "count", data: 7 });
    expect(JSON.stringify(bodies[0])).toMatch(shown);
    expect(JSON.stringify(bodies)).not.toContain("Counts");
  });
});

test("searches that start together build one index", async () => {
  const { spec } = deferred("refund_order", "read", { description: "Gives money back" });
  const termsOf = vi.fn((text) => text.split(" "));
  const [{ run }] = searchTools([spec], async () => termsOf);
  const runtime = { thread: { config: { tools: [spec] }, run: { policy: {} } } };
  await Promise.all([1, 2, 3].map(() => run({ query: "money" }, { runtime })));
  expect(termsOf.mock.calls.filter(([text]) => text === spec.description)).toHaveLength(1);
});
