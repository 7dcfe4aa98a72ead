// Takes one message apart, whichever API it is from. Their members and part types never clash, so no format is named.
import {
  type Attachment,
  failure,
  isJsonObject,
  type Json,
  type JsonObject,
  type Observation,
  type Part,
  type ReadCall,
  type Reason,
} from "../../core/index.ts";
import { excerpt } from "../../core/text.ts";
import { parseJson } from "../../protocols/json/parse.ts";

export type Item =
  | { readonly type: "user" | "system"; readonly parts: readonly Part[] }
  | { readonly type: "text" | "reasoning"; readonly text: string }
  | { readonly type: "call"; readonly id: string; readonly call: ReadCall }
  /** Its observation names its tool only where the message does. */
  | { readonly type: "result"; readonly id: string; readonly observation: Observation }
  | { readonly type: "step" }
  | ({ readonly type: "warning" } & Reason);

/** What is wrong with a message. Whoever catches it knows which message that is. */
export class BadMessage extends Error {}

const ROLES = ["system", "developer", "user", "assistant", "tool", "function"];
const TEXT = ["text", "input_text", "output_text", "summary_text", "reasoning_text"];
/** They are for a screen, for one provider, or for another framework's approvals. No model reads them. */
const UNSAID = /^(?:data-|source|tool-approval-|redacted[_-]|item_reference$)/;
const NAME = /^[^\p{Cc}\p{Cs}]{1,200}$/u;
const DATA_URL = /^data:([^;,]*)[^,]*;base64,(.*)$/s;
const IMAGE_TYPE = /^image\/[\w.+-]+$/;
/** How a thread that is given back as messages marks what is not its user's words. */
const FENCED = /^<untrusted source="([^"\n]*)">\n(.*)\n<\/untrusted>$/s;
/** Most APIs have no flag for a failed call, and frameworks write this instead. */
const ERROR = "Error: ";
const LEADING_BYTES = { iVBORw: "png", "/9j/": "jpeg", R0lGOD: "gif", UklGR: "webp" } as const;

export function fenced(text: string, source = "input"): string {
  return `<untrusted source="${source.replace(/["\n]/g, "_")}">\n${text}\n</untrusted>`;
}

export function itemsOf(message: Json): Item[] {
  if (!isJsonObject(message)) throw new BadMessage('it must be an object, such as { role: "user", content: "Hi" }');
  const { role, content = message.parts } = message;
  // The Responses API lists calls, results and reasoning beside its messages.
  if (role === undefined && typeof message.type === "string") {
    const items = assistantItems(message);
    if (!items.some(({ type }) => type === "warning") || /_call$/.test(message.type)) return items;
  }
  if (typeof role !== "string" || !ROLES.includes(role)) {
    const has = role === undefined ? "has no role" : `has the role ${excerpt(JSON.stringify(role), 40)}`;
    throw new BadMessage(`it ${has}. The roles are system, user, assistant and tool`);
  }
  if (role === "assistant") return replyItems(message);
  if (content === undefined) throw new BadMessage("it has neither `content` nor `parts`");
  const isResult = message.tool_call_id !== undefined || role === "function" || !Array.isArray(content);
  if ((role === "tool" || role === "function") && isResult) {
    return resultItems(message.tool_call_id ?? message.name, message.name, content, message.status === "error");
  }
  const blocks = blocksIn(message.parts ?? content);
  const type = role === "system" || role === "developer" ? "system" : "user";
  return blocks.flatMap((block): Item[] => {
    const results = resultIn(block);
    if (results) return results;
    if (role === "tool" && !UNSAID.test(String(block.type))) throw new BadMessage("a result needs its `tool_call_id`");
    const { parts, warnings } = contentOf([block]);
    return [{ type, parts }, ...warnings];
  });
}

function blocksIn(content: Json | undefined): JsonObject[] {
  if (content === undefined || content === null) return [];
  if (typeof content === "string") return [{ type: "text", text: content }];
  if (Array.isArray(content) && content.every(isBlock)) return content;
  throw new BadMessage("its content must be text, or a list of parts that each have a `type`");
}

function isBlock(value: Json): value is JsonObject {
  return isJsonObject(value) && typeof value.type === "string";
}

function replyItems(message: JsonObject): Item[] {
  const reasoning = message.reasoning_content ?? message.reasoning;
  const calls = message.tool_calls ?? (message.function_call ? [message.function_call] : []);
  if (!Array.isArray(calls) || !calls.every(isJsonObject)) throw new BadMessage("`tool_calls` must be a list of calls");
  const blocks = blocksIn(message.parts ?? message.content ?? message.refusal);
  return [
    ...(typeof reasoning === "string" ? [{ type: "reasoning", text: reasoning } as const] : []),
    ...blocks.flatMap(assistantItems),
    ...calls.flatMap((call: JsonObject) => {
      const { name, arguments: written, args, input } = objectIn(call.function ?? call.custom ?? call);
      return callItems(call.id, name, written ?? args ?? (input === undefined ? {} : { input }));
    }),
  ];
}

function assistantItems(block: JsonObject): Item[] {
  const type = String(block.type);
  const results = resultIn(block);
  if (results) return results;
  if (TEXT.includes(type) || type === "refusal") return [{ type: "text", text: textIn(block.text ?? block.refusal) }];
  if (UNSAID.test(type)) return [];
  switch (type) {
    case "thinking":
    case "reasoning": {
      const listed = [block.summary, block.content].flatMap((list) => (Array.isArray(list) ? blocksIn(list) : []));
      const whole = block.thinking ?? block.text ?? block.reasoning ?? listed.map(({ text }) => text).join("\n\n");
      return [{ type: "reasoning", text: textIn(whole) }];
    }
    case "step-start":
      return [{ type: "step" }];
    case "tool_use":
    case "server_tool_use":
    case "mcp_tool_use":
      return callItems(block.id, block.name, block.input);
    case "function_call":
      return callItems(block.call_id ?? block.callId, block.name, block.arguments);
    case "tool-invocation": {
      const { toolCallId: id, toolName: name, args, result, state } = objectIn(block.toolInvocation);
      return [...callItems(id, name, args), ...(state === "result" ? resultItems(id, name, result) : [])];
    }
    case "dynamic-tool":
      return shownCallItems(block, block.toolName);
    default:
      if (type === "tool-call" && !block.state)
        return callItems(block.toolCallId, block.toolName, block.input ?? block.args);
      return type.startsWith("tool-") ? shownCallItems(block, type.slice("tool-".length)) : [leftOut(type)];
  }
}

/** A UI message holds a call and its result in one part. In any other state it has no result, approved or not. */
function shownCallItems(block: JsonObject, name: Json | undefined): Item[] {
  const { toolCallId: id, state, output, errorText, preliminary } = block;
  const call = callItems(id, name, block.input ?? block.rawInput);
  if (state === "output-available" && !preliminary) return [...call, ...resultItems(id, name, output, false, true)];
  if (state === "output-error") return [...call, ...resultItems(id, name, errorText, true)];
  return state === "output-denied" ? [...call, denial(id, name, objectIn(block.approval).reason)] : call;
}

function callItems(id: Json | undefined, name: Json | undefined, given: Json | undefined): Item[] {
  if (typeof name !== "string" || !name) throw new BadMessage("a call needs its tool's name");
  if (!NAME.test(name)) throw new BadMessage("a tool's name is at most 200 characters, without control characters");
  const named = { ...(typeof id === "string" && NAME.test(id) && { providerId: id }), tool: name };
  const read = typeof given === "string" ? parseJson(given.trim() || "{}") : { value: given ?? {} };
  const input = "value" in read ? read.value : undefined;
  if (isJsonObject(input)) return [{ type: "call", id: String(id ?? name), call: { ...named, input } }];
  const problem = `The arguments were no JSON object: ${typeof given === "string" ? given : JSON.stringify(given)}`;
  const message = `A call to ${name} has arguments that are no JSON object, so the model is shown it with none.`;
  return [
    { type: "call", id: String(id ?? name), call: { ...named, input: {}, problem } },
    { type: "warning", code: "history_mended", message },
  ];
}

function resultIn(block: JsonObject): Item[] | undefined {
  const type = String(block.type);
  if (type.endsWith("tool_result")) return resultItems(block.tool_use_id, "", block.content, block.is_error === true);
  if (type === "function_call_output" || type === "function_call_result") {
    const { output } = block;
    return resultItems(
      block.call_id ?? block.callId,
      block.name,
      output !== undefined && isBlock(output) ? [output] : output,
    );
  }
  if (type !== "tool-result" || block.state) return undefined;
  const { toolCallId: id, toolName: name, output } = block;
  if (output === undefined || !isBlock(output))
    return resultItems(id, name, output ?? block.result, block.isError === true, true);
  if (output.type === "execution-denied") return [denial(id, name, output.reason)];
  return resultItems(id, name, output.value, String(output.type).startsWith("error"), output.type !== "content");
}

/** `isData` says that a list is the tool's own value, even if it looks like a list of parts. */
function resultItems(
  id: Json | undefined,
  name: Json | undefined,
  given: Json = "",
  failed = false,
  isData = false,
): Item[] {
  const isParts = !isData && Array.isArray(given) && given.every(isSaid);
  const { parts, warnings } = contentOf(isParts ? given : []);
  const attachments: Attachment[] = [];
  const lines = parts.flatMap((part) => {
    if (part.type === "text") return part.text;
    const [, mediaType, data] = DATA_URL.exec(part.url) ?? [];
    if (!mediaType || !data) return part.url;
    attachments.push({ name: `image-${attachments.length + 1}`, mediaType, data });
    return [];
  });
  const data = isParts ? lines.join("\n\n") : given;
  const tool = typeof name === "string" && NAME.test(name) ? name : "";
  const error = typeof data === "string" && data.startsWith(ERROR) ? data.slice(ERROR.length) : undefined;
  const observation: Observation =
    failed || error !== undefined
      ? failure(tool, "failed", error ?? (typeof data === "string" ? data : JSON.stringify(data)))
      : { tool, ok: true, data, ...(attachments.length > 0 && { attachments }) };
  return [{ type: "result", id: String(id ?? name ?? ""), observation }, ...warnings];
}

function isSaid(value: Json): value is JsonObject {
  if (!isBlock(value)) return false;
  const type = String(value.type);
  return TEXT.includes(type) ? typeof value.text === "string" : /^(?:input_)?(?:image|file|media|document)/.test(type);
}

function denial(id: Json | undefined, name: Json | undefined, reason: Json | undefined): Item {
  const error = `The call was denied, and did not run.${typeof reason === "string" ? ` The reason: ${reason}` : ""}`;
  return { type: "result", id: String(id ?? name), observation: failure("", "denied", error) };
}

function contentOf(blocks: readonly JsonObject[]): { parts: Part[]; warnings: Item[] } {
  const warnings: Item[] = [];
  const parts = blocks.flatMap((block): Part | Part[] => {
    const type = String(block.type);
    if (UNSAID.test(type) || type === "step-start") return [];
    const mark = block.untrusted ? { untrusted: true, source: String(block.source ?? "input") } : {};
    if (TEXT.includes(type)) {
      const [, source, text = textIn(block.text)] = FENCED.exec(textIn(block.text)) ?? [];
      return text.trim()
        ? { type: "text", text, ...mark, ...(source !== undefined && { untrusted: true, source }) }
        : [];
    }
    const { name, url, text } = fileIn(block);
    if (text !== undefined) return { type: "text", text, untrusted: true, source: name ?? "attachment" };
    if (url !== undefined) return { type: "image", url, ...mark };
    warnings.push(leftOut(type));
    return { type: "text", text: `[Left out: ${name ?? excerpt(type, 40)}]`, untrusted: true, source: "attachment" };
  });
  return { parts, warnings };
}

/** An attachment, if it is an image or text. Nothing is fetched. */
function fileIn(block: JsonObject): { name?: string; url?: string; text?: string } {
  const inner = objectIn([block.source, block.image_url, block.file, block.data].find(isJsonObject));
  const firstText = (...values: (Json | undefined)[]): string | undefined =>
    values.find((value): value is string => typeof value === "string");
  const named = firstText(block.filename, inner.filename, block.title);
  const name = named && excerpt(named, 80);
  if (inner.type === "text") return { name, text: firstText(inner.data, inner.text) };
  const held = firstText(
    ...[inner.url, inner.data, inner.file_data],
    ...[block.url, block.image_url, block.image, block.data, block.file_data],
  );
  if (held === undefined) return { name };
  const [, ownType, data = held] = DATA_URL.exec(held) ?? [];
  const sniffed = Object.entries(LEADING_BYTES).find(([start]) => data.startsWith(start));
  const stated = ownType || firstText(block.mediaType, block.mimeType, inner.media_type) || "";
  if (/^https?:/.test(held)) return /image/.test(`${block.type} ${stated}`) ? { url: held } : { name };
  if (!/^[\w+/=\s-]*$/.test(data)) return { name };
  const mediaType = IMAGE_TYPE.test(stated) ? stated : sniffed && /^(?:image|$)/.test(stated) && `image/${sniffed[1]}`;
  if (mediaType) return { url: `data:${mediaType};base64,${data}` };
  return /^text\/|[/+](?:json|xml)$/.test(stated) ? { name, text: Buffer.from(data, "base64").toString() } : { name };
}

function leftOut(type: string): Item {
  const message = `A part of the type ${excerpt(type, 40)} is left out. A history keeps text, images, calls and results.`;
  return { type: "warning", code: "history_part_omitted", message };
}

function objectIn(value: Json | undefined): JsonObject {
  return isJsonObject(value) ? value : {};
}

function textIn(value: Json | undefined): string {
  if (typeof value !== "string") throw new BadMessage("a text part needs its `text`");
  return value;
}
