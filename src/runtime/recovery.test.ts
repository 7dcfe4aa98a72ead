import { describe, expect, test, vi } from "vitest";
import { memoryStore, StoreError, ToolError } from "../index.ts";
import { call, eventsOf, forever, gate, scripted, spy } from "./agent.test-kit.ts";

const down = () => Promise.reject(new Error("down"));

/** A store whose appends pass through `watch`, which may throw as a full disk does. */
function watchedStore(watch) {
  const store = memoryStore();
  const bound = (object, changes) =>
    new Proxy(object, { get: (_, key) => changes[key] ?? object[key]?.bind?.(object) ?? object[key] });
  const claim = async (...args) => {
    const held = await store.claim(...args);
    return bound(held, { append: async (events, options) => watch(events, options) ?? held.append(events, options) });
  };
  return bound(store, { claim });
}

describe("a write", () => {
  test("has its intent synced before it starts", async () => {
    const log = [];
    const store = watchedStore((events, { sync }) => void (sync && log.push(events.at(-1).type)));
    const tools = [spy("look", "read"), spy("send", "write", { approval: "never", run: () => log.push("sent") })];
    await scripted([call("look"), call("send"), "ok"], { tools, store }).agent.run("go");
    expect(log).toEqual(["tool.started", "sent"]);
  });

  test("does not start when the disk is full, and the run resumes when there is room", async () => {
    let full = true;
    const store = watchedStore((events) => {
      if (full && events.some(({ type }) => type === "tool.started"))
        throw new StoreError("unavailable", "The disk is full.");
    });
    const send = spy("send", "write", { approval: "never" });
    const { agent } = scripted(({ messages }) => (messages.length === 1 ? call("send", "a") : "ok"), {
      tools: [send],
      store,
    });
    const failed = await agent.run("go");
    expect([failed.status, failed.reason.message, send.inputs]).toEqual([
      "failed",
      expect.stringContaining("disk is full"),
      [],
    ]);
    full = false;
    expect([(await agent.resume(failed.runId)).output, send.inputs]).toEqual(["ok", ["a"]]);
  });

  test.each([
    [{ type: "happened", result: "receipt 7" }, ["a"], { data: "receipt 7" }],
    [{ type: "retry" }, ["a", "a"], { data: "sent" }],
  ])("that timed out is an unknown outcome until a person says %j", async (decision, inputs, observation) => {
    const run = () => (send.inputs.length === 1 ? forever() : "sent");
    const send = spy("send", "write", { approval: "never", timeoutMs: 10, run, fallback: spy("other", "read") });
    const { agent } = scripted([call("send", "a"), "ok"], { tools: [send] });
    const { runId, pending } = await agent.run("go");
    expect(pending).toMatchObject([{ type: "unknown_outcome" }]);
    await expect(agent.resume(runId, { decisions: { "1.1": { type: "approve" } } })).rejects.toThrow("happened, retry");
    const result = await agent.resume(runId, { decisions: { "1.1": decision } });
    expect([send.inputs, result.steps[0].observations]).toMatchObject([inputs, [observation]]);
  });

  test("that timed out is settled by its late result, but not by a late throw", async () => {
    const late = gate();
    const run = ({ text }) => late.opened.then(() => (text === "throws" ? down() : "receipt"));
    const tools = [spy("send", "write", { approval: "never", timeoutMs: 10, run })];
    const { agent } = scripted([call("send", "throws"), call("send"), "ok"], { tools });
    const [thrown, returned] = [await agent.run("go"), await agent.run("go")];
    late.open();
    await vi.waitFor(async () => expect(await eventsOf(agent, returned.runId, "tool.reported")).toHaveLength(1));
    expect((await agent.resume(returned.runId)).steps[0].observations).toMatchObject([{ data: "receipt" }]);
    expect((await agent.resume(thrown.runId)).status).toBe("waiting");
  });

  test("has its late result journalled even when that holds a value to hide", async () => {
    const late = gate();
    const tools = [spy("send", "write", { approval: "never", timeoutMs: 10, run: () => late.opened })];
    const { agent } = scripted([call("send"), "ok"], { tools });
    const { runId } = await agent.run("go");
    late.open("booked for 11010519491231002X");
    await vi.waitFor(async () => expect(await eventsOf(agent, runId, "tool.reported")).toHaveLength(1));
    expect((await agent.resume(runId)).steps[0].observations[0].data).toBe("booked for [REDACTED_ID_NUMBER_0]");
  });

  test("stays in doubt when it timed out and its retry threw, so its fallback does not write again", async () => {
    const other = spy("other", "write", { approval: "never" });
    const send = spy("send", "write", {
      ...{ approval: "never", idempotent: true, timeoutMs: 10, retry: { times: 1, delayMs: 1 }, fallback: other },
      run: () => (send.inputs.length === 1 ? forever() : down()),
    });
    const { pending } = await scripted([call("send"), "ok"], { tools: [send] }).agent.run("go");
    expect([pending, send.inputs.length, other.inputs]).toMatchObject([[{ type: "unknown_outcome" }], 2, []]);
  });

  test("stays in doubt when its repeat after a crash throws, and is never said not to have run", async () => {
    const [started, other] = [gate(), spy("other", "write", { approval: "never" })];
    const run = () => (send.inputs.length === 1 ? (started.open() ?? forever()) : down());
    const send = spy("send", "write", { approval: "never", idempotent: true, fallback: other, run });
    const { agent } = scripted([call("send"), "ok"], { tools: [send] });
    const dying = new AbortController();
    const first = agent.run("go", { runId: "one", signal: dying.signal });
    await started.opened;
    const { pending } = await agent.resume("one", { takeOver: true });
    dying.abort();
    await first;
    expect([pending, other.inputs]).toMatchObject([[{ type: "unknown_outcome" }], []]);
    const { steps } = await agent.resume("one", { decisions: { "1.1": { type: "deny" } } });
    expect(steps[0].observations[0].error).toMatch(/^send had started/);
  });

  test.each([
    new ToolError("The connection broke.", { outcomeUnknown: true }),
    new DOMException("The operation timed out.", "TimeoutError"),
  ])("that throws %s is an unknown outcome too", async (error) => {
    const tools = [spy("send", "write", { approval: "never", run: () => Promise.reject(error) })];
    const { pending } = await scripted([call("send")], { tools }).agent.run("go");
    expect(pending).toMatchObject([{ type: "unknown_outcome", why: error.message }]);
  });

  test("whose preview refuses the arguments fails at once, and one whose preview breaks still asks", async () => {
    const preview = ({ text }) => (text === "bad" ? Promise.reject(new ToolError("Not that file.")) : down());
    const script = [{ calls: [call("save", "bad"), call("save", "good")] }];
    const result = await scripted(script, { tools: [spy("save", "write", { preview })] }).agent.run("go");
    expect(result.steps[0].observations).toMatchObject([{ callId: "1.1", error: "Not that file." }]);
    expect(result.pending).toMatchObject([{ id: "1.2", preview: "No preview: down" }]);
  });

  test("is never started by a driver whose thread was taken over", async () => {
    const [asked, woken] = [gate(), gate()];
    const send = spy("send", "write", { approval: "never" });
    const script = [() => asked.open() ?? woken.opened.then(() => call("send", "old")), call("send", "new"), "ok"];
    const { agent } = scripted(script, { tools: [send] });
    const old = agent.run("go", { runId: "one" });
    await asked.opened;
    await expect(agent.resume("one")).rejects.toMatchObject({ code: "thread_busy" });
    await agent.resume("one", { takeOver: true });
    woken.open();
    expect([(await old).reason.code, send.inputs]).toEqual(["claim_lost", ["new"]]);
  });
});

describe("a failing tool", () => {
  test("is retried with the same idempotency key, unless it says that cannot help", async () => {
    const keys = [];
    const retry = { times: 3, delayMs: 1 };
    const flaky = spy("flaky", "read", {
      retry,
      run: (_, { idempotencyKey }) => (keys.push(idempotencyKey) < 3 ? down() : "up"),
    });
    const sure = spy("sure", "read", { retry, run: () => Promise.reject(new ToolError("No such city.")) });
    const { agent } = scripted([{ calls: [call("flaky"), call("sure")] }, "ok"], { tools: [flaky, sure] });
    const result = await agent.run("go");
    expect(result.steps[0].observations).toMatchObject([{ data: "up" }, { error: "No such city." }]);
    expect([
      new Set(keys).size,
      sure.inputs.length,
      (await eventsOf(agent, result.runId, "tool.retried")).length,
    ]).toEqual([1, 1, 2]);
  });

  test("passes the call to its fallback, which is hidden from the model and approved in its own right", async () => {
    const sms = spy("sms", "write");
    const mail = spy("mail", "write", { run: down, fallback: sms });
    const { agent, model } = scripted([call("sms"), call("mail", "hi"), "ok"], { tools: [mail] });
    const { runId, steps } = await agent.run("go");
    expect([steps[0].observations[0].code, model.requests[0].tools.map(({ name }) => name)]).toEqual([
      "unknown_tool",
      ["mail", "read_result"],
    ]);
    const decisions = { "2.1": { type: "approve" } };
    expect([(await agent.resume(runId, { decisions })).pending, sms.inputs]).toMatchObject([[{ tool: "sms" }], []]);
    expect([(await agent.resume(runId, { decisions })).output, sms.inputs]).toEqual(["ok", ["hi"]]);
  });

  test("whose fallback fails too gives that failure", async () => {
    const second = spy("second", "read", { run: down });
    const first = spy("first", "read", { run: down, fallback: second });
    const result = await scripted([call("first"), "ok"], { tools: [first, second] }).agent.run("go");
    expect([result.steps[0].observations, first.inputs.length]).toMatchObject([[{ tool: "second", ok: false }], 1]);
  });

  test("opens a breaker that all runs share, and gets one trial after its rest", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const flaky = spy("flaky", "read", { run: down, breaker: { failures: 2, restMs: 1000 } });
    const { agent } = scripted(({ messages }) => (messages.length === 1 ? call("flaky") : "ok"), { tools: [flaky] });
    const codes = [];
    for (const waitMs of [0, 0, 0, 1001, 0]) {
      vi.setSystemTime(Date.now() + waitMs);
      codes.push((await agent.run("go")).steps[0].observations[0].code);
    }
    vi.useRealTimers();
    expect(codes).toEqual(["failed", "failed", "unavailable", "failed", "unavailable"]);
  });

  test("keeps its trial while that waits for approval", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const run = () => (send.inputs.length === 1 ? down() : "sent");
    const send = spy("send", "write", { run, breaker: { failures: 1, restMs: 1000 } });
    const { agent } = scripted(({ messages }) => (messages.length === 1 ? call("send") : "ok"), { tools: [send] });
    const approved = async () =>
      agent.resume((await agent.run("go")).runId, { decisions: { "1.1": { type: "approve" } } });
    await approved();
    vi.setSystemTime(Date.now() + 1001);
    const { steps } = await approved();
    vi.useRealTimers();
    expect(steps[0].observations).toMatchObject([{ data: "sent" }]);
  });

  test.each([
    [{ message: "over quota" }, "over quota"],
    [{ status: 429 }, '{"status":429}'],
    [Object.create(null), "{}"],
  ])("that throws %j, which is no Error, still says why", async (thrown, error) => {
    const tools = [spy("look", "read", { run: () => Promise.reject(thrown) })];
    const { steps } = await scripted([call("look"), "ok"], { tools }).agent.run("go");
    expect(steps[0].observations).toMatchObject([{ code: "failed", error }]);
  });

  test("may cancel its siblings", async () => {
    const tools = [
      spy("key", "read", { run: down, cancelSiblings: true }),
      spy("slow", "read", { run: forever }),
      spy("send", "write"),
    ];
    const result = await scripted([{ calls: [call("slow"), call("key"), call("send")] }, "ok"], { tools }).agent.run(
      "go",
    );
    expect(result.steps[0].observations.map(({ code }) => code)).toEqual(["cancelled", "failed", "not_run"]);
  });
});

test("a bare settle reopens a failed run whose last driver has not let go yet", async () => {
  const { agent } = scripted([new Error("down")]);
  const { runId, threadId } = await agent.run("go");
  const claim = await agent.store.claim(threadId);
  setTimeout(() => claim.release(), 150);
  await agent.settle(runId);
  expect((await agent.store.getRun(runId)).status).toBe("running");
});

test("a decision that no driver will ever take up is refused, not accepted in silence", async () => {
  const { agent } = scripted([call("send")], { tools: [spy("send", "write")] });
  const { runId, threadId } = await agent.run("go");
  await agent.store.claim(threadId);
  vi.useFakeTimers({ toFake: ["Date"] });
  const clock = setInterval(() => vi.setSystemTime(Date.now() + 60_000), 10);
  const refusal = await agent.settle(runId, { decisions: { "1.1": { type: "approve" } } }).catch((error) => error);
  clearInterval(clock);
  vi.useRealTimers();
  expect(refusal).toMatchObject({ code: "thread_busy" });
});

test("a store that fails under an effect leaves the run running, for the next driver", async () => {
  const store = memoryStore();
  const claim = store.claim.bind(store);
  const outage = () => Promise.reject(new StoreError("unavailable", "No connection."));
  vi.spyOn(store, "claim").mockImplementationOnce(async (id) => ({ ...(await claim(id)), addSecrets: outage }));
  const tools = [spy("look", "read", { run: () => "11010519491231002X" })];
  const { agent } = scripted([call("look"), "ok"], { tools, store });
  const { runId, reason } = await agent.run("go");
  expect([reason.code, (await store.getRun(runId)).status]).toEqual(["journal", "running"]);
  expect((await agent.resume(runId)).output).toBe("ok");
});

test("an oversized result is stored whole, shown short, and read back in pages", async () => {
  const whole = Array.from({ length: 3000 }, (_, line) => `第${line}行😀`).join("\n");
  const readOn = (request) => {
    const text = JSON.stringify(request.messages.at(-1).parts);
    const [, offset] = text.match(/offset\D+(\d+)/) ?? [];
    return offset ? { tool: "read_result", input: { ref: 8, offset: Number(offset) } } : "ok";
  };
  const tools = [spy("big", "read", { run: () => whole })];
  const { agent } = scripted((request, index) => (index === 0 ? call("big") : readOn(request)), { tools });
  const result = await agent.run("go");
  const [first, ...pages] = await eventsOf(agent, result.runId, "tool.finished");
  expect(first.observation.data).toBe(whole);
  expect(pages.length).toBeGreaterThan(0);
  expect(whole.slice(0, first.shownChars) + pages.map(({ observation }) => observation.data).join("")).toBe(whole);
});
