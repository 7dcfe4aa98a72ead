import type { ModelDelta, ModelInfo, ModelRequest, ProtocolName, ToolDefinition } from "../core/index.ts";
import { LiveReader, type ReplyReader } from "./live/reader.ts";
import { reactHistory } from "./react/history.ts";
import { REACT_STOP } from "./react/labels.ts";
import { reactDemand, reactInstructions } from "./react/prompt.ts";

/** How calls are asked for and read back. */
export interface Protocol {
  /** The request as the model should get it. Pure. */
  prepare(request: ModelRequest): ModelRequest;
  /** A reader for one reply to `request`, as it was before `prepare`. */
  reader(request: ModelRequest, model: ModelInfo, onDelta: (delta: ModelDelta) => void): ReplyReader;
}

const REACT_TEMPERATURE = 0.1;
const NO_TOOLS: readonly ToolDefinition[] = [];

const native: Protocol = {
  prepare: (request) => request,
  reader: (request, model, onDelta) => new LiveReader("native", request, model, onDelta),
};

const react: Protocol = {
  prepare(request: ModelRequest): ModelRequest {
    if (isPlainChat(request)) return request;
    // An enforced output schema would leave the model no way to write an action.
    const { toolChoice, outputSchema: _outputSchema, ...kept } = request;
    return {
      ...kept,
      instructions: request.tools.length > 0 ? reactInstructions(request) : request.instructions,
      messages: reactHistory([...request.messages, ...reactDemand(toolChoice)]),
      tools: NO_TOOLS,
      stop: REACT_STOP,
      defaultTemperature: request.defaultTemperature ?? REACT_TEMPERATURE,
    };
  },
  reader: (request, model, onDelta) =>
    new LiveReader(isPlainChat(request) ? "native" : "react", request, model, onDelta),
};

/** With no tools now and no calls before, labels and stop sequences could only harm the answer. */
function isPlainChat({ tools, messages }: ModelRequest): boolean {
  return tools.length === 0 && !messages.some(({ role }) => role === "tool");
}

export function protocolFor(name: ProtocolName): Protocol {
  return name === "react" ? react : native;
}
