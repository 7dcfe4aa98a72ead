import {
  type Attachment,
  failure,
  type JsonObject,
  type Observation,
  observationText,
  type Part,
  type Store,
  UsageError,
} from "../../core/index.ts";
import { fenced } from "../../runtime/history/items.ts";
import { type SaidCall, type SaidTurn, turnsOf } from "./thread-turns.ts";

export type MessageFormat = "openai" | "anthropic" | "ai-sdk" | "ai-sdk-ui";

type Reply = Extract<SaidTurn, { role: "assistant" }>;

/** How one API writes a turn. */
interface Writer {
  said(role: "user" | "system", parts: readonly Part[]): JsonObject;
  /** The reply and its results. */
  reply(reply: Reply): JsonObject[];
}

const UNFINISHED = "This call has no result yet. It may or may not have run.";

/** A whole thread as another API's messages. `Message` is that API's own type, which is taken on trust. */
export async function threadMessages<Message = JsonObject>(
  store: Store,
  threadId: string,
  format: MessageFormat,
): Promise<Message[]> {
  const events = await store.readThread(threadId);
  if (events.length === 0) throw new UsageError(`There is no thread ${threadId} in this store.`, "not_found");
  return messagesOf(turnsOf(events), format) as Message[];
}

export function messagesOf(turns: readonly SaidTurn[], format: MessageFormat): JsonObject[] {
  if (!Object.hasOwn(WRITERS, format)) throw new UsageError(`The formats are ${Object.keys(WRITERS).join(", ")}.`);
  const writer = WRITERS[format];
  const messages = turns.flatMap((turn): JsonObject[] =>
    turn.role === "assistant" ? writer.reply(turn) : [writer.said(turn.role, turn.parts)],
  );
  return format === "ai-sdk-ui" ? asShown(messages) : messages;
}

/** A screen has one message for all the steps of an answer, and needs an id for each. */
function asShown(messages: readonly JsonObject[]): JsonObject[] {
  const shown: { id: string; role: string; parts: JsonObject[] }[] = [];
  for (const { role, parts } of messages as { role: string; parts: JsonObject[] }[]) {
    const last = shown.at(-1);
    if (role === "assistant" && last?.role === role) last.parts.push(...parts);
    else shown.push({ id: String(shown.length + 1), role, parts });
  }
  return shown;
}

/** No format has a mark for untrusted text, and without one it would come back as the user's own words. */
function textOf({ text, untrusted, source }: Part & { type: "text" }): string {
  return untrusted ? fenced(text, source) : text;
}

function contentOf(parts: readonly Part[], image: (url: string) => JsonObject): JsonObject[] {
  return parts.map((part) => (part.type === "text" ? { type: "text", text: textOf(part) } : image(part.url)));
}

function systemText(parts: readonly Part[]): string {
  return parts.flatMap((part) => (part.type === "text" ? textOf(part) : [])).join("\n\n");
}

/** Providers refuse a call that has no result. */
function resultOf({ tool, observation }: SaidCall): Observation {
  return observation ?? failure(tool, "outcome_unknown", UNFINISHED);
}

function imagesOf(result: Observation): Attachment[] {
  return ((result.ok && result.attachments) || []).filter(({ mediaType }) => mediaType.startsWith("image/"));
}

function dataIn(url: string): { mediaType?: string; data?: string } {
  const [, mediaType, data] = /^data:([^;,]+)[^,]*;base64,(.*)$/s.exec(url) ?? [];
  return { mediaType, data };
}

function textPart(text: string | undefined, type = "text"): JsonObject[] {
  return text?.trim() ? [{ type, text }] : [];
}

function anthropicImage({ mediaType, data }: ReturnType<typeof dataIn>, url?: string): JsonObject {
  return { type: "image", source: data ? { type: "base64", media_type: mediaType, data } : { type: "url", url } };
}

function sdkOutput(result: Observation): JsonObject {
  if (!result.ok) return { type: "error-text", value: result.error };
  const images = imagesOf(result).map(({ mediaType, data }) => ({ type: "image-data", mediaType, data }));
  if (images.length > 0) return { type: "content", value: [...textPart(observationText(result)), ...images] };
  return { type: typeof result.data === "string" ? "text" : "json", value: result.data };
}

const WRITERS: Readonly<Record<MessageFormat, Writer>> = {
  openai: {
    said(role, parts) {
      const content = contentOf(parts, (url) => ({ type: "image_url", image_url: { url } }));
      return {
        role,
        content: role === "system" ? systemText(parts) : (content.length === 1 && content[0]?.text) || content,
      };
    },
    reply({ text, calls }) {
      const made = calls.map(({ id, tool: name, input }) => ({
        id,
        type: "function",
        function: { name, arguments: JSON.stringify(input) },
      }));
      return [
        { role: "assistant", content: text || null, ...(made.length > 0 && { tool_calls: made }) },
        ...calls.map((call) => ({ role: "tool", tool_call_id: call.id, content: observationText(resultOf(call)) })),
      ];
    },
  },
  anthropic: {
    // It has no system role among its messages.
    said: (_, parts) => ({ role: "user", content: contentOf(parts, (url) => anthropicImage(dataIn(url), url)) }),
    reply({ text, calls }) {
      const uses = calls.map(({ id, tool: name, input }) => ({ type: "tool_use", id, name, input }));
      const results = calls.map((call) => {
        const result = resultOf(call);
        const said = textPart(result.ok ? observationText(result) : result.error);
        const content = [...said, ...imagesOf(result).map((image) => anthropicImage(image))];
        return { type: "tool_result", tool_use_id: call.id, content, ...(!result.ok && { is_error: true }) };
      });
      const said = { role: "assistant", content: [...textPart(text), ...uses] };
      return calls.length > 0 ? [said, { role: "user", content: results }] : [said];
    },
  },
  "ai-sdk": {
    said: (role, parts) => ({
      role,
      content: role === "system" ? systemText(parts) : contentOf(parts, (image) => ({ type: "image", image })),
    }),
    reply({ text, reasoning, calls }) {
      const named = ({ id, tool }: SaidCall): JsonObject => ({ toolCallId: id, toolName: tool });
      const made = calls.map((call) => ({ type: "tool-call", ...named(call), input: call.input }));
      const results = calls.map((call) => ({ type: "tool-result", ...named(call), output: sdkOutput(resultOf(call)) }));
      const said = { role: "assistant", content: [...textPart(reasoning, "reasoning"), ...textPart(text), ...made] };
      return calls.length > 0 ? [said, { role: "tool", content: results }] : [said];
    },
  },
  "ai-sdk-ui": {
    said: (role, parts) => ({
      role,
      parts: contentOf(parts, (url) => ({ type: "file", mediaType: dataIn(url).mediaType ?? "image/*", url })),
    }),
    reply({ text, reasoning, calls }) {
      const shown = calls.map(({ id, tool, input, observation: result }): JsonObject => {
        const call = { type: `tool-${tool}`, toolCallId: id, input };
        if (!result) return { ...call, state: "input-available" };
        if (result.ok) return { ...call, state: "output-available", output: result.data };
        return { ...call, state: "output-error", errorText: result.error };
      });
      const parts = [{ type: "step-start" }, ...textPart(reasoning, "reasoning"), ...textPart(text), ...shown];
      return [{ role: "assistant", parts }];
    },
  },
};
