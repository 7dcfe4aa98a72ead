import type { Usage } from "../core/index.ts";
import type { Provider } from "./providers.ts";
import type { Price } from "./settings.ts";

/** Dollars for one reply, or nothing when no price is known. */
export type Pricing = (usage: Usage) => number | undefined;

/** The user's price, else the provider's list price. The list is large, so it is loaded only for a hosted provider. */
export async function loadPricing(provider: Provider, model: string, price?: Price): Promise<Pricing | undefined> {
  if (price) return (usage) => costAt(price, usage);
  const providerId = provider.priceList;
  if (!providerId) return undefined;
  const { calcPrice } = await import("@pydantic/genai-prices");
  const pricing: Pricing = (usage) => {
    const counts = {
      input_tokens: usage.inputTokens,
      output_tokens: usage.outputTokens,
      cache_read_tokens: usage.cachedTokens,
      cache_write_tokens: usage.cacheWriteTokens,
    };
    return calcPrice(counts, model, { providerId })?.total_price;
  };
  return pricing({ inputTokens: 1, outputTokens: 1 }) === undefined ? undefined : pricing;
}

function costAt(price: Price, { inputTokens, outputTokens, cachedTokens = 0, cacheWriteTokens = 0 }: Usage): number {
  const fresh = (inputTokens - cachedTokens - cacheWriteTokens) * price.input;
  const cached = cachedTokens * (price.cachedInput ?? price.input);
  const written = cacheWriteTokens * (price.cacheWrite ?? price.input);
  return (fresh + cached + written + outputTokens * price.output) / 1e6;
}
