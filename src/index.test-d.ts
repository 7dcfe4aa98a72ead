// The type checker reads this file, and nothing runs it.
import { expectTypeOf } from "vitest";
import { z } from "zod";
import { Agent, type Json, type RunResult, type Tool, tool, toolResult } from "./index.ts";

const common = {
  description: "",
  effect: "read",
  input: z.object({ sku: z.string(), count: z.number().default(1) }),
} as const;

const plain = tool({
  ...common,
  name: "plain",
  run: async ({ count }) => ({ count, at: new Date(), tags: new Set(["a"]) }),
});
const wrapped = tool({ ...common, name: "wrapped", run: () => toolResult([1], { hint: "" }) });
const silent = tool({ ...common, name: "silent", run() {} });
const checked = tool({ ...common, name: "checked", output: z.object({ city: z.string() }) });
const streaming = tool({
  ...common,
  name: "streaming",
  async *run() {
    yield 1;
    return "done";
  },
});

tool({
  ...common,
  name: "flow",
  uses: [plain, wrapped, silent, checked, streaming],
  async run(input, { call, once, waitFor }) {
    expectTypeOf(input).toEqualTypeOf<{ sku: string; count: number }>();
    // What comes back is JSON, whatever the tool returned.
    expectTypeOf(await call(plain, { sku: "a" })).toEqualTypeOf<{ count: number; at: string; tags: string[] }>();
    expectTypeOf(await call(wrapped, input)).toEqualTypeOf<number[]>();
    expectTypeOf(await call(silent, input)).toEqualTypeOf<null>();
    expectTypeOf(await call(checked, input)).toEqualTypeOf<{ city: string }>();
    expectTypeOf(await call(streaming, input)).toEqualTypeOf<string>();
    expectTypeOf(await once("now", async () => new Date())).toEqualTypeOf<string>();
    expectTypeOf(await waitFor("any")).toEqualTypeOf<Json>();
    expectTypeOf(await waitFor("count", { schema: z.number() })).toEqualTypeOf<number>();
    // @ts-expect-error: sku is missing
    await call(plain, { count: 1 });
    // @ts-expect-error: there is no such argument
    await call(plain, { sku: "a", colour: "red" });
  },
  // @ts-expect-error: a preview has no children
  preview: (_input, { call }) => String(call),
});

expectTypeOf(plain.spec.name).toEqualTypeOf<"plain">();
expectTypeOf([plain, wrapped, checked]).toExtend<Tool[]>();

const agent = new Agent({ output: z.object({ city: z.string() }), tools: [plain, wrapped] });
expectTypeOf((await agent.run("go")).output).toEqualTypeOf<{ city: string } | undefined>();
expectTypeOf((await new Agent().run("go")).output).toEqualTypeOf<string | undefined>();
// @ts-expect-error: the fallback must fit the output
new Agent({ output: z.object({ city: z.string() }), fallback: { city: 1 } });
// @ts-expect-error: input needs its data
await agent.resume("run", { decisions: { "1.1": { type: "input" } } });
// @ts-expect-error: a hook is not given the folded state
new Agent({ hooks: { beforeTool: (_call, { thread }) => void thread } });
// @ts-expect-error: no such choice
new Agent({ hooks: { beforeModel: () => ({ toolChoice: "any" }) } });

const pay = tool({
  name: "pay",
  description: "",
  effect: "write",
  input: z.object({ cents: z.number() }),
  run: () => ({ paid: true }),
});
const order = tool({ ...common, name: "order", uses: [pay], run: () => "ordered" });

const shop = new Agent({
  tools: [plain, order],
  hooks: {
    beforeModel: () => ({ tools: ["order"], toolChoice: { tool: "order" } }),
    beforeTool: ({ tool, input }) => (tool === "pay" && input.cents > 100 ? { deny: "Too much" } : undefined),
    afterTool(call) {
      if (call.tool === "pay" && call.observation.ok)
        expectTypeOf(call.observation.data).toEqualTypeOf<{ paid: boolean }>();
    },
  },
});
const result = await shop.run("go");
if (result.status === "completed") expectTypeOf(result.output).toEqualTypeOf<string>();
else expectTypeOf(result.reason.code).toEqualTypeOf<string>();
for (const pending of result.pending) {
  if (pending.tool === "pay") expectTypeOf(pending.input).toEqualTypeOf<{ cents: number }>();
  if (pending.type === "approval") expectTypeOf(pending.why).toEqualTypeOf<string>();
  // @ts-expect-error: the agent has no such tool
  if (pending.tool === "pya") break;
}
for (const { calls, observations } of result.steps) {
  for (const call of calls) if (call.tool === "plain") expectTypeOf(call.input.sku).toEqualTypeOf<string>();
  for (const each of observations)
    if (each.tool === "order" && each.ok) expectTypeOf(each.data).toEqualTypeOf<string>();
}
for await (const event of shop.stream("go")) {
  if (event.type === "tool.called" && event.tool === "pay") expectTypeOf(event.input.cents).toEqualTypeOf<number>();
  if (event.type !== "tool.finished" || !event.observation.ok) continue;
  if (event.observation.tool === "plain") expectTypeOf(event.observation.data.tags).toEqualTypeOf<string[]>();
}
// @ts-expect-error: the agent has no such tool
new Agent({ tools: [plain], hooks: { beforeModel: () => ({ tools: ["pay"] }) } });

// Tools that the compiler cannot name leave the others' types as they are.
const mixed = new Agent({ tools: [pay, ...([] as Tool[]), shop.asTool()] });
for (const pending of (await mixed.run("go")).pending) {
  if (pending.tool === "pay") expectTypeOf(pending.input.cents).toEqualTypeOf<number>();
  if (pending.tool === "read_file") expectTypeOf(pending.input).toExtend<object>();
}

expectTypeOf(shop).toExtend<Agent>();
expectTypeOf(result).toExtend<RunResult>();
for (const pending of (await shop.with({ name: "copy" }).run("go")).pending) {
  if (pending.tool === "pay") expectTypeOf(pending.input.cents).toEqualTypeOf<number>();
}
