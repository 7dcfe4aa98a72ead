import { once } from "node:events";
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { setImmediate as turn } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { localDispatcher } from "../dispatch/in-process/dispatcher.ts";
import { LiveRuns } from "../dispatch/in-process/live-runs.ts";
import { sqliteStore } from "../entries/sqlite.ts";
import { call, gate, scripted, spy } from "../runtime/agent.test-kit.ts";
import { Followers } from "./follow.ts";
import { served } from "./server.test-kit.ts";

test("a reader that stalls is not queued for, holds nobody up, and still gets every stored event", async () => {
  const { opened, open } = gate();
  const pieces = 4000;
  const piece = "x".repeat(16_000);
  const model = {
    id: "test/flood",
    async stream(_request, { onDelta }) {
      await opened;
      for (let count = 0; count < pieces; count++) await turn(onDelta({ type: "reasoning", text: piece }));
      return { text: "Done", calls: [], finish: "stop" };
    },
  };
  const { api, agent, url } = await served([], { model });
  const runId = await api.begin("a");
  const [stalled] = await once(
    get(`${url}/runs/${runId}/events`, { headers: { accept: "text/event-stream" } }),
    "response",
  );
  open();
  expect((await api.post(`/runs/${runId}/resume`)).body.output).toBe("Done");
  const received = await text(stalled);
  // What got through is what the sockets' own buffers held.
  expect(received.length).toBeLessThan((pieces * piece.length) / 2);
  expect(received.match(/^id: \d+/gm)).toEqual((await agent.store.readRun(runId)).map(({ seq }) => `id: ${seq}`));
});

test("stored events arrive once and in order, though live ones are dropped, doubled or cut off", async () => {
  await fc.assert(
    fc.asyncProperty(fc.infiniteStream(fc.constantFrom("pass", "pass", "drop", "double", "gap")), async (fates) => {
      const script = async (_request, index) =>
        turn(index < 3 ? { text: "Looking.", calls: [call("look", String(index))] } : "Done");
      const { agent } = scripted(script, { tools: [spy("look", "read")] });
      const real = localDispatcher(agent, { maxRuns: 1, maxQueued: 0, onError: expect.unreachable });
      const watch = (runId, watcher) =>
        real.watch(runId, {
          gap: () => watcher.gap(),
          event(event) {
            // A lost ending is found too, but only after a silence.
            const fate = event.type === "run.finished" ? "pass" : fates.next().value;
            if (fate === "gap") watcher.gap();
            for (let times = { pass: 1, double: 2 }[fate] ?? 0; times > 0; times--) watcher.event(event);
          },
        });
      const run = await agent.enqueue("a");
      await real.drive(run);
      const got = [];
      const followers = new Followers(agent.store, { ...real, watch });
      for await (const events of followers.follow({ ...run, after: 0 }, new AbortController().signal))
        got.push(...events);
      expect(got.filter(({ seq }) => seq)).toEqual(await agent.store.readRun(run.runId));
    }),
    { seed: 3, numRuns: 30 },
  );
});

test("a run that another process drives is followed through the store", async () => {
  const { api, agent } = await served(["Elsewhere"]);
  const { runId } = await agent.enqueue("a");
  const stream = await api.watch(runId);
  await stream.until("run.started");
  await agent.resume(runId);
  expect((await stream.until()).at(-1).output).toBe("Elsewhere");
});

test("readers of a large run hold a page of bounded size each, and share an event that is larger", async () => {
  const sizes = [...Array(12).fill(100_000), 1_500_000];
  const look = spy("look", "read", { run: ({ text }) => "x ".repeat(sizes[text] / 2) });
  const { api, agent } = await served([...sizes.map((_, index) => call("look", String(index))), "Done"], {
    tools: [look],
    store: sqliteStore(":memory:"),
    redact: false,
    window: false,
  });
  onTestFinished(() => agent.store.close());
  const run = await agent.run("a");
  const followers = new Followers(agent.store, { watch: async () => () => {} });
  const read = async () => {
    const pages = [];
    for await (const page of followers.follow({ ...run, after: 0 }, new AbortController().signal)) pages.push(page);
    return pages;
  };
  const [one, other] = [await read(), await read()];
  const isHuge = (value) => JSON.stringify(value).length > 500_000;
  expect(one.filter((page) => isHuge(page.filter((event) => !isHuge(event))))).toEqual([]);
  expect(other.flat().find(isHuge) === one.flat().find(isHuge)).toBe(true);
  expect(await (await api.watch(run.runId)).until()).toEqual(one.flat());
  const { events, next } = (await api.get(`/runs/${run.runId}/events`)).body;
  expect([events.some(isHuge), next]).toEqual([false, events.at(-1).seq]);
});

test.for(["getRun", "readRun"])("text that comes during a silent reader's %s is not left out", async (read) => {
  const where = { runId: "r", threadId: "t" };
  const stored = [];
  const live = new LiveRuns();
  let isArmed = false;
  const finishDuring = (name) => {
    if (!isArmed || name !== read || stored.length > 0) return;
    live.publish({ type: "text.streamed", ...where, step: 1, text: "hello" });
    stored.push({ type: "model.replied", ...where, seq: 1 }, { type: "run.finished", ...where, seq: 2 });
    for (const event of stored) live.publish(event);
  };
  const store = {
    async getRun() {
      finishDuring("getRun");
      return stored.length > 0 ? { status: "completed", steps: 1 } : { status: "running", steps: 0 };
    },
    async readRun(_, { after }) {
      finishDuring("readRun");
      return stored.slice(after);
    },
  };
  const watch = async (runId, watcher) => {
    watcher.nudge();
    return live.watch(runId, watcher);
  };
  const types = [];
  for await (const events of new Followers(store, { watch }).follow(
    { ...where, after: 0 },
    new AbortController().signal,
  )) {
    isArmed = true;
    types.push(...events.map(({ type }) => type));
  }
  expect(types).toEqual(["text.streamed", "model.replied", "run.finished"]);
});
