import type { Tool } from "../../core/index.ts";
import { calculator } from "./calculator/calculator.ts";
import { type FileToolsOptions, fileTools } from "./files/file-tools.ts";
import { type FetchUrlOptions, fetchUrl } from "./web/fetch-url.ts";
import { getWeather, type WeatherOptions } from "./web/get-weather.ts";
import { type StockQuoteOptions, stockKey, stockQuote } from "./web/stock-quote.ts";

export interface BuiltinToolsOptions extends FileToolsOptions {
  readonly weather?: WeatherOptions;
  readonly fetch?: FetchUrlOptions;
  readonly stock?: StockQuoteOptions;
}

/** Every built-in tool; `stock_quote` only when it has a key. */
export function builtinTools({ weather, fetch, stock, ...files }: BuiltinToolsOptions = {}): Tool[] {
  return [
    calculator(),
    ...fileTools(files),
    fetchUrl(fetch),
    getWeather(weather),
    ...(stockKey(stock) ? [stockQuote(stock)] : []),
  ];
}
