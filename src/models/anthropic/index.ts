import type { Model } from "../../core/index.ts";
import { resolveModel } from "../resolve.ts";
import { type ModelSettings, requireName } from "../settings.ts";

export interface AnthropicOptions extends Omit<ModelSettings, "api"> {
  readonly model: string;
}

/** A model behind Anthropic's Messages API. Key and address default to ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL. */
export function anthropic({ model, ...settings }: AnthropicOptions): Model {
  requireName(model);
  return resolveModel(`anthropic/${model}`, settings);
}
