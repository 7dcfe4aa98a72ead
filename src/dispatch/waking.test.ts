import { text } from "node:stream/consumers";
import { afterEach, expect, test, vi } from "vitest";
import { z } from "zod";
import { memoryStore } from "../index.ts";
import { eventsOf, spy } from "../runtime/agent.test-kit.ts";
import { deciding, flowOf, later } from "../runtime/call/tree.test-kit.ts";
import { listening, recordingLog } from "../server/server.test-kit.ts";
import { eventually, finished, record, started } from "../stores/journal.test-kit.ts";
import { fruitlessTurns } from "./attempt.ts";
import { forEitherDispatcher, reaches, siteInProcess } from "./either.test-kit.ts";
import { reporting } from "./webhook/reporting.ts";

const HOUR = 3600_000;

afterEach(() => vi.useRealTimers());

function sleeper(run = ({ sleep }) => sleep(HOUR), uses = []) {
  const { model, tools } = flowOf(uses, run).agent.options;
  return { model, tools };
}

forEitherDispatcher((siteOf) => {
  test("of three processes that start later, one wakes a script's run, as often as it sleeps and no sooner", async () => {
    const send = spy("send", "write", { approval: "never" });
    const flow = async ({ sleep, call }) => {
      for (const text of ["a", "b"]) {
        await sleep(HOUR);
        await call(send, { text });
      }
    };
    const { agent, start, errors } = siteOf(sleeper(flow, [send]));
    const run = await agent.run("go");
    later(HOUR);
    await Promise.all([start(), start(), start()]);
    await eventually(() => expect(send.inputs).toEqual(["a"]));
    await reaches(agent, run, "waiting");
    later(HOUR);
    await reaches(agent, run, "completed");
    const wakes = (await eventsOf(agent, run.runId, "run.resumed")).filter(({ queued }) => queued);
    expect([send.inputs, wakes.length]).toEqual([["a", "b"], 2]);
    // Moving the clock makes a worker's locks lapse.
    expect(errors.filter((line) => !/lock lapsed|job stalled/.test(line))).toEqual([]);
  });

  test("an approval and a wait lapse by themselves", async () => {
    const pay = spy("pay", "write", { approvalTimeoutMs: HOUR });
    const codes = [];
    const flow = async ({ call, waitFor }) => {
      const ends = await Promise.allSettled([call(pay, {}), waitFor("parcel", { timeoutMs: HOUR })]);
      codes.push(...ends.map(({ reason }) => reason.code));
    };
    const { agent, start } = siteOf(sleeper(flow, [pay]));
    const run = await agent.run("go");
    later(HOUR);
    await start();
    await reaches(agent, run, "completed");
    expect([codes, pay.inputs]).toEqual([["expired", "expired"], []]);
  });
});

test("pages of due runs that are another agent's, or on another provider, stay asleep and starve none of ours", async () => {
  const { model, tools } = sleeper();
  const at = (address) => ({ ...model, address });
  const { agent, start } = siteInProcess({ model: at("https://hosted.test"), tools });
  for (let n = 0; n < 150; n++) {
    const theirs = started("x", { agent: "shop", agentId: "another" });
    await record(agent.store, `t${n}`, `r${n}`, theirs, finished("waiting", { wakeAt: n }));
  }
  const elsewhere = await agent.with({ model: at("http://private.test") }).run("go");
  const ours = await Promise.all(Array.from({ length: 120 }, () => agent.run("go")));
  later(HOUR);
  await start();
  for (const run of ours) await reaches(agent, run, "completed");
  const asleep = await agent.store.listRuns({ status: "waiting", limit: 999 });
  expect([asleep.length, asleep.some(({ runId }) => runId === elsewhere.runId)]).toEqual([151, true]);
});

test("being woken is no turn, and a child or a sub-agent that gets further is progress", async () => {
  const store = memoryStore();
  const turn = (at) => ({ type: "run.resumed", at });
  const woken = { type: "run.resumed", queued: true, at: 1 };
  expect(await fruitlessTurns(store, [woken, turn(2), woken, turn(3)])).toBe(2);
  expect(await fruitlessTurns(store, [turn(1), turn(2), { type: "tool.finished", callId: "1.1.1" }, turn(4)])).toBe(1);
  const delegating = (childRunId) => ({ type: "tool.started", childRunId });
  await record(store, "child", "child", started("x"), delegating("grandchild"));
  await record(store, "grandchild", "grandchild", started("x"), { type: "tool.finished", at: 25 });
  expect(await fruitlessTurns(store, [delegating("child"), turn(10), turn(20), turn(30)])).toBe(1);
});

test("the webhook and the log tell of a sleep, input and changed code, and quote no data", async () => {
  const posted = [];
  const url = await listening(async (request, response) => {
    posted.push(JSON.parse(await text(request)));
    response.end();
  });
  const look = spy("look", "read");
  let secret = "private-argument";
  const schema = z.string().refine(() => false, { error: ({ input }) => `${input} is wrong` });
  const flow = async ({ call, once, sleep, waitFor }) => {
    await once("id", () => "private-once");
    await call(look, { text: secret });
    await sleep(HOUR);
    await waitFor("parcel", { schema });
  };
  const { log, lines } = recordingLog();
  const reports = reporting(flowOf([look], flow, { name: "shop" }).agent, { log, webhook: { url } });
  const { runId, wakeAt } = await reports.agent.run("go");
  later(HOUR);
  const asking = await reports.agent.resume(runId);
  const refused = await reports.agent.resume(runId, deciding(asking, { type: "input", data: "private-input" }));
  secret = "private-change";
  const changed = await reports.agent.resume(runId, deciding(refused, { type: "input", data: "private-input" }));
  await reports.flush();
  expect(refused.pending[0].problem).toContain("private-input");
  expect(changed.pending[0].type).toBe("code_changed");
  const waitsFor = (type) => ({ reason: { code: type }, pending: [{ type }] });
  const told = [
    { reason: { code: "sleep" }, wakeAt, pending: [] },
    ...["input", "input", "code_changed"].map(waitsFor),
  ];
  expect([lines.map(({ message }) => message), posted.map(({ type }) => type)]).toEqual([
    Array(4).fill("run waits"),
    Array(4).fill("run.waiting"),
  ]);
  const order = ({ reason }) => ["sleep", "input", "code_changed"].indexOf(reason.code);
  for (const list of [lines, posted]) expect(list.toSorted((a, b) => order(a) - order(b))).toMatchObject(told);
  expect(JSON.stringify([lines, posted])).not.toContain("private");
});
