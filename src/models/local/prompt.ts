import { type Message, ModelError, type ModelRequest, type ToolDefinition, textOf } from "../../core/index.ts";
import type { ChatWrapper, EngineModule, Functions, ResponseItem, Turn } from "./engine-api.ts";

const EMPTY_QWEN_TURN = "<|im_start|>assistant\n<|im_end|>\n";

/** The request as the engine's chat history, where one model turn holds all the calls and results up to an answer. The reply goes on from `opening`. */
export function turnsOf(
  { instructions, messages }: Pick<ModelRequest, "instructions" | "messages">,
  opening = "",
): Turn[] {
  const turns: Turn[] = instructions ? [{ type: "system", text: instructions }] : [];
  const response = (): ResponseItem[] => {
    const last = turns.at(-1);
    if (last?.type === "model") return last.response;
    turns.push({ type: "model", response: [] });
    return response();
  };
  const lastUser = messages.findLastIndex((message) => message.role === "user");
  for (const [index, message] of messages.entries()) {
    const text = textOnly(message);
    if (message.role === "user") turns.push({ type: "user", text });
    else if (message.role === "tool") {
      const startsNewChunk = messages[index - 1]?.role !== "tool";
      const { tool: name, input: params } = message.call;
      response().push({ type: "functionCall", name, params, result: text, startsNewChunk });
    } else {
      // As in Qwen3's template, thinking is shown again only until the user next speaks.
      if (message.reasoning && index > lastUser) {
        response().push({ type: "segment", segmentType: "thought", text: message.reasoning, ended: true }, "\n\n");
      }
      if (text) response().push(message.calls.length > 0 ? `${text}\n` : text);
    }
  }
  response().push(...(opening ? [opening] : []));
  return turns;
}

function textOnly({ parts }: Message): string {
  if (parts.every((part) => part.type === "text")) return textOf(parts);
  throw new ModelError("bad_request", "A local model cannot read images. Send text, or choose a model that can.");
}

/**
 * What the engine holds calls to: a tool's name and any JSON object. Given the real schema it would demand every
 * optional argument, and write null for any keyword that it does not know. The runtime validates the arguments.
 */
export function callableFunctions(tools: readonly ToolDefinition[]): Functions {
  return functionsOf(tools, () => ({ type: "object", additionalProperties: true }));
}

/** `format`, showing the model the tools' real schemas whether or not it may call them. */
export function withTools(api: EngineModule, format: ChatWrapper, tools: readonly ToolDefinition[]): ChatWrapper {
  const availableFunctions = functionsOf(tools, (tool) => tool.inputSchema);
  // The engine opens a model turn after every result, even when the user speaks next.
  const withoutEmptyTurns = (value: unknown): unknown =>
    value instanceof api.SpecialTokensText
      ? new api.SpecialTokensText(value.value.replaceAll(EMPTY_QWEN_TURN, ""))
      : value;
  const wrapper: ChatWrapper = Object.create(format);
  wrapper.generateContextState = (options) => {
    const state = format.generateContextState({ ...options, availableFunctions });
    return { ...state, contextText: state.contextText.mapValues(withoutEmptyTurns) };
  };
  return wrapper;
}

function functionsOf(tools: readonly ToolDefinition[], paramsOf: (tool: ToolDefinition) => object): Functions {
  return Object.fromEntries(
    tools.map((tool) => [tool.name, { description: tool.description, params: paramsOf(tool) }]),
  );
}
