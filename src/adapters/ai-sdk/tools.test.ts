import { jsonSchema, tool, zodSchema } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { Agent } from "../../index.ts";
import { scriptedModel } from "../../testing/index.ts";
import { fromAiSdkTools } from "../ai-sdk.ts";

async function observe(it, input = {}) {
  const tools = await fromAiSdkTools({ it }, { it: { effect: "read" } });
  const model = scriptedModel([{ tool: "it", input }, "Done."]);
  return (await new Agent({ model, tools }).run("Go", { context: { shop: 7 } })).steps[0].observations[0];
}

const twice = (zod) => zod.object({ n: zod.number().transform((n) => n * 2) });
const plain = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
const inputSchema = z.object({});

test.each([
  ["Zod 4", twice(z), 6],
  ["Zod 3", twice(z3), 6],
  ["zodSchema", zodSchema(twice(z)), 6],
  ["jsonSchema", jsonSchema(plain), 3],
  ["a lazy, promised schema", () => jsonSchema(Promise.resolve(plain)), 3],
])("arguments are checked and parsed by %s", async (_kind, schema, data) => {
  const it = tool({ inputSchema: schema, execute: ({ n }) => n });
  expect(await observe(it, { n: 3 })).toMatchObject({ ok: true, data });
  expect(await observe(it, { n: [] })).toMatchObject({ code: "invalid_input" });
});

test("a tool is an untrusted write, and one that needs approval still asks as a read", async () => {
  const execute = () => "";
  const set = { a: tool({ inputSchema, execute }), b: tool({ inputSchema, execute, needsApproval: true }) };
  expect((await fromAiSdkTools(set, { b: { effect: "read" } })).map(({ spec }) => spec)).toMatchObject([
    { effect: "write", approval: "always", trusted: undefined },
    { effect: "read", approval: "always" },
  ]);
  const [inBrowser] = await fromAiSdkTools({ a: tool({ inputSchema }) });
  expect(inBrowser.spec).toMatchObject({ kind: "external", approver: "user", approval: "never" });
  await expect(fromAiSdkTools(set.a)).rejects.toThrow("by name");
});

test("a streaming tool gives its last value, and sees the run's context", async () => {
  async function* execute(_input, { experimental_context }) {
    yield "loading";
    yield experimental_context;
  }
  expect((await observe(tool({ inputSchema, execute }))).data).toEqual({ shop: 7 });
});

test("the model sees only what toModelOutput shows", async () => {
  const showing = (type) =>
    tool({
      inputSchema,
      execute: () => ({ name: "Li", salary: 9 }),
      toModelOutput: ({ output }) => ({ type, value: output.name }),
    });
  expect((await observe(showing("text"))).data).toBe("Li");
  expect(await observe(showing("error-text"))).toMatchObject({ ok: false, error: "Li" });
});

test("what a tool streams is progress, it gets the run's locals, and its images become attachments", async () => {
  const streaming = tool({
    inputSchema,
    async *execute(_input, { locals }) {
      yield "loading";
      yield locals.shop;
    },
  });
  const value = [{ type: "image-data", mediaType: "image/png", data: "AAAA" }];
  const drawing = tool({ inputSchema, execute: () => 1, toModelOutput: () => ({ type: "content", value }) });
  const tools = await fromAiSdkTools(
    { streaming, drawing },
    { streaming: { effect: "read" }, drawing: { effect: "read" } },
  );
  const model = scriptedModel([{ calls: [{ tool: "streaming" }, { tool: "drawing" }] }, "Done."]);
  const progress = [];
  const onEvent = (event) => event.type === "tool.progressed" && progress.push(event.data);
  const { steps } = await new Agent({ model, tools }).run("Go", { locals: { shop: 7 }, onEvent });
  expect(steps[0].observations).toMatchObject([
    { data: 7 },
    { attachments: [{ name: "attachment-1.png", data: "AAAA" }] },
  ]);
  expect(progress[0]).toBe("loading");
});
