export { calculator } from "./tools/builtin/calculator/calculator.ts";
export { type FileToolsOptions, fileTools } from "./tools/builtin/files/file-tools.ts";
