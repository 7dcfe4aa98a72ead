import { type Model, UsageError } from "../../core/index.ts";
import { resolveModel } from "../resolve.ts";
import type { ModelSettings } from "../settings.ts";

export interface AnthropicOptions extends ModelSettings {
  readonly model: string;
}

/** A model behind Anthropic's Messages API. Key and address default to ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL. */
export function anthropic({ model, ...settings }: AnthropicOptions): Model {
  if (!model) throw new UsageError("The model needs a name: set `model`.");
  return resolveModel(`anthropic/${model}`, settings);
}
