import { type AssistantMessage, type JsonObject, type Part, textOf } from "../../core/index.ts";
import type { HistoryFormat } from "../wire/history.ts";
import { imageUrl } from "../wire/images.ts";
import { listIn, objectIn } from "../wire/json-fields.ts";
import { wireName } from "../wire/names.ts";
import { serialise } from "../wire/serialise.ts";
import { inOriginalOrder } from "../wire/signed.ts";

/** Messages as the Responses API's input items. None has an `id`, which would refer to something stored there. */
export function itemFormat(replaysReasoning: (message: AssistantMessage) => boolean): HistoryFormat {
  return {
    callIds: "plain",
    user: (parts) => [{ role: "user", content: contentOf(parts) }],
    assistant: (message, ids) => assistantItems(message, ids, replaysReasoning(message)),
    tool: ({ parts }, id) => [{ type: "function_call_output", call_id: id, output: contentOf(parts) || "(no text)" }],
  };
}

/** The reply's items in order, as the reader stored them. Empty for a reply that came by another API. */
export function layoutOf(message: AssistantMessage): JsonObject[] {
  return listIn(objectIn(message.provider?.data).items).map(objectIn);
}

export function isReasoning(item: unknown): boolean {
  return objectIn(item).type === "reasoning";
}

function contentOf(parts: readonly Part[]): unknown {
  if (parts.every((part) => part.type === "text")) return textOf(parts);
  return parts
    .filter((part) => part.type === "image" || part.text)
    .map((part) =>
      part.type === "text"
        ? { type: "input_text", text: part.text }
        : { type: "input_image", image_url: imageUrl(part.url), detail: "auto" },
    );
}

function assistantItems(message: AssistantMessage, ids: readonly string[], withReasoning: boolean): unknown[] {
  const calls = message.calls.map(({ tool, input }, position) => ({
    type: "function_call",
    call_id: ids[position],
    name: wireName(tool),
    arguments: serialise(input),
  }));
  const layout = layoutOf(message).filter((place) => withReasoning || !isReasoning(place));
  const items = inOriginalOrder(layout, message, calls, (text, place) =>
    text.trim() ? [{ role: "assistant", content: text, phase: place?.phase }] : [],
  );
  // Reasoning is refused without the item that it led to.
  return items.slice(0, items.findLastIndex((item) => !isReasoning(item)) + 1);
}
