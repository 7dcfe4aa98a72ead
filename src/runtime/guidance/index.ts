/** Help for models marked small. No other model's request passes through this folder. */
export { chooseGuidedExamples } from "./choose.ts";
export { guidedRequest } from "./request.ts";
