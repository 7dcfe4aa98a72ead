import type Anthropic from "@anthropic-ai/sdk";
import type { ModelMessage, UIMessage } from "ai";
import type OpenAI from "openai";

const [first, second] = [{ text: "A-1" }, { text: "A-2" }];

/** One conversation as each API's own types have it: two calls side by side, of which the second fails. */
export const SAMPLES = {
  openai: [
    { role: "user", content: "Where are my orders?" },
    {
      role: "assistant",
      content: "Looking.",
      tool_calls: [
        { id: "a", type: "function", function: { name: "find", arguments: JSON.stringify(first) } },
        { id: "b", type: "function", function: { name: "find", arguments: JSON.stringify(second) } },
      ],
    },
    { role: "tool", tool_call_id: "a", content: "shipped" },
    { role: "tool", tool_call_id: "b", content: "Error: no such order" },
    { role: "assistant", content: "One has shipped." },
  ] satisfies OpenAI.ChatCompletionMessageParam[],
  responses: [
    { role: "user", content: [{ type: "input_text", text: "Where are my orders?" }] },
    { role: "assistant", content: "Looking." },
    { type: "function_call", call_id: "a", name: "find", arguments: JSON.stringify(first) },
    { type: "function_call", call_id: "b", name: "find", arguments: JSON.stringify(second) },
    { type: "function_call_output", call_id: "b", output: "Error: no such order" },
    { type: "function_call_output", call_id: "a", output: "shipped" },
    { role: "assistant", content: "One has shipped." },
  ] satisfies OpenAI.Responses.ResponseInputItem[],
  anthropic: [
    { role: "user", content: [{ type: "text", text: "Where are my orders?" }] },
    {
      role: "assistant",
      content: [
        { type: "text", text: "Looking." },
        { type: "tool_use", id: "a", name: "find", input: first },
        { type: "tool_use", id: "b", name: "find", input: second },
      ],
    },
    {
      role: "user",
      content: [
        { type: "tool_result", tool_use_id: "a", content: [{ type: "text", text: "shipped" }] },
        { type: "tool_result", tool_use_id: "b", content: [{ type: "text", text: "no such order" }], is_error: true },
      ],
    },
    { role: "assistant", content: [{ type: "text", text: "One has shipped." }] },
  ] satisfies Anthropic.MessageParam[],
  "ai-sdk": [
    { role: "user", content: [{ type: "text", text: "Where are my orders?" }] },
    {
      role: "assistant",
      content: [
        { type: "text", text: "Looking." },
        { type: "tool-call", toolCallId: "a", toolName: "find", input: first },
        { type: "tool-call", toolCallId: "b", toolName: "find", input: second },
      ],
    },
    {
      role: "tool",
      content: [
        { type: "tool-result", toolCallId: "a", toolName: "find", output: { type: "text", value: "shipped" } },
        {
          type: "tool-result",
          toolCallId: "b",
          toolName: "find",
          output: { type: "error-text", value: "no such order" },
        },
      ],
    },
    { role: "assistant", content: [{ type: "text", text: "One has shipped." }] },
  ] satisfies ModelMessage[],
  "ai-sdk-ui": [
    { id: "1", role: "user", parts: [{ type: "text", text: "Where are my orders?" }] },
    {
      id: "2",
      role: "assistant",
      parts: [
        { type: "step-start" },
        { type: "text", text: "Looking." },
        { type: "tool-find", toolCallId: "a", state: "output-available", input: first, output: "shipped" },
        { type: "tool-find", toolCallId: "b", state: "output-error", input: second, errorText: "no such order" },
        { type: "step-start" },
        { type: "text", text: "One has shipped." },
      ],
    },
  ] satisfies UIMessage[],
};

export function exchange(tool: string, input: object, result: string, id = "a"): object[] {
  const call = { id, type: "function", function: { name: tool, arguments: JSON.stringify(input) } };
  return [
    { role: "assistant", content: null, tool_calls: [call] },
    { role: "tool", tool_call_id: id, content: result },
  ];
}
