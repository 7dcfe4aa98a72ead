import { type AssistantMessage, type Json, type ModelRequest, type Part, textOf } from "../../core/index.ts";
import { AFTER_RESULTS } from "../../models/dialect.ts";
import { inlineImage } from "../../models/wire/images.ts";
import { listIn, objectIn } from "../../models/wire/json-fields.ts";
import { wireCallId, wireName } from "../../models/wire/names.ts";

export interface TargetModel {
  readonly id: string;
  readonly specificationVersion: string;
  /** A user message may not follow a tool's result directly. */
  readonly assistantAfterTools?: boolean;
}

/** A request as the SDK's providers take it. What a provider attached to a reply goes back only to the same model. */
export function promptOf({ instructions, messages }: ModelRequest, model: TargetModel): object[] {
  const prompt: { role: string; content: unknown }[] = instructions ? [{ role: "system", content: instructions }] : [];
  const taken = new Set<string>();
  let ids = new Map<string, string>();
  let results: object[] | undefined;
  for (const message of messages) {
    if (message.role === "tool") {
      if (!results) {
        results = [];
        prompt.push({ role: "tool", content: results });
      }
      const { call, ok, parts } = message;
      const output = { type: ok ? "text" : "error-text", value: textOf(parts) || "(no text)" };
      results.push({ type: "tool-result", toolCallId: ids.get(call.key), toolName: wireName(call.tool), output });
      continue;
    }
    if (results && message.role === "user" && model.assistantAfterTools) {
      prompt.push({ role: "assistant", content: [{ type: "text", text: AFTER_RESULTS }] });
    }
    results = undefined;
    if (message.role === "assistant") {
      const style = message.provider?.model === model.id ? "any" : "nine";
      ids = new Map(message.calls.map((call) => [call.key, wireCallId(call, style, taken)]));
    }
    const content =
      message.role === "user"
        ? message.parts.flatMap((part) => userPart(part, model))
        : assistantParts(message, ids, message.provider?.model === model.id);
    if (content.length > 0) prompt.push({ role: message.role, content });
  }
  return prompt;
}

function userPart(part: Part, { specificationVersion }: TargetModel): object[] {
  if (part.type === "text") return part.text ? [{ type: "text", text: part.text }] : [];
  const image = inlineImage(part.url);
  const { mediaType, data } = image ?? { mediaType: "image/*", data: new URL(part.url) };
  const tagged = image ? { type: "data", data } : { type: "url", url: data };
  return [{ type: "file", mediaType, data: specificationVersion === "v4" ? tagged : data }];
}

function assistantParts(message: AssistantMessage, ids: ReadonlyMap<string, string>, isOwn: boolean): object[] {
  const text = textOf(message.parts);
  if (!text.trim() && message.calls.length === 0) return [];
  const kept = objectIn(isOwn ? message.provider?.data : undefined);
  const unsigned = isOwn && message.reasoning ? [{ text: message.reasoning }] : [];
  const reasoning: readonly Json[] = kept.reasoning ? listIn(kept.reasoning) : unsigned;
  return [
    ...reasoning.map(objectIn).map(({ text, metadata }) => ({ type: "reasoning", text, providerOptions: metadata })),
    ...(text.trim() ? [{ type: "text", text, providerOptions: kept.text }] : []),
    ...message.calls.map((call) => ({
      type: "tool-call",
      toolCallId: ids.get(call.key),
      toolName: wireName(call.tool),
      input: call.input,
      providerOptions: isOwn ? call.providerData : undefined,
    })),
  ];
}
