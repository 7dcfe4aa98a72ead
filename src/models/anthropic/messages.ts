import { type AssistantMessage, type Json, type Part, textOf } from "../../core/index.ts";
import type { HistoryFormat } from "../wire/history.ts";
import { inlineImage } from "../wire/images.ts";
import { listIn, objectIn } from "../wire/json-fields.ts";
import { wireName } from "../wire/names.ts";
import { inOriginalOrder } from "../wire/signed.ts";

/**
 * Messages as content blocks. The writer gathers neighbouring blocks of one role into a turn.
 * `replaysThinking` says whether a message's signed thinking may go back.
 */
export function blockFormat(replaysThinking: (message: AssistantMessage) => boolean): HistoryFormat {
  return {
    callIds: "plain",
    user: (parts) => parts.flatMap(blockOf),
    assistant: (message, ids) => assistantBlocks(message, ids, replaysThinking(message)),
    tool({ parts, ok }, id) {
      const content = parts.some(({ type }) => type === "image") ? parts.flatMap(blockOf) : textBlock(textOf(parts));
      return [
        {
          type: "tool_result",
          tool_use_id: id,
          content: content.length > 0 ? content : textBlock("(no text)"),
          is_error: ok ? undefined : true,
        },
      ];
    },
  };
}

/** The reply's blocks in order, as the reader stored them: thinking whole, text and calls as bare markers. */
export function layoutOf(message: AssistantMessage): readonly Json[] {
  return listIn(objectIn(message.provider?.data).blocks);
}

function textBlock(text: string): unknown[] {
  return text.trim() ? [{ type: "text", text }] : [];
}

function blockOf(part: Part): unknown[] {
  if (part.type === "text") return textBlock(part.text);
  const image = inlineImage(part.url);
  const source = image
    ? { type: "base64", media_type: image.mediaType, data: image.data }
    : { type: "url", url: part.url };
  return [{ type: "image", source }];
}

function assistantBlocks(message: AssistantMessage, ids: readonly string[], withThinking: boolean): unknown[] {
  const calls = message.calls.map(({ tool, input }, position) => ({
    type: "tool_use",
    id: ids[position],
    name: wireName(tool),
    input,
  }));
  return inOriginalOrder(withThinking ? layoutOf(message).map(objectIn) : [], message, calls, textBlock);
}
