export { exampleMessages } from "./examples.ts";
export { readAnswer } from "./json/answer.ts";
export type { ReplyReader } from "./live/reader.ts";
export { type Protocol, protocolFor } from "./protocol.ts";
export { reactHistory } from "./react/history.ts";
export { describeTools, reactInstructions } from "./react/prompt.ts";
export { readCall } from "./read-call.ts";
export { restate } from "./restate.ts";
