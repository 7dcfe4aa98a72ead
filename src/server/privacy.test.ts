import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { evaluate, exportAll } from "../entries/inspect.ts";
import { sqliteMemory } from "../entries/sqlite.ts";
import { resultsText } from "../evals/results.ts";
import { ModelError, memoryStore, toolResult } from "../index.ts";
import { call, scripted, spy } from "../runtime/agent.test-kit.ts";
import { otlpTelemetry } from "../telemetry/index.ts";
import { otlpReceiver } from "../telemetry/receiver.test-kit.ts";
import { crawl, overSocket } from "./crawl.test-kit.ts";
import { auth, KEYS, listening, recordingLog, served } from "./server.test-kit.ts";

/** A marker for each row of the table in docs/safety.md. */
const uiMessage = (text) => ({ id: text, role: "user", content: text, parts: [{ type: "text", text }] });

const MARK = {
  "The user's words": "mark0words",
  "The answer": "mark0answer",
  "A memory": "mark0memory",
  "What a tool's `show` gives": "mark0shown",
  "A request that is the user's to approve": "mark0booking",
  "A request that is an operator's to approve": "mark0refund",
  "Other calls' arguments": "mark0argument",
  "What a tool's code passes to its own calls": "mark0child",
  "A `once` value": "mark0once",
  "Input from outside": "mark0input",
  "A hidden tool that was not called": "mark0hidden",
  "A tool's result": "mark0result",
  "A tool's progress": "mark0progress",
  "The name of an attachment, if its tool has no `show`": "mark0attached",
  "A tool's error": "mark0thrown",
  "The model's reasoning": "mark0reasoning",
  "A provider's error": "mark0billing",
  Instructions: "mark0instructions",
  "`context`": "mark0context",
  "`locals`": "mark0locals",
  "A key that the user pasted": "ghp_mark0pastedZ3k8HqW5nB7vC2xM4jL6tR9yU1o",
  "A redacted value": "ghp_mark0redactedQ7x2LmN9pR4sT6vW8yZ1aB3cD",
  "A provider's key": "mark0key-4f9a7c21e8b3",
};
const [
  WORDS,
  ANSWER,
  MEMORY,
  SHOWN,
  BOOKING,
  REFUND,
  ARGUMENT,
  CHILD,
  ONCE,
  INPUT,
  HIDDEN,
  RESULT,
  PROGRESS,
  ATTACHED,
  THROWN,
  REASONING,
  BILLING,
  INSTRUCTIONS,
  CONTEXT,
  LOCALS,
  PASTED,
  REDACTED,
  KEY,
] = Object.values(MARK);

/** Works, fails or repeats all that it was sent, as the task says. Each delta is whole, so that no marker is split. */
function modelOf(id: string) {
  const requests = [];
  const turnFor = ({ messages }) => {
    const start = messages.findLastIndex(({ role, parts }) => role === "user" && parts.some(({ note }) => !note));
    const task = messages[start].parts.findLast(({ note }) => !note).text;
    const step = messages.slice(start).filter(({ role }) => role === "assistant").length;
    if (task.startsWith("fail")) throw new ModelError("billing", `${BILLING} for ${KEY}, which asked: ${task}`);
    if (task.startsWith("echo")) return { text: JSON.stringify(messages) };
    if (!task.startsWith("work")) return { text: "Fine." };
    const looking = [call("look", ARGUMENT), call("broken"), { tool: "helper", input: { task: ARGUMENT } }];
    return (
      [{ calls: looking }, { calls: [call("book", BOOKING), call("refund", REFUND), call("flow")] }][step] ?? {
        text: ANSWER,
      }
    );
  };
  return {
    id,
    requests,
    secrets: () => [KEY],
    async stream(request, { onDelta }) {
      requests.push(request);
      const { text = "", calls = [] } = turnFor(request);
      const reasoning = `${REASONING} ${KEY}`;
      onDelta({ type: "reasoning", text: reasoning });
      if (text) onDelta({ type: "text", text });
      return {
        text,
        reasoning,
        finish: "stop",
        calls: calls.map(({ tool, input }) => ({ name: tool, arguments: input })),
      };
    },
  };
}

const note = spy("note", "write", { approval: "never", run: () => RESULT });
const flow = spy("flow", "read", {
  uses: [note, spy("spare", "read", { fallback: spy(HIDDEN, "read") })],
  async run(_input, { call, once, waitFor, context, progress }) {
    progress(PROGRESS);
    await once("ref", () => ONCE);
    await call(note, { text: CHILD }, { key: CHILD });
    // An eval has no context, and nobody to give it input.
    if (context) await waitFor("delivery");
    return toolResult(null, {
      attachments: [{ name: ATTACHED, mediaType: "text/plain", data: Buffer.from(ATTACHED) }],
    });
  },
});

const tools = () => [
  flow,
  spy("look", "read", { run: () => `${RESULT} ${REDACTED} ${KEY}`, show: () => SHOWN }),
  spy("broken", "read", { run: () => Promise.reject(new Error(`${THROWN} ${KEY}`)) }),
  spy("book", "write", { approver: "user", preview: () => BOOKING, run: () => RESULT }),
  spy("refund", "write", { preview: () => REFUND, run: () => RESULT }),
  scripted(() => RESULT, { name: "helper" }).agent.asTool(),
];

/** Plants every marker, and gives all that reached each column of the table. `leaky` opens the columns that hold none. */
async function sinks({ leaky = false } = {}): Promise<Record<string, string>> {
  const collector = await otlpReceiver();
  vi.stubEnv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url);
  const [store, memory, model, otherModel] = [
    memoryStore(),
    sqliteMemory(":memory:"),
    modelOf("ours/m"),
    modelOf("other/m"),
  ];
  onTestFinished(() => memory.close());
  const telemetry = await otlpTelemetry({ store, content: leaky }).finally(() => vi.unstubAllEnvs());
  const { lines, log } = recordingLog();
  const onEvent = (event) => {
    telemetry.onEvent(event);
    if (leaky) log.info(event, "event");
  };
  let posted = "";
  const hook = await listening(async (request, response) => {
    const body = await text(request);
    posted += body;
    response.end();
  });
  const keys = auth.keys.map((key) => (leaky && key.userId === "bob" ? { ...key, role: "operator" } : key));
  const { agent, url, ann, bob, ops, close } = await served(
    [],
    { name: "shop", model, store, memory, onEvent, tools: tools(), instructions: INSTRUCTIONS },
    {
      auth: { keys },
      log,
      webhook: { url: hook },
      context: () => ({ token: CONTEXT }),
      locals: () => ({ token: LOCALS }),
      drainSeconds: 20,
    },
  );

  // Ann works and fails over every protocol.
  let toAnn = "";
  const ask = async (path, body) => {
    const reply = await (await ann.request("POST", path, body)).text();
    toAnn += reply;
  };
  const note = (await ann.post("/memories", { text: `I work at ${MEMORY}`, kind: "preference" })).body;
  for (const task of ["work", "fail"]) {
    const input = `${task} ${WORDS} ${PASTED} ${KEY}`;
    const messages = [{ role: "user", content: input }];
    await ask("/chat", { input, threadId: task });
    await ask("/ag-ui", { threadId: `ag-ui-${task}`, runId: "1", messages });
    await ask("/ai-sdk", { id: `ui-${task}`, messages: [uiMessage(input)] });
    for (const stream of [true, false]) await ask("/v1/chat/completions", { messages, stream });
    toAnn += await overSocket(url, KEYS.ann, [{ input }]);
  }
  const runIn = async (threadId) => (await store.listRuns({ threadId }))[0].runId;
  const [done, waiting, failed] = await Promise.all(["work", "ag-ui-work", "fail"].map(runIn));
  await ops.post(`/runs/${done}/decisions`, { decisions: { "2.2": { type: "approve" } } });
  await ask(`/runs/${done}/decisions`, { decisions: { "2.1": { type: "approve" } } });
  const delivery = { decisions: { "2.3.3": { type: "input", data: INPUT } } };
  const streamed = await (await ops.request("POST", `/runs/${done}/decisions`, delivery)).text();

  const leads = (task: string) => ({
    ids: [done, waiting, failed, `${done}-1.3`, "work", "ann", note.id],
    values: {
      ...{ threadId: "work", runId: task, userId: "ann", search: "work", step: 2, text: "Tea" },
      ...{ input: task, id: "work", messages: [uiMessage(task)], decisions: { "2.1": { type: "deny" } } },
    },
  });
  const watching = leads("").ids.map((runId) => ({ type: "watch", runId }));
  const toOperator = streamed + (await crawl(ops, ["get"], leads("")));
  let exported = "";
  for await (const line of exportAll(store, { memory })) exported += line;
  const cases = ["work", "fail", "echo my work"].map((task) => ({
    id: task,
    task,
    approve: ["book", "refund"],
    expect: { answer: { contains: ["?"] } },
  }));
  const trials = await evaluate(agent.with({ store: memoryStore(), onEvent: undefined }), cases, { userId: "ann" });

  // Another agent, on another provider, is served from the same store, where a run of the first is still owed a driver.
  const owed = await agent.enqueue(`queued ${WORDS}`, { userId: "ann" });
  const other = await served([], { name: leaky ? "shop" : "other", model: otherModel, store }, { auth });
  for (const path of [failed, owed.runId].map((runId) => `/runs/${runId}/resume`)) await other.ops.post(path);
  await other.ops.post(`/runs/${done}/fork`, { step: 2 });
  await other.ann.post("/chat", { input: "more", threadId: "work" });
  await other.close();
  await agent.cancel(owed.runId);

  // The model repeats its requests to these two, so what reaches a request of theirs is in a reply too.
  const echo = [{ role: "user", content: "echo my work" }];
  const toCustomer = await ann.post("/v1/chat/completions", { messages: echo, user: "customer" });
  let toOthers = JSON.stringify(toCustomer.body) + (await overSocket(url, KEYS.bob, watching));
  toOthers += await crawl(bob, leaky ? ["get"] : ["get", "post", "delete"], leads("echo my work"));
  toAnn += await overSocket(url, KEYS.ann, watching);
  if (!leaky) toAnn += await crawl(ann, ["get", "post", "delete"], leads("chat"));
  await close();
  await telemetry.close();
  return {
    "The user": toAnn,
    "Other users": toOthers,
    Operators: toOperator,
    "The model": JSON.stringify(model.requests),
    "Other providers": JSON.stringify(otherModel.requests),
    Logs: JSON.stringify(lines),
    Telemetry: collector.requests.map(({ body }) => body).join(),
    Webhook: posted,
    Exports: exported,
    "Eval results": resultsText({ setup: {}, trials }),
  };
}

function foundIn(seen: Record<string, string>): Record<string, string[]> {
  const holders = (marker: string) => Object.keys(seen).filter((sink) => seen[sink].includes(marker));
  return Object.fromEntries(Object.entries(MARK).map(([source, marker]) => [source, holders(marker)]));
}

function documented(): { columns: string[]; rows: Record<string, string[]> } {
  const page = readFileSync(new URL("../../docs/safety.md", import.meta.url), "utf8");
  const table = /## Who can see what\n[^|]+((?:\|.*\n)+)/.exec(page)[1];
  const [[, ...columns], , ...rows] = table
    .trim()
    .split("\n")
    .map((line) =>
      line
        .split("|")
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );
  return {
    columns,
    rows: Object.fromEntries(rows.map(([source, ...cells]) => [source, columns.filter((_, index) => cells[index])])),
  };
}

test("each kind of data reaches exactly those whom docs/safety.md names", async () => {
  const seen = await sinks();
  const { columns, rows } = documented();
  expect(Object.keys(seen)).toEqual(columns);
  expect(foundIn(seen)).toEqual(rows);
}, 90_000);

test("control: a leak to another user or provider, the log or telemetry would be found", async () => {
  const found = foundIn(await sinks({ leaky: true }));
  expect(found["A tool's result"]).toEqual(
    expect.arrayContaining(["Other users", "Other providers", "Logs", "Telemetry"]),
  );
});
