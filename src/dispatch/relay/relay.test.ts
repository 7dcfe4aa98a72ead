import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { isJournalled } from "../../core/index.ts";
import { Agent } from "../../index.ts";
import { eventually } from "../../stores/journal.test-kit.ts";
import { connectionsOf } from "../../stores/postgres/index.ts";
import { runSql, skipPostgres } from "../../stores/postgres/server.test-kit.ts";
import { scriptedModel } from "../../testing/index.ts";
import { clusterOn, sharedDatabase, watching } from "../queue/cluster.test-kit.ts";
import { Feed } from "./feed.ts";
import { Outbox } from "./outbox.ts";
import { decodeChunk, encodeChunk } from "./wire.ts";

const delta = (text) => ({ type: "text.streamed", threadId: "t", runId: "r", step: 1, text });

function heardBy(feed) {
  const heard = [];
  feed.watch({ event: (event) => heard.push(event.text ?? event.type), gap: () => heard.push("gap") });
  return heard;
}

test("any text arrives whole, in messages that Postgres takes", () => {
  const texts = fc.array(fc.tuple(fc.string({ unit: "binary" }), fc.nat(2000)), { maxLength: 4 });
  const property = fc.property(texts, (pieces) => {
    const feed = new Feed("r");
    const heard = heardBy(feed);
    const outbox = new Outbox((index, text) => {
      const message = encodeChunk({ feed: Number.MAX_SAFE_INTEGER, epoch: 2 ** 31, index, text });
      expect(Buffer.byteLength(message)).toBeLessThanOrEqual(7900);
      expect(message).not.toContain("\0");
      expect(feed.take(decodeChunk(Buffer.from(message).toString()))).toBe(true);
    });
    const sent = pieces.map(([text, times]) => `${text}\0\n\ud83d `.repeat(times));
    for (const text of sent) outbox.event(delta(text));
    outbox.flush();
    expect(heard.join("")).toBe(sent.join(""));
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test("a feed follows the newest driver, voids the old one's text, and notices a missing chunk", () => {
  const feed = new Feed("r");
  const heard = heardBy(feed);
  const take = (epoch, index, text) => feed.take({ feed: 1, epoch, index, text: `${JSON.stringify(delta(text))}\n` });
  const taken = [take(2, 0, "old"), take(3, 0, "new"), take(2, 1, "woken"), take(3, 2, "early")];
  expect(heard).toEqual(["old", "stream.reset", "new"]);
  expect(taken).toEqual([true, true, true, false]);
  expect(feed.take({ feed: 1, epoch: 3, index: 1, text: 'end of a line"}\n' })).toBe(false);
});

/** A model whose reply the test types. */
function typedModel() {
  const typing = {};
  const stream = (_request, { onDelta }) =>
    new Promise((resolve) => {
      let text = "";
      typing.type = (piece) => {
        text += piece;
        onDelta({ type: "text", text: piece });
      };
      typing.end = () => resolve({ text, calls: [], finish: "stop" });
    });
  const begun = () => eventually(() => expect(typing.type).toBeDefined());
  return { typing, begun, model: { id: "typed/model", stream } };
}

describe.skipIf(skipPostgres)("the relay", () => {
  const url = sharedDatabase();

  test("a run that nobody watches sends nothing, and any server can join it in the middle of a step", async () => {
    const { typing, begun, model } = typedModel();
    const cluster = clusterOn(url(), { model });
    const own = cluster.newAgent();
    const [one, two] = await Promise.all([cluster.server(), cluster.server(), cluster.worker({}, own)]);
    const published = vi.spyOn(connectionsOf(own.store).notifications, "publish");
    const run = await cluster.agent.enqueue("hi");
    await one.drive(run);
    await begun();
    for (let token = 0; token < 3000; token++) typing.type("北京 ");
    await eventually(async () => expect(await cluster.types(run)).toContain("model.requested"));
    expect(published).not.toHaveBeenCalled();

    const watchers = [await watching(one, run.runId), await watching(two, run.runId)];
    const allShow = (text) =>
      eventually(() => expect(watchers.map((each) => each.text)).toEqual(watchers.map(() => text)));
    await allShow(`${"北京 ".repeat(3000)}`);
    // A reader answers a gap by joining again, so joining must not cause one.
    expect(watchers.map(({ events, gaps }) => [events[0].type, gaps])).toEqual(Array(2).fill(["model.requested", 0]));
    watchers.push(await watching(two, run.runId));
    published.mockClear();
    for (let token = 0; token < 100; token++) typing.type("a");
    await allShow(`${"北京 ".repeat(3000)}${"a".repeat(100)}`);
    expect(published).toHaveBeenCalledTimes(2);
    typing.end();
    await eventually(() =>
      expect(watchers.map(({ events }) => events.at(-1).type)).toEqual(Array(3).fill("run.finished")),
    );
    expect(watchers.flatMap(({ events }) => events).filter(({ type }) => type === "stream.reset")).toEqual([]);
  });

  test("a watcher that came before the worker gets every stored event, and a sub-agent's text", async () => {
    const clerk = new Agent({ name: "clerk", model: scriptedModel(["from the clerk"]) });
    const model = scriptedModel([{ tool: "clerk", input: { task: "go" } }, "done"]);
    const cluster = clusterOn(url(), { model, tools: [clerk.asTool()] });
    const server = await cluster.server();
    const run = await cluster.agent.enqueue("hi");
    const [parent, child] = [await watching(server, run.runId), await watching(server, `${run.runId}-1.1`)];
    const own = cluster.newAgent();
    // The worker starts on the run only when the answer to its roll call has come.
    const heard = new Promise((resolve) =>
      connectionsOf(own.store).notifications.subscribe("relay/1 interests", resolve),
    );
    const { claim } = own.store;
    own.store.claim = (...given) => heard.then(() => claim(...given));
    await cluster.worker({}, own);
    await eventually(() =>
      expect([parent.events.at(-1)?.type, child.text]).toEqual(["run.finished", "from the clerk"]),
    );
    expect(parent.events.filter(isJournalled)).toEqual(await cluster.agent.store.readRun(run.runId, { after: 2 }));
    expect(parent.events.some(({ type }) => type === "subagent.relayed")).toBe(true);
    expect(parent.text).toBe("done");
  });

  test("text sent while every connection was cut is made good", async () => {
    const { typing, begun, model } = typedModel();
    const cluster = clusterOn(url(), { model });
    const [server] = await Promise.all([cluster.server(), cluster.worker()]);
    const run = await cluster.agent.enqueue("hi");
    const seen = await watching(server, run.runId);
    await server.drive(run);
    await begun();
    const ticking = setInterval(() => typing.type("x"), 1);
    await eventually(() => expect(seen.text).not.toBe(""));
    const others = "datname = current_database() AND pid <> pg_backend_pid()";
    await runSql(url(), `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE ${others}`);
    await eventually(() => expect(seen.events.some(({ type }) => type === "stream.reset")).toBe(true));
    clearInterval(ticking);
    typing.type("!");
    await eventually(() => expect(seen.text).toMatch(/!$/));
    typing.end();
    await cluster.reaches(run, "completed");
    expect(seen.text).toBe((await cluster.agent.result(run.runId)).output);
    expect(seen.gaps).toBeGreaterThan(0);
  });
});
