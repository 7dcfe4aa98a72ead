import * as six from "ai";
import * as seven from "ai-7";
import type { Raw } from "../../server.test-kit.ts";

export const CLIENTS: readonly { readonly version: number; readonly sdk: Raw }[] = [
  { version: 6, sdk: six },
  { version: 7, sdk: seven },
];

/** The class behind `useChat`, with its state in an array, set to send approvals and tools' results by itself. */
export function chatOf(sdk: Raw, transport: object, { messages = [], ...options }: Raw = {}): Raw {
  const state: Raw = {
    ...{ messages, status: "ready" },
    pushMessage: (message: unknown) => state.replaceMessage(state.messages.length, message),
    replaceMessage(index: number, message: unknown) {
      state.messages = state.messages.toSpliced(index, 1, structuredClone(message));
    },
  };
  state.snapshot = (value: unknown) => structuredClone(value);
  return new sdk.AbstractChat({
    ...{ id: "chat", state, transport: new sdk.DefaultChatTransport(transport) },
    sendAutomaticallyWhen: (chat: unknown) =>
      sdk.lastAssistantMessageIsCompleteWithApprovalResponses(chat) ||
      sdk.lastAssistantMessageIsCompleteWithToolCalls(chat),
    ...options,
  });
}

/** What a page would show: a list of lines for each message. */
export function shown(messages: readonly Raw[]): string[][] {
  const line = ({ type, text, state, output, errorText, mediaType }: Raw): string[] => {
    if (type === "step-start") return [];
    if (type === "file") return [mediaType];
    if (text !== undefined) return [type === "text" ? text : `(${text})`];
    return [[type, state, errorText ?? JSON.stringify(output)].filter(Boolean).join(" ")];
  };
  return messages.map(({ parts }) => parts.flatMap(line));
}
