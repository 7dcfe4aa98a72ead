import { isJsonObject, type Json, type JsonObject, leavesOf, type ToolDefinition } from "../core/index.ts";
import { excerpt } from "./corrections.ts";

/** Why `input` is not just what `source` says, worded for the model that restated it. */
export function departure(input: JsonObject, source: string, tool: ToolDefinition): string | undefined {
  const added = Object.keys(input).length > 0 ? invented(input, source, tool) : undefined;
  return added ?? omitted(input, source, tool) ?? dropped(input, source, tool);
}

/** Every quoted value after the first bracket has to be kept, or a list could lose an item and a string its end. */
function dropped(input: JsonObject, source: string, tool: ToolDefinition): string | undefined {
  const texts = [tool.name, "function", ...Array.from(leavesOf(input), ({ text }) => text)];
  const kept = `${texts.join("\n")}\n${JSON.stringify(input)}`;
  const start = source.search(/[{[(]/);
  for (const [, value = "", colon] of start < 0
    ? []
    : source.slice(start).matchAll(/"((?:[^"\\]|\\.)*)"( ?[:：=])?/gs)) {
    if (!colon && /[\p{L}\p{N}]/u.test(value) && !kept.includes(value))
      return `The value "${excerpt(value)}" is left out.`;
  }
  return undefined;
}

function invented(value: Json | undefined, source: string, tool: ToolDefinition): string | undefined {
  if (typeof value === "object" && value !== null && Object.keys(value).length > 0) {
    const schema = JSON.stringify(tool.inputSchema);
    const key = Array.isArray(value)
      ? undefined
      : Object.keys(value).find((it) => !holds(schema, it) && !holds(source, it));
    if (key !== undefined) return `The reply does not hold ${JSON.stringify(excerpt(key))}.`;
    return Object.values(value)
      .map((item) => invented(item, source, tool))
      .find(Boolean);
  }
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const written =
    typeof value === "string"
      ? [text || '""', JSON.stringify(text).slice(1, -1)].some((form) => holds(source, form))
      : holds(source.toLowerCase(), text) || (value === null && holds(source, "None"));
  return written ? undefined : `The reply does not hold the value ${excerpt(JSON.stringify(value))}.`;
}

/** An argument that is left out falls back to its default, which is a guess too. */
function omitted(input: JsonObject, source: string, { inputSchema }: ToolDefinition): string | undefined {
  const names = isJsonObject(inputSchema.properties) ? Object.keys(inputSchema.properties) : [];
  const isGiven = (name: string): boolean => holds(source, name, /^["'”]?\s?[:：=>]|^<\/arg_key>/);
  const missing = names.find((name) => !Object.hasOwn(input, name) && isGiven(name));
  return missing && `The reply gives "${missing}", and it is left out.`;
}

/** Whether `text` stands in `source` as a whole: 10 is not in 100 or -10, nor /srv in /srv/old. */
export function holds(source: string, text: string, followedBy?: RegExp): boolean {
  for (let at = text ? source.indexOf(text) : -1; at >= 0; at = source.indexOf(text, at + 1)) {
    const before = source.slice(Math.max(0, at - 10), at);
    const after = source.slice(at + text.length, at + text.length + 12);
    const inside = /(?:[\w/@-]|\w(?<!functions)\.)$/.test(before) || /^(?:[\w/@]|[.-]\w)/.test(after);
    const partOfQuoted = /["“]$/.test(before) !== /^["”](?:$|[\s,，:：=>}\])）。.])/.test(after);
    if (!inside && !partOfQuoted && (followedBy?.test(after) ?? true)) return true;
  }
  return false;
}
