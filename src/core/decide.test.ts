import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  allCalls,
  DEFAULT_LIMITS,
  decide,
  EMPTY_THREAD,
  findCall,
  fold,
  foldAll,
  hashJson,
  sameJson,
  Transcript,
  toArray,
} from "./index.ts";
import { World } from "./world.test-kit.ts";

const choices = fc.array(fc.noBias(fc.nat(10_000)), { minLength: 200, maxLength: 600 });
const worlds = fc.sample(choices, { seed: 17, numRuns: 300 }).map((each) => new World(each).playOut());

/** Each event, with the state just before it. */
function* moments({ events }) {
  let before = EMPTY_THREAD;
  for (const event of events) {
    yield { before, event };
    before = fold(before, event);
  }
}

describe("whatever the model, the tools, people and crashes do", () => {
  test("the sample reaches the hard cases", () => {
    const types = worlds.flatMap(({ events }) =>
      events.map(({ type, callId = "" }) => `${type} ${callId.split(".").length}`),
    );
    const wanted = [
      "approval.requested 4",
      "outcome.lost 3",
      "tool.suspended 3",
      "tool.closing 2",
      "timer.set 3",
      "tool.rejoined 4",
    ];
    expect(wanted.filter((type) => !types.includes(type))).toEqual([]);
  });

  test("every call gets one observation, after its children's", () => {
    for (const { events } of worlds) {
      const calls = allCalls(new Transcript(events).steps.flatMap((step) => step.calls));
      const finished = events.filter(({ type }) => type === "tool.finished").map(({ callId }) => callId);
      expect(finished.toSorted()).toEqual(calls.map(({ call }) => call.id).sort());
      expect(
        calls.filter(({ call, parentId }) => parentId && finished.indexOf(parentId) < finished.indexOf(call.id)),
      ).toEqual([]);
    }
  });

  test("history holds each of the model's calls followed by its result, and no child's", () => {
    for (const { thread } of worlds) {
      const messages = toArray(thread.history);
      const wanted = messages.flatMap(({ role, calls }) =>
        role === "tool" ? [] : [role, ...(calls ?? []).map(({ id }) => id)],
      );
      expect(messages.map(({ role, call }) => call?.id ?? role)).toEqual(wanted);
    }
  });

  test("no write starts without its approval, beside another, or a second time unasked", () => {
    let writes = 0;
    for (const world of worlds) {
      const [granted, started] = [new Set(), new Set()];
      for (const { before, event } of moments(world)) {
        if (event.type === "decision.made" && ["approve", "retry"].includes(event.decision.type))
          granted.add(event.callId);
        if (event.type !== "tool.started" || !world.writes(event.callId, before)) continue;
        const { tool, taint } = findCall(before.run, event.callId);
        const mustAsk = tool === "pay" || taint.length > 0 || started.has(event.callId);
        const others = allCalls(before.run.step.calls).filter(
          ({ status, repeatable }) => status === "running" && !repeatable,
        );
        expect([granted.delete(event.callId) || !mustAsk, others, before.run.interrupt]).toEqual([true, [], undefined]);
        started.add(event.callId);
        writes++;
      }
    }
    expect(writes).toBeGreaterThan(100);
  });

  test("a fold of any prefix, even by way of JSON, carries on to the same end and decides the same", () => {
    for (const world of worlds.slice(0, 30)) {
      for (const { before, event } of moments(world)) {
        const copy = JSON.parse(JSON.stringify(before));
        expect(sameJson(foldAll(world.events.slice(event.seq - 1), copy), world.thread)).toBe(true);
        if (before.run) expect(sameJson(decide(copy), decide(before))).toBe(true);
      }
    }
  });
});

/** A thread that is given its events by hand. */
function threadOf(...events) {
  const models = [{ id: "a" }, { id: "b" }];
  const input = [
    { type: "text", text: "go" },
    { type: "image", url: "https://a.example/1.png" },
  ];
  return [
    { type: "run.started", input, limits: { ...DEFAULT_LIMITS, steps: 1000 }, today: "" },
    { type: "agent.configured", config: { tools: [], models, protocol: "auto" } },
    ...events,
  ].reduce((thread, event) => fold(thread, { ...event, runId: "r", seq: thread.seq + 1, at: 0 }), EMPTY_THREAD);
}

const failed = (code, retryInMs?) => ({ type: "model.failed", model: "a", reason: { code, message: code }, retryInMs });

test.each([
  ["nothing yet", [], { type: "askModel", position: 0, protocol: "native" }],
  ["a request over the budget", [{ type: "context.overflowed" }], { type: "compact", refused: false }],
  ["a compaction", [{ type: "context.overflowed" }, { type: "context.kept" }], { type: "askModel", fitted: true }],
  ["a refusal for length", [failed("context_overflow", 0)], { type: "compact", refused: true }],
  ["a refusal of tools", [failed("tools_unsupported", 0)], { event: { type: "protocol.switched" } }],
  ["an outage", [failed("unavailable", 500)], { type: "askModel", position: 0, afterMs: 500 }],
  ["a model given up", [failed("auth")], { type: "askModel", position: 1 }],
  ["every model given up", [failed("auth"), failed("billing")], { ending: { reason: { code: "billing" } } }],
  [
    "what may be an image's fault",
    [failed("auth"), failed("bad_request")],
    { event: { images: [{ seq: 1, index: 1 }] } },
  ],
  ["an unreadable reply", [{ type: "model.unreadable", text: "?" }], { type: "repairReply" }],
])("after %s, decide chooses the next move towards a reply", (_, events, effect) => {
  expect(decide(threadOf({ type: "step.started", step: 1 }, ...events))).toMatchObject([effect]);
});

test("the state is no larger after 500 steps than after 50", () => {
  const usage = { inputTokens: 1, outputTokens: 1 };
  const step = (number) => [
    { type: "step.started", step: number },
    { type: "context.compacted", strategy: "slide", through: number * 4 - 8 },
    { type: "model.replied", text: "", calls: [{ tool: "look", input: { number } }], usage },
    {
      type: "tool.finished",
      callId: `${number}.1`,
      observation: { tool: "look", ok: true, data: "x".repeat(2000) },
      untrusted: true,
    },
  ];
  const sizeAt = (length) =>
    JSON.stringify(threadOf(...Array.from({ length }, (_, index) => step(index + 1)).flat())).length;
  expect(sizeAt(500) / sizeAt(50)).toBeLessThan(1.02);
});

test("hashes agree just when values do", () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.jsonValue(), (left, right) => {
      expect(hashJson({ left, right })).toBe(hashJson({ right, left, gone: undefined }));
      expect(hashJson([left, right]) === hashJson([right, left])).toBe(sameJson(left, right));
    }),
    { seed: 17 },
  );
});
