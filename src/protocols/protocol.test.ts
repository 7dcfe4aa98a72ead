import { expect, test } from "vitest";
import { runtimeNote, textOf } from "../core/index.ts";
import { exampleMessages, protocolFor } from "./index.ts";
import { REQUEST, read } from "./reading.test-kit.ts";

const { prepare } = protocolFor("react");
const text = (words) => [{ type: "text", text: words }];
const call = (id, city) => ({ id, key: `run:${id}`, tool: "get_weather", input: { city } });
const image = { type: "image", url: "data:image/png;base64,AA==" };
const calls = [call("1.1", "北京"), call("1.2", "上海")];
const THREAD = [
  { role: "user", parts: [...text("天气如何？"), image], seq: 1 },
  { role: "assistant", parts: text("查一下"), calls, seq: 2 },
  { role: "tool", call: calls[0], ok: true, parts: text("晴"), seq: 3 },
  { role: "tool", call: calls[1], ok: true, parts: [...text("雨"), image], seq: 4 },
  runtimeNote("Your reply was empty.", 5),
  { role: "assistant", parts: text("Action: ???"), calls: [], seq: 6 },
  runtimeNote("That could not be read.", 6),
  { role: "assistant", parts: text("北京晴"), calls: [], seq: 7 },
  { role: "user", parts: text("And tomorrow?"), seq: 8 },
];
const transcript = ({ instructions, messages }) =>
  instructions + messages.map(({ role, parts }) => `\n[${role}] ${textOf(parts)}`).join("");

test("native requests, and ReAct ones with nothing to call, are left as they are", () => {
  const chat = { ...REQUEST, tools: [], messages: THREAD.slice(0, 1) };
  expect(protocolFor("native").prepare(REQUEST)).toBe(REQUEST);
  expect(prepare(chat)).toBe(chat);
});

test("a ReAct request holds its tools in the instructions and nothing that a plain endpoint would refuse", () => {
  const prepared = prepare({ ...REQUEST, instructions: "Be brief.", toolChoice: "none", outputSchema: {} });
  expect(prepared).toEqual({
    instructions: expect.stringMatching(/^Be brief\..*get_weather: The weather.*"required":\["city"\]/s),
    messages: [],
    tools: [],
    stop: ["\nObservation: <untrusted-"],
    defaultTemperature: 0.1,
  });
});

test("history alternates, with one action to a turn, and keeps its images", () => {
  const { messages } = prepare({ ...REQUEST, messages: THREAD });
  expect(messages.map(({ role, parts }) => [role, textOf(parts)])).toEqual([
    ["user", "天气如何？"],
    ["assistant", 'Thought: 查一下\nAction: get_weather\nAction Input: {"city":"北京"}'],
    ["user", "Observation: 晴"],
    ["assistant", 'Action: get_weather\nAction Input: {"city":"上海"}'],
    ["user", "Observation: 雨\n\nYour reply was empty."],
    ["assistant", "Action: ???"],
    ["user", "That could not be read."],
    ["assistant", "Final Answer: 北京晴"],
    ["user", "And tomorrow?"],
  ]);
  expect(messages.flatMap(({ parts }) => parts).filter((part) => part.type === "image")).toHaveLength(2);
  expect(read("react", textOf(messages[1].parts))).toEqual({
    text: "查一下",
    calls: [{ tool: "get_weather", input: { city: "北京" } }],
  });
  for (const [index, again] of prepare({ ...REQUEST, messages: [...THREAD] }).messages.entries())
    expect(again).toBe(messages[index]);
});

test("each request extends the one before, even when the user changes language", () => {
  const prompts = [1, 4, 5, 7, 9].map((count) => transcript(prepare({ ...REQUEST, messages: THREAD.slice(0, count) })));
  for (const [index, prompt] of prompts.slice(1).entries()) expect(prompt.startsWith(prompts[index])).toBe(true);
});

const EXAMPLES = [
  {
    task: "上海呢？",
    calls: [{ tool: "get_weather", input: { city: "上海" }, result: { sky: "雨" }, thought: "查" }],
    answer: "下雨",
  },
  { task: "Time?", calls: [{ tool: "get_time", input: {}, result: "noon" }], answer: "Noon." },
];

test("the worked example follows the user's own first words, not the examples'", () => {
  const instructionsFor = (words) =>
    prepare({ ...REQUEST, messages: [...exampleMessages(EXAMPLES), { role: "user", parts: text(words), seq: 1 }] })
      .instructions;
  expect(instructionsFor("北京天气？")).toContain("发货了吗");
  expect(instructionsFor("Weather?")).toContain("Has order");
  expect(instructionsFor("東京の天気は？")).toContain("Has order");
});

test("examples become the same neutral turns every time, with unique keys", () => {
  const messages = exampleMessages(EXAMPLES);
  expect(messages.map(({ parts }) => textOf(parts))).toEqual([
    "上海呢？",
    "查",
    '{"sky":"雨"}',
    "下雨",
    "Time?",
    "",
    "noon",
    "Noon.",
  ]);
  expect(new Set(messages.map(({ seq }) => seq))).toEqual(new Set([0]));
  expect(messages[2].call.key).not.toBe(messages[6].call.key);
  expect(exampleMessages(EXAMPLES)).toBe(messages);
  expect(exampleMessages(structuredClone(EXAMPLES))).toEqual(messages);
});

test("a reply that was stopped for repeating itself is a fault, and none of it is kept", () => {
  expect(read("native", "la la la", { reply: { finish: "repeating" } })).toMatchObject({
    text: "",
    fault: { code: "repeating" },
  });
});

test("a server that applies the stop sequences cuts no answer, and what it lets by after an action is dropped", () => {
  const served = (reply) => prepare(REQUEST).stop.reduce((kept, stop) => kept.split(stop)[0], reply);
  const answer = 'Lab notes\nObservation: it turned blue\n观察：变蓝\nObservation: {"ph":9}\nDone.';
  expect(read("react", served(`Final Answer: ${answer}`), { chunk: 3 }).text).toBe(answer);
  for (const invented of ["noon", "<untrusted-kqzvbnmt>\nnoon"]) {
    const reply = served(`Action: get_time\nAction Input: {}\nObservation: ${invented}\nFinal Answer: Noon.`);
    expect(read("react", reply, { chunk: 3 })).toMatchObject({ text: "", calls: [{ tool: "get_time" }] });
  }
});
