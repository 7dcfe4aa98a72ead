import { type Dialect, SKIP_SIGNATURE } from "./dialect.ts";

export interface Provider {
  readonly name: string;
  readonly aliases?: readonly string[];
  /** Absent where each account has an address of its own. */
  readonly baseURL?: string;
  /** The provider's own hosts. Absent for a server that users run themselves, which needs no key. */
  readonly hosts?: RegExp;
  readonly keyVariables: readonly string[];
  /** The default is `Authorization: Bearer`. */
  readonly keyHeader?: string;
  readonly exampleModel: string;
  /** Its id in the price list. */
  readonly priceList?: string;
  readonly api?: "anthropic";
  readonly dialect?: Partial<Dialect>;
  /** Its "insufficient_quota" means tokens a minute, not money. */
  readonly quotaIsRate?: boolean;
}

const OPENAI: Partial<Dialect> = {
  limitField: "max_completion_tokens",
  reasoning: "never",
  thinkingSwitch: "reasoning_effort",
  maxTools: 128,
  formatWithTools: true,
};
const QWEN: Omit<Provider, "name"> = {
  keyVariables: ["DASHSCOPE_API_KEY"],
  exampleModel: "qwen-plus",
  quotaIsRate: true,
  dialect: { thinkingSwitch: "enable_thinking", responseFormat: "json_object" },
};
const KIMI: Omit<Provider, "name"> = {
  keyVariables: ["MOONSHOT_API_KEY"],
  exampleModel: "kimi-k2.6",
  dialect: {
    reasoning: { placeholder: " " },
    thinkingSwitch: "thinking",
    fixedTemperature: true,
    schemas: "moonshot",
    responseFormat: "json_object",
  },
};
const GLM: Partial<Dialect> = { thinkingSwitch: "thinking", responseFormat: "json_object" };
const TEMPLATED: Partial<Dialect> = { thinkingSwitch: "chat_template_kwargs" };

export const PROVIDERS: readonly Provider[] = [
  {
    name: "openai",
    baseURL: "https://api.openai.com/v1",
    hosts: /(^|\.)api\.openai\.com$/,
    keyVariables: ["OPENAI_API_KEY"],
    exampleModel: "gpt-5-mini",
    priceList: "openai",
    dialect: OPENAI,
  },
  {
    name: "azure",
    hosts: /\.(openai|cognitiveservices|services\.ai)\.azure\.com$/,
    keyVariables: ["AZURE_OPENAI_API_KEY", "AZURE_API_KEY"],
    keyHeader: "api-key",
    exampleModel: "gpt-5-mini",
    priceList: "azure",
    dialect: OPENAI,
  },
  {
    name: "anthropic",
    baseURL: "https://api.anthropic.com",
    hosts: /^api\.anthropic\.com$/,
    keyVariables: ["ANTHROPIC_API_KEY"],
    exampleModel: "claude-sonnet-4-6",
    priceList: "anthropic",
    keyHeader: "x-api-key",
    api: "anthropic",
  },
  {
    name: "deepseek",
    baseURL: "https://api.deepseek.com",
    hosts: /^api\.deepseek\.com$/,
    keyVariables: ["DEEPSEEK_API_KEY"],
    exampleModel: "deepseek-chat",
    priceList: "deepseek",
    dialect: { reasoning: { placeholder: "" }, thinkingSwitch: "thinking", responseFormat: "json_object" },
  },
  {
    ...QWEN,
    name: "qwen",
    aliases: ["dashscope"],
    baseURL: "https://dashscope.aliyuncs.com/compatible-mode/v1",
    hosts: /^dashscope\.aliyuncs\.com$/,
  },
  {
    ...QWEN,
    name: "qwen-intl",
    aliases: ["dashscope-intl"],
    baseURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    hosts: /^dashscope-intl\.aliyuncs\.com$/,
  },
  {
    ...KIMI,
    name: "kimi",
    aliases: ["moonshot"],
    baseURL: "https://api.moonshot.ai/v1",
    hosts: /^api\.moonshot\.ai$/,
    priceList: "moonshotai",
  },
  {
    ...KIMI,
    name: "kimi-cn",
    aliases: ["moonshot-cn"],
    baseURL: "https://api.moonshot.cn/v1",
    hosts: /^api\.moonshot\.cn$/,
    priceList: "moonshotai",
  },
  { ...KIMI, name: "kimi-coding", baseURL: "https://api.kimi.com/coding/v1", hosts: /^api\.kimi\.com$/ },
  {
    name: "glm",
    aliases: ["zhipu"],
    baseURL: "https://open.bigmodel.cn/api/paas/v4",
    hosts: /^open\.bigmodel\.cn$/,
    keyVariables: ["ZHIPU_API_KEY"],
    exampleModel: "glm-5",
    priceList: "zhipuai",
    dialect: GLM,
  },
  {
    name: "zai",
    baseURL: "https://api.z.ai/api/paas/v4",
    hosts: /^api\.z\.ai$/,
    keyVariables: ["ZAI_API_KEY"],
    exampleModel: "glm-5.2",
    priceList: "zai",
    dialect: GLM,
  },
  {
    name: "gemini",
    aliases: ["google"],
    baseURL: "https://generativelanguage.googleapis.com/v1beta/openai",
    hosts: /^generativelanguage\.googleapis\.com$/,
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
    exampleModel: "gemini-2.5-flash",
    priceList: "google",
    quotaIsRate: true,
    dialect: {
      reasoning: "never",
      thinkingSwitch: "reasoning_effort",
      schemas: "gemini",
      foreignSignature: SKIP_SIGNATURE,
    },
  },
  {
    name: "mistral",
    baseURL: "https://api.mistral.ai/v1",
    hosts: /^(api|codestral)\.mistral\.ai$/,
    keyVariables: ["MISTRAL_API_KEY"],
    exampleModel: "mistral-large-latest",
    priceList: "mistral",
    dialect: { reasoning: "never", callIds: "nine", assistantAfterTools: true, omit: ["stream_options"] },
  },
  {
    name: "groq",
    baseURL: "https://api.groq.com/openai/v1",
    hosts: /^api\.groq\.com$/,
    keyVariables: ["GROQ_API_KEY"],
    exampleModel: "openai/gpt-oss-120b",
    priceList: "groq",
    dialect: { limitField: "max_completion_tokens", reasoning: "never", thinkingSwitch: "reasoning_effort" },
  },
  {
    name: "openrouter",
    baseURL: "https://openrouter.ai/api/v1",
    hosts: /^openrouter\.ai$/,
    keyVariables: ["OPENROUTER_API_KEY"],
    exampleModel: "deepseek/deepseek-chat",
    priceList: "openrouter",
    dialect: { thinkingSwitch: "reasoning" },
  },
  {
    name: "ollama",
    baseURL: "http://localhost:11434/v1",
    keyVariables: [],
    exampleModel: "qwen3",
    dialect: { thinkingSwitch: "reasoning_effort", omit: ["tool_choice"] },
  },
  {
    name: "vllm",
    baseURL: "http://localhost:8000/v1",
    keyVariables: ["VLLM_API_KEY"],
    exampleModel: "Qwen/Qwen3-8B",
    dialect: TEMPLATED,
  },
  {
    name: "llamacpp",
    aliases: ["llama.cpp"],
    baseURL: "http://localhost:8080/v1",
    keyVariables: ["LLAMA_API_KEY"],
    exampleModel: "default",
    dialect: TEMPLATED,
  },
  {
    name: "lmstudio",
    baseURL: "http://127.0.0.1:1234/v1",
    keyVariables: ["LMSTUDIO_API_KEY"],
    exampleModel: "qwen/qwen3-8b",
  },
];

/** Any other server that speaks chat/completions. */
export const CUSTOM: Provider = { name: "custom", keyVariables: [], exampleModel: "NAME", dialect: TEMPLATED };

export function providerNamed(name: string): Provider | undefined {
  return PROVIDERS.find((provider) => provider.name === name || provider.aliases?.includes(name));
}

export function providerAt(url: URL): Provider | undefined {
  return PROVIDERS.find((provider) => provider.hosts?.test(url.hostname));
}
