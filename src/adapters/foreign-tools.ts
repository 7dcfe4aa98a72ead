import { UsageError } from "../core/index.ts";
import { inlineImage } from "../models/wire/images.ts";
import type { GivenAttachment } from "../tools/attachments.ts";
import type { ToolOverrides } from "../tools/mcp/config.ts";
import { toolResult, type WrappedResult } from "../tools/tool.ts";

/** By the tools' own names. */
export type OverridesByName = Readonly<Record<string, ToolOverrides>>;

/** A misspelt name is refused, because its tool would silently go without what was meant for it. */
export function overridesFor(names: readonly string[], overrides: OverridesByName): Map<string, ToolOverrides> {
  const unknown = Object.keys(overrides).find((name) => !names.includes(name));
  if (unknown === undefined) return new Map(Object.entries(overrides));
  throw new UsageError(`There is no tool ${unknown} to override. The tools are: ${names.join(", ") || "none"}.`);
}

type Block = Readonly<Record<string, unknown>>;

/** Blocks of content as a result: their text, with the images and files that they hold as attachments. */
export function resultOfBlocks(blocks: readonly Block[]): WrappedResult<string> {
  const attachments: GivenAttachment[] = [];
  const lines = blocks.flatMap((block) => {
    const file = block.text === undefined && inlineFile(block);
    if (!file) return block.text ?? `[${block.type} left out: it holds no data of its own]`;
    const name = block.filename ?? `attachment-${attachments.length + 1}.${file.mediaType.split("/")[1]}`;
    attachments.push({ name: String(name), ...file });
    return [];
  });
  return toolResult(lines.join("\n"), { attachments });
}

/** The two frameworks and their versions differ in what they call a block's type and its data. */
function inlineFile(block: Block): Omit<GivenAttachment, "name"> | undefined {
  const url = Object(block.image_url).url ?? block.image_url ?? block.url;
  if (typeof url === "string") return inlineImage(url);
  const mediaType = block.mediaType ?? block.mimeType ?? block.mime_type;
  const data = Object(block.data).data ?? block.data;
  const isData = typeof data === "string" || data instanceof Uint8Array;
  return typeof mediaType === "string" && isData ? { mediaType, data } : undefined;
}
