import { DOLLARS, hasCost, type Model, type Usage, withCost } from "../core/index.ts";
import type { Provider } from "./providers.ts";
import type { Price } from "./settings.ts";

/** By a model's id, or by its name without the provider. */
export type Prices = Readonly<Record<string, Price>>;

type Rate = (usage: Usage) => Usage;

export interface Pricing {
  /** The same usage with its cost, if a price is known. */
  priced(usage: Usage): Promise<Usage>;
  /** What a `Model` tells of its price. */
  readonly members: Pick<Model, "hasPrice" | "currency" | "priceEstimate">;
}

/** The user's price, else the provider's list price. */
export function pricingOf(provider: Provider, model: string, price?: Price): Pricing {
  let rate: Rate | undefined = price && ((usage) => costAt(price, usage));
  let loading: Promise<Rate | undefined> | undefined;
  const load = async (): Promise<Rate | undefined> => {
    if (rate) return rate;
    loading ??= listRate(provider, model);
    rate = await loading;
    return rate;
  };
  return {
    priced: async (usage) => (await load())?.(usage) ?? usage,
    members: {
      ...(price?.currency && { currency: price.currency }),
      hasPrice: async () => (await load()) !== undefined,
      priceEstimate: (usage) => rate?.(usage) ?? usage,
    },
  };
}

/** A request's usage at the agent's own price for the model, if it has one, and otherwise at the model's. */
export function priced(model: Model, usage: Usage, prices?: Prices): Usage {
  const price = priceIn(prices, model);
  if (price) return costAt(price, usage);
  if (hasCost(usage)) return usage;
  return isLocal(model) ? withCost(usage, 0) : (model.priceEstimate?.(usage) ?? usage);
}

/** What a model's requests are paid in. Undefined when it has no price. */
export async function currencyOf(model: Model, prices?: Prices): Promise<string | "free" | undefined> {
  const price = priceIn(prices, model);
  if (price) return price.currency ?? DOLLARS;
  if (!(await model.hasPrice?.())) return undefined;
  return isLocal(model) ? "free" : (model.currency ?? DOLLARS);
}

function isLocal({ id }: Model): boolean {
  return id.startsWith("local/");
}

function priceIn(prices: Prices | undefined, { id }: Model): Price | undefined {
  if (!prices) return undefined;
  const key = [id, id.slice(id.indexOf("/") + 1)].find((each) => Object.hasOwn(prices, each));
  return key === undefined ? undefined : prices[key];
}

/** The list is large, so it is loaded only for a hosted provider. */
async function listRate({ priceList: providerId }: Provider, model: string): Promise<Rate | undefined> {
  if (!providerId) return undefined;
  const { calcPrice } = await import("@pydantic/genai-prices");
  const rate: Rate = (usage) => {
    const counts = {
      input_tokens: usage.inputTokens,
      output_tokens: usage.outputTokens,
      cache_read_tokens: usage.cachedTokens,
      cache_write_tokens: usage.cacheWriteTokens,
    };
    const cost = calcPrice(counts, model, { providerId })?.total_price;
    return cost === undefined ? usage : withCost(usage, cost);
  };
  return hasCost(rate({ inputTokens: 1, outputTokens: 1 })) ? rate : undefined;
}

function costAt(price: Price, usage: Usage): Usage {
  const { inputTokens, outputTokens, cachedTokens = 0, cacheWriteTokens = 0 } = usage;
  const fresh = (inputTokens - cachedTokens - cacheWriteTokens) * price.input;
  const cached = cachedTokens * (price.cachedInput ?? price.input);
  const written = cacheWriteTokens * (price.cacheWrite ?? price.input);
  return withCost(usage, (fresh + cached + written + outputTokens * price.output) / 1e6, price.currency);
}
