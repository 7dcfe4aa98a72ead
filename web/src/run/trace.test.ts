import { expect, test } from "vitest";
import { Agent, type RunEvent, tool } from "../../../src/index.ts";
import { scriptedModel } from "../../../src/testing/index.ts";
import { foldAll, ModelError, toArray } from "../core.ts";
import { spansOf, timeIn } from "./spans.ts";
import { advance, answerOf, stepsOf, type Trace } from "./trace.ts";

const look = tool({ name: "look", description: "Look", input: { type: "object" }, effect: "read", run: () => "seen" });
const pay = tool({ name: "pay", description: "Pay", input: { type: "object" }, effect: "write", run: () => "paid" });

function tracesOf(events: readonly RunEvent[]): readonly Trace[] {
  return events.reduce<readonly Trace[]>(advance, []);
}

test("the page's state is core's fold, and an event leaves earlier steps as the very same objects", async () => {
  const events: RunEvent[] = [];
  const script = [{ tool: "look" }, new ModelError("auth", "No."), "One.", "Two."];
  const agent = new Agent({ model: scriptedModel(script), tools: [look], onEvent: (event) => void events.push(event) });
  const { runId, threadId } = await agent.run("First");
  const before = tracesOf(events.splice(0));
  await agent.resume(runId);
  await agent.run("Second", { threadId });
  const after = events.reduce(advance, before);

  expect(after.at(-1)?.thread).toEqual(foldAll(await agent.store.readThread(threadId)));
  expect(after.map(answerOf)).toEqual(["One.", "Two."]);
  expect(after[0]?.summary).toEqual(await agent.store.getRun(runId));
  expect(stepsOf(after[0]?.chapters).map(({ number }) => number)).toEqual([1, 2]);
  expect(stepsOf(after[0]?.chapters)[0]).toBe(stepsOf(before[0]?.chapters)[0]);
});

test("streamed text is void after a reset, and text of another step is ignored", async () => {
  const events: RunEvent[] = [];
  const { runId, threadId } = await new Agent({ model: scriptedModel(["Hi"]) }).run("Hi", {
    onEvent: (event) => void events.push(event),
  });
  const asked = events.slice(0, events.findIndex(({ type }) => type === "model.requested") + 1);
  const text = (step: number, text: string): RunEvent => ({ type: "text.streamed", runId, threadId, step, text });
  const reset: RunEvent = { type: "stream.reset", runId, threadId, step: 1 };
  expect(tracesOf([...asked, text(1, "old"), reset, text(1, "a"), text(7, "x"), text(1, "b")]).map(answerOf)).toEqual([
    "ab",
  ]);
});

test("calls that ran side by side count once, and a wait for a person takes no working time", async () => {
  const script = [
    {
      calls: [
        { tool: "look", input: { n: 1 } },
        { tool: "look", input: { n: 2 } },
      ],
    },
    { tool: "pay" },
    "Done.",
  ];
  const agent = new Agent({ model: scriptedModel(script), tools: [look, pay] });
  const { runId } = await agent.run("Go");
  await agent.resume(runId, { decisions: { "2.1": { type: "approve" } } });

  // The journal again on a clock of our own: 100 ms before a reply, 10 ms before a result, an hour before the resume.
  const gaps: Record<string, number> = { "model.replied": 100, "tool.finished": 10, "run.resumed": 3_600_000 };
  let at = 0;
  const events = (await agent.store.readRun(runId)).map((event) => {
    at += gaps[event.type] ?? 0;
    return { ...event, at };
  });
  const spans = toArray(tracesOf(events)[0]?.chapters).flatMap(spansOf);
  expect(spans.filter(({ kind }) => kind === "tool").map(({ ms }) => ms)).toEqual([10, 20, 10]);
  expect([timeIn(spans, "model"), timeIn(spans, "tool"), timeIn(spans, "wait")]).toEqual([300, 30, 3_600_000]);
  expect(spans.at(-1)?.end).toBe(330);
});
