import { expect, test } from "vitest";
import { ask, callDelta, delta, events, serve } from "../provider.test-kit.ts";

const inputSchema = { type: "object", properties: { path: { type: "string" } }, additionalProperties: true };
const tools = [{ name: "read", description: "Read", inputSchema }];

test.each([
  [{ path: "a", other_arguments: '{"line": 7312345678901234567}' }, '{"path":"a","line": 7312345678901234567}'],
  [{ other_arguments: "{}", path: "a" }, '{"path":"a"}'],
  [{ path: "a", other_arguments: "" }, '{"path":"a"}'],
  [{ path: ',"other_arguments":"{}"' }, JSON.stringify({ path: ',"other_arguments":"{}"' })],
])("Gemini can give an open tool arguments that its schema does not list: %j", async (given, read) => {
  const reply = events(callDelta(0, "c", "read", JSON.stringify(given)), delta({}, "tool_calls"));
  const { model, bodies } = await serve([reply], "gemini/m");
  expect((await ask(model, { tools })).calls).toMatchObject([{ name: "read", arguments: read }]);
  expect(Object.keys(bodies[0].tools[0].function.parameters.properties)).toEqual(["path", "other_arguments"]);
});
