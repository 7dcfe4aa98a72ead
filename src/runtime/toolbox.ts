import { type Tool, UsageError } from "../core/index.ts";

export type Toolbox = ReadonlyMap<string, Tool>;

/** The tools by name, their fallbacks among them. Refuses what could only fail in the middle of a run. */
export function toolboxOf(tools: readonly Tool[]): Toolbox {
  const toolbox = new Map<string, Tool>();
  for (const each of tools) {
    if (!each?.spec) throw new UsageError("Every entry of `tools` must be made by tool(). Spread a list with `...`.");
    if (toolbox.has(each.spec.name)) throw new UsageError(`Two tools are named ${each.spec.name}. Rename one.`);
    toolbox.set(each.spec.name, each);
  }
  // A map's iterator also visits what is added on the way, which covers a fallback's own fallback.
  for (const { fallback } of toolbox.values()) {
    if (!fallback) continue;
    const known = toolbox.get(fallback.spec.name);
    if (known && known.run !== fallback.run)
      throw new UsageError(`Two tools are named ${fallback.spec.name}. Rename one.`);
    if (!known)
      toolbox.set(fallback.spec.name, {
        ...fallback,
        spec: { ...fallback.spec, kind: fallback.spec.kind ?? "fallback" },
      });
  }
  const sound = new Set<string>();
  for (const name of toolbox.keys()) checkRequirements(toolbox, [name], sound);
  return toolbox;
}

function checkRequirements(toolbox: Toolbox, path: readonly string[], sound: Set<string>): void {
  const name = path.at(-1) ?? "";
  if (sound.has(name)) return;
  for (const required of toolbox.get(name)?.spec.requires ?? []) {
    if (!toolbox.has(required)) throw new UsageError(`${name} requires ${required}, which is not one of the tools.`);
    if (path.includes(required)) {
      throw new UsageError(`These tools require each other, so none could run: ${[...path, required].join(" → ")}.`);
    }
    checkRequirements(toolbox, [...path, required], sound);
  }
  sound.add(name);
}
