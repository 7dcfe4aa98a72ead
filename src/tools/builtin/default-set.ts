import type { Tool } from "../../core/index.ts";
import { calculator } from "./calculator/calculator.ts";
import { type FileToolsOptions, fileTools } from "./files/file-tools.ts";
import { type FetchUrlOptions, fetchUrl } from "./web/fetch-url.ts";
import { getWeather, type WeatherOptions } from "./web/get-weather.ts";
import { type StockQuoteOptions, stockKey, stockQuote } from "./web/stock-quote.ts";
import { hasSearchProvider, type WebSearchOptions, webSearch } from "./web/web-search.ts";

export interface BuiltinToolsOptions extends FileToolsOptions {
  readonly weather?: WeatherOptions;
  readonly fetch?: FetchUrlOptions;
  readonly stock?: StockQuoteOptions;
  /** False leaves `web_search` out, whatever keys are set. */
  readonly search?: WebSearchOptions | false;
}

/** Every built-in tool; `web_search` and `stock_quote` only when they have a key. */
export function builtinTools({ weather, fetch, stock, search, ...files }: BuiltinToolsOptions = {}): Tool[] {
  return [
    calculator(),
    ...fileTools(files),
    ...(search !== false && hasSearchProvider(search) ? [webSearch(search)] : []),
    fetchUrl(fetch),
    getWeather(weather),
    ...(stockKey(stock) ? [stockQuote(stock)] : []),
  ];
}
