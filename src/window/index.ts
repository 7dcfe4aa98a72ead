export { charsToShow, type WindowOptions, windowBudget } from "./budget.ts";
export { estimateRequest } from "./count.ts";
export { estimateTokens } from "./estimate.ts";
export { type FitOptions, fitWindow } from "./fit.ts";
export { findResults } from "./results.ts";
