import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { diagnose, exportRun, fork, replay, requestAt } from "../entries/inspect.ts";
import { askUser, ModelError, ToolError } from "../index.ts";
import { call, forever, isValidHistory, scripted, spy } from "../runtime/agent.test-kit.ts";

const CALLS = [
  ...["look", "broken", "spoiler", "send", "hangs", "refuses", "direct", "cancel", "nope", "flow", "hasty"].map(
    (name) => call(name),
  ),
  call("look", `ghp_${"a1B2".repeat(9)}`),
  { tool: "look", input: "{]" },
  { tool: "ask_user", input: { question: "Which?" } },
];
const reply = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.array(fc.constantFrom(...CALLS), { minLength: 1, maxLength: 3 }).map((calls) => ({ calls })),
  },
  fc.constantFrom("", "It is 42.", { text: "Well", finish: "length" }, new ModelError("bad_request", "No.")),
);
const DECISIONS = {
  approval: [{ type: "approve" }, { type: "approve", input: { text: "edited" }, remember: "tool" }, { type: "deny" }],
  question: [{ type: "answer", text: "That." }, { type: "deny" }],
  input: [{ type: "input", data: 1 }, { type: "deny" }],
  unknown_outcome: [{ type: "happened" }, { type: "retry" }, { type: "deny" }],
};

function agentWith(replies, steps, cancel) {
  const down = () => Promise.reject(new Error("down"));
  const tools = [
    spy("look", "read"),
    spy("broken", "read", { run: down, fallback: spy("backup", "fetch") }),
    spy("spoiler", "read", { run: down, cancelSiblings: true }),
    spy("send", "write", { requires: ["look"], restoreRedacted: true }),
    spy("hangs", "write", { approval: "never", run: forever, timeoutMs: 1 }),
    spy("refuses", "write", { preview: () => Promise.reject(new ToolError("Not that.")) }),
    spy("direct", "read", { returnDirect: true }),
    spy("cancel", "read", { run: cancel }),
    askUser(),
  ];
  const [look, broken, , send, hangs, , , stop] = tools;
  const flow = async (_input, { call, once, waitFor }) => {
    await Promise.allSettled([call(look, { text: `${await once("id", Math.random)}` }), call(broken, {})]);
    await call(send, {}).catch(() => call(stop, {}));
    return waitFor("receipt");
  };
  const hasty = (_input, { call }) => Promise.race([call(send, {}), call(hangs, {}), call(look, {})]);
  tools.push(spy("flow", "read", { uses: [look, broken, send, stop], run: flow }));
  tools.push(spy("hasty", "read", { uses: [look, send, hangs], run: hasty }));
  return scripted((_, index) => replies[index] ?? "done", { tools, limits: { steps } });
}

test("any run can be diagnosed, exported, replayed, shown and forked", async () => {
  const moves = fc.array(fc.nat(5), { maxLength: 5 });
  const property = fc.asyncProperty(
    fc.array(reply),
    fc.integer({ min: 2, max: 8 }),
    moves,
    async (replies, steps, choices) => {
      let controller = new AbortController();
      const { agent, model } = agentWith(replies, steps, () => controller.abort());
      let result = await agent.run("go", { signal: controller.signal });
      for (const choice of choices) {
        controller = new AbortController();
        const { signal } = controller;
        const { runId, threadId, pending, status } = result;
        const decisions = Object.fromEntries(
          pending.map(({ id, type }) => [id, DECISIONS[type][choice % DECISIONS[type].length]]),
        );
        const isOver = choice === 5 || status === "completed" || status === "cancelled";
        result = await (isOver ? agent.run("more", { threadId, signal }) : agent.resume(runId, { decisions, signal }));
      }

      const { runId } = result;
      const { findings } = await diagnose(agent.store, runId);
      expect(findings.some(({ severity }) => severity === "cause")).toBe(result.status !== "completed");
      if (result.steps.length === 0) return;
      const { report } = await replay(agent, Readable.from(exportRun(agent.store, runId)));
      expect(report).toMatch(/no difference/);
      const { request } = await requestAt(agent.store, runId, result.steps.length);
      expect(model.requests.map(({ messages }) => messages)).toContainEqual(request.messages);
      const forked = await fork(agent, runId, { step: result.steps.length });
      const asked = model.requests.length;
      await agent.resume(forked.runId);
      expect(model.requests.length).toBeGreaterThan(asked);
      expect(model.requests.every(isValidHistory)).toBe(true);
    },
  );
  await fc.assert(property, { seed: 11, numRuns: 25 });
});
