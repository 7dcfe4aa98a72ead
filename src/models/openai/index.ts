import { type Model, UsageError } from "../../core/index.ts";
import { parseBaseURL } from "../http/address.ts";
import type { Target } from "../http-model.ts";
import { CUSTOM, serverAt } from "../providers.ts";
import { chatModel } from "./model.ts";

export type OpenAICompatibleOptions = Omit<Target, "api">;

/** A model behind any chat/completions endpoint. A known provider's address brings its preset. Reads no variables. */
export function openaiCompatible(options: OpenAICompatibleOptions): Model {
  if ("api" in options)
    throw new UsageError("openaiCompatible has no setting api. For Responses, use openaiResponses.");
  return chatModel(serverAt(parseBaseURL(options.baseURL)) ?? CUSTOM, options);
}
