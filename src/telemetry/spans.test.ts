import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { expect, test } from "vitest";
import { Agent, ModelError, memoryStore, toolResult } from "../index.ts";
import { call, forever, gate, spy } from "../runtime/agent.test-kit.ts";
import { APPROVE, deciding, flowOf } from "../runtime/call/tree.test-kit.ts";
import { scriptedModel } from "../testing/index.ts";
import { openTelemetry } from "./index.ts";
import { signalsAskedFor } from "./signals.ts";

const [TRACE, CALLER] = ["0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"];
const traceparent = `00-${TRACE}-${CALLER}-01`;
const model = (script) => ({ ...scriptedModel(script), id: "gemini/flash" });

async function watching(options) {
  const exporter = new InMemorySpanExporter();
  const reader = new (class extends MetricReader {})();
  const { onEvent, close } = await openTelemetry({
    ...options,
    tracerProvider: new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }),
    meterProvider: new MeterProvider({ readers: [reader] }),
  });
  const spans = () => close().then(() => exporter.getFinishedSpans());
  return { onEvent, spans, reader };
}

/** Each span as its path from the root, in the order in which they ended. */
function paths(spans) {
  const pathOf = (span) => {
    const parent = spans.find((each) => each.spanContext().spanId === span.parentSpanContext?.spanId);
    return parent ? `${pathOf(parent)} > ${span.name}` : span.name;
  };
  return spans.map((span) => [pathOf(span), span.attributes["error.type"]].filter(Boolean).join(" ! "));
}

test("a run's spans and metrics follow the conventions, under its traceparent", async () => {
  const { onEvent, spans, reader } = await watching();
  const script = [
    new ModelError("rate_limit", "Slow down", { retryAfterMs: 1 }),
    { calls: [call("look"), call("invented")], usage: { inputTokens: 10, outputTokens: 2 } },
    { text: "Done.", usage: { inputTokens: 20, outputTokens: 3, cachedTokens: 8 } },
  ];
  const tools = [spy("look", "read", { run: () => Promise.reject(new Error("Down")), fallback: spy("peek", "read") })];
  await new Agent({ name: "a", model: model(script), tools, onEvent }).run("Go", { traceparent, threadId: "t" });
  const all = await spans();
  expect(paths(all)).toEqual([
    "invoke_agent a > chat flash ! rate_limit",
    "invoke_agent a > chat flash",
    "invoke_agent a > execute_tool look ! failed",
    "invoke_agent a > execute_tool peek",
    "invoke_agent a > chat flash",
    "invoke_agent a",
  ]);
  expect(new Set(all.map((span) => span.spanContext().traceId))).toEqual(new Set([TRACE]));
  expect(all.at(-1).parentSpanContext.spanId).toBe(CALLER);
  expect(all.at(-1).attributes).toMatchObject({
    "gen_ai.provider.name": "gcp.gemini",
    "gen_ai.conversation.id": "t",
    "gen_ai.usage.input_tokens": 30,
    "gen_ai.usage.cache_read.input_tokens": 8,
    "glassloop.run.status": "completed",
  });
  const [tokens, duration] = (await reader.collect()).resourceMetrics.scopeMetrics[0].metrics;
  expect(tokens.dataPoints.map(({ attributes, value }) => `${attributes["gen_ai.token.type"]} ${value.sum}`)).toEqual([
    "input 30",
    "output 5",
  ]);
  expect(duration.dataPoints.reduce((sum, { value }) => sum + value.count, 0)).toBe(6);
});

test.each([undefined, true])("text is recorded only when asked for: content is %s", async (content) => {
  const { onEvent, spans } = await watching({ content });
  const tools = [
    spy("look", "read", { run: () => "SECRET-result" }),
    spy("fail", "read", { run: () => Promise.reject(new Error("SECRET-error")) }),
  ];
  const script = [
    { reasoning: "SECRET-reasoning", calls: [call("look", "SECRET-argument"), call("fail")] },
    "SECRET-answer",
  ];
  await new Agent({ model: model(script), tools, onEvent }).run("SECRET-task");
  const sent = JSON.stringify(
    (await spans()).map(({ name, attributes, events, status }) => [name, attributes, events, status]),
  );
  expect(new Set(sent.match(/SECRET-\w+/g)).size).toBe(content ? 6 : 0);
});

test("a run that waits, is denied, warns and fails records none of the words involved", async () => {
  const { onEvent, spans, reader } = await watching();
  const tools = [spy("send", "write", { preview: () => "SECRET-preview" })];
  const script = [
    { text: "SECRET-thought", calls: [call("SECRET-tool"), call("send", "SECRET-argument")] },
    new ModelError("bad_request", "SECRET-echo"),
  ];
  const agent = new Agent({ model: model(script), instructions: "SECRET-instructions", tools, onEvent });
  const { runId, pending } = await agent.run("SECRET-task", { userId: "SECRET-user", context: "SECRET-context" });
  const decisions = { [pending[0].id]: { type: "deny", reason: "SECRET-reason" } };
  expect((await agent.resume(runId, { decisions })).reason.message).toBe("SECRET-echo");
  const all = (await spans()).map(({ name, attributes, events, status }) => [name, attributes, events, status]);
  expect(JSON.stringify([all, (await reader.collect()).resourceMetrics.scopeMetrics])).not.toContain("SECRET");
});

test("every request has a span and is counted: discarded replies, extra requests and summaries too", async () => {
  const { onEvent, spans, reader } = await watching();
  const spent = (inputTokens) => ({ inputTokens, outputTokens: 0, cacheWriteTokens: 1 });
  const discarded = new ModelError("unavailable", "Broke off", { retryAfterMs: 1, usage: spent(1) });
  const turns = [
    { calls: [call("look")], usage: spent(10) },
    { calls: [call("look", "b")], usage: spent(100) },
  ];
  const inner = model([
    discarded,
    ...turns,
    { text: "Summary.", usage: spent(1_000) },
    { text: "Done.", usage: spent(10_000) },
  ]);
  const stream = (request, options) => {
    if (inner.requests.length === 0)
      options.onDelta({ type: "request", code: "prompt_recounted", message: "", usage: spent(100_000) });
    return inner.stream(request, options);
  };
  const options = { model: { ...inner, stream }, tools: [spy("look", "read")], window: { turns: 1 }, onEvent };
  expect((await new Agent(options).run("Go")).usage.inputTokens).toBe(111_111);
  const all = await spans();
  const chats = all.filter(({ name }) => name === "chat flash").map(({ attributes }) => attributes);
  expect(chats.flatMap((each) => each["glassloop.purpose"] ?? [])).toEqual(["prompt_recounted", "summary"]);
  expect(chats.map((each) => each["gen_ai.usage.input_tokens"])).toEqual([100_000, 1, 10, 100, 1_000, 10_000]);
  expect(all.at(-1).events.map(({ name }) => name)).toEqual(["context.overflowed", "context.compacted"]);
  const total = { "gen_ai.usage.input_tokens": 111_111, "gen_ai.usage.cache_write.input_tokens": 6 };
  expect(all.at(-1).attributes).toMatchObject(total);
  expect((await reader.collect()).resourceMetrics.scopeMetrics[0].metrics[0].dataPoints[0].value.sum).toBe(111_111);
});

test("sub-agents nest at any depth, and once, even when they share the listener", async () => {
  const { onEvent, spans } = await watching();
  const above = (name, below) =>
    new Agent({
      name,
      onEvent,
      tools: [below.asTool()],
      model: model([{ tool: below.name, input: { task: "Go" } }, "Done."]),
    });
  await above("a", above("b", new Agent({ name: "c", onEvent, model: model(["Done."]) }))).run("Go");
  const all = paths(await spans());
  expect(all).toContain(
    "invoke_agent a > execute_tool b > invoke_agent b > execute_tool c > invoke_agent c > chat flash",
  );
  expect(all).toHaveLength(10);
});

test.each(["the same process", "another process", "another process with no store"])(
  "a run is resumed in %s",
  async (where) => {
    const store = memoryStore();
    const first = await watching();
    const second = where === "the same process" ? first : await watching(where === "another process" ? { store } : {});
    const inner = new Agent({ name: "b", tools: [spy("send", "write")], model: model([call("send"), "Sent."]) });
    const script = [{ tool: "b", input: { task: "Go" } }, "Done."];
    const agent = new Agent({ name: "a", store, tools: [inner.asTool()], model: model(script) });
    const { runId } = await agent.run("Go", { traceparent, onEvent: first.onEvent });
    await agent.resume(runId, { decisions: { "1.1/1.1": { type: "approve" } }, onEvent: second.onEvent });
    const all = await second.spans();
    const knows = !where.endsWith("no store");
    const [a, b] = knows ? [" a", " b"] : ["", ""];
    expect(paths(all)).toContain(`invoke_agent${a} > execute_tool b > invoke_agent${b} > execute_tool send`);
    expect(paths(all).filter((path) => path.includes("!"))).toEqual([]);
    expect(all.at(-1).attributes).toMatchObject({ "glassloop.run.id": runId, "glassloop.run.resumed": true });
    expect([all.at(-1).spanContext().traceId === TRACE, all.at(-1).links.length]).toEqual([
      knows,
      second === first ? 1 : 0,
    ]);
  },
);

test.each([true, false])(
  "a child lies under its parent after a wait in another process: store is %s",
  async (knows) => {
    const [look, pay] = [spy("look", "read"), spy("pay", "write")];
    const { agent } = flowOf([look, pay], async ({ call, once, sleep, waitFor }) => {
      await call(look, { text: await once("SECRET-name", () => "SECRET-value") }, { key: "SECRET-key" });
      await call(pay, {});
      await sleep(1);
      return waitFor("SECRET-wait");
    });
    const [first, second] = [await watching(), await watching(knows ? { store: agent.store } : {})];
    const { runId, ...asked } = await agent.run("Go", { onEvent: first.onEvent });
    const waits = await agent.resume(runId, { ...deciding(asked, APPROVE), onEvent: second.onEvent });
    await agent.resume(runId, { ...deciding(waits, { type: "input", data: "SECRET-input" }), onEvent: second.onEvent });
    const all = [...(await first.spans()), ...(await second.spans())];
    expect(paths(all).filter((path) => /(look|pay)$|!/.test(path))).toEqual([
      "invoke_agent agent > execute_tool flow > execute_tool look",
      knows
        ? "invoke_agent agent > execute_tool flow > execute_tool pay"
        : "invoke_agent > execute_tool > execute_tool pay",
    ]);
    const suspended = all.filter(({ attributes }) => attributes["glassloop.suspended"]);
    expect(
      suspended.map(({ events }) => events.map(({ name }) => name).filter((name) => name !== "tool.finished")),
    ).toEqual([["approval.requested"], ["timer.set", "input.requested"]]);
    expect(JSON.stringify(all.map(({ name, attributes, events }) => [name, attributes, events]))).not.toContain(
      "SECRET",
    );
  },
);

test("steering, a handoff, a rule's approval and a step's control show, with none of their words", async () => {
  const { onEvent, spans } = await watching();
  const file = { name: "SECRET-name", mediaType: "text/plain", data: Buffer.from("x") };
  const run = (_input, { progress }) => progress("SECRET-progress") ?? toolResult("ok", { attachments: [file] });
  const tools = [spy("send", "write"), spy("save", "write", { run })];
  const b = new Agent({ name: "b", tools });
  const controls = [{ toolChoice: "required", modelSettings: { temperature: 0 } }];
  const hooks = { beforeModel: () => controls.shift() };
  const script = [{ tool: "transfer_to_b" }, call("save"), call("send"), "Done.", "Again."];
  const agent = new Agent({ name: "a", model: model(script), tools: [b.asHandoff()], hooks, onEvent });
  const waits = await agent.run("Go", { autoApprove: ["save"], labels: { team: "x" }, locals: "SECRET-locals" });
  await agent.steer(waits.runId, "SECRET-words", { by: "SECRET-user" });
  await agent.resume(waits.runId, deciding(waits, APPROVE));
  await agent.resume((await agent.steer(waits.runId, "SECRET-late")).runId);
  const all = await spans();
  expect(paths(all).filter((path) => path.includes("!"))).toEqual([]);
  const runs = all.filter(({ name }) => name === "invoke_agent a");
  expect(runs.map(({ events }) => events.map(({ name }) => name))).toEqual([
    ["agent.handedOff", "approval.granted", "approval.requested"],
    ["message.received", "decision.made"],
    [],
  ]);
  expect(runs[0].attributes["glassloop.run.labels"]).toEqual(["team=x"]);
  expect(all[0].attributes).toMatchObject({ "gen_ai.request.temperature": 0, "glassloop.tool_choice": "required" });
  expect(all.find(({ name }) => name === "execute_tool save").attributes["glassloop.attachments"]).toBe(1);
  expect(JSON.stringify(all.map(({ name, attributes, events }) => [name, attributes, events]))).not.toContain("SECRET");
});

test("a cost is reported in its own currency", async () => {
  const { onEvent, spans } = await watching();
  const prices = { "gemini/flash": { input: 2, output: 0, currency: "CNY" } };
  await new Agent({
    model: model([{ text: "Done.", usage: { inputTokens: 1e6, outputTokens: 1 } }]),
    prices,
    onEvent,
  }).run("Go");
  const costs = (await spans()).map(({ attributes }) =>
    Object.entries(attributes).filter(([name]) => name.includes("cost")),
  );
  expect(costs).toEqual(Array(2).fill([["glassloop.usage.cost_cny", 2]]));
});

test("queueing makes no span, and driving the queued run makes one", async () => {
  const { onEvent, spans } = await watching();
  const agent = new Agent({ name: "a", onEvent, model: model(["Done."]) });
  await agent.enqueue("Never driven");
  await agent.resume((await agent.enqueue("Go", { traceparent: "nonsense" })).runId);
  expect(paths(await spans())).toEqual(["invoke_agent a > chat flash", "invoke_agent a"]);
});

test("a worker's span has the task that another process queued", async () => {
  const agent = new Agent({ model: model(["Done."]) });
  const { onEvent, spans } = await watching({ store: agent.store, content: true });
  await agent.resume((await agent.enqueue("The task")).runId, { onEvent });
  expect((await spans()).at(-1).attributes).toMatchObject({
    "gen_ai.input.messages": expect.stringContaining("The task"),
    "glassloop.run.resumed": false,
  });
});

test.each(["cancelled", "abandoned"])("no span stays open when a run is %s", async (how) => {
  const { onEvent, spans } = await watching();
  const [asked, stop] = [gate(), new AbortController()];
  const running = new Agent({ name: "a", model: model(() => forever()), onEvent }).run("Go", {
    signal: stop.signal,
    onEvent: ({ type }) => type === "model.requested" && asked.open(),
  });
  await asked.opened;
  const early = how === "abandoned" && paths(await spans());
  stop.abort();
  await running;
  expect(early || paths(await spans())).toEqual([
    `invoke_agent a > chat flash ! ${how}`,
    early ? "invoke_agent a ! abandoned" : "invoke_agent a",
  ]);
});

test.each([
  [{ OTEL_SERVICE_NAME: "x", OTEL_EXPORTER_OTLP_ENDPOINT: "" }, []],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "x" }, ["TRACES", "METRICS"]],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "x", OTEL_METRICS_EXPORTER: "none" }, ["TRACES"]],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "x", OTEL_SDK_DISABLED: "TRUE" }, []],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "x" }, ["TRACES"]],
  [{ OTEL_METRICS_EXPORTER: "console, otlp" }, ["METRICS"]],
])("only what the variables ask for is sent: %o", (env, signals) => {
  expect(signalsAskedFor(env)).toEqual(signals);
});
