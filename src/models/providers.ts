import { type Dialect, SKIP_SIGNATURE } from "./dialect.ts";

export type ApiName = "chat" | "responses" | "anthropic";

export interface Provider {
  readonly name: string;
  /** Absent where each account has an address of its own. */
  readonly baseURL?: string;
  /** The provider's own hosts. Absent for a server that users run themselves, which needs no key. */
  readonly hosts?: RegExp;
  readonly keyVariable?: string;
  /** The default is `Authorization: Bearer`. */
  readonly keyHeader?: string;
  readonly exampleModel: string;
  /** Its id in the price list. */
  readonly priceList?: string;
  /** The default is chat/completions, which "responses" also falls back to away from the provider's own hosts. */
  readonly api?: ApiName;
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
  keyVariable: "DASHSCOPE_API_KEY",
  exampleModel: "qwen-plus",
  quotaIsRate: true,
  dialect: { thinkingSwitch: "enable_thinking", forcing: "without_thinking", responseFormat: "json_object" },
};
const KIMI: Omit<Provider, "name"> = {
  keyVariable: "MOONSHOT_API_KEY",
  exampleModel: "kimi-k2.6",
  dialect: {
    reasoning: { placeholder: " " },
    thinkingSwitch: "thinking",
    forcing: "without_thinking",
    fixedTemperature: true,
    schemas: "moonshot",
    responseFormat: "json_object",
  },
};
const GLM: Partial<Dialect> = { thinkingSwitch: "thinking", forcing: "never", responseFormat: "json_object" };
const TEMPLATED: Partial<Dialect> = { thinkingSwitch: "chat_template_kwargs" };

export const PROVIDERS: readonly Provider[] = [
  {
    name: "openai",
    baseURL: "https://api.openai.com/v1",
    hosts: /(^|\.)api\.openai\.com$/,
    keyVariable: "OPENAI_API_KEY",
    exampleModel: "gpt-6-luna",
    priceList: "openai",
    api: "responses",
    dialect: OPENAI,
  },
  {
    name: "azure",
    hosts: /\.(openai|cognitiveservices|services\.ai)\.azure\.com$/,
    keyVariable: "AZURE_OPENAI_API_KEY",
    keyHeader: "api-key",
    exampleModel: "gpt-6-luna",
    priceList: "azure",
    dialect: OPENAI,
  },
  {
    name: "anthropic",
    baseURL: "https://api.anthropic.com",
    hosts: /^api\.anthropic\.com$/,
    keyVariable: "ANTHROPIC_API_KEY",
    exampleModel: "claude-sonnet-5-5",
    priceList: "anthropic",
    keyHeader: "x-api-key",
    api: "anthropic",
  },
  {
    name: "deepseek",
    baseURL: "https://api.deepseek.com",
    hosts: /^api\.deepseek\.com$/,
    keyVariable: "DEEPSEEK_API_KEY",
    exampleModel: "deepseek-flash",
    priceList: "deepseek",
    dialect: {
      reasoning: { placeholder: "" },
      thinkingSwitch: "thinking",
      responseFormat: "json_object",
      forcing: "without_thinking",
      lowDefaultLimit: true,
    },
  },
  {
    ...QWEN,
    name: "qwen",
    baseURL: "https://dashscope.aliyuncs.com/compatible-mode/v1",
    hosts: /^dashscope\.aliyuncs\.com$/,
  },
  {
    ...QWEN,
    name: "qwen-intl",
    baseURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    hosts: /^dashscope-intl\.aliyuncs\.com$/,
  },
  {
    ...KIMI,
    name: "kimi",
    baseURL: "https://api.moonshot.ai/v1",
    hosts: /^api\.moonshot\.ai$/,
    priceList: "moonshotai",
  },
  {
    ...KIMI,
    name: "kimi-cn",
    baseURL: "https://api.moonshot.cn/v1",
    hosts: /^api\.moonshot\.cn$/,
    priceList: "moonshotai",
  },
  { ...KIMI, name: "kimi-coding", baseURL: "https://api.kimi.com/coding/v1", hosts: /^api\.kimi\.com$/ },
  {
    name: "glm",
    baseURL: "https://open.bigmodel.cn/api/paas/v4",
    hosts: /^open\.bigmodel\.cn$/,
    keyVariable: "ZHIPU_API_KEY",
    exampleModel: "glm-5.3",
    priceList: "zhipuai",
    dialect: GLM,
  },
  {
    name: "zai",
    baseURL: "https://api.z.ai/api/paas/v4",
    hosts: /^api\.z\.ai$/,
    keyVariable: "ZAI_API_KEY",
    exampleModel: "glm-5.3",
    priceList: "zai",
    dialect: GLM,
  },
  {
    name: "gemini",
    baseURL: "https://generativelanguage.googleapis.com/v1beta/openai",
    hosts: /^generativelanguage\.googleapis\.com$/,
    keyVariable: "GEMINI_API_KEY",
    exampleModel: "gemini-3.8-flash",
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
    keyVariable: "MISTRAL_API_KEY",
    exampleModel: "mistral-large-latest",
    priceList: "mistral",
    dialect: { reasoning: "never", callIds: "nine", assistantAfterTools: true, omit: ["stream_options"] },
  },
  {
    name: "groq",
    baseURL: "https://api.groq.com/openai/v1",
    hosts: /^api\.groq\.com$/,
    keyVariable: "GROQ_API_KEY",
    exampleModel: "openai/gpt-oss-120b",
    priceList: "groq",
    dialect: { limitField: "max_completion_tokens", reasoning: "never", thinkingSwitch: "reasoning_effort" },
  },
  {
    name: "openrouter",
    baseURL: "https://openrouter.ai/api/v1",
    hosts: /^openrouter\.ai$/,
    keyVariable: "OPENROUTER_API_KEY",
    exampleModel: "deepseek/deepseek-v4-flash",
    priceList: "openrouter",
    dialect: { thinkingSwitch: "reasoning" },
  },
  {
    name: "ollama",
    baseURL: "http://localhost:11434/v1",
    exampleModel: "qwen3",
    // Without a temperature its OpenAI endpoint samples at 1.0, whatever the model's file says.
    dialect: { thinkingSwitch: "reasoning_effort", omit: ["tool_choice"], temperature: 0.6, isQuantised: true },
  },
  {
    name: "vllm",
    baseURL: "http://localhost:8000/v1",
    keyVariable: "VLLM_API_KEY",
    exampleModel: "Qwen/Qwen3-8B",
    dialect: TEMPLATED,
  },
  {
    name: "llamacpp",
    baseURL: "http://localhost:8080/v1",
    keyVariable: "LLAMA_API_KEY",
    exampleModel: "default",
    dialect: { ...TEMPLATED, isQuantised: true, forcing: "unnamed" },
  },
  {
    name: "lmstudio",
    baseURL: "http://127.0.0.1:1234/v1",
    keyVariable: "LMSTUDIO_API_KEY",
    exampleModel: "qwen/qwen3-8b",
    dialect: { isQuantised: true, forcing: "unnamed" },
  },
];

/** Any other server that speaks chat/completions. */
export const CUSTOM: Provider = { name: "custom", exampleModel: "NAME", dialect: TEMPLATED };

export function providerNamed(name: string): Provider | undefined {
  return PROVIDERS.find((provider) => provider.name === name);
}

export function providerAt(url: URL): Provider | undefined {
  return PROVIDERS.find((provider) => provider.hosts?.test(url.hostname));
}

/** As `providerAt`, but it knows Ollama too, which keeps its own port on any machine. */
export function serverAt(url: URL): Provider | undefined {
  return providerAt(url) ?? (url.port === "11434" ? providerNamed("ollama") : undefined);
}

/** Whether only the provider itself can be at this address. Never for Azure, where a customer owns each one. */
export function isOwnAddress({ baseURL, hosts }: Provider, url: URL): boolean {
  if (!baseURL) return false;
  return hosts ? url.protocol === "https:" && hosts.test(url.hostname) : url.origin === new URL(baseURL).origin;
}

/** The API that is spoken at an address unless a setting says otherwise. */
export function usualApi(provider: Provider, url: URL): ApiName {
  return provider.api === "responses" && providerAt(url) !== provider ? "chat" : (provider.api ?? "chat");
}
