import { describe, expect, test } from "vitest";
import { codesOf, read, TOOLS, watch } from "../reading.test-kit.ts";

const CALL = { tool: "get_weather", input: { city: "北京" } };
const ACTION = 'Action: get_weather\nAction Input: {"city":"北京"}';
const FENCE = "```";

describe.each([
  ACTION,
  `${ACTION}\nObserv`,
  `${ACTION}Observ`,
  `${ACTION}\nFinal Answer: 北京晴`,
  `${ACTION}\nAction: get_time\nAction Input: {}`,
  ACTION.replace("\n", "\r\n\r\n"),
  '**Action:** get_weather\n**Action Input:** {"city":"北京"}',
  '**Action**: `get_weather`\n**Action Input**: `{"city":"北京"}`',
  '**Action: get_weather**\n**Action Input: {"city":"北京"}**',
  '  - Action: get_weather\n  - Action Input: {"city":"北京"}',
  '### Action:\nget_weather\n### Action Input:\n{"city":"北京"}',
  `Action: get_weather\nAction Input:\n${FENCE}json\n{"city":"北京"}\n${FENCE}`,
  `${FENCE}\n${ACTION}\n${FENCE}`,
  `${FENCE}text\n${ACTION}`,
  "Action: get_weather\nAction Input: {'city': '北京'}",
  "Action: get_weather\nAction Input: 北京\nObserv",
  'Action: get_weather\naction_input: "北京"',
  'Action: get_weather (to see the sky)\nAction Input: {"city":"北京"}',
  'Action: get_weather(city="北京")',
  'Action: get_weather {"city":"北京"}',
  `Action:\n${FENCE}json\n{"action":"get_weather","action_input":{"city":"北京"}}\n${FENCE}`,
  'Action：get_weather\nAction Input：{"city":"北京"}',
  "**行动**：get_weather\n**行动输入**：{“city”：“北京”}",
  '调用工具：get_weather，参数：{"city":"北京"}。',
  '调用工具:get_weather,参数:{"city":"北京"}',
  '调用工具：get_weather\n参数：{"city":"北京"}',
  "调用工具：get_weather，参数：city='北京'",
])("%j", (text) => {
  test("is one call, and none of it is shown", () => {
    const { reading, shown, live } = watch("react", text, { chunk: 1 });
    expect(reading).toMatchObject({ text: "", calls: [CALL] });
    expect(shown + live.reasoning).toBe("");
  });

  test("cut anywhere at the output limit, gives the whole call or none", () => {
    for (let end = 1; end < text.length; end++) {
      const { calls, fault } = read("react", text.slice(0, end), { reply: { finish: "length" } });
      expect(fault?.code ?? calls, text.slice(0, end)).toEqual(fault ? "cut_off" : [CALL]);
    }
  });

  test("does not run when calls are forbidden", () => {
    expect(read("react", text, { request: { toolChoice: "none" } })).toMatchObject({
      calls: [],
      fault: { code: "no_answer" },
    });
  });
});

test("a clean action reads exactly like the same native call", () => {
  const native = read("native", "需要查天气", {
    reply: { calls: [{ name: "get_weather", arguments: '{"city":"北京"}' }] },
  });
  expect(read("react", `Thought: 需要查天气\n${ACTION}\n`)).toEqual(native);
  expect(read("react", `需要查天气\n${ACTION}`)).toEqual(native);
});

test.each(["Observation:", "Observation：", "**Observation:**", "观察："])("the reader has enough at %s", (label) => {
  const text = `Thought: 查\n${ACTION}\n${label} 晴\nThought: 知道了\nFinal Answer: 北京晴`;
  for (const chunk of [1, 7, text.length]) {
    const { reading, stopped, shown, live } = watch("react", text, { chunk });
    expect({ stopped, shown, thought: live.reasoning }).toEqual({ stopped: true, shown: "", thought: "查\n" });
    expect(reading).toMatchObject({ text: "查", calls: [CALL] });
    expect(codesOf(reading)).toEqual(["text_dropped"]);
  }
});

test.each([
  ["Thought: 好\nFinal Answer: 北京晴", "北京晴"],
  ["思考：好\n最终答案：北京晴", "北京晴"],
  ["我想好了。\nFinal Answer: 北京晴", "北京晴"],
  ["**Final Answer:** **晴**，`25`度", "**晴**，`25`度"],
  ["Final Answer:**晴**", "**晴**"],
  [`Final Answer: Write:\n${ACTION}\nObservation: …`, `Write:\n${ACTION}\nObservation: …`],
  [`${FENCE}\nThought: 好\nFinal Answer: 北京晴\n${FENCE}`, "北京晴"],
  [`Final Answer:\n${FENCE}js\n1\n${FENCE}`, `${FENCE}js\n1\n${FENCE}`],
  ["Final Answer: 北京晴\nQuestion: 上海呢？\nThought: 再查", "北京晴"],
  ["Final Answer: A quiz.\nQuestion: What is 2+2?", "A quiz.\nQuestion: What is 2+2?"],
  ['Action: finish(answer="北京晴")', "北京晴"],
  ["Action: Finish[北京晴]", "北京晴"],
  ["Action: Final Answer\nAction Input: 北京晴", "北京晴"],
  ['Action: {"action":"Final Answer","action_input":"北京晴"}', "北京晴"],
  ["Thought: 不需要\nAction: N/A\nAction Input: N/A\nFinal Answer: 北京晴", "北京晴"],
  ...[
    "北京今天晴。",
    "The next Action: is up to you.",
    "Minutes of the meeting.\nAction: renew the lease",
    `The format is:\n${FENCE}\n${ACTION}\nObservation: …\n${FENCE}`,
    `${FENCE}yaml\naction: get_time\nobservation: none\n${FENCE}`,
  ].map((text) => [text, text]),
])("%j is an answer", (text, answer) => {
  const { reading, shown, stopped } = watch("react", text, { chunk: 1 });
  expect({ ...reading, stopped, shown }).toMatchObject({ text: answer, calls: [], stopped: false, shown: answer });
  expect(reading.fault).toBeUndefined();
});

test("an answer streams as it comes, and its thought is reasoning", () => {
  const { live, reading } = watch("react", "Thought: 好\nFinal Answer: 北京晴", { chunk: 2 });
  expect(live).toEqual({ text: "北京晴", reasoning: "好\n" });
  expect(reading).toEqual({ text: "北京晴", reasoning: "好", calls: [] });
});

test.each([
  ["Thought: 不需要工具\nAction: None (direct response required)", "no_answer"],
  ["Action: 无", "no_answer"],
  ["Thought: 让我想想", "no_answer"],
  ["Final Answer:", "empty"],
  ['Action: get_weather\nAction Input: ["北', "cut_off"],
  ['Action: get_weather\nAction Input: town="北京"', "unparsed"],
  ["Thought: 查\nObservation: 晴\nFinal Answer: 北京晴", "invented_result"],
  ['Action: get_weather\nAction Input: {"city":"北', "cut_off"],
  ['Action: get_weather\nAction Input: {"city":"北京}\nObservation: 晴"}', "cut_off"],
  ['Thought: 查 Action: get_weather\nAction Input: {"city":"北京"}', "unparsed"],
  ['Thought: 查 Action_input: {"city":"北京"}\nAction: get_weather', "unparsed"],
  ['我来调用工具：get_weather，参数：{"city":"北京"}', "unparsed"],
  ["Action: I will use get_weather for 北京\nObservation: 晴", "unparsed"],
  ["Let me see.\nAction: look outside\nObservation: 晴\nFinal Answer: 晴", "unparsed"],
  ["Action: get_weather\nAction Input: 北京\n上海", "unparsed"],
])("%j is the fault %s, and keeps no made-up result", (text, code) => {
  const reading = read("react", text);
  expect(reading).toMatchObject({ calls: [], fault: { code } });
  expect(reading.text).not.toContain("晴");
});

test("an unknown tool is passed on, and a real one may be called finish", () => {
  expect(read("react", 'Action: get_tide\nAction Input: {"port":"x"}').calls).toEqual([
    { tool: "get_tide", input: { port: "x" } },
  ]);
  const tools = [{ ...TOOLS[1], name: "finish" }];
  expect(read("react", "Action: finish\nAction Input: None", { request: { tools } }).calls).toEqual([
    { tool: "finish", input: {} },
  ]);
});

test("a string keeps its fences, braces and Chinese punctuation", () => {
  const input = { city: "北京", note: `他说：“好”，}\n${FENCE}js\nAction: x\n${FENCE}` };
  expect(read("react", `Action：get_weather\nAction Input：${JSON.stringify(input)}`).calls[0].input).toEqual(input);
});

test.each(['{"city":"他说"你好""}', '{"city":"a"},"days":3}'])(
  "the input %s gets a problem, as a native call would",
  (input) => {
    expect(read("react", `Action: get_weather\nAction Input: ${input}`).calls).toEqual([
      { tool: "get_weather", input: {}, problem: expect.stringContaining(input) },
    ]);
  },
);
