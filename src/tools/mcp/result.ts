import type * as Sdk from "@modelcontextprotocol/client";
import { isJsonObject, type Json, sameJson, ToolError } from "../../core/index.ts";
import { attachmentsOf, type GivenAttachment } from "../attachments.ts";
import { toolResult } from "../tool.ts";

/** The keys under which servers put a plain result, because structured content has to be an object. */
const WRAPPERS = ["result", "content"];
/** Each file is checked together with those before it, so the work is bounded. */
const MOST_FILES_TRIED = 25;

/** What the model reads of a result: its text and its structured content, nothing twice, and its files as attachments. */
export function resultOf({ content = [], structuredContent, isError }: Sdk.CallToolResult, hint?: string): unknown {
  const attachments: GivenAttachment[] = [];
  let tried = 0;
  const texts = content.flatMap((block, at) => {
    const file = fileOf(block, at);
    if (!file) return textOfBlock(block);
    if (isError || ++tried > MOST_FILES_TRIED || !fits([...attachments, file])) return `[${file.name} was left out]`;
    attachments.push(file);
    return [];
  });
  const data = merged(content, texts, structuredContent as Json | undefined);
  if (isError)
    throw new ToolError(typeof data === "string" ? data || "The tool gave no reason." : JSON.stringify(data), { hint });
  return attachments.length > 0 || hint ? toolResult(data, { attachments, hint }) : data;
}

/** One file that is damaged or too large must not cost the model the rest of the result. */
function fits(attachments: readonly GivenAttachment[]): boolean {
  try {
    return attachmentsOf(attachments) !== undefined;
  } catch {
    return false;
  }
}

function fileOf(block: Sdk.ContentBlock, at: number): (GivenAttachment & { readonly data: string }) | undefined {
  if (block.type === "image" || block.type === "audio") {
    const [, ending = "bin"] = /\/(\w+)/.exec(block.mimeType) ?? [];
    return { name: `${block.type}-${at + 1}.${ending}`, mediaType: block.mimeType, data: block.data };
  }
  if (block.type !== "resource" || !("blob" in block.resource)) return undefined;
  const { uri, mimeType = "application/octet-stream", blob } = block.resource;
  return { name: uri.split(/[/\\]/).pop()?.slice(-200) || "file", mediaType: mimeType, data: blob };
}

function merged(content: readonly Sdk.ContentBlock[], texts: readonly string[], structured: Json | undefined): Json {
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
  const bytes = new Set<unknown>(content.flatMap((block, at) => fileOf(block, at)?.data ?? []));
  const json = JSON.stringify(structured, (_key, value) => (bytes.has(value) ? "[a file]" : value));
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
  return block.type === "resource" && "text" in block.resource ? block.resource.text : "";
}
