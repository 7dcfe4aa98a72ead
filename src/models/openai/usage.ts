import type { JsonObject, Usage } from "../../core/index.ts";
import { countIn, objectIn } from "../wire/json-fields.ts";

/** Reads usage from wherever a provider keeps each count. Nothing when it reports no prompt at all. */
export function readUsage(usage: JsonObject): Usage | undefined {
  const stated = countIn(usage.prompt_tokens);
  if (!stated) return undefined;
  const prompt = objectIn(usage.prompt_tokens_details ?? usage.prompt_token_details);
  const completion = countIn(usage.completion_tokens) ?? 0;
  const places = [usage.prompt_cache_hit_tokens, usage.cached_tokens, usage.num_cached_tokens, prompt.cached_tokens];
  const cachedTokens = places.map(countIn).find(Boolean) ?? 0;
  // More from the cache than in the prompt shows a server that counts the two apart.
  const inputTokens = cachedTokens > stated ? stated + cachedTokens : stated;
  // Gemini counts thoughts in the total only, and bills them as output.
  const uncounted = Math.max(0, (countIn(usage.total_tokens) ?? 0) - inputTokens - completion);
  const written = countIn(prompt.cache_write_tokens ?? prompt.cache_creation_input_tokens);
  const cacheWriteTokens = Math.min(written ?? 0, inputTokens - cachedTokens);
  const reasoningTokens = countIn(objectIn(usage.completion_tokens_details).reasoning_tokens) || uncounted;
  return {
    inputTokens,
    outputTokens: completion + uncounted,
    ...(cachedTokens > 0 && { cachedTokens }),
    ...(cacheWriteTokens > 0 && { cacheWriteTokens }),
    ...(reasoningTokens > 0 && { reasoningTokens }),
  };
}
