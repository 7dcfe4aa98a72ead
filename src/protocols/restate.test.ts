import { expect, test, vi } from "vitest";
import { textOf } from "../core/index.ts";
import { restate } from "./index.ts";
import { codesOf, REQUEST } from "./reading.test-kit.ts";

const MUDDLED = "Action: use get_weather for 北京 with days: 10\nObservation: 上海晴";
const weather = (input) => ({ tool: "get_weather", input });

function replying(...replies) {
  let asked = 0;
  return vi.fn(async () => ({ text: JSON.stringify(replies[asked++] ?? replies.at(-1)), calls: [], finish: "stop" }));
}

test("a muddled action becomes the call that it spells out, and the restating model sees no made-up result", async () => {
  const ask = replying("what?", weather({ city: "北京", days: 10 }));
  const reading = await restate(MUDDLED, REQUEST, ask);
  expect(reading.calls).toEqual([weather({ city: "北京", days: 10 })]);
  expect(codesOf(reading)).toEqual(["restated"]);
  expect(textOf(ask.mock.calls[0][0].messages[0].parts)).toBe("Action: use get_weather for 北京 with days: 10");
});

test("broken markup is restated with all its values", async () => {
  const call = weather({ city: "北京", days: 3 });
  const text = '<tool_call>{"name":"get_weather" "arguments":{"city":"北京" "days":3}}</tool_call>';
  expect((await restate(text, REQUEST, replying(call))).calls).toEqual([call]);
});

test.each([
  [MUDDLED, weather({ city: "上海", days: 10 })],
  [MUDDLED, weather({ city: "北京", days: 1 })],
  [MUDDLED, weather({ city: "北京" })],
  [MUDDLED, weather({ city: "北京", days: 10, options: { hourly: true } })],
  [MUDDLED, weather({ city: "北京", days: 10, cities: [] })],
  [MUDDLED, { tool: "get_time", input: {} }],
  [MUDDLED, { answer: "北京" }],
  ['Action: use get_weather {"city":"北京"}', weather({ city: "北" })],
  ['Action: use get_weather {"cities":["a","b"]}', weather({ cities: ["a"] })],
])("%j may not become %j, and asking is bounded", async (text, restated) => {
  const ask = replying(restated);
  expect(await restate(text, REQUEST, ask)).toBeUndefined();
  expect(ask).toHaveBeenCalledTimes(2);
});

test.each([
  ['Action: get_weather\nAction Input: {"city":"北', {}],
  ['Action: use get_weather {"city":"北京"', {}],
  ["<function=get_weather>oops<parameter=city>北", {}],
  [MUDDLED, { toolChoice: "none" }],
  ["", {}],
  ["I will look it up.", {}],
  ["<tool_call>get_tide</tool_call>", {}],
])("no model is asked about %j with %j", async (text, request) => {
  const ask = replying(weather({ city: "北" }));
  expect(await restate(text, { ...REQUEST, ...request }, ask)).toBeUndefined();
  expect(ask).not.toHaveBeenCalled();
});

test("an answer is taken only word for word", async () => {
  const text = "Action: tell the user that it is sunny";
  expect((await restate(text, REQUEST, replying({ answer: "it is sunny" }))).text).toBe("it is sunny");
  expect(await restate(text, REQUEST, replying({ answer: "it is warm" }))).toBeUndefined();
});
