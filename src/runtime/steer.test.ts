import { expect, test } from "vitest";
import { call, eventsOf, forever, gate, isValidHistory, lastSeen, scripted, spy } from "./agent.test-kit.ts";

/** A reply that comes only when it is let through. */
function held(reply) {
  const [asked, free] = [gate(), gate()];
  return { asked: asked.opened, free: free.open, reply: () => asked.open() ?? free.opened.then(() => reply) };
}

test("words join at the next step, after the results of the calls in hand", async () => {
  const first = held(call("look"));
  const { agent, model } = scripted([first.reply, "ok"], { tools: [spy("look", "read")] });
  const running = agent.run("go", { runId: "run" });
  await first.asked;
  expect(await agent.with({}).steer("run", "in Chinese")).toEqual({ runId: "run", threadId: "run", joined: true });
  first.free();
  expect([(await running).output, lastSeen(model).at(-1), isValidHistory(model.requests[1])]).toEqual([
    "ok",
    "in Chinese",
    true,
  ]);
});

test("an answer that the user has spoken past is not the last word", async () => {
  const first = held("Paris");
  const { agent } = scripted([first.reply, "Oslo"]);
  const running = agent.run("go", { runId: "run" });
  await first.asked;
  await agent.steer("run", "no, Norway");
  first.free();
  expect(await running).toMatchObject({ output: "Oslo", steps: { length: 2 } });
});

test("words neither cancel nor grant an approval, and count once", async () => {
  const book = spy("book", "write");
  const { agent, model } = scripted([call("book"), "ok"], { tools: [book] });
  const { runId, pending } = await agent.run("go");
  for (const _ of [1, 2]) await agent.steer(runId, "确认，订吧", { id: "m1" });
  expect([(await agent.resume(runId)).pending, book.inputs]).toEqual([pending, []]);
  await agent.resume(runId, { decisions: { "1.1": { type: "approve" } } });
  expect([book.inputs.length, lastSeen(model).at(-1)]).toEqual([1, "确认，订吧"]);
});

test("words for a run that has ended start the next, for the same user and on the same terms", async () => {
  const { agent, model } = scripted(["one", "two"]);
  const { runId, threadId } = await agent.run("go", { userId: "ann", readOnly: true, labels: ["a"] });
  const steered = await agent.steer(runId, "and then?");
  expect([steered.joined, (await agent.resume(steered.runId)).output]).toEqual([false, "two"]);
  const [started] = await eventsOf(agent, steered.runId, "run.started");
  expect(started).toMatchObject({ threadId, userId: "ann", policy: { readOnly: true }, labels: ["a"] });
  expect(lastSeen(model).filter((text) => text.includes("and then?"))).toHaveLength(1);
  expect((await agent.result(runId)).output).toBe("one");
});

test.for(["after", "too late for"])("words that come %s a run get none of its approval rules", async (when) => {
  const [book, first] = [spy("book", "write"), held("so far")];
  const { agent } = scripted([first.reply, call("book")], { tools: [book] });
  const running = agent.run("go", { runId: "run", autoApprove: ["book"], limits: { steps: 1 } });
  await first.asked;
  if (when === "after") await (first.free() ?? running);
  const steered = await agent.steer("run", "book it");
  first.free();
  const { nextRunId = steered.runId } = await running;
  await agent.resume(nextRunId);
  const [{ policy }] = await eventsOf(agent, nextRunId, "run.started");
  expect([nextRunId === "run", policy, book.inputs]).toEqual([false, {}, []]);
});

test("words that a run took and could not use start the next", async () => {
  const only = held("so far");
  const { agent } = scripted([only.reply, "two"], { limits: { steps: 1 } });
  const running = agent.run("go", { runId: "run" });
  await only.asked;
  await agent.steer("run", "more");
  only.free();
  const { output, nextRunId } = await running;
  expect([output, (await agent.resume(nextRunId)).output]).toEqual(["so far", "two"]);
});

test("words outlast a cancellation, and open the thread's next run", async () => {
  const { agent, model } = scripted([call("book"), "ok"], { tools: [spy("book", "write")] });
  const { runId, threadId } = await agent.run("go");
  await agent.steer(runId, "aisle seat");
  await agent.cancel(runId);
  await agent.run("try again", { threadId });
  expect(lastSeen(model).slice(-2)).toEqual(["aisle seat", expect.stringContaining("try again")]);
});

test("however words race with a run's end, the model reads each exactly once", async () => {
  const { agent, model } = scripted(() => ({ text: "ok", delayMs: 1 }));
  const { runId, threadId } = await agent.run("go");
  const words = Array.from({ length: 12 }, (_, index) => `<${index}>`);
  await Promise.all(
    words.map((word, index) => new Promise((go) => setTimeout(go, index * 2)).then(() => agent.steer(runId, word))),
  );
  await agent.run("end", { threadId });
  expect(lastSeen(model).join().match(/<\d+>/g).sort()).toEqual(words.sort());
});

test("a request that hangs can be given up and sent again", async () => {
  const asked = gate();
  const { agent, model } = scripted(["ok"]);
  let tries = 0;
  const stream = (request, options) =>
    tries++ > 0
      ? model.stream(request, options)
      : Promise.race([
          forever(),
          new Promise((_, fail) => {
            options.signal.addEventListener("abort", () => fail(options.signal.reason));
            asked.open();
          }),
        ]);
  const hanging = agent.with({ model: { ...model, stream } });
  const running = hanging.run("go", { runId: "run" });
  await asked.opened;
  await hanging.retry("run");
  expect((await running).output).toBe("ok");
});
