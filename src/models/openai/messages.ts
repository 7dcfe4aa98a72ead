import { type AssistantMessage, type Part, type ToolCall, textOf } from "../../core/index.ts";
import type { Dialect } from "../dialect.ts";
import type { HistoryFormat } from "../wire/history.ts";
import { imageUrl } from "../wire/images.ts";
import { objectIn, textIn } from "../wire/json-fields.ts";
import { wireName } from "../wire/names.ts";
import { serialise } from "../wire/serialise.ts";

/**
 * Messages as chat/completions takes them. Only the fields named here are ever sent.
 * `isOwn` says whether a message's reasoning and signatures may go back.
 */
export function chatFormat(isOwn: (message: AssistantMessage) => boolean, dialect: Dialect): HistoryFormat {
  return {
    callIds: dialect.callIds,
    user: (parts) => [{ role: "user", content: userContent(parts) }],
    assistant: (message, ids) => assistantMessage(message, ids, isOwn(message), dialect),
    tool: ({ parts }, id) => [{ role: "tool", tool_call_id: id, content: textOf(parts) || "(no text)" }],
  };
}

function userContent(parts: readonly Part[]): unknown {
  if (parts.every((part) => part.type === "text")) return textOf(parts);
  return parts
    .filter((part) => part.type === "image" || part.text)
    .map((part) =>
      part.type === "text"
        ? { type: "text", text: part.text }
        : { type: "image_url", image_url: { url: imageUrl(part.url) } },
    );
}

function assistantMessage(
  message: AssistantMessage,
  ids: readonly string[],
  isOwn: boolean,
  dialect: Dialect,
): unknown[] {
  const text = textOf(message.parts);
  const hasText = text.trim() !== "";
  if (!hasText && message.calls.length === 0) return [];
  const calls = message.calls.map((call, position) => ({
    id: ids[position],
    type: "function",
    function: { name: wireName(call.tool), arguments: serialise(call.input) },
    extra_content: (isOwn ? ownSignature(call) : undefined) ?? standInSignature(position, isOwn, dialect),
  }));
  return [
    {
      role: "assistant",
      content: hasText ? text : dialect.emptyContent,
      ...reasoningFields(message, isOwn, dialect),
      tool_calls: calls.length > 0 ? calls : undefined,
    },
  ];
}

function ownSignature(call: ToolCall): unknown {
  return objectIn(call.providerData).extra_content;
}

/** Only the first call of a batch is ever signed. */
function standInSignature(position: number, isOwn: boolean, dialect: Dialect): unknown {
  if (position > 0 || isOwn || !dialect.foreignSignature) return undefined;
  return { google: { thought_signature: dialect.foreignSignature } };
}

function reasoningFields(message: AssistantMessage, isOwn: boolean, { reasoning: rule }: Dialect): object | undefined {
  if (rule === "never") return undefined;
  const reasoning = isOwn ? message.reasoning : undefined;
  if (rule !== "echo") return { reasoning_content: reasoning || rule.placeholder };
  const { reasoningField, reasoning_details } = objectIn(isOwn ? message.provider?.data : undefined);
  if (reasoning_details) return { reasoning_details };
  return reasoning && reasoningField ? { [textIn(reasoningField)]: reasoning } : undefined;
}
