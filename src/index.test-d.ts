// The type checker reads this file, and nothing runs it.
import { expectTypeOf } from "vitest";
import { z } from "zod";
import { Agent, type Json, type Tool, tool, toolResult } from "./index.ts";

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
