export { calculator } from "../tools/builtin/calculator/calculator.ts";
export { type BuiltinToolsOptions, builtinTools } from "../tools/builtin/default-set.ts";
export { type FileToolsOptions, fileTools } from "../tools/builtin/files/file-tools.ts";
export { type FetchUrlOptions, fetchUrl } from "../tools/builtin/web/fetch-url.ts";
export { getWeather, type WeatherOptions } from "../tools/builtin/web/get-weather.ts";
export { type StockQuoteOptions, stockQuote } from "../tools/builtin/web/stock-quote.ts";
export { type CodeToolOptions, codeTool } from "../tools/code/code-tool.ts";
export { type Project, type ProjectOptions, readProject } from "../tools/project/project.ts";
export { type ShellTool, type ShellToolOptions, shellTool } from "../tools/shell/shell-tool.ts";
