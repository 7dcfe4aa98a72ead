import { expect, test } from "vitest";
import { protocolFor } from "../index.ts";
import { MARKED } from "../leaked/samples.test-kit.ts";
import { codesOf, REQUEST, read, watch } from "../reading.test-kit.ts";

test.each([
  ["<think>先查</think>北京晴"],
  ["\n<think>\n先查\n</think>\n\n北京晴"],
  ["<|channel|>analysis<|message|>先查<|end|><|start|>assistant<|channel|>final <|constrain|>json<|message|>北京晴"],
  ["[THINK]先查[/THINK]北京晴"],
  ["<|channel>thought\n先查<channel|>北京晴"],
  ["<|channel|>analysis<|message|>先查<|end|><|start|>assistant<|channel|>final<|message|>北京晴<|return|>"],
  ["先查</think>北京晴", { startsInReasoning: true }],
  ["<think>先查</think>北京晴", { startsInReasoning: true }],
])("%j streams as reasoning, then an answer, wherever it is split", (text, model) => {
  for (let chunk = 1; chunk <= text.length; chunk++) {
    const { reading, live } = watch("native", text, { chunk, model });
    expect([live.reasoning.trim(), live.text]).toEqual(["先查", "北京晴"]);
    expect(reading).toMatchObject({ text: "北京晴", reasoning: "先查" });
    expect(codesOf(reading)).toEqual(["reasoning_split"]);
  }
});

test("reasoning with only a closing tag is taken back from the screen", () => {
  expect(watch("native", "先查\n</think>\n北京晴", { chunk: 2 })).toMatchObject({
    reading: { text: "北京晴", reasoning: "先查" },
    shown: "北京晴",
  });
  expect(read("native", "</think>北京晴").text).toBe("北京晴");
});

test.each(["Use <think> and </think> around it.", "它以</think>结尾。", "See:\n```\n</think>\n```"])(
  "%j only mentions the tag",
  (text) => {
    expect(watch("native", text, { chunk: 1 })).toMatchObject({ reading: { text }, shown: text });
  },
);

test("a server that parts the reasoning itself overrides startsInReasoning", () => {
  expect(read("native", "北京晴", { model: { startsInReasoning: true }, reply: { reasoning: " 先查\n" } })).toEqual({
    text: "北京晴",
    reasoning: " 先查\n",
    calls: [],
  });
});

test.each([
  [" \n", {}, "empty", "was empty"],
  ["", { reasoning: "北京晴" }, "empty", "only reasoning"],
  ["<think>北京晴", {}, "empty", "only reasoning"],
  [`<think>${MARKED.Hermes}</think>`, {}, "empty", "inside your reasoning"],
  ["<think>北京", { finish: "length" }, "cut_off", "output limit"],
  ["北京今天", { finish: "length" }, "cut_off", "output limit"],
])("%j with %j is not an answer", (text, reply, code, message) => {
  for (const protocol of ["native", "react"]) {
    expect(read(protocol, text, { reply })).toMatchObject({
      calls: [],
      fault: { code, message: expect.stringContaining(message) },
    });
  }
});

test("ordinary text and other deltas pass at once, and a reset forgets all that came before", () => {
  const deltas = [
    { type: "text", text: "Hello" },
    { type: "text", text: " there" },
    { type: "call", call: { name: "get_time", arguments: "" } },
    { type: "warning", code: "slow", message: "Slow." },
  ];
  for (const protocol of ["native", "react"]) {
    const seen = [];
    const reader = protocolFor(protocol).reader(REQUEST, { id: "test/model" }, (delta) => seen.push(delta));
    reader.push({ type: "text", text: "<tool_call>\nObservation: x" });
    for (const delta of [{ type: "reset" }, ...deltas]) reader.push(delta);
    expect(reader.hasEnough).toBe(false);
    const repairs = [{ code: "from_provider", message: "Mended." }];
    expect(reader.finish({ text: "Hello there", calls: [], finish: "stop", repairs })).toEqual({
      text: "Hello there",
      calls: [],
      repairs,
    });
    expect(seen).toEqual([{ type: "reset" }, ...deltas]);
  }
});
