import { describe, expect, test } from "vitest";
import { codesOf, read, watch } from "../reading.test-kit.ts";
import { BARE, MARKED, SAMPLE_CALL } from "./samples.test-kit.ts";

describe.each(Object.entries({ ...MARKED, ...BARE }))("%s", (_, text) => {
  test.each(["native", "react"])("is read in %s, recorded, and never shown", (protocol) => {
    const { reading, shown, live } = watch(protocol, text, { chunk: 1 });
    expect(reading).toMatchObject({ text: "", calls: [SAMPLE_CALL] });
    expect(codesOf(reading)).toContain("call_recovered");
    expect(shown + live.reasoning).toBe("");
  });

  test("cut anywhere, gives the whole call or none, and never an answer", () => {
    for (let end = 1; end < text.length; end++) {
      const { calls, fault } = read("native", text.slice(0, end), { reply: { finish: "length" } });
      expect(fault?.code ?? calls).toEqual(fault ? "cut_off" : [SAMPLE_CALL]);
      expect([[], [SAMPLE_CALL]]).toContainEqual(read("native", text.slice(0, end)).calls);
    }
  });

  test("is not recovered when calls are forbidden, no tool is offered or the name is unknown", () => {
    expect(read("native", text, { request: { toolChoice: "none" } })).toMatchObject({
      calls: [],
      fault: { code: "no_answer" },
    });
    expect(read("native", text, { request: { tools: [] } })).toEqual({ text, calls: [] });
    expect(read("native", text.replace("get_weather", "rm_all")).calls).toEqual([]);
  });
});

describe.each(Object.entries(MARKED))("%s", (_, text) => {
  test("may follow prose and come twice", () => {
    const { reading, shown } = watch("native", `我查一下。\n${text}\n${text}`, { chunk: 3 });
    expect(reading).toMatchObject({ text: "我查一下。", calls: [SAMPLE_CALL, SAMPLE_CALL] });
    expect(shown).toBe("我查一下。\n");
  });

  test("is only an example inside a code fence", () => {
    const answer = `Like this:\n\`\`\`\n${text}\n\`\`\`\nThat is all.`;
    expect(watch("native", answer, { chunk: 2 })).toMatchObject({
      reading: { text: answer, calls: [] },
      shown: answer,
    });
  });
});

test.each([
  "Qwen wraps its calls in <tool_call> tags, and closes them with </tool_call>.",
  "模型会输出<tool_call>标签。",
  "Write `<function=get_weather>` first.",
  'Send {"name":"get_weather","arguments":{"city":"北京"}} to it.',
  '{"name":"get_weather","arguments":{"city":"北京"}} is what a call looks like.',
  '{"name":"Ada","arguments":{"for":1}}',
  '{"name":"get_weather","description":"Weather","parameters":{"type":"object"}}',
  '{"doc":"<tool_call>get_time</tool_call>"}',
  "  1 < 2 and a[0] <",
])("an answer that only resembles a call is untouched: %s", (text) => {
  expect(watch("native", text, { chunk: 1 })).toMatchObject({ reading: { text, calls: [] }, shown: text });
  expect(read("native", text).fault).toBeUndefined();
});

test("JSON that could be the structured answer is never a call", () => {
  const text = BARE["Qwen2.5-Coder"];
  for (const protocol of ["native", "react"]) {
    expect(read(protocol, text, { request: { outputSchema: { type: "object", required: ["name"] } } })).toEqual({
      text,
      calls: [],
    });
    expect(read(protocol, text, { request: { outputSchema: { required: ["celsius"] } } }).calls).toEqual([SAMPLE_CALL]);
  }
});

test("bare calls are parted by semicolons or space, but not inside a string", () => {
  const call = '{"name":"get_weather","parameters":{"city":"a; b"}}';
  expect(read("native", `${call}; ${call} ${call}`).calls.map(({ input }) => input.city)).toEqual([
    "a; b",
    "a; b",
    "a; b",
  ]);
});

test("untyped values keep their text where the schema wants text", () => {
  const text =
    "<function=get_weather><parameter=city>\n007\n</parameter><parameter=note>\n\n  [1]\n\n</parameter></function>";
  expect(read("native", text).calls[0].input).toEqual({ city: "007", note: "\n  [1]\n" });
  expect(read("native", "<tool_call>get_time</tool_call>").calls).toEqual([{ tool: "get_time", input: {} }]);
  expect(read("native", '<|tool_call>call:get_weather{city:<|"|>a "b", \\n}<|"|>}').calls[0].input).toEqual({
    city: 'a "b", \\n}',
  });
});

test.each([
  '<tool_call>{"name":"get_weather","arguments":{"city":"他说"你好""}}</tool_call>',
  '[TOOL_CALLS]get_weather{"city":"a"},"days":3}',
  "<function=get_weather><parameter=city>北京\n<parameter=days>3</parameter></function>",
  "<function=get_weather><parameter=city>a</parameter><parameter=city>b</parameter></function>",
  `${MARKED.Hermes}<|tool_call>nonsense here<tool_call|>`,
  '先查。\n{"name":"get_weather","arguments":{"city":"北京"}}</tool_call>',
])("markup that cannot be read is neither run nor an answer: %s", (text) => {
  expect(read("native", text)).toMatchObject({ calls: [], fault: { code: "unparsed" } });
});

test("an unknown name is answered with the real ones", () => {
  expect(read("native", "<tool_call>get_tide</tool_call>").fault.message).toContain("get_weather, get_time");
});

test("a made-up result is dropped with all that rests on it", () => {
  const result = '<tool_response>\n"Madrid: 28 C"\n</tool_response>';
  expect(watch("native", result, { chunk: 1 })).toMatchObject({
    reading: { text: "", fault: { code: "invented_result" } },
    shown: "",
  });
  const reading = read("native", `${MARKED.Hermes}\n${result}\nHot.\n${MARKED.Mistral}`);
  expect(reading).toMatchObject({ text: "", calls: [SAMPLE_CALL] });
  expect(codesOf(reading)).toContain("text_dropped");
});

test("structured calls win over calls in the text", () => {
  const reading = read("native", `Checking. ${MARKED.Hermes}`, {
    reply: { calls: [{ name: "get_time", arguments: "" }] },
  });
  expect(reading).toMatchObject({ text: "Checking.", calls: [{ tool: "get_time" }] });
});

test("a call that the provider refused is read from its text, or else corrected with the provider's reason", () => {
  const reply = { finish: "rejected_call", finishDetail: "days must be an integer" };
  expect(read("native", 'get_weather{"city":"北京","days":3}</function>', { reply }).calls).toEqual([SAMPLE_CALL]);
  for (const text of ["", "I will look it up."]) {
    expect(read("native", text, { reply }).fault).toEqual({
      code: "unparsed",
      message: expect.stringContaining(reply.finishDetail),
    });
  }
});
