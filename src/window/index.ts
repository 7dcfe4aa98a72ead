export { charsToShow, type WindowOptions, windowBudget } from "./budget.ts";
export { estimateRequest } from "./count.ts";
export { estimateTokens } from "./estimate.ts";
export { CROWDING_SHARE, fitWindow, overflowOf } from "./fit.ts";
export type { MeasureOptions } from "./options.ts";
export { findResults } from "./results.ts";
