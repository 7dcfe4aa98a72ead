import type * as Sdk from "@modelcontextprotocol/client";
import { isJsonObject, type Json, sameJson, ToolError } from "../../core/index.ts";

/** The keys under which servers put a plain result, because structured content has to be an object. */
const WRAPPERS = ["result", "content"];
const LEFT_OUT = "left out: only text can be shown";

/** What the model reads of a result: its text and its structured content, without repeating what is in both. */
export function dataOf({ content = [], structuredContent, isError }: Sdk.CallToolResult): unknown {
  const data = merged(content, structuredContent as Json | undefined);
  if (!isError) return data;
  throw new ToolError(typeof data === "string" ? data || "The tool gave no reason." : JSON.stringify(data));
}

function merged(content: readonly Sdk.ContentBlock[], structured: Json | undefined): Json {
  const texts = content.map(textOfBlock);
  const text = texts.join("\n");
  if (structured === undefined || structured === null) return text;
  if (text === "") return structured;
  const members = isJsonObject(structured) ? Object.entries(structured) : [];
  const [key = "", only] = members.length === 1 ? (members[0] ?? []) : [];
  const wholes = only !== undefined && WRAPPERS.includes(key) ? [structured, only] : [structured];
  const readings = [...texts, text, texts, ...texts.map(parsed), texts.map(parsed), content as Json];
  if (wholes.some((whole) => readings.some((reading) => sameJson(whole, reading)))) return text;

  const repeats = (each: string): boolean =>
    members.some(([, value]) => value === each || sameJson(value, parsed(each)));
  const bytes = new Set<unknown>(content.flatMap(bytesOfBlock));
  const json = JSON.stringify(structured, (_key, value) => (bytes.has(value) ? `[${LEFT_OUT}]` : value));
  return [...texts.filter((each) => !repeats(each)), json].join("\n");
}

function parsed(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function textOfBlock(block: Sdk.ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `${block.name}: ${block.uri}`;
  if (block.type !== "resource") return `[${block.mimeType} ${LEFT_OUT}]`;
  const { resource } = block;
  return "text" in resource ? resource.text : `[${resource.uri} ${LEFT_OUT}]`;
}

function bytesOfBlock(block: Sdk.ContentBlock): string[] {
  if ("data" in block) return [block.data];
  return block.type === "resource" && "blob" in block.resource ? [block.resource.blob] : [];
}
