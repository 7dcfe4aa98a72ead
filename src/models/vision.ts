import type { Provider } from "./providers.ts";

/** What one request may hold. Bytes are those of the base64. */
export interface ImageLimits {
  readonly count: number;
  readonly eachBytes: number;
  readonly totalBytes: number;
}

/** Only names that are sure: a model that is missing here is tried, while one wrongly listed would never see. */
const TEXT_ONLY = [
  /^gpt-(oss|3\.5)|^o[13]-mini/,
  /^deepseek-(r1|v3|coder|v4-pro)/,
  /^(qwq|qwen-?(2(\.5)?|3)(?![.\d])|qwen-(turbo|long|max))/,
  /^kimi-k2(?![.\dp])/,
  /^glm-?(4(\.[5-7])?|5(\.[12])?)(?![.\dv])/,
  /^codestral/,
];
const SEEING_VARIANT = /vl|vision|omni|ocr/;

const USUAL: ImageLimits = { count: 100, eachBytes: 20e6, totalBytes: 20e6 };
/** Beyond 20 images, Claude refuses any that is over 2,000 pixels a side, as most screenshots are. */
const CLAUDE: ImageLimits = { count: 20, eachBytes: 5 * 2 ** 20, totalBytes: 24e6 };
const BY_PROVIDER: Readonly<Record<string, ImageLimits>> = {
  openai: { ...USUAL, totalBytes: 45e6 },
  mistral: { ...USUAL, count: 8 },
  groq: { count: 5, eachBytes: 4e6, totalBytes: 4e6 },
};

/** Undefined for a model that cannot see. `vision` is the user's word on that. */
export function imageLimits(provider: Provider, model: string, vision?: boolean): ImageLimits | undefined {
  const name = model.slice(model.lastIndexOf("/") + 1).toLowerCase();
  const sees = vision ?? (SEEING_VARIANT.test(name) || !TEXT_ONLY.some((family) => family.test(name)));
  if (!sees) return undefined;
  return name.includes("claude") ? CLAUDE : (BY_PROVIDER[provider.name] ?? USUAL);
}
