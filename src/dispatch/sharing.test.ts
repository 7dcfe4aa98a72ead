import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { Agent } from "../index.ts";
import { call, gate, spy } from "../runtime/agent.test-kit.ts";
import { later } from "../runtime/call/tree.test-kit.ts";
import { eventually } from "../stores/journal.test-kit.ts";
import { scriptedModel } from "../testing/index.ts";
import { forEitherDispatcher, reaches, siteInProcess } from "./either.test-kit.ts";
import { idle, watching } from "./queue/cluster.test-kit.ts";

afterEach(() => vi.useRealTimers());

/** Each run calls `work` `steps` times, and each call lasts until the test ends it. */
function workshop(steps = 1) {
  const busy = new Map<string, () => void>();
  let isOpen = false;
  const work = spy("work", "read", {
    run: ({ text }) => (isOpen ? text : new Promise((resolve) => busy.set(text, () => resolve(busy.delete(text))))),
  });
  const model = scriptedModel(({ messages }) => {
    const step = messages.filter(({ role }) => role === "tool").length + 1;
    return step > steps ? "done" : call("work", `${messages[0].parts[0].text}${step > 1 ? ` step ${step}` : ""}`);
  });
  const openAll = () => {
    isOpen = true;
    for (const end of busy.values()) end();
  };
  const isBusyWith = (...tasks) => eventually(() => expect([...busy.keys()].sort()).toEqual(tasks));
  return { busy, work, openAll, isBusyWith, options: { model, tools: [work] } };
}

/** The task "ann 2" is ann's, and "ann batch 2" hers in the background. */
async function submit({ agent }, dispatcher, ...tasks) {
  const runs = [];
  for (const task of tasks) {
    runs.push(await agent.enqueue(task, { userId: task.split(" ")[0], background: task.includes("batch") }));
    await dispatcher.drive(runs.at(-1));
  }
  return runs;
}

forEitherDispatcher((siteOf, isCluster) => {
  async function opened(steps, options) {
    const shop = workshop(steps);
    const site = siteOf(shop.options);
    const dispatcher = await site.start(options);
    onTestFinished(shop.openAll);
    return { ...shop, site, dispatcher, send: (...tasks) => submit(site, dispatcher, ...tasks) };
  }

  test("runs that somebody waits for go first, and users take turns, a key's customers as one", async () => {
    const { send, isBusyWith, openAll, work, dispatcher } = await opened(1, { maxRuns: 1 });
    await send("eve 0");
    await isBusyWith("eve 0");
    await send("ann batch 1", "ann batch 2", "bob batch 1", "bob~user~a 1", "bob~user~b 2", "bob 3", "ann 1", "ann 2");
    openAll();
    await idle(dispatcher);
    const order = "eve 0,bob~user~a 1,ann 1,bob~user~b 2,ann 2,bob 3,ann batch 1,bob batch 1,ann batch 2";
    expect(work.inputs.join()).toBe(order);
  });

  test("a background run gives its place up between two steps, and goes on before those that have not begun", async () => {
    const { send, isBusyWith, busy, openAll, work, dispatcher } = await opened(2, { maxRuns: 1 });
    await send("ann batch 1");
    await isBusyWith("ann batch 1");
    await send("ann batch 2", "ann batch 3", "ann chat");
    busy.get("ann batch 1")();
    await isBusyWith("ann chat");
    openAll();
    await idle(dispatcher);
    expect(work.inputs.slice(0, 4)).toEqual(["ann batch 1", "ann chat", "ann chat step 2", "ann batch 1 step 2"]);
    expect(work.inputs).toHaveLength(8);
  });

  test("a user who holds every place gives one up to a user who has none", async () => {
    const { send, isBusyWith, busy, openAll, work, dispatcher } = await opened(2, { maxRuns: 2 });
    await send("ann 1", "ann 2");
    await isBusyWith("ann 1", "ann 2");
    await send("bob 1");
    busy.get("ann 1")();
    await isBusyWith("ann 2", "bob 1");
    openAll();
    await idle(dispatcher);
    expect([work.inputs.length, new Set(work.inputs).size]).toEqual([6, 6]);
  });

  test("a user's runs beyond their limit wait, across workers too, and hold nobody else up", async () => {
    const options = { maxRuns: 4, perUser: { runs: 2 } };
    const { site, send, isBusyWith, busy, openAll, work, dispatcher } = await opened(1, options);
    if (isCluster) await site.start(options);
    await send("ann 1", "ann 2");
    await isBusyWith("ann 1", "ann 2");
    await send("ann 3", "ann~user~x 4", "ann 5", "bob 1");
    await isBusyWith("ann 1", "ann 2", "bob 1");
    await eventually(async () => expect(await dispatcher.stats()).toEqual({ running: 3, queued: 3 }));
    busy.get("ann 1")();
    await isBusyWith("ann 2", "ann 3", "bob 1");
    openAll();
    await idle(dispatcher);
    expect([work.inputs.length, site.errors]).toEqual([6, []]);
  });

  test("one user cannot fill the queue, nor a batch keep its owner's chat out", async () => {
    const { dispatcher } = await opened(1, { maxRuns: 1, maxQueued: 20 });
    const admits = async (applicant) => {
      let count = 0;
      while (await dispatcher.admit(applicant)) count++;
      return count;
    };
    expect(await admits({ userId: "ann", background: true })).toBe(19);
    expect(await admits({ userId: "ann~user~new", background: true })).toBe(0);
    expect([await admits({ userId: "ann" }), await admits({ userId: "bob" })]).toEqual([1, 1]);
    expect(await admits({ userId: "eve" })).toBe(0);
  });

  test("a user's spending stops a run under way before its next request, until the period is over", async () => {
    const usage = { inputTokens: 90, outputTokens: 10, costUsd: 1 };
    const script = ({ messages }) => ({ calls: [call("work", String(messages.length))], usage });
    const model = scriptedModel(script, { priced: true });
    const site = siteOf({ model, tools: [spy("work", "read")], limits: { steps: 5 } });
    const dispatcher = await site.start({ perUser: { cost: 3 } });
    await site.agent.run("elsewhere", { userId: "zoe~user~x", limits: { steps: 1 } });
    const [run] = await submit(site, dispatcher, "zoe 1");
    await reaches(site.agent, run, "stopped");
    const { reason, steps } = await site.agent.result(run.runId);
    expect([reason.code, steps.length, model.requests.length]).toEqual(["user_spending", 2, 3]);
    expect([await dispatcher.overspent("zoe"), await dispatcher.overspent("bob")]).toEqual([reason, undefined]);
    later(reason.facts.resetsAt - Date.now());
    expect(await dispatcher.overspent("zoe")).toBeUndefined();
  });

  test("a watcher hears a tool's progress, and one who joins late hears the latest", async () => {
    const [half, end] = [gate(), gate()];
    const run = async (_, { progress }) => {
      progress({ done: 1 });
      await half.opened;
      progress("北京");
      progress({ done: 2 });
      await end.opened;
    };
    const site = siteOf({ model: scriptedModel([call("work"), "done"]), tools: [spy("work", "read", { run })] });
    const dispatcher = await site.start();
    onTestFinished(() => end.open(half.open()));
    const [{ runId }] = await submit(site, dispatcher, "ann 1");
    const heard = ({ events }) => events.filter(({ type }) => type === "tool.progressed").map(({ data }) => data);
    const early = await watching(dispatcher, runId);
    await eventually(() => expect(heard(early)).toEqual([{ done: 1 }]));
    half.open();
    await eventually(() => expect(heard(early)).toEqual([{ done: 1 }, "北京", { done: 2 }]));
    const late = await watching(isCluster ? await site.start() : dispatcher, runId);
    await eventually(() => expect(heard(late)).toEqual([{ done: 2 }]));
  });

  test("a run that late words start is driven at once, with the request's locals or, in a cluster, the agent's", async () => {
    const seen = [];
    const ask = spy("ask", "read", {
      async run(_, { runId, locals }) {
        if (seen.push(locals.token) === 1) await site.agent.steer(runId, "and another");
      },
    });
    const locals = () => ({ token: "the agent's" });
    // Each run stops at its limit on tokens, so words that come during its first step are too late for it.
    const model = scriptedModel(() => ({ calls: [call("ask")], usage: { inputTokens: 9, outputTokens: 9 } }));
    const site = siteOf({ model, limits: { tokens: 1 }, tools: [ask], locals });
    // No sweep can find the next run.
    const dispatcher = await site.start();
    vi.spyOn(Agent.prototype, "serves").mockResolvedValue(false);
    onTestFinished(() => vi.restoreAllMocks());
    const run = await site.agent.enqueue("one");
    await dispatcher.drive(run, { token: "s3cret" });
    await eventually(() => expect(seen).toHaveLength(2));
    await idle(dispatcher);
    expect(seen).toEqual(Array(2).fill(isCluster ? "the agent's" : "s3cret"));
    expect(await site.agent.store.listRuns({ threadId: run.threadId })).toHaveLength(2);
    expect(JSON.stringify(await site.agent.store.readThread(run.threadId))).not.toContain("s3cret");
  });

  if (!isCluster) return;
  test("a cluster says that a server's locals stay behind", async () => {
    const model = scriptedModel([]);
    await expect(siteOf({ model }).start({ hasLocals: true })).rejects.toThrow("Give the Agent a `locals` function");
    const log = { warn: vi.fn() };
    await siteOf({ model, locals: () => ({}) }).start({ hasLocals: true, log });
    expect(log.warn).toHaveBeenCalledWith({}, expect.stringContaining("The Agent's are used"));
  });
});

test("background runs leave room, so a chat starts while they are all in the middle of a step", async () => {
  const shop = workshop();
  const site = siteInProcess(shop.options);
  const dispatcher = await site.start({ maxRuns: 2 });
  onTestFinished(shop.openAll);
  await submit(site, dispatcher, "ann batch 1", "bob batch 1", "ann chat");
  await shop.isBusyWith("ann batch 1", "ann chat");
});

test("a request's locals are gone once its run waits", async () => {
  const seen = [];
  const pay = spy("pay", "write", { run: (_, { locals }) => seen.push(locals.token) });
  const locals = () => ({ token: "the agent's" });
  const { agent, start } = siteInProcess({ model: scriptedModel([call("pay"), "done"]), tools: [pay], locals });
  const [dispatcher, run] = [await start(), await agent.enqueue("pay")];
  await dispatcher.drive(run, { token: "the request's" });
  await idle(dispatcher);
  await agent.settle(run.runId, { decisions: { "1.1": { type: "approve" } } });
  await dispatcher.drive(run);
  await idle(dispatcher);
  expect(seen).toEqual(["the agent's"]);
});

test("a limit on tokens holds inside a sub-agent", async () => {
  const usage = { inputTokens: 90, outputTokens: 10 };
  const model = scriptedModel(({ messages }) => ({ calls: [call("work", String(messages.length))], usage }));
  const helper = new Agent({ name: "helper", model, tools: [spy("work", "read")] }).asTool();
  const parent = scriptedModel([{ calls: [{ tool: "helper", input: { task: "t" } }], usage }]);
  const site = siteInProcess({ model: parent, tools: [helper] });
  const [run] = await submit(site, await site.start({ perUser: { tokens: 300, period: "month" } }), "ann 1");
  await reaches(site.agent, run, "stopped");
  expect([(await site.agent.result(run.runId)).reason.code, model.requests.length]).toEqual(["user_spending", 2]);
});

test.each([
  [{ run: 1 }, "run"],
  [{ runs: 0 }, "perUser.runs must be a whole number"],
  [{ tokens: "5" }, "perUser.tokens must be"],
  [{ cost: Number.NaN }, "perUser.cost must be"],
  [{ period: "week" }, '"day" or "month"'],
  [{ cost: 1 }, "No price is known for scripted/model"],
])("perUser %o is refused", async (perUser, words) => {
  await expect(siteInProcess({ model: scriptedModel([]) }).start({ perUser })).rejects.toThrow(words);
});
