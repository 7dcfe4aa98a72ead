import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compileTemplate } from "./jinja.ts";
import { callOpeners, readCalls } from "./read-calls.ts";
import { ReplyText } from "./reply-text.ts";
import { ChatTemplate } from "./template.ts";

const TOKENS = { bos: "", eos: "<end>", ends: ["<end>"] };
const TOOLS = "{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}";
const turns = (calls = "", guard = "") =>
  `{% for m in messages %}${guard}<{{ m.role }}>{{ m.content }}{% for c in m.tool_calls or [] %}${calls}{% endfor %}<end>{% endfor %}<assistant>`;
const JSON_CALLS = "<call>{{ c.function.name }} {{ c.function.arguments | tojson }}</call>";
const TAGGED_CALLS =
  "<call={{ c.function.name }}>{% for k, v in c.function.arguments | items %}<arg={{ k }}>{{ v }}</arg>{% endfor %}</call>";

const properties = { city: { type: "string" }, days: { type: "integer" } };
const weather = { name: "weather", description: "The sky", inputSchema: { type: "object", properties } };
const parts = (text) => [{ type: "text", text }];
const calls = ["Oslo", "北京"].map((city) => ({ id: city, key: city, tool: "weather", input: { city } }));
const conversation = {
  instructions: "Be brief.",
  tools: [weather],
  messages: [
    { role: "user", parts: parts("Where?"), seq: 1 },
    { role: "assistant", parts: [], calls, seq: 2 },
    ...calls.map((call) => ({ role: "tool", parts: parts(`dry in ${call.id}`), call, ok: true, seq: 3 })),
  ],
};
const afterTask = (source) => new ChatTemplate(source, TOKENS).render(conversation, false).split("Where?<end>")[1];

describe("a template", () => {
  test("with no place for tools refuses them, which moves a run to ReAct", () => {
    expect(() => afterTask(turns())).toThrow(expect.objectContaining({ code: "tools_unsupported" }));
  });

  test("that leaves calls out gets them in the text, in the form that its prompt asks for", () => {
    expect(afterTask(`Use <tool_call>. ${TOOLS}${turns()}`)).toContain(
      '<assistant><tool_call>\n{"name": "weather", "arguments": {"city": "Oslo"}}\n</tool_call>\n<tool_call>\n',
    );
  });

  test("that takes one call a turn gets each call before its own result", () => {
    const guard = "{% if (m.tool_calls or []) | length > 1 %}{{ raise_exception('one') }}{% endif %}";
    expect(afterTask(TOOLS + turns(JSON_CALLS, guard))).toBe(
      '<assistant><call>weather {"city": "Oslo"}</call><end><tool>dry in Oslo<end>' +
        '<assistant><call>weather {"city": "北京"}</call><end><tool>dry in 北京<end><assistant>',
    );
  });

  test("that refuses a system message gets the instructions before the task", () => {
    const guard = "{% if m.role == 'system' %}{{ raise_exception('no') }}{% endif %}";
    const request = { ...conversation, tools: [], messages: conversation.messages.slice(0, 1) };
    expect(new ChatTemplate(turns("", guard), TOKENS).render(request, false)).toBe(
      "<user>Be brief.\n\nWhere?<end><assistant>",
    );
  });

  test("gets the first date at the end of the instructions, and a later one beside its task", () => {
    const dated = (seq) => ({
      role: "user",
      parts: [...parts("Hi"), { type: "text", text: `Day ${seq}`, note: "date" }],
      seq,
    });
    const messages = [dated(1), { role: "assistant", parts: parts("Yes"), calls: [], seq: 2 }, dated(3)];
    expect(new ChatTemplate(turns(), TOKENS).render({ ...conversation, tools: [], messages }, false)).toBe(
      "<system>Be brief.\n\nDay 1<end><user>Hi<end><assistant>Yes<end><user>Hi\n\nDay 3<end><assistant>",
    );
  });

  test("is given no key or value unshielded, even one that JSON would escape", () => {
    const call = { ...calls[0], input: { '<"': ['<"'] } };
    const messages = [conversation.messages[0], { role: "assistant", parts: [], calls: [call], seq: 2 }];
    const shield = (text) => text.replaceAll('<"', "safe");
    const prompt = new ChatTemplate(TOOLS + turns(JSON_CALLS), TOKENS).render(
      { ...conversation, messages },
      false,
      shield,
    );
    expect(prompt).toContain('{"safe": ["safe"]}');
  });

  test("writes an object as Python does", () => {
    const value = { a: [1, true, null], b: "it's", c: 'say "it\'s"\n' };
    expect(compileTemplate("{{ value | string }}")({ value })).toBe(
      String.raw`{'a': [1, True, None], 'b': "it's", 'c': 'say "it\'s"\n'}`,
    );
  });
});

describe("calls are read in the template's own format", () => {
  const read = (callSyntax, text) =>
    readCalls(text, new ChatTemplate(TOOLS + turns(callSyntax), TOKENS).callFormat, [weather])?.map(
      (call) => call.arguments,
    );

  test("with JSON arguments, whatever their strings hold", () => {
    const given = ['{"city": "}</call>\\""}', "{}"];
    expect(read(JSON_CALLS, given.map((json) => `<call>weather ${json}</call>`).join(""))).toEqual(given);
  });

  test("with tagged arguments, where the schema says what is text and a long number keeps its digits", () => {
    expect(read(TAGGED_CALLS, "<call=weather><arg=city>007</arg><arg=days>7312345678901234567</arg></call>")).toEqual([
      '{"city": "007", "days": 7312345678901234567}',
    ]);
  });

  test.each(['<call>weather {"city": "Os', "<call>rain {}</call>", "<call>weather {}</call><call>weather {"])(
    "and none is read from %s",
    (text) => expect(read(JSON_CALLS, text)).toBeUndefined(),
  );

  test("and where calls are bare JSON, an answer with a name is no call", () => {
    const format = { start: '{"name": "', afterName: '", "parameters": ', end: "}" };
    expect(callOpeners(format, [weather])).toEqual(['{"name": "weather", "parameters":']);
  });
});

test.each([
  [
    "",
    "<think>\nhm <b\n</think>\n\nA < b <cal.<call>x",
    { reasoning: "hm <b\n", text: "A < b <cal.", calls: "<call>x" },
  ],
  ["<think>\n", "hm</think>Yes <", { reasoning: "hm", text: "Yes <", calls: "" }],
  ["", "<thin ice\nSTOP more", { reasoning: "", text: "<thin ice", calls: "" }],
])("a reply is sorted alike however it is split (%#)", (prompt, reply, expected) => {
  const sorted = (cuts) => {
    const streamed = { reasoning: "", text: "" };
    const said = new ReplyText(prompt, { callOpeners: ["<call>"], stop: ["\nSTOP"] }, ({ type, text }) => {
      streamed[type] += text;
    });
    const ends = [...cuts.toSorted((a, b) => a - b), reply.length];
    for (const [at, end] of ends.entries()) said.write(reply.slice(ends[at - 1], end));
    said.end();
    expect({ ...streamed, calls: said.calls }).toEqual(expected);
  };
  fc.assert(fc.property(fc.array(fc.nat(reply.length)), sorted), { seed: 14 });
});
