export { type AiSdkModel, type AiSdkModelSettings, fromAiSdkModel } from "./ai-sdk/model.ts";
export { type AiSdkTool, fromAiSdkTools } from "./ai-sdk/tools.ts";
