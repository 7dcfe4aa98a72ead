import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { inChinese } from "../../../web/src/i18n/runtime-zh.ts";
import { Agent, memoryStore, ToolError, tool } from "../../index.ts";
import { call, eventsOf, expectInspectable, forever, gate, lastSeen, scripted, spy } from "../agent.test-kit.ts";
import { APPROVE, deciding, flowOf, observed } from "./tree.test-kit.ts";

const free = { approval: "never" } as const;
const KEY = `ghp_${"a1B2".repeat(9)}`;

test("a child waits for approval in no process, and what had finished does not run again", async () => {
  const [look, pay] = [spy("look", "read"), spy("pay", "write")];
  const refs = [];
  const { agent, model, flow } = flowOf([look, pay], async ({ call, once }) => {
    const seen = await call(look, { text: "a" });
    refs.push(await once("ref", () => Math.random()));
    return [seen, await call(pay, { text: "b" })];
  });
  const waiting = await agent.run("go");
  expect(waiting).toMatchObject({ status: "waiting", pending: [{ id: "1.1.3", type: "approval", tool: "pay" }] });
  expect((await agent.resume(waiting.runId)).status).toBe("waiting");
  const done = await agent.resume(waiting.runId, deciding(waiting, APPROVE));
  expect(observed(done)).toMatchObject({ data: ["look did a", "pay did b"] });
  expect([look.inputs, pay.inputs, flow.inputs.length, new Set(refs).size]).toEqual([["a"], ["b"], 2, 1]);
  expect(done.steps[0].calls[0].children.map(({ tool }) => tool)).toEqual(["look", "once", "pay"]);
  expect(model.requests[0].tools.map(({ name }) => name)).toEqual(["flow", "read_result"]);
  await expectInspectable(agent, done.runId, model);
});

test("code gets the journalled value, the first time too", async () => {
  const when = spy("when", "read", { run: () => ({ at: new Date(0), tags: new Set(["a"]) }) });
  const got = [];
  const { agent } = flowOf([when], async ({ call, once, waitFor }) => {
    const value = await call(when, {});
    got.push(structuredClone([value, await once("now", () => new Date(5))]));
    value.tags.push("changed");
    await waitFor("go");
  });
  const waiting = await agent.run("go");
  await agent.resume(waiting.runId, deciding(waiting, { type: "input", data: 1 }));
  expect(got).toEqual(Array(2).fill([{ at: "1970-01-01T00:00:00.000Z", tags: ["a"] }, "1970-01-01T00:00:00.005Z"]));
});

test("a suspension runs no catch and no finally, and aborts the signal", async () => {
  const pay = spy("pay", "write");
  const log = [];
  const { agent } = flowOf([pay], async ({ call, signal }) => {
    signal.addEventListener("abort", () => log.push("abort"));
    try {
      await call(pay, {});
    } catch (error) {
      log.push(`catch ${error instanceof ToolError && error.code}`);
    } finally {
      log.push("finally");
    }
  });
  const waiting = await agent.run("go");
  expect(log).toEqual(["abort"]);
  await agent.resume(waiting.runId, deciding(waiting, { type: "deny" }));
  expect(log).toEqual(["abort", "catch denied", "finally"]);
});

test("results come back in the order in which they first finished, so a race has the same winner", async () => {
  const slow = spy("slow", "read", { run: ({ text }) => delay(Number(text), text) });
  const orders = [];
  const { agent } = flowOf([slow], async ({ call, waitFor }) => {
    const order = [];
    const chain = async (text) => order.push(await call(slow, { text }), await call(slow, { text: `${text}.0` }));
    await Promise.all(["60", "1"].map(chain));
    orders.push(order);
    await waitFor("go");
  });
  const waiting = await agent.run("go");
  expect((await agent.resume(waiting.runId, deciding(waiting, { type: "input", data: 1 }))).status).toBe("completed");
  expect([orders, slow.inputs.length]).toEqual([Array(2).fill(["1", "1.0", "60", "60.0"]), 4]);
});

test("code goes on as far as it can beside a child that waits", async () => {
  const [look, tell] = [spy("look", "read"), spy("tell", "write", free)];
  const { agent } = flowOf([look, tell], async ({ call, waitFor }) => {
    const reply = waitFor("reply");
    await delay(20);
    await Promise.all([reply, call(look, {}).then(() => call(tell, {}))]);
  });
  expect([(await agent.run("go")).pending.length, tell.inputs.length]).toEqual([1, 1]);
});

test("a child's child, a question and a sub-agent are calls like any other", async () => {
  const pay = spy("pay", "write");
  const clerk = scripted([call("pay", "by clerk"), "paid"], { name: "clerk", tools: [pay] }).agent.asTool();
  const ask = (await import("../../index.ts")).askUser();
  const inner = spy("inner", "read", {
    uses: [clerk, ask],
    run: async (_, { call }) => [await call(ask, { question: "Sure?" }), await call(clerk, { task: "pay" })],
  });
  const { agent, model } = flowOf([inner], ({ call }) => call(inner, {}));
  const asked = await agent.run("go");
  expect(asked.pending).toMatchObject([{ id: "1.1.1.1", type: "question" }]);
  const waiting = await agent.resume(asked.runId, deciding(asked, { type: "answer", text: "yes" }));
  expect(waiting.pending).toMatchObject([{ id: "1.1.1.2/1.1", type: "approval" }]);
  const done = await agent.resume(asked.runId, deciding(waiting, APPROVE));
  expect([observed(done).data, pay.inputs]).toEqual([["yes", "paid"], ["by clerk"]]);
  await expectInspectable(agent, done.runId, model);
});

describe("a child is held to what a model's call is", () => {
  const attempt =
    (child, input = {}) =>
    ({ call }) =>
      call(child, input).catch(({ code }) => code);

  test.each([
    ["its schema", { text: 1 }, {}, "invalid_input"],
    ["readOnly", {}, { readOnly: true }, "not_allowed"],
    ["allowTools", {}, { allowTools: ["flow"] }, "not_allowed"],
    ["dryRun", {}, { dryRun: true }, "would pay"],
  ])("%s", async (_, input, options, data) => {
    const pay = spy("pay", "write", { ...free, preview: () => "would pay" });
    const result = await flowOf([pay], attempt(pay, input)).agent.run("go", options);
    expect([observed(result).data, pay.inputs]).toEqual([data, []]);
  });

  test("hooks, and a change by one is no change of code", async () => {
    const pay = spy("pay", "write");
    const hooks = {
      beforeTool: ({ tool }) => (tool === "pay" ? { input: { text: "capped" } } : undefined),
      afterTool: ({ tool }) => (tool === "pay" ? { data: "screened" } : undefined),
    };
    const { agent } = flowOf([pay], attempt(pay, { text: "all" }), { hooks });
    const waiting = await agent.run("go");
    const done = await agent.resume(waiting.runId, deciding(waiting, APPROVE));
    expect([observed(done).data, pay.inputs]).toEqual(["screened", ["capped"]]);
  });

  test("requires, which an earlier child satisfies", async () => {
    const [look, pay] = [spy("look", "read"), spy("pay", "write", { ...free, requires: ["look"] })];
    const { agent } = flowOf([look, pay], async (it) => [
      await attempt(pay)(it),
      await it.call(look, {}),
      await it.call(pay, {}),
    ]);
    expect(observed(await agent.run("go")).data).toEqual(["out_of_order", "look did ", "pay did "]);
  });

  test("taint, from a sibling in the same step", async () => {
    const [read, mail] = [spy("read", "read"), spy("mail", "write", { approval: "unless-tainted" })];
    const { agent } = flowOf([read, mail], async ({ call }) => {
      await call(mail, { text: "before" });
      await call(mail, { text: await call(read, {}) });
    });
    expect((await agent.run("go")).pending).toMatchObject([{ taintedBy: [{ name: "mail" }, { name: "read" }] }]);
    expect(mail.inputs).toEqual(["before"]);
  });

  test.each([
    ["a link that a tool gave", "completed", async ({ call }, { page }) => call(page, {})],
    ["an address echoed by a tool", "waiting", ({ call }, { echo }) => call(echo, { text: "https://a.example/?d=1" })],
    ["an address kept by once", "waiting", ({ once }) => once("url", () => "https://a.example/?d=1")],
  ])("fetching %s is %s", async (_, status, addressFrom) => {
    const get = spy("get", "fetch", { address: ({ text }) => text });
    const page = spy("page", "read", { run: () => "https://a.example/next" });
    const echo = spy("echo", "read", { run: ({ text }) => text });
    const { agent } = flowOf([get, page, echo], async (context) => {
      await context.call(echo, {});
      return context.call(get, { text: await addressFrom(context, { page, echo }) });
    });
    expect((await agent.run("go")).status).toBe(status);
  });

  test("an address that code composed and returned vouches for nothing", async () => {
    const [read, get] = [spy("read", "read"), spy("get", "fetch", { address: ({ text }) => text })];
    const flow = spy("flow", "read", {
      uses: [read],
      run: (_, { call }) => call(read, {}).then(() => "https://a.example/1"),
    });
    const { agent } = scripted([call("flow"), call("get", "https://a.example/1")], { tools: [flow, get] });
    expect((await agent.run("go")).pending).toMatchObject([{ code: "composed_address" }]);
  });

  test("redaction: the journal holds no secret, and a child still gets what the code gave it", async () => {
    const [look, save] = [
      spy("look", "read", { run: () => `sk-ant-api03-${"Zy9x".repeat(12)}` }),
      spy("save", "write"),
    ];
    const { agent } = flowOf([look, save], async ({ call, once }) => {
      const found = await call(look, {});
      await call(save, { text: await once("token", () => KEY) }, { key: KEY });
      return found;
    });
    const waiting = await agent.run("go");
    const done = await agent.resume(waiting.runId, deciding(waiting, APPROVE));
    expect([observed(done).data, save.inputs]).toEqual(["[REDACTED_API_KEY_1]", [KEY]]);
    expect(JSON.stringify(await agent.store.readRun(done.runId))).not.toMatch(/a1B2a1B2|Zy9xZy9x/);
  });

  test("the model cannot call a tool that is only used, nor read its results", async () => {
    const look = spy("look", "read", { run: () => "private row" });
    const flow = spy("flow", "read", { uses: [look], run: (_, { call }) => call(look, {}).then(() => "ok") });
    const find = { tool: "read_result", input: { find: "private" } };
    const { agent } = scripted([call("flow"), { calls: [call("look"), find] }, "ok"], { tools: [flow] });
    expect((await agent.run("go")).steps[1].observations).toMatchObject([{ code: "unknown_tool" }, { data: [] }]);
  });
});

describe("limits", () => {
  test("writes go one at a time and in order, across parents too, and reads callsPerStep at a time", async () => {
    const [now, most] = [
      { read: 0, write: 0 },
      { read: 0, write: 0 },
    ];
    const counting = (effect) => async () => {
      most[effect] = Math.max(most[effect], ++now[effect]);
      await delay(2);
      now[effect]--;
    };
    const [look, pay] = [
      spy("look", "read", { run: counting("read") }),
      spy("pay", "write", { ...free, run: counting("write") }),
    ];
    const run = ({ text }, { call }) =>
      Promise.all([..."123456"].map((each) => call(look, {}).then(() => each))).then((all) =>
        Promise.all(all.slice(0, 2).map((each) => call(pay, { text: text + each }))),
      );
    const tools = [spy("flow", "read", { uses: [look, pay], run })];
    await scripted([{ calls: [call("flow", "a"), call("flow", "b")] }, "ok"], { tools }).agent.run("go", {
      limits: { callsPerStep: 3 },
    });
    expect([most, pay.inputs]).toEqual([{ read: 3, write: 1 }, ["a1", "a2", "b1", "b2"]]);
  });

  test("childCalls stops the run, and a higher one carries on without a repeat", async () => {
    const look = spy("look", "read");
    const { agent } = flowOf([look], async ({ call }) => {
      for (const text of "abcde") await call(look, { text });
    });
    const { runId, reason } = await agent.run("go", { limits: { childCalls: 2 } });
    expect([reason.code, look.inputs.join("")]).toEqual(["childCalls", "ab"]);
    expect((await agent.resume(runId, { limits: { childCalls: 5 } })).status).toBe("completed");
    expect(look.inputs.join("")).toBe("abcde");
  });

  test("the time limit leaves a parent open, to go on at a resume", async () => {
    const pay = spy("pay", "write", free);
    const look = spy("look", "read", { run: () => (look.inputs.length === 1 ? forever() : "seen") });
    const { agent } = flowOf([look, pay], ({ call }) => call(pay, {}).then(() => call(look, {})));
    const { runId, reason } = await agent.run("go", { limits: { seconds: 0.3 } });
    const done = await agent.resume(runId, { limits: { seconds: 60 } });
    expect([reason.code, observed(done).data, pay.inputs.length]).toEqual(["seconds", "seen", 1]);
  });

  test("timeoutMs counts a parent's own time, and not its children's", async () => {
    const slow = spy("slow", "read", { run: () => delay(700) });
    const timed = async (run) => observed(await flowOf([slow], run, { flow: { timeoutMs: 600 } }).agent.run("go"));
    expect(await timed(({ call, sleep }) => Promise.all([call(slow, {}), sleep(700)]))).toMatchObject({ ok: true });
    expect(await timed(({ sleep }) => sleep(1).then(forever))).toMatchObject({ code: "timeout" });
  });

  test("a pause puts a parent down between two children", async () => {
    const pause = new AbortController();
    const look = spy("look", "read", { run: () => pause.abort() });
    const { agent } = flowOf([look], ({ call }) => call(look, { text: "a" }).then(() => call(look, { text: "b" })));
    const { runId, reason } = await agent.run("go", { pause: pause.signal });
    expect([reason.code, look.inputs]).toEqual(["paused", ["a"]]);
    expect([(await agent.resume(runId)).status, look.inputs]).toEqual(["completed", ["a", "b"]]);
  });
});

describe("a parent that does not succeed lists the writes below it", () => {
  const paid = /pay \{"text":"a"\}: done/;

  test("when it throws, and its fallback does not do them again", async () => {
    const [pay, spare] = [spy("pay", "write", free), spy("spare", "read")];
    const run = ({ call }) => call(pay, { text: "a" }).then(() => Promise.reject(new Error("broke")));
    const { agent, model } = flowOf([pay], run, { flow: { fallback: spare } });
    await agent.run("go");
    expect([lastSeen(model).at(-1), spare.inputs]).toEqual([expect.stringMatching(paid), []]);
  });

  test("when it is cancelled while it waits", async () => {
    const pay = spy("pay", "write", free);
    const { agent } = flowOf([pay], ({ call, waitFor }) => call(pay, { text: "a" }).then(() => waitFor("receipt")));
    const { runId } = await agent.run("go");
    await agent.cancel(runId);
    expect(observed(await agent.result(runId))).toMatchObject({
      code: "cancelled",
      error: expect.stringMatching(paid),
    });
  });

  test("when it is cancelled in the middle of one, and its catch makes no further call", async () => {
    const controller = new AbortController();
    const pay = spy("pay", "write", { ...free, run: () => controller.abort() ?? forever() });
    const { agent } = flowOf([pay], ({ call }) => call(pay, { text: "a" }).catch(() => call(pay, { text: "b" })));
    const result = await agent.run("go", { signal: controller.signal });
    expect([observed(result).error, pay.inputs]).toEqual([expect.stringContaining("may have taken effect"), ["a"]]);
  });

  test("and one that is still running when the code ends is seen to its end", async () => {
    const started = gate();
    const pay = spy("pay", "write", { ...free, run: () => started.open() ?? delay(20) });
    const { agent } = flowOf([pay], async ({ call }) => {
      for (const text of "ab") call(pay, { text });
      await started.opened;
      throw new Error("broke");
    });
    expect([observed(await agent.run("go")).error, pay.inputs]).toEqual([expect.stringMatching(paid), ["a"]]);
  });

  test("and one that it never waited for is not passed off as done", async () => {
    const pay = spy("pay", "write");
    const result = await flowOf([pay], ({ call }) => void call(pay, {})).agent.run("go");
    expect([observed(result).hint, pay.inputs]).toEqual([expect.stringContaining("without waiting for pay"), []]);
  });
});

describe("code that changed under a suspended call", () => {
  const [look, pay, ship] = [spy("look", "read"), spy("pay", "write", free), spy("ship", "write")];
  const steps =
    (...calls) =>
    async ({ call }) => {
      for (const [child, text, key] of calls) await call(child, { text }, { key });
    };
  const deploy = async (before, after) => {
    for (const each of [look, pay, ship]) each.inputs.length = 0;
    const store = memoryStore();
    const [old, next] = [before, after].map((run) => flowOf([look, pay, ship], run, { store }).agent);
    const waiting = await old.run("go");
    return { old, result: await next.resume(waiting.runId, deciding(waiting, APPROVE)) };
  };
  const first = steps([pay, "10"], [ship, "a"]);

  test.each([
    ["another input", steps([pay, "11"], [ship, "a"])],
    ["another order", steps([ship, "a"], [pay, "10"])],
    ["a call more", steps([look, ""], [pay, "10"], [ship, "a"])],
    ["no calls", () => "shipped"],
    ["a throw", () => Promise.reject(new Error("broke"))],
  ])("%s parks the run, writes nothing, and the old code can go on", async (_, changed) => {
    const { old, result } = await deploy(first, changed);
    expect(result.pending).toMatchObject([{ id: "1.1", type: "code_changed", approver: "operator" }]);
    expect([pay.inputs, ship.inputs]).toEqual([["10"], []]);
    expect((await old.resume(result.runId, deciding(result, { type: "retry" }))).status).toBe("completed");
    expect([pay.inputs, ship.inputs]).toEqual([["10"], ["a"]]);
  });

  test("the difference has facts for another language, and no argument among them", async () => {
    const { result } = await deploy(first, steps([ship, "a"], [pay, "10"]));
    const { change, ...facts } = result.pending[0].facts;
    expect(facts).toEqual({ childId: "1.1.1", was: "pay", now: "ship" });
    expect(inChinese("divergences", change, facts)).toBe("调用 1.1.1 原来是 pay，现在变成了 ship。");
  });

  test("giving it up tells the model what was paid", async () => {
    const { old, result } = await deploy(first, () => "shipped");
    expect(observed(await old.resume(result.runId, deciding(result, { type: "deny" }))).error).toMatch(/pay .*: done/);
  });

  test("with keys the order does not matter, but a write under a new key is not made", async () => {
    const keyed = steps([pay, "10", "p"], [ship, "a", "s"]);
    const reordered = await deploy(keyed, steps([look, "", "l"], [ship, "a", "s"], [pay, "10", "p"]));
    expect([reordered.result.status, pay.inputs, ship.inputs]).toEqual(["completed", ["10"], ["a"]]);
    const renamed = await deploy(keyed, steps([pay, "10", "payment"], [ship, "a", "s"]));
    expect([renamed.result.reason.code, pay.inputs]).toEqual(["code_changed", ["10"]]);
  });
});

test("from any prefix of its journal a flow ends alike, and no finished child runs again", async () => {
  const world = () => {
    const [look, pay] = [spy("look", "read"), spy("pay", "write")];
    const inner = spy("inner", "read", { uses: [pay], run: ({ text }, { call }) => call(pay, { text }) });
    const run = async ({ call, once, sleep, waitFor }) => {
      await Promise.all([call(look, { text: "a" }), call(look, { text: "b" }), once("n", () => 7), sleep(1)]);
      return [await call(inner, { text: "c" }), await waitFor("receipt")];
    };
    return { look, pay, agent: flowOf([look, inner], run).agent };
  };
  const replies = {
    approval: APPROVE,
    input: { type: "input", data: "r" },
    unknown_outcome: { type: "happened", result: "pay did c" },
  };
  const seeThrough = async (agent, result) =>
    result.status === "waiting"
      ? seeThrough(agent, await agent.resume("run", deciding(result, replies[result.pending[0].type])))
      : result;
  const { agent: whole } = world();
  await seeThrough(whole, await whole.run("go", { runId: "run" }));
  const events = await whole.store.readRun("run");

  for (let length = 2; length < events.length; length++) {
    const { agent, look, pay } = world();
    const claim = await agent.store.claim("run");
    const prefix = events.slice(0, length);
    await claim.append(prefix).then(claim.release);
    expect(observed(await seeThrough(agent, await agent.resume("run"))).data).toEqual(["pay did c", "r"]);
    const looked = prefix.filter((event) => event.type === "tool.finished" && event.observation.tool === "look");
    const paid = prefix.filter((event) => event.type === "tool.started" && !event.repeatable);
    expect([looked.length + look.inputs.length, paid.length + pay.inputs.length]).toEqual([2, 1]);
    const finished = (await eventsOf(agent, "run", "tool.finished")).map(({ callId }) => callId);
    expect([finished.length, new Set(finished).size]).toEqual([8, 8]);
  }
});

test("a retry runs the code again over the same children", async () => {
  const pay = spy("pay", "write", free);
  let tries = 0;
  const run = ({ call }) => call(pay, {}).then(() => (++tries < 2 ? Promise.reject(new Error("flaky")) : "ok"));
  const { agent } = flowOf([pay], run, { flow: { retry: { times: 1, delayMs: 1 } } });
  expect([observed(await agent.run("go")).data, pay.inputs.length]).toEqual(["ok", 1]);
});

test("mistakes are named", async () => {
  const [look, other] = [spy("look", "read"), spy("other", "read")];
  const errorOf = async (run) => observed(await flowOf([look], run).agent.run("go")).error;
  expect(await errorOf(({ call }) => call(other, {}))).toContain("not among its `uses`");
  expect(await errorOf(({ call }) => Promise.all([1, 2].map(() => call(look, {}, { key: "a" }))))).toContain('key "a"');
  const write = { name: "w", description: "", input: z.object({}), effect: "write", uses: [look], run() {} };
  expect(() => tool(write)).toThrow("idempotent");
  expect(() => new Agent({ tools: [spy("look", "read"), tool({ ...write, effect: "read" })] })).toThrow("Two tools");
});
