import { expect, test } from "vitest";
import { z } from "zod";
import { readCall } from "./index.ts";
import { readJsonReply } from "./json/parse.ts";
import { MAX_ARGUMENT_CHARS, MAX_DEPTH } from "./limits.ts";
import { codesOf, read, TOOLS } from "./reading.test-kit.ts";

const weather = (given) => readCall({ name: "get_weather", arguments: given }, TOOLS);

test("a clean call keeps its identity and needs no repair", () => {
  expect(
    readCall({ providerId: "c1", name: "get_weather", arguments: '{"city":"北京"}', providerData: { s: 1 } }, TOOLS),
  ).toEqual({
    call: { providerId: "c1", tool: "get_weather", input: { city: "北京" }, providerData: { s: 1 } },
    repairs: [],
  });
  expect(weather({ city: "北京" }).call.input).toEqual({ city: "北京" });
  expect(weather(" \n")).toEqual({ call: { tool: "get_weather", input: {} }, repairs: [] });
});

test.each([
  ['{city:"北京"}', { city: "北京" }],
  ['{{{city:"北京"}}}', { city: "北京" }],
  ['{"cities": \\n["a","b",]\\n,}', { cities: ["a", "b"] }],
  ['{"note":"a\nb"}', { note: "a\nb" }],
  ['{"note":"\\d+\\.\\w"}', { note: "\\d+\\.\\w" }],
  [`{'note': 'it\\'s "x"', 'options': {'hourly': True}}`, { note: `it's "x"`, options: { hourly: true } }],
  ["{“city”：“北京，中国：首都”，“days”：3}", { city: "北京，中国：首都", days: 3 }],
  ['```json\n{"city":"北京"}\n```', { city: "北京" }],
  [JSON.stringify('{"city":"北京"}'), { city: "北京" }],
  [
    '{"days":"3","cities":"[\\"北京\\"]","options":"{\\"hourly\\":\\"true\\"}"}',
    { days: 3, cities: ["北京"], options: { hourly: true } },
  ],
])("%s has one meaning, and the repair is recorded", (given, input) => {
  const { call, repairs } = weather(given);
  expect(call).toEqual({ tool: "get_weather", input });
  expect(repairs).not.toEqual([]);
});

test.each([
  ['{"note":"他说"你好""}', "not a valid JSON object"],
  ['{"note":"C:\\new\\dir"}', "backslashes"],
  ['{"city":"北"}{"city":"北京"}', "more follows"],
  ['{"city":北京}', "expected a value"],
  ["{city:'a',city:'b'}", "repeated"],
  ['["北京"]', "not an object"],
  [JSON.stringify(JSON.stringify("{}")), "not an object"],
  ['{"city":"北京","note":"明天', "cut off"],
  ['{"city":"北京","days":3', "cut off"],
  ['{"options":{"hourly":tru', "cut off"],
])("%s is not guessed at", (given, problem) => {
  expect(weather(given).call).toEqual({ tool: "get_weather", input: {}, problem: expect.stringContaining(problem) });
});

test("text is converted only where the schema allows no text, and only when nothing is lost", () => {
  const node = z.object({
    size: z.number(),
    get children() {
      return z.array(node).optional();
    },
  });
  const shape = z.object({
    id: z.int(),
    either: z.union([z.string(), z.number()]),
    maybe: z.number().nullable(),
    any: z.any(),
    level: z.literal([1, 2]),
    node,
  });
  const tools = [{ name: "t", description: "", inputSchema: z.toJSONSchema(shape) }];
  const input = (given) => readCall({ name: "t", arguments: given }, tools).call.input;
  expect(input({ either: "3", maybe: "null", any: "[1]", level: "2", node: { children: [{ size: "1.5" }] } })).toEqual({
    either: "3",
    maybe: null,
    any: "[1]",
    level: 2,
    node: { children: [{ size: 1.5 }] },
  });
  for (const id of ["007", "3.5", "3 days", ""]) expect(input({ id })).toEqual({ id });
  expect(weather({ city: "007", note: "[x] done" }).repairs).toEqual([]);
});

test("a schema that refers to itself in a circle converts nothing", () => {
  const inputSchema = { properties: { a: { $ref: "#/properties/a" } } };
  expect(
    readCall({ name: "t", arguments: { a: "1" } }, [{ name: "t", description: "", inputSchema }]).call.input,
  ).toEqual({ a: "1" });
});

test.each([
  ["get_weather<|channel|>commentary", '{"days":3}'],
  ["functions.get_weather", '{"days":3}'],
  ["get_weather<arg_key>days</arg_key><arg_value>3</arg_value>", "{}"],
])("the name %s is cleaned", (name, given) => {
  const result = readCall({ name, arguments: given }, TOOLS);
  expect(result.call).toEqual({ tool: "get_weather", input: { days: 3 } });
  expect(codesOf(result)).toContain("name_cleaned");
});

test("a name that is merely near is passed on as it is, and a doubtful call keeps its problem", () => {
  expect(readCall({ name: "get_weathe", arguments: "{}" }, TOOLS).call.tool).toBe("get_weathe");
  expect(readCall({ name: "get_time", arguments: '{"a":1}', problem: "unclear" }, TOOLS).call).toEqual({
    tool: "get_time",
    input: {},
    problem: "unclear",
  });
  expect(
    readCall({ name: "get_weather<arg_key>city</arg_key><arg_value>北", arguments: "" }, TOOLS).call.problem,
  ).toContain("cut off");
});

test.each([
  { reply: { finish: "length" } },
  { reply: { usage: { inputTokens: 9, outputTokens: 50 } }, request: { maxOutputTokens: 50 } },
])("at the output limit the last call does not run, even if it parses: %j", ({ reply, request }) => {
  const calls = [
    { name: "get_weather", arguments: '{"city":"北京"}' },
    { name: "get_weather", arguments: "{}" },
  ];
  expect(read("native", "", { request, reply: { ...reply, calls } }).calls.map(({ problem }) => problem)).toEqual([
    undefined,
    expect.stringContaining("cut off"),
  ]);
});

test("size and depth are allowed up to their limits and refused by name beyond them", () => {
  const nested = (depth, key) => `${`{${key}:`.repeat(depth)}1${"}".repeat(depth)}`;
  for (const make of [
    (depth) => nested(depth, '"a"'),
    (depth) => nested(depth, "a"),
    (depth) => JSON.parse(nested(depth, '"a"')),
  ]) {
    expect(weather(make(MAX_DEPTH)).call.problem).toBeUndefined();
    expect(weather(make(MAX_DEPTH + 1)).call.problem).toContain(`limit of ${MAX_DEPTH} levels`);
  }
  const note = "x".repeat(MAX_ARGUMENT_CHARS - '{"note":""}'.length);
  expect(weather(JSON.stringify({ note })).call.problem).toBeUndefined();
  expect(weather({ note: `${note}x` }).call.problem).toContain(`limit of ${MAX_ARGUMENT_CHARS} characters`);
});

test.each([
  '[TOOL_CALLS]get_weather{"__proto__":{"admin":true},"days":"3"}',
  "[TOOL_CALLS]get_weather{__proto__:{admin:true}}",
  '<｜DSML｜invoke name="get_weather"><｜DSML｜parameter name="__proto__" string="false">{"admin":true}</｜DSML｜parameter></｜DSML｜invoke>',
])("__proto__ is an ordinary key in %s", (text) => {
  const [{ input }] = read("native", text).calls;
  expect(Object.getPrototypeOf(input)).toBe(Object.prototype);
  expect(Object.keys(input)).toContain("__proto__");
  expect(input.admin ?? {}.admin).toBeUndefined();
});

test("a JSON answer may be fenced or slightly off, but not cut, doubled or buried", () => {
  for (const text of ['{"a":1}', "\ufeff{a:1,}", '```json\r\n{"a":1}\r\n```', 'Here:\n```json\n{"a":1}\n```\nDone.']) {
    expect(readJsonReply(text)).toEqual({ ok: true, value: { a: 1 } });
  }
  for (const text of ['{"a":1', "", "Sorry", 'Not {"a":1}', "```\n1\n```\nor\n```\n2\n```"]) {
    expect(readJsonReply(text)).toEqual({ ok: false, problem: expect.stringContaining("not valid JSON") });
  }
});
