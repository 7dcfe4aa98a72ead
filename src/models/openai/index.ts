import type { Model } from "../../core/index.ts";
import { parseBaseURL } from "../http/address.ts";
import type { Target } from "../http-model.ts";
import { CUSTOM, providerAt } from "../providers.ts";
import { chatModel } from "./model.ts";

export type OpenAICompatibleOptions = Target;

/** A model behind any chat/completions endpoint. A known provider's address brings its preset. Reads no variables. */
export function openaiCompatible(options: OpenAICompatibleOptions): Model {
  return chatModel(providerAt(parseBaseURL(options.baseURL)) ?? CUSTOM, options);
}
