import { expect, test } from "vitest";
import { tool } from "../../index.ts";
import { scripted } from "../agent.test-kit.ts";

test("a long queue of writes runs in order, and what stands behind it is still seen to", async () => {
  const written = [];
  const input = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
  const make = (name, effect, approval) =>
    tool({ name, description: "", input, effect, approval, run: ({ n }) => written.push(`${name} ${n}`) });
  const saves = Array.from({ length: 24 }, (_, n) => ({ tool: "save", input: { n } }));
  const behind = [
    { tool: "save", input: { n: "many" } },
    { tool: "pay", input: { n: 1 } },
    { tool: "save", input: { n: 24 } },
  ];
  const tools = [make("save", "write", "never"), make("pay", "write", "always")];
  const { agent } = scripted([{ calls: [...saves, ...behind] }, "ok"], { tools });

  const { runId, pending } = await agent.run("go");
  expect(pending.map(({ id }) => id)).toEqual(["1.26"]);
  expect(written).toEqual(saves.map((_, n) => `save ${n}`));

  const { status, steps } = await agent.resume(runId, { decisions: { 1.26: { type: "approve" } } });
  expect(status).toBe("completed");
  expect(written.slice(24)).toEqual(["pay 1", "save 24"]);
  expect(steps[0].observations[24]).toMatchObject({ code: "invalid_input" });
});
