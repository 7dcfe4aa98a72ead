export { type AiSdkModelSettings, fromAiSdkModel } from "./ai-sdk/model.ts";
export { fromAiSdkTools } from "./ai-sdk/tools.ts";
