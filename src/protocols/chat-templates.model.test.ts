import { readFile } from "node:fs/promises";
import { Template } from "@huggingface/jinja";
import { expect, test } from "vitest";
import { chatTemplatePath } from "./chat-templates.test-kit.ts";
import { watch } from "./reading.test-kit.ts";

const QUESTION = "北京天气？";
/** Kept plain, since some templates cannot render an array's schema in this Jinja engine. Only the call is read. */
const DECLARED = {
  type: "function",
  function: {
    name: "get_weather",
    description: "Weather",
    parameters: { type: "object", properties: { city: { type: "string", description: "City" } }, required: ["city"] },
  },
};
const INPUTS = [
  {
    city: "北京",
    days: 3,
    note: 'He said "hi"; {a} <b> \\d\n第二行',
    cities: ["上海", "007"],
    options: { hourly: true },
  },
  { city: "007" },
];

/** The template, the token at which a server ends the reply, and how many calls it allows in one turn. */
const FAMILIES = [
  ["NousResearch-Hermes-2-Pro-Llama-3-8B-tool_use", "<|im_end|>"],
  ["NousResearch-Hermes-3-Llama-3.1-8B-tool_use", "<|im_end|>"],
  ["Qwen-Qwen2.5-7B-Instruct", "<|im_end|>"],
  ["Qwen-Qwen3-0.6B", "<|im_end|>"],
  ["Qwen-QwQ-32B", "<|im_end|>"],
  ["Qwen3-Coder", "<|im_end|>"],
  ["Qwen3.5-4B", "<|im_end|>"],
  ["GLM-4.6", "<|observation|>"],
  ["GLM-4.7-Flash", "<|observation|>"],
  ["mistralai-Mistral-Nemo-Instruct-2407", "</s>"],
  ["Mistral-Small-3.2-24B-Instruct-2506", "</s>"],
  ["mistralai-Ministral-3-14B-Reasoning-2512", "</s>"],
  ["unsloth-mistral-Devstral-Small-2507", "</s>"],
  ["meta-llama-Llama-3.1-8B-Instruct", "<|eot_id|>", 1],
  ["meta-llama-Llama-3.3-70B-Instruct", "<|eot_id|>", 1],
  ["meetkai-functionary-medium-v3.1", "<|eom_id|>"],
  ["deepseek-ai-DeepSeek-R1-Distill-Qwen-32B", "<｜end▁of▁sentence｜>"],
  ["deepseek-ai-DeepSeek-V3.1", "<｜end▁of▁sentence｜>"],
  ["deepseek-ai-DeepSeek-V3.2", "<｜end▁of▁sentence｜>"],
  ["deepseek-ai-DeepSeek-V4", "<｜end▁of▁sentence｜>"],
  ["openai-gpt-oss-120b", "<|call|>", 1],
  ["google-gemma-4-31B-it", "<|tool_response>"],
  ["moonshotai-Kimi-K2", "<|im_end|>"],
  ["MiniMax-M1", "<end_of_sentence>"],
  ["MiniMax-M2", "[e~["],
  ["NVIDIA-Nemotron-Nano-v2", "<SPECIAL_12>"],
  ["NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", "<|im_end|>"],
  ["ibm-granite-granite-4.0", "<|end_of_text|>"],
  ["CohereForAI-c4ai-command-r7b-12-2024-tool_use", "<|END_OF_TURN_TOKEN|>"],
  ["GigaChat3.1-10B-A1.8B", "<|message_sep|>", 1],
  ["StepFun3.5-Flash", "<|im_end|>"],
  ["LFM2.5-8B-A1B", "<|im_end|>"],
].map(([name, endToken, calls = 2]) => ({ name, endToken, inputs: INPUTS.slice(0, calls) }));

/** What the model writes: the rendered turn, from where it leaves the generation prompt up to the end token. */
async function renderReply({ name, endToken, inputs }) {
  const template = new Template(await readFile(await chatTemplatePath(`${name}.jinja`), "utf8"));
  const afterQuestion = (...turns) =>
    template
      .render({
        messages: [{ role: "user", content: QUESTION }, ...turns],
        tools: [DECLARED],
        add_generation_prompt: turns.length === 0,
        bos_token: "",
        eos_token: "</s>",
      })
      .split(QUESTION)
      .at(-1);
  const calls = inputs.map((input, index) => ({
    id: `call0000${index}`,
    type: "function",
    function: { name: "get_weather", arguments: input },
  }));
  const prompt = afterQuestion();
  const turn = afterQuestion({ role: "assistant", content: "", tool_calls: calls });
  let shared = 0;
  while (shared < prompt.length && prompt[shared] === turn[shared]) shared++;
  // The two may part in the middle of a tag.
  const start = turn.slice(0, shared).replace(/<[^<>]*$/, "").length;
  return turn.slice(start).split(endToken)[0];
}

test.each(FAMILIES)("calls rendered by $name's own template are read back exactly", async (family) => {
  const text = await renderReply(family);
  for (const protocol of ["native", "react"]) {
    const { reading, shown } = watch(protocol, text, { chunk: 3 });
    expect(reading.calls, text).toEqual(family.inputs.map((input) => ({ tool: "get_weather", input })));
    expect(reading.text + shown.trim(), text).toBe("");
  }
  for (let end = 1; end < text.length; end++) {
    const { calls } = watch("native", text.slice(0, end)).reading;
    expect(
      calls.map(({ input }) => input),
      text.slice(0, end),
    ).toEqual(family.inputs.slice(0, calls.length));
  }
});
