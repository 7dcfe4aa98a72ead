import { UsageError } from "../core/index.ts";
import type { ToolOverrides } from "../tools/mcp/config.ts";

/** By the tools' own names. */
export type OverridesByName = Readonly<Record<string, ToolOverrides>>;

/** A misspelt name is refused, because its tool would silently go without what was meant for it. */
export function overridesFor(names: readonly string[], overrides: OverridesByName): Map<string, ToolOverrides> {
  const unknown = Object.keys(overrides).find((name) => !names.includes(name));
  if (unknown === undefined) return new Map(Object.entries(overrides));
  throw new UsageError(`There is no tool ${unknown} to override. The tools are: ${names.join(", ") || "none"}.`);
}

/** Blocks of content as text. An image's bytes would only fill the model's window. */
export function textOfBlocks(blocks: readonly { readonly type?: unknown; readonly text?: unknown }[]): string {
  return blocks.map(({ type, text }) => text ?? `[${type} left out: only text can be shown]`).join("\n");
}
