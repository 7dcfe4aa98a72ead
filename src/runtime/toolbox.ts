import { type Tool, UsageError } from "../core/index.ts";

export type Toolbox = ReadonlyMap<string, Tool>;

/** The tools by name, with their fallbacks and the tools that they use. Refuses what could only fail in the middle of a run. */
export function toolboxOf(tools: readonly Tool[]): Toolbox {
  const toolbox = new Map<string, Tool>();
  for (const each of tools) {
    if (!each?.spec) throw new UsageError("Every entry of `tools` must be made by tool(). Spread a list with `...`.");
    if (toolbox.has(each.spec.name)) throw new UsageError(`Two tools are named ${each.spec.name}. Rename one.`);
    toolbox.set(each.spec.name, each);
  }
  const given = new Map(toolbox);
  // A map's iterator also visits what is added on the way, which covers every depth.
  for (const { fallback, uses = [] } of given.values()) {
    for (const below of fallback ? [fallback, ...uses] : uses) {
      const { name } = below.spec;
      const known = given.get(name);
      if (known && known.validate !== below.validate) throw new UsageError(`Two tools are named ${name}. Rename one.`);
      if (known) continue;
      given.set(name, below);
      toolbox.set(name, { ...below, spec: { ...below.spec, hidden: true } });
    }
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
