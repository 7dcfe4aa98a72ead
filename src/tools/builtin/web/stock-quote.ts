import { z } from "zod";
import { type Tool, ToolError, UsageError } from "../../../core/index.ts";
import { tool } from "../../tool.ts";
import { leanInput } from "../lean-input.ts";
import { checkKey, endpoint, getJson } from "./http.ts";

export interface StockQuoteOptions {
  /** The default is `FINNHUB_API_KEY`. */
  readonly apiKey?: string;
  /** The default is `FINNHUB_URL`, or else https://finnhub.io/api/v1. */
  readonly baseURL?: string;
}

const figure = z.number().nullish();
const quoteShape = z.object({
  c: z.number(),
  d: figure,
  dp: figure,
  h: figure,
  l: figure,
  o: figure,
  pc: figure,
  t: figure,
});

export function stockKey(options: StockQuoteOptions = {}): string | undefined {
  return (options.apiKey ?? process.env.FINNHUB_API_KEY)?.trim() || undefined;
}

/** A share's latest price, from Finnhub. Throws without a key. */
export function stockQuote(options: StockQuoteOptions = {}): Tool {
  const key = stockKey(options);
  if (!key) throw new UsageError("stock_quote needs a Finnhub key. Set FINNHUB_API_KEY, or pass apiKey.");
  checkKey("Finnhub", key);
  const baseURL = options.baseURL ?? (process.env.FINNHUB_URL || "https://finnhub.io/api/v1");
  const url = endpoint("FINNHUB_URL (baseURL)", baseURL, "/quote");
  const meanings = { 403: "Its free plan covers US markets only; other exchanges need a paid plan." };
  const finnhub = { name: "Finnhub", url, headers: { "x-finnhub-token": key }, key, meanings };
  return tool({
    name: "stock_quote",
    description: "A share's latest price.",
    input: leanInput(z.object({ symbol: z.string().trim().toUpperCase().min(1).max(24) }), {
      symbol: { type: "string", description: "A ticker, such as AAPL" },
    }),
    effect: "read",
    retry: { times: 2 },
    run: async ({ symbol }, { signal }) => {
      const { c, d, dp, h, l, o, pc, t } = await getJson(finnhub, { symbol }, quoteShape, signal);
      // An unknown symbol is answered with HTTP 200 and zeros.
      if (c === 0) {
        throw new ToolError(`Finnhub has no quote for "${symbol}".`, {
          hint: "Use the ticker, not the company's name.",
        });
      }
      return {
        symbol,
        price: c,
        change: d,
        change_percent: dp,
        open: o,
        high: h,
        low: l,
        previous_close: pc,
        as_of: t ? new Date(t * 1000).toISOString() : undefined,
        source: "Finnhub",
      };
    },
  });
}
