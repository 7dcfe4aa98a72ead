import { Agent, tool } from "glassloop";
import { localModel } from "glassloop/local";
import { builtinTools, getWeather } from "glassloop/tools";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { SMALL_MODEL, smallModelFile } from "../../models/local/real-model.test-kit.ts";
import { startOpenMeteo } from "../../tools/builtin/open-meteo.test-kit.ts";

beforeAll(async () => {
  await smallModelFile();
});

const model = localModel(SMALL_MODEL);
const tools = builtinTools({ root: "." });
const callsOf = ({ steps }) => steps.flatMap(({ calls }) => calls.map(({ tool, input }) => [tool, input]));

const findOrder = tool({
  name: "find_order",
  description: "The shipping status of a customer's order",
  input: z.object({ id: z.string() }),
  effect: "read",
  run: ({ id }) => ({ id, status: id === "B-52" ? "shipped" : "unknown" }),
});
const convert = tool({
  name: "to_miles",
  description: "Convert kilometres to miles",
  input: z.object({ kilometres: z.number() }),
  effect: "read",
  run: ({ kilometres }) => (kilometres / 1.609344).toFixed(1),
});

test("the README's first task calls a tool, gives the right total and warns of the small model", async () => {
  const result = await new Agent({ model, tools }).run("What is the total in examples/data/expenses.csv?");
  expect(callsOf(result)).toEqual([["analyze_table", { path: "examples/data/expenses.csv" }]]);
  expect(result.output.match(/\d[\d.]*\d/g)).toEqual(["1533.68"]);
  expect(result.warnings.map(({ code }) => code)).toEqual(["small_model"]);
});

test("a missing file is reported, not made up", async () => {
  const result = await new Agent({ model, tools }).run("What is the total in nowhere/ledger.csv?");
  expect(result.output).toMatch(/^Error: .*nowhere\/ledger\.csv/);
});

test.each([
  ["with tools on offer", tools],
  ["with none", []],
])("a task that needs no tool gets an answer, %s", async (_name, tools) => {
  const result = await new Agent({ model, tools }).run("What is the capital of Italy?");
  expect(callsOf(result)).toEqual([]);
  expect(result.output).toContain("Rome");
});

test("a user's own tools are called with no example", async () => {
  const agent = new Agent({ model, tools: [findOrder, convert] });
  const order = await agent.run("What is the status of order B-52?");
  expect(callsOf(order)).toEqual([["find_order", { id: "B-52" }]]);
  expect(order.output).toContain("shipped");
  expect((await agent.run("How many miles are 42 kilometres?")).output).toContain("26.1");
});

test("a user's example is followed, among the built-in tools, into a typed answer", async () => {
  const calls = [{ tool: "find_order", input: { id: "A-17" }, result: { id: "A-17", status: "packed" } }];
  const examples = [{ task: "Where is my order A-17?", calls, answer: '{"status":"packed"}' }];
  const agent = new Agent({ model, tools: [...tools, findOrder], examples, output: z.object({ status: z.string() }) });
  expect((await agent.run("Has order B-52 left yet?")).output).toEqual({ status: "shipped" });
});

test("the weather is read out of a long result", async () => {
  const service = await startOpenMeteo();
  onTestFinished(service.close);
  const result = await new Agent({ model, tools: [getWeather(service.options)] }).run(
    "How is the weather in Shanghai?",
  );
  expect(callsOf(result)).toEqual([["get_weather", { city: "Shanghai" }]]);
  expect(result.output).toContain(result.steps[0].observations[0].data.now.conditions);
});
