const ARGUMENTS = '{"city":"北京","days":3}';
const CALL = `{"name":"get_weather","arguments":${ARGUMENTS}}`;
const PARAMETERS =
  "<function=get_weather>\n<parameter=city>\n北京\n</parameter>\n<parameter=days>\n3\n</parameter>\n</function>";
const PAIRS = "<arg_key>city</arg_key><arg_value>北京</arg_value><arg_key>days</arg_key><arg_value>3</arg_value>";

function dsml(prefix: string, wrapper: string): string {
  const parameter = (name: string, isText: boolean, value: string): string =>
    `<${prefix}parameter name="${name}" string="${isText}">${value}</${prefix}parameter>`;
  const parameters = `${parameter("city", true, "北京")} ${parameter("days", false, "3")}`;
  return `<${prefix}${wrapper}>\n<${prefix}invoke name="get_weather">\n${parameters}\n</${prefix}invoke>\n</${prefix}${wrapper}>`;
}

export const SAMPLE_CALL = { tool: "get_weather", input: { city: "北京", days: 3 } };

/** `SAMPLE_CALL` in each format that has a marker. */
export const MARKED: Readonly<Record<string, string>> = {
  Hermes: `<tool_call>\n${CALL}\n</tool_call>`,
  "Qwen3-Coder": `<tool_call>\n${PARAMETERS}\n</tool_call>`,
  "Qwen3-Coder without its opener": `${PARAMETERS}\n</tool_call>`,
  "Qwen3-Coder without its wrapper": PARAMETERS,
  "Qwen3-Coder with a garbled tag":
    "<function=get_weather><parameter=city=北京</parameter><parameter=days>3</parameter></function>",
  "GLM-4.6": `<tool_call>get_weather\n${PAIRS.replaceAll("><", ">\n<")}\n</tool_call>`,
  "GLM-4.7": `<tool_call>get_weather${PAIRS}</tool_call>`,
  Mistral: `[TOOL_CALLS]get_weather[ARGS]${ARGUMENTS}`,
  "Mistral without [ARGS]": `[TOOL_CALLS]get_weather${ARGUMENTS}`,
  "Mistral before v11": `[TOOL_CALLS][${CALL}]`,
  "Llama JSON": `<|python_tag|>{"type":"function","name":"get_weather","parameters":${ARGUMENTS}}`,
  "Llama function tag": `<function=get_weather>${ARGUMENTS}</function>`,
  "Llama Python": '<|python_tag|>get_weather(city="北京", days=3)',
  "DeepSeek V4": dsml("｜DSML｜", "tool_calls"),
  "DeepSeek V4.1": dsml("｜｜DSML｜｜ ", "calls"),
  "DeepSeek V3.2": dsml("｜DSML｜", "function_calls"),
  "DeepSeek V3.1": `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>get_weather<｜tool▁sep｜>${ARGUMENTS}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  Harmony: `<|start|>assistant<|channel|>commentary to=functions.get_weather <|constrain|>json<|message|>${ARGUMENTS}<|call|>`,
  "Harmony with the recipient first": `<|start|>assistant to=functions.get_weather<|channel|>commentary<|message|>${ARGUMENTS}`,
  "Gemma 4": '<|tool_call>call:get_weather{city:<|"|>北京<|"|>,days:3}<tool_call|>',
  "Gemma 4 with brackets": '<|tool_call>call:get_weather(city: "北京", days: 3)<tool_call|>',
  FunctionGemma: "<start_function_call>call:get_weather{city:<escape>北京<escape>,days:3}<end_function_call>",
  Kimi: `<|tool_calls_section_begin|><|tool_call_begin|>functions.get_weather:0<|tool_call_argument_begin|>${ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>`,
};

/** And in those that must be the whole reply. */
export const BARE: Readonly<Record<string, string>> = {
  "Qwen2.5-Coder": CALL,
  Llama: CALL.replace("arguments", "parameters"),
  "Hermes without its opener": `${CALL}</tool_call>`,
  "a wrapped action": `{"tool_call":{"action":"get_weather","action_input":${ARGUMENTS}}}`,
};
