export { assertReplays } from "./replay.ts";
export type { Script, ScriptedCall, ScriptedReply, ScriptedTurn } from "./script.ts";
export { type ChatRequest, type ScriptedEndpoint, scriptedEndpoint } from "./scripted-endpoint.ts";
export { type ScriptedModel, scriptedModel } from "./scripted-model.ts";
