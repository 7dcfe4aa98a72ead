import type { Model } from "../../core/index.ts";
import { locate } from "../locate.ts";
import { type ModelSettings, requireName } from "../settings.ts";
import { responsesModel } from "./model.ts";

export interface OpenAIResponsesOptions extends Omit<ModelSettings, "api"> {
  readonly model: string;
}

/** A model behind OpenAI's Responses API, with nothing stored there. Key and address default as for "openai/…". */
export function openaiResponses({ model, ...settings }: OpenAIResponsesOptions): Model {
  requireName(model);
  const { provider, target } = locate(`openai/${model}`, settings, process.env);
  return responsesModel(provider, { ...target, model });
}
