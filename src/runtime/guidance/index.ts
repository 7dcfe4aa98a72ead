import type { Embedder, Example, ModelRequest, ProtocolName, RunningThread, ToolSpec } from "../../core/index.ts";
import { exampleMessages, protocolFor } from "../../protocols/index.ts";

export async function chooseGuidedExamples(options: {
  readonly task: string;
  readonly tools: readonly ToolSpec[];
  readonly userExamples: readonly Example[];
  readonly embedder?: Embedder;
  readonly signal: AbortSignal;
}): Promise<Example[]> {
  return options.userExamples.slice(0, 3);
}

export function guidedRequest(options: {
  readonly request: ModelRequest;
  readonly examples: readonly Example[];
  readonly protocol: ProtocolName;
  readonly thread: RunningThread;
}): ModelRequest {
  const { request, examples, protocol } = options;
  return protocolFor(protocol).prepare({ ...request, messages: [...exampleMessages(examples), ...request.messages] });
}
