import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { chatTemplatePath } from "../../../protocols/chat-templates.test-kit.ts";
import { chatEntry } from "../catalog.ts";
import { loadChatModel } from "../chat-model.ts";
import { SMALL_MODEL, smallModelFile } from "../real-model.test-kit.ts";
import { answerGrammar, callGrammar } from "./call-grammar.ts";
import { callOpeners, readCalls } from "./read-calls.ts";
import { ChatTemplate } from "./template.ts";

let accepts: (grammar: string, text: string) => Promise<boolean>;
beforeAll(async () => {
  await smallModelFile();
  const { llama } = (await loadChatModel(chatEntry(SMALL_MODEL), 512)).model;
  // The engine's own judgement of a whole text, which it does not publish.
  accepts = async (grammar, text) => (await llama.createGrammar({ grammar }))._testText(text);
});

const properties = { city: { type: "string" }, days: { type: "integer" }, unit: { type: "string", enum: ["C", "F"] } };
const tools = [
  { name: "get_weather", description: "Sky", inputSchema: { type: "object", properties, required: ["city"] } },
  { name: "get", description: "Time", inputSchema: { type: "object", properties: {} } },
];
const parts = (text) => [{ type: "text", text }];
const task = { role: "user", parts: parts("Where?"), seq: 1 };

async function templateOf(name, end) {
  const source = readFileSync(await chatTemplatePath(`${name}.jinja`), "utf8");
  return new ChatTemplate(source, { bos: "", eos: end, ends: [end] });
}

describe.each([
  ["Qwen-Qwen3-0.6B", "<|im_end|>"],
  ["Qwen3.5-4B", "<|im_end|>"],
  ["ibm-granite-granite-4.0", "<|end_of_text|>"],
  ["GLM-4.6", "<|observation|>"],
  ["deepseek-ai-DeepSeek-V4", "<｜end▁of▁sentence｜>"],
  ["Mistral-Small-3.2-24B-Instruct-2506", "</s>"],
  ["mistralai-Mistral-Nemo-Instruct-2407", "</s>"],
  ["NousResearch-Hermes-3-Llama-3.1-8B-tool_use", "<|im_end|>"],
  ["meta-llama-Llama-3.2-3B-Instruct", "<|eot_id|>"],
])("in the template of %s", (name, end) => {
  /** The calls as the template itself writes them, and whether the grammar lets a model write that. */
  async function written(...inputs) {
    const template = await templateOf(name, end);
    const { callFormat: format } = template;
    const calls = inputs.map((input, at) => ({ id: `${at}`, key: `${at}`, tool: "get_weather", input }));
    const results = calls.map((call) => ({ role: "tool", parts: parts("dry"), call, ok: true, seq: 3 }));
    const messages = [task, { role: "assistant", parts: [], calls, seq: 2 }, ...results];
    const after = template.render({ instructions: "Be brief.", tools, messages }, true).split("Where?")[1];
    const [opener] = callOpeners(format, tools);
    const text = after.slice(after.indexOf(opener)).split(end)[0];
    const allowed = await accepts(callGrammar(format, tools, opener), text.slice(opener.length));
    const read = readCalls(text, format, tools)?.map((call) => JSON.parse(call.arguments));
    return { allowed, read, several: format.between !== undefined };
  }

  test("calls that fit the schema can be written, in any order and without optional arguments, and are read back", async () => {
    const inputs = [{ days: 3, city: '北京 <b> </a "x"\n}', unit: "C" }, { city: "7" }];
    const { allowed, read, several } = await written(...inputs);
    expect([allowed, read]).toEqual([true, several ? inputs : inputs.slice(0, 1)]);
  });

  test.each([[{ days: 3 }], [{ city: "Oslo", days: "soon" }], [{ city: "Oslo", unit: "K" }], [{ city: "Oslo", x: 1 }]])(
    "%j cannot be written",
    async (input) => expect((await written(input)).allowed).toBe(false),
  );
});

test.each(["google-gemma-2-2b-it", "microsoft-Phi-3.5-mini-instruct"])("%s chats, and refuses tools", async (name) => {
  const template = await templateOf(name, "</s>");
  const request = { instructions: "Be brief.", messages: [task] };
  expect(template.render({ ...request, tools: [] }, true)).toMatch(/Be brief\..*Where\?/s);
  expect(() => template.render({ ...request, tools }, true)).toThrow("no place for tools");
});

test("Qwen3 sees its reasoning again within a turn, and is told when not to think", async () => {
  const template = await templateOf("Qwen-Qwen3-0.6B", "<|im_end|>");
  const call = { id: "1", key: "1", tool: "get", input: {} };
  const messages = [
    task,
    { role: "assistant", parts: [], reasoning: "The time.", calls: [call], seq: 2 },
    { role: "tool", parts: parts("noon"), call, ok: true, seq: 3 },
  ];
  const render = (thinking) => template.render({ instructions: "", tools, messages }, thinking);
  expect(render(true)).toMatch(/<think>\nThe time\.\n<\/think>\n\n<tool_call>.*noon.*assistant\n$/s);
  expect(render(false)).toBe(`${render(true)}<think>\n\n</think>\n\n`);
});

const many = Object.fromEntries([..."abcdefgh"].map((key) => [key, { type: "number" }]));
const tree = { type: "object", properties: { kids: { type: "array", items: { $ref: "#" } } } };

test.each([
  [{ properties: many, required: ["c"] }, ['{"c": 1}', '{"a":1,"c":-2.5,"h":null}'], ['{"a": 1}', '{"c": null}']],
  [{ properties: { a: { type: "number" } } }, ["{}", '{"a": 1}'], ['{"a": 1, "a": 2}', '{"a": 1,}']],
  [{ properties: { a: { const: 1 } }, additionalProperties: true }, ['{"a": 1, "z": [{}]}', '{"z": 1}'], ["[]"]],
  [{ type: "object", additionalProperties: { type: "boolean" } }, ['{"x": true}'], ['{"x": 1}']],
  [tree, ['{"kids": [{"kids": []}, {}]}'], ['{"kids": [1]}']],
  [{ anyOf: [{ type: ["string", "null"] }, { enum: [5] }] }, ['"a\\n"', "null", "5"], ["6", '"a\n"']],
  [{ type: "array", items: { type: "integer" }, minItems: 1 }, ["[1, 2]"], ["[]", "[1.5]"]],
])("a grammar follows its schema (%#)", async (schema, right, wrong) => {
  const verdicts = await Promise.all([...right, ...wrong].map((text) => accepts(answerGrammar(schema), text)));
  expect(verdicts).toEqual([...right.map(() => true), ...wrong.map(() => false)]);
});
